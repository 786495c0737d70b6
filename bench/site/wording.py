"""A page's title, findings and caveats as sentences. All plain text: templates escape it."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from bench.edition import Case, Figure, Finding, Metric, Note, Series
from bench.site import labels
from bench.site.language import Language
from bench.site.numbers import has_symbol, with_unit
from bench.site.sheet import Sheet, full_label, model_name

_RATES = ("decode_tokens_per_s", "prefill_tokens_per_s")


class Shown(NamedTuple):
    number: str
    interval: str
    tally: str  # The raw count behind a share of answers, such as 19/20.
    marks: list[str]  # What must stand beside the figure wherever it is.


class Wording:
    def __init__(self, sheet: Sheet, language: Language) -> None:
        self.sheet = sheet
        self.edition = sheet.edition
        self.language = language
        self._cases: dict[str, str] = {}
        self._shown: dict[int, Shown] = {}  # By identity: the edition keeps every figure alive.

    @cached_property
    def note(self) -> Note | None:
        """This language's own, else the one for all, else any: a reader misses no analysis."""
        order = [self.language.code, None]
        notes = sorted(self.edition.notes, key=lambda n: [*order, n.language].index(n.language))
        return notes[0] if notes else None

    @cached_property
    def suite(self) -> str:
        suite = self.edition.suite
        if suite.startswith("set-"):
            return self.language.say("Test set “%(name)s”", name=suite.removeprefix("set-"))
        return labels.named(self.language, labels.SUITES, suite)

    @cached_property
    def title(self) -> str:
        say, rows = self.language.say, self.edition.series
        for note in (self.note, *self.edition.notes):
            if note and note.title and note.language in (None, self.language.code):
                return note.title
        if not rows:
            return self.edition.page
        if self.edition.kind == "comparison":
            sides = list(dict.fromkeys(series.label for series in rows))
            if len(sides) == 2:
                between = say("%(first)s vs %(second)s", first=sides[0], second=sides[1])
            else:
                between = self.language.listing(sides)
            title = f"{self.suite}: {between}"
            if len({series.setup.hardware.name for series in rows}) == 1:
                model = rows[0].group if len(self.sheet.groups) == 1 else None
                title = " · ".join(filter(None, (title, model, self._hardware)))
        elif self._hardware:
            title = say("%(suite)s on %(hardware)s", suite=self.suite, hardware=self._hardware)
        else:
            title = f"{self.suite}: {model_name(rows[0])}"
        imported = rows[0].setup.imported_from
        return f"{title} ({imported})" if imported else title

    @property
    def _hardware(self) -> str:
        """Empty for a system under test, which has none that we know of."""
        return labels.hardware_name(self.language, self.edition.series[0].setup.hardware)

    def case(self, case: str) -> str:
        if case not in self._cases:
            # A correction may name a case that the page no longer has.
            timed = self.sheet.is_speed
            known = self.sheet.cases.get(case) or Case(
                id=case, tokens=int(case) if timed and case.isdecimal() else None
            )
            self._cases[case] = labels.case_name(self.language, known, timed)
        return self._cases[case]

    def measure(self, metric: str, case: str | None = None) -> str:
        name = labels.named(self.language, labels.METRICS, metric)
        if metric not in labels.METRICS:
            name = name.replace("_", " ").capitalize()
        elif metric == "hit_at_k" and self.edition.k:
            name = f"Hit@{self.edition.k}"
        return f"{name}, {within_a_sentence(self.case(case))}" if case else name

    def heading(self, metric: Metric) -> str:
        name = self.measure(metric.name)
        return f"{name} ({metric.unit})" if has_symbol(metric) else name

    def shown(self, figure: Figure) -> Shown:
        """Worked out once, for the figure's cell, its tooltip and the pages that repeat it."""
        shown = self._shown.get(id(figure))
        if shown is None:
            metric, language = self.sheet.metrics[figure.metric], self.language
            marks = []
            if figure.source in labels.SOURCES:
                marks.append(language.say(labels.SOURCES[figure.source]))
            cards = self.sheet.series[figure.series].setup.hardware.cards
            if cards and figure.gpu_share is not None and figure.gpu_share < 1:
                share = language.percent(figure.gpu_share)
                marks.append(language.say("%(share)s on GPU", share=share))
            number, interval = language.with_interval(figure, metric)
            tally = self._tally(figure) if metric.interval == "wilson" else ""
            shown = self._shown[id(figure)] = Shown(number, interval, tally, marks)
        return shown

    def amount(self, figure: Figure) -> str:
        number, _, tally, marks = self.shown(figure)
        amount = with_unit(number, self.sheet.metrics[figure.metric])
        return (
            f"{amount} ({', '.join(filter(None, (tally, *marks)))})" if tally or marks else amount
        )

    def _tally(self, figure: Figure) -> str:
        is_current = self.sheet.figures.get((figure.series, figure.metric, None)) is figure
        if not is_current or figure.metric == "mrr":
            return ""
        count = self.sheet.count(figure.series, figure.metric)
        return (
            f"{self.language.short(count[0], 2)}/{self.language.fixed(count[1])}" if count else ""
        )

    @cached_property
    def summary(self) -> str:
        """The sentence that opens the page, and stands for it elsewhere."""
        if self.edition.withdrawal:
            return self.language.say("This page was withdrawn.")
        if not self.edition.findings:
            if self.edition.figures:
                return self.language.say("Figures are below, with no ranking.")
            return self.language.say("This page has no figures at present.")
        if across := self.sheet.across_models:
            return self._across(across)
        return self.finding(self.edition.findings[0])

    def _across(self, findings: list[Finding]) -> str:
        """One model's finding cannot stand for a comparison of several."""
        say, sheet, metric = self.language.say, self.sheet, findings[0].metric
        leads = [finding for finding in findings if finding.key == "ahead"]
        wins = Counter(sheet.series[finding.series].label for finding in leads)
        if not leads:
            sentence = say("No clear leader with any of %(number)s models", number=len(findings))
        elif len(wins) == 1 and leads == findings and metric in _RATES:
            sentence = self._always_faster(leads)
        else:
            parts = [
                say("%(name)s is ahead with %(number)s", name=name, number=number)
                for name, number in wins.most_common()
            ]
            if open_ := len(findings) - len(leads):
                parts.append(say("no clear leader with %(number)s", number=open_))
            sentence = say(
                "Of %(number)s models, %(parts)s", number=len(findings), parts="; ".join(parts)
            )
        cases = {finding.case for finding in findings}
        measure = self.measure(metric, cases.pop() if len(cases) == 1 else None)
        sentence = f"{sentence} ({within_a_sentence(measure)})."
        if not leads and all(map(sheet.too_few, findings)):
            sentence += " " + say("There are too few samples to tell.")
        return sentence

    def _always_faster(self, leads: list[Finding]) -> str:
        sheet, language = self.sheet, self.language
        ratios = sorted(
            sheet.figures[lead.series, lead.metric, lead.case].value / runner_up
            for lead in leads
            if (runner_up := sheet.figures[lead.others[0], lead.metric, lead.case].value)
        )
        slower = dict.fromkeys(sheet.series[key].label for lead in leads for key in lead.others)
        return language.say(
            "%(name)s is faster than %(others)s with every model, by %(times)s",
            name=sheet.series[leads[0].series].label,
            others=language.listing([*slower]),
            times="–".join(dict.fromkeys(map(language.times, ratios[:1] + ratios[-1:]))),
        )

    def finding(self, finding: Finding) -> str:
        say, sheet = self.language.say, self.sheet
        first, *others = (sheet.series[key] for key in (finding.series, *finding.others))
        metric = sheet.metrics[finding.metric]

        def amount(series: Series) -> str:
            return self.amount(sheet.figures[series.key, finding.metric, finding.case])

        words = {
            "name": first.label,
            "amount": amount(first),
            "others": self.language.listing([series.label for series in others]),
            "next": others[0].label if others else "",
            "next_amount": amount(others[0]) if others else "",
        }
        scope = [self.measure(finding.metric), *([self.case(finding.case)] if finding.case else [])]
        if plain_score := finding.metric == "score" and "hit_at_k" not in sheet.metrics:
            del scope[0]  # The page has no other share that it could be taken for.
        if plain_score and not others:
            sentence = say("%(name)s scored %(amount)s.", **words)
        elif not others:
            sentence = say("%(name)s measured %(amount)s.", **words)
        elif finding.key == "spread":
            sentence = say(
                "%(what)s ranged from %(next_amount)s for %(next)s to %(amount)s for %(name)s.",
                what=scope.pop(0),
                **words,
            )
        elif finding.key == "not_separated" and metric.better == "lower":
            sentence = say(
                "Lowest observed: %(name)s, %(amount)s; not separated from %(others)s.", **words
            )
        elif finding.key == "not_separated":
            sentence = say(
                "Highest observed: %(name)s, %(amount)s; not separated from %(others)s.", **words
            )
        else:
            sentence = self._ahead(metric, len(others), words)
        scope = [*filter(None, [first.group]), *map(within_a_sentence, scope)]
        if scope:
            sentence = f"{sentence.removesuffix('.')} ({', '.join(scope)})."
        if finding.key == "not_separated" and sheet.too_few(finding):
            sentence += " " + say("There are too few samples to tell.")
        return sentence

    def _ahead(self, metric: Metric, others: int, words: dict[str, str]) -> str:
        say = self.language.say
        if metric.name in _RATES and others == 1:
            return say(
                "%(name)s is faster than %(next)s: %(amount)s against %(next_amount)s.", **words
            )
        if metric.name in _RATES:
            return say(
                "%(name)s is the fastest, at %(amount)s; next is %(next)s, at %(next_amount)s.",
                **words,
            )
        if others == 1:
            return say(
                "%(name)s is ahead of %(next)s: %(amount)s against %(next_amount)s.", **words
            )
        return say(
            "%(name)s is ahead of all, at %(amount)s; next is %(next)s, at %(next_amount)s.",
            **words,
        )

    @property
    def when(self) -> str:
        say, day = self.language.say, self.language.day
        days = sorted(series.measured_on for series in self.edition.series)
        if days[0] == days[-1]:
            return say("Measured on %(day)s.", day=day(days[0]))
        return say("Measured from %(first)s to %(last)s.", first=day(days[0]), last=day(days[-1]))

    @cached_property
    def unverified(self) -> str:
        names = [labels.setup_name(self.language, name) for name in self.edition.unverified]
        return ", ".join(dict.fromkeys(names))

    def caveats(self) -> Iterator[str]:
        """What a reader must know before trusting the figures."""
        say, rows = self.language.say, self.edition.series

        def who(holds: Callable[[Series], object]) -> str:
            found = [full_label(series) for series in rows if holds(series)]
            return say("every row") if 1 < len(found) == len(rows) else self.language.listing(found)

        for program in dict.fromkeys(series.setup.imported_from for series in rows):
            if program:
                yield say("Imported from %(program)s, not measured by bench.", program=program)
        if {series.setup.hardware.origin for series in rows} == {"declared"}:
            yield (
                say("The hardware is as the imported file or the owner names it.")
                if rows[0].setup.imported_from
                else say("The hardware was declared by the owner, not measured.")
            )
        elif names := who(lambda series: series.setup.hardware.origin == "declared"):
            yield say("The hardware was declared, not measured: %(who)s.", who=names)
        if names := who(lambda series: series.setup.hardware.placement == "partial"):
            yield say("The model was only partly on the GPU: %(who)s.", who=names)
        if names := who(lambda series: series.short_context):
            yield say("The context was too small for the token limit: %(who)s.", who=names)
        if cut := self._cut_short():
            yield say("Answers that ran into the token limit: %(who)s.", who=cut)
        if "thinking_tokens" in self.sheet.metrics and (
            names := who(lambda s: s.setup.model and s.setup.model.can_think is False)
        ):
            yield say("Cannot think, and answered without thinking: %(who)s.", who=names)
        if self.edition.unreviewed:
            yield self.language.count(
                "%(num)s penalised answer has not been reviewed.",
                "%(num)s penalised answers have not been reviewed.",
                self.edition.unreviewed,
            )

    def _cut_short(self) -> str:
        """Such an answer shortens the mean time and length, and scores nothing."""
        fixed, figures = self.language.fixed, self.sheet.figures
        return self.language.listing(
            [
                f"{full_label(series)} ({fixed(cut.value)}/{fixed(cut.n)})"
                for series in self.edition.series
                if (cut := figures.get((series.key, "hit_limit", None))) and cut.value and cut.n
            ]
        )

    @cached_property
    def names(self) -> list[str]:
        """The models and hardware on the page, for search."""
        rows = self.edition.series
        names = [*map(model_name, rows), *(series.setup.hardware.name for series in rows)]
        return [name for name in dict.fromkeys(names) if name]


def within_a_sentence(name: str) -> str:
    """Without its capital, unless that belongs to a name such as GPU or Hit@k."""
    first = name.partition(" ")[0]
    if not (first.isalpha() and first[1:].islower()):
        return name
    return name[0].replace("İ", "i").lower() + name[1:]
