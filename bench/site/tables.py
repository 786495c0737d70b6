"""The tables of one test or comparison page."""

from collections.abc import Iterator, Mapping
from textwrap import shorten

from bench.edition import Earlier, Metric, Series
from bench.site import cells, labels
from bench.site.cells import Table
from bench.site.plots import Plot
from bench.site.sheet import Slice, full_label
from bench.site.wording import Wording

MAX_QUESTIONS = 200  # On the page. The downloads have them all.
_SERIES_AS_COLUMNS = 4
_QUESTIONS_AS_COLUMNS = 30
_RATIO_COLUMNS = 12
_QUESTION_CHARACTERS = 160

Columns = list[tuple[Metric, str | None]]


def _is_turned(part: Slice) -> bool:
    """Whether the questions are the grid's columns."""
    return len(part.series) > _SERIES_AS_COLUMNS and len(part.cases) <= _QUESTIONS_AS_COLUMNS


class Tables:
    def __init__(self, wording: Wording, colours: Mapping[str, int]) -> None:
        self.wording = wording
        self.sheet = wording.sheet
        self.edition = wording.edition
        self.language = wording.language
        self.colours = colours
        self._corner = cells.text_columns(labels.setup_name(self.language, self.edition.varies))
        self._length_columns: dict[str | None, str] = {
            case.id: cells.column(self.language.fixed(case.tokens or 0))
            for case in self.sheet.lengths
        }

    def _row(self, series: Series, in_group: bool = False) -> str:
        group = None if in_group else series.group
        return cells.heading(series.label, group, colour=self.colours[series.label])

    def _case_column(self, case: str | None) -> str:
        return self._length_columns.get(case) or cells.column(self.wording.case(case or ""))

    def key(self) -> Table | None:
        pairs = self.sheet.key_figures
        if not pairs:
            return None
        ranked = any(self.sheet.leaders)
        remark = self.language.say("Shaded: the best observed, and any not separated from it.")
        rows = self.sheet.ranked(*pairs[0])
        return self._wide(self.language.say("Key figures"), rows, pairs, remark if ranked else "")

    def others(self, charted: list[Plot]) -> Table | None:
        """The figures over the whole run that are neither key figures nor beside a chart."""
        shown = {metric.name for metric, case in self.sheet.key_figures if case is None}
        shown |= {plot.metric.name for plot in charted}
        pairs: Columns = [(m, None) for m in self.sheet.overall if m.name not in shown]
        title = self.language.say("Other figures")
        return self._wide(title, self.edition.series, pairs) if pairs else None

    def beside(self, plot: Plot) -> Table:
        """The numbers of a chart over the whole run, or over time."""
        title = self.wording.heading(plot.metric)
        if plot.form != "trace":
            return self._wide(title, plot.series, [(plot.metric, None)])
        say, rows = self.language.say, []
        for index, series in enumerate(plot.series):
            values = [value or 0 for which, _, value, _, _ in plot.marks if which == index]
            ends = (values[0], max(values), values[-1])
            rows.append(
                [self._row(series, True), *(cells.number(self.language.fixed(v), v) for v in ends)]
            )
        head = [cells.column(name) for name in (say("Start"), say("Highest"), say("End"))]
        traced = {t.series for t in self.edition.traces if t.quantity == plot.metric.name}
        lacking = [s.label for s in self.sheet.groups[plot.group] if s.key not in traced]
        remark = say("No readings for %(who)s.", who=", ".join(lacking)) if lacking else ""
        return Table(title, [*self._corner, *head], rows, remark)

    def _wide(self, title: str, rows: list[Series], pairs: Columns, remark: str = "") -> Table:
        head = [
            cells.column(self.wording.heading(m), case and self.wording.case(case))
            for m, case in pairs
        ]
        body = [
            [self._row(s), *(cells.figure(self.wording, s, m, c, ranked=True) for m, c in pairs)]
            for s in rows
        ]
        return Table(title, [*self._corner, *head], body, remark)

    def across(self, part: Slice) -> Table:
        """A row for each series, and a column for each prompt or kind of question."""
        head = [self._case_column(case) for case in part.cases]
        rows = [
            [
                self._row(series, in_group=part.group is not None),
                *(cells.figure(self.wording, series, part.metric, case) for case in part.cases),
            ]
            for series in part.series
        ]
        by_length = part.cases[0] in self._length_columns
        remark = self.language.say("Columns: prompt length in tokens.") if by_length else ""
        title = self.wording.heading(part.metric)
        return Table(title, [*self._corner, *head], rows, remark)

    def questions(self, part: Slice) -> Table:
        """Question by model, turned so that long names and long lists run down the page."""
        say, metric = self.language.say, part.metric
        scored = metric.interval == "wilson"
        cases, remark = part.cases, ""
        if len(cases) > MAX_QUESTIONS:
            cases = self._worst_first(part)[:MAX_QUESTIONS] if scored else cases[:MAX_QUESTIONS]
            remark = say(
                "Showing %(shown)s of %(all)s questions; the downloads have them all.",
                shown=MAX_QUESTIONS,
                all=self.language.fixed(len(part.cases)),
            )
        make = cells.points if scored else cells.figure
        title, kind = self.wording.heading(metric), "points" if scored else "figures"
        if _is_turned(part):
            head = [*self._corner, *(cells.column(self._short(case or "")) for case in cases)]
            rows = [
                [self._row(series), *(make(self.wording, series, metric, case) for case in cases)]
                for series in part.series
            ]
            return Table(title, head, rows, remark, kind)
        head = cells.text_columns(say("Prompt") if self.sheet.is_speed else say("Question"))
        head += [cells.column(series.label, series.group) for series in part.series]
        rows = [
            [
                cells.heading(self.wording.case(case or ""), self._question(case)),
                *(make(self.wording, series, metric, case) for series in part.series),
            ]
            for case in cases
        ]
        return Table(title, head, rows, remark, f"{kind} questions")

    def question_texts(self) -> Table | None:
        """For a grid whose columns have no room for them."""
        asked = [case for case in self.edition.cases if case.question]
        if self.sheet.is_speed or not asked or not any(map(_is_turned, self.sheet.by_case)):
            return None
        say = self.language.say
        rows = [
            [cells.heading(self._short(case.id)), cells.text(self._question(case.id))]
            for case in asked[:MAX_QUESTIONS]
        ]
        head = cells.text_columns(say("Question"), say("Prompt"))
        return Table(say("The questions"), head, rows, kind="words")

    def _short(self, case: str) -> str:
        return labels.named(self.language, labels.QUESTIONS, case)

    def _worst_first(self, part: Slice) -> list[str | None]:
        def points(case: str | None) -> float:
            found = (self.sheet.figures.get((s.key, part.metric.name, case)) for s in part.series)
            return sum(figure.value for figure in found if figure)

        return sorted(part.cases, key=points)

    def _question(self, case: str | None) -> str:
        question = self.sheet.cases[case or ""].question or ""
        return shorten(question[: _QUESTION_CHARACTERS * 2], _QUESTION_CHARACTERS, placeholder="…")

    def ratios(self) -> Iterator[Table]:
        """A table for each metric that has cases, then one for those over the whole run."""
        say = self.language.say
        columns: dict[str | None, dict[tuple[str, str | None], dict[str, str]]] = {}
        for ratio in self.edition.ratios:
            under = None if ratio.separated else say("not separated")
            table = columns.setdefault(ratio.case and ratio.metric, {})
            cell = cells.number(self.language.times(ratio.ratio), ratio.ratio, under)
            table.setdefault((ratio.metric, ratio.case), {})[ratio.series] = cell
        baselines = {self.sheet.series[r.baseline].label: None for r in self.edition.ratios}
        remark = say("%(name)s is 1.00×.", name=" / ".join(baselines))
        cases = dict.fromkeys(case.id for case in (*self.sheet.lengths, *self.edition.cases))
        places: dict[str | None, int] = {case: place for place, case in enumerate(cases)}
        for metric in (*self.sheet.metrics, None):
            if not (table := columns.get(metric, {})):
                continue
            keys = sorted(table, key=lambda key: places.get(key[1], 0))
            direction = metric and labels.direction(self.language, self.sheet.metrics[metric])
            remarks = [f"{remark.removesuffix('.')}; {direction}." if direction else remark]
            if keys[_RATIO_COLUMNS:]:
                remarks.append(say("The JSON download has the rest."))
            keys = keys[:_RATIO_COLUMNS]
            head = [self._ratio_column(name, case) for name, case in keys]
            body = [
                [self._row(series), *(table[key].get(series.key, cells.EMPTY) for key in keys)]
                for series in self.edition.series
                if any(series.key in column for column in table.values())
            ]
            title = self.wording.measure(metric) if metric else say("Over the whole run")
            yield Table(title, [*self._corner, *head], body, " ".join(remarks))

    def _ratio_column(self, metric: str, case: str | None) -> str:
        if case is None:
            direction = labels.direction(self.language, self.sheet.metrics[metric])
            return cells.column(self.wording.measure(metric), direction)
        known = self.sheet.cases.get(case)
        if known and known.tokens is not None:
            return cells.column(self.language.fixed(known.tokens), self.language.say("tokens"))
        return cells.column(self.wording.case(case))

    def throttling(self) -> Table | None:
        say, rows = self.language.say, self.edition.series
        reasons = sorted({reason for series in rows for reason in series.throttled or ()})
        if not reasons:
            return None

        def share(series: Series, reason: str) -> str:
            if series.throttled is None:
                return cells.EMPTY
            held_back = series.throttled.get(reason, 0)
            return cells.number(self.language.percent(held_back), held_back)

        head = [cells.column(labels.named(self.language, labels.THROTTLES, r)) for r in reasons]
        body = [[self._row(s), *(share(s, reason) for reason in reasons)] for s in rows]
        remark = say("The share of the time that the card reported holding back, by reason.")
        return Table(say("Throttling"), [*self._corner, *head], body, remark)

    def gaps(self) -> Table | None:
        if not self.edition.gaps:
            return None
        say = self.language.say
        head = [*self._corner, *cells.text_columns(say("Prompt"), say("Reason"))]
        rows = [
            [
                self._row(self.sheet.series[gap.series]),
                cells.text(self.wording.case(gap.case)),
                cells.text(labels.named(self.language, labels.GAPS, gap.status)),
                cells.number(self.language.fixed(gap.count), gap.count),
            ]
            for gap in self.edition.gaps
        ]
        return Table(say("Samples not averaged"), [*head, cells.column(say("Samples"))], rows)

    def trails(self) -> Iterator[Table]:
        say = self.language.say
        if not any(answer.tools for answer in self.edition.answers):
            return
        head = cells.text_columns(say("Question"), say("Tools, in the order called"))
        rows: dict[str, list[list[str]]] = {}
        for answer in self.edition.answers:
            repeat = say("repeat %(number)s", number=answer.repeat)
            rows.setdefault(answer.series, []).append(
                [
                    cells.heading(self.wording.case(answer.case), repeat),
                    cells.text(" → ".join(answer.tools) or "–"),
                ]
            )
        for key, body in rows.items():
            rest = say("The JSON download has the rest.") if body[MAX_QUESTIONS:] else ""
            title = full_label(self.sheet.series[key])
            yield Table(title, head, body[:MAX_QUESTIONS], rest, kind="words")

    def held_equal(self) -> Table | None:
        if not self.edition.held_equal:
            return None
        say = self.language.say
        held: dict[tuple[str, str | None], list[str]] = {}
        for control in sorted(self.edition.held_equal, key=lambda control: control.value is None):
            name = labels.setup_name(self.language, control.name)
            if control.value is None:
                name, value = say("Unknown, so it may differ"), name
            elif control.name.startswith("setting."):
                name, value = say("Settings"), f"{name}={control.value}"  # There may be thirty.
            else:
                value = self._held(control.name, control.value)
            held.setdefault((name, control.group), []).append(value)
        rows = [[cells.heading(*key), cells.text(", ".join(parts))] for key, parts in held.items()]
        head = cells.text_columns(say("Part of the setup"), say("Value"))
        return Table(say("Held equal"), head, rows, kind="words")

    def _held(self, name: str, value: str) -> str:
        if name == "suite":
            return self.wording.suite
        counted = name in ("model_bytes", "parameters") and value.isdecimal()
        return self.language.fixed(int(value)) if counted else value

    def earlier(self, earlier: Earlier) -> Table:
        say = self.language.say
        rows = [
            [
                cells.heading(self.wording.heading(metric), f.case and self.wording.case(f.case)),
                cells.figure(self.wording, earlier.series, metric, f.case, earlier=f),
            ]
            for f in earlier.figures[:MAX_QUESTIONS]
            if (metric := self.sheet.metrics.get(f.metric))
        ]
        head = [*cells.text_columns(say("Figure")), cells.column(say("Value"))]
        return Table(full_label(earlier.series), head, rows)
