"""The names of things and the text of figures, as an edition describes them."""

from collections.abc import Sequence
from typing import NamedTuple

from bench.edition import Edition, PublicAxis, PublicFigure, PublicHardware, PublicMetric, Series
from bench.site.results.result_set import GROUP_PREFIX, Measure, ResultSet, RowFigure, is_score
from bench.site.results.rows import card_name, is_foreign, model_name
from bench.site.text import labels
from bench.site.text.language import Language
from bench.site.text.numbers import symbol, with_unit

_OWN_SET_PREFIX = "set-"


class FigureText(NamedTuple):
    """A figure in words, for each of the places that show it."""

    number: str
    marks: tuple[str, ...]  # What must stand beside the figure wherever it is shown.
    notes: tuple[str, ...]  # Under the number in a table: the count, the interval and the marks.
    amount: str  # For a sentence, such as "95% (19/20)" or "41.7 tok/s".
    in_full: str  # For a tooltip: the amount, the interval and the number of samples.


class Wording:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.code = language.code
        self.say = language.say
        # A figure or a case is named many times: in a cell, a bar, a tooltip and every comparison.
        self._figures: dict[tuple[object, ...], FigureText] = {}
        self._cases: dict[tuple[ResultSet, str], str] = {}

    def label(self, known: dict[str, str], name: str) -> str:
        """A name from one of the tables in `labels`. Any other is shown as it is spelt."""
        return self.say(known[name]) if name in known else name

    def setup_part(self, name: str) -> str:
        return self.label(labels.SETUP, name.removeprefix("setting.").removeprefix("label."))

    def setup_parts(self, names: Sequence[str]) -> str:
        return ", ".join(dict.fromkeys(map(self.setup_part, names)))

    def setup_value(self, value: str | None) -> str:
        if value is None or value == "unknown":
            return self.say("unknown")
        return self.say("(none)") if value == "(none)" else value

    def suite(self, edition: Edition) -> str:
        if edition.suite_title:
            return edition.suite_title.say(self.code)
        if edition.suite_kind == "own_set":
            name = edition.suite.removeprefix(_OWN_SET_PREFIX)
            return self.say("Test set “%(name)s”", name=name)
        return edition.suite

    def hardware(self, hardware: PublicHardware) -> str:
        if hardware.origin == "unknown":
            return self.say("Unknown hardware")
        return card_name(hardware)

    def marked_hardware(self, hardware: PublicHardware) -> str:
        """With a mark if the owner declared it."""
        if hardware.origin == "declared":
            return self.say("%(what)s (declared)", what=card_name(hardware))
        return self.hardware(hardware)

    def engine(self, series: Series) -> str:
        setup = series.setup
        if setup.engine is None:
            return ""
        version = setup.engine_version or self.say("(version unknown)")
        return f"{setup.engine} {version}"

    def origin(self, series: Series) -> str:
        """Who measured a row, unless bench did."""
        if "transcribed" in series.conditions:
            return self.say("transcribed")
        return self.say("imported") if series.setup.imported_from else ""

    def metric(self, metric: PublicMetric) -> str:
        if metric.label:
            return metric.label.say(self.code)
        return metric.name.replace("_", " ").capitalize()

    def heading(self, metric: PublicMetric) -> str:
        """A metric's name with its unit."""
        unit = symbol(metric)
        return f"{self.metric(metric)} ({unit})" if unit else self.metric(metric)

    def about(self, metric: PublicMetric) -> str:
        return metric.about.say(self.code) if metric.about else ""

    def direction(self, metric: PublicMetric) -> str:
        if metric.better == "higher":
            return self.say("higher is better")
        return self.say("lower is better") if metric.better == "lower" else ""

    def measure(self, results: ResultSet, measure: Measure) -> str:
        """Such as "Decode speed, 1,000-token prompt"."""
        name = self.metric(measure.metric)
        if measure.case is None:
            return name
        return f"{name}, {within_a_sentence(self.case(results, measure.case))}"

    def case(self, results: ResultSet, case: str | None) -> str:
        if case is None:
            return ""
        name = self._cases.get((results, case))
        if name is None:
            name = self._cases[results, case] = self._case(results, case)
        return name

    def _case(self, results: ResultSet, name: str) -> str:
        if name.startswith(GROUP_PREFIX):
            return self.group(results, name.removeprefix(GROUP_PREFIX))
        case = results.cases.get(name)
        if case and case.label:
            return case.label.say(self.code)
        if case and case.axis in results.axes and case.place is not None:
            return self._place(results.axes[case.axis], case.place)
        if not name.isdecimal():
            return name
        if results.is_timed and results.edition.axes:  # A correction's case that the page lost.
            return self._place(results.edition.axes[0], int(name))
        return self.say("Question %(id)s", id=name)

    def group(self, results: ResultSet, name: str) -> str:
        known = results.edition.groups.get(name)
        return known.say(self.code) if known else name

    def axis(self, axis: PublicAxis) -> str:
        """Its name within a sentence."""
        return within_a_sentence(axis.label.say(self.code))

    def _place(self, axis: PublicAxis, place: float) -> str:
        if place == 0 and axis.zero_label:
            return axis.zero_label.say(self.code)
        return axis.place_label.say(self.code).replace("%(place)s", self.language.short(place))

    def place(self, results: ResultSet, case: str | None) -> str:
        """A case's bare place on its axis, such as "1,000". Without one, its name."""
        known = results.cases.get(case or "")
        if known is None or known.axis is None or known.place is None:
            return self.case(results, case)
        return self.language.short(known.place)

    def figure(self, found: RowFigure) -> FigureText:
        results, series, figure = found
        metric = results.metrics[figure.metric]
        marks = self._marks(series, figure)
        tally = self._tally(found) if figure.case is None else ""
        numbers = figure.value, figure.low, figure.high, figure.n
        key = numbers, metric.format, metric.unit, tally, marks
        text = self._figures.get(key)
        if text is None:
            text = self._figures[key] = self._figure(figure, metric, tally, marks)
        return text

    def _figure(
        self, figure: PublicFigure, metric: PublicMetric, tally: str, marks: tuple[str, ...]
    ) -> FigureText:
        number, interval = self.language.with_interval(figure, metric)
        spread = " · ".join(filter(None, [tally, interval]))
        notes = (spread, *marks) if spread else marks
        amount = with_unit(number, metric)
        if tally or marks:
            amount += f" ({', '.join(filter(None, [tally, *marks]))})"
        in_full = f"{amount}, {interval}, n={figure.n}" if interval and figure.n else amount
        return FigureText(number, marks, notes, amount, in_full)

    def _marks(self, series: Series, figure: PublicFigure) -> tuple[str, ...]:
        marks: tuple[str, ...] = ()
        if figure.source in labels.SOURCES:
            marks += (self.say(labels.SOURCES[figure.source]),)
        if figure.busy:
            marks += (self.say("busy rig"),)
        if figure.gpu_share is not None and figure.gpu_share < 1 and series.setup.hardware.cards:
            share = self.language.percent(figure.gpu_share)
            marks += (self.say("%(share)s on GPU", share=share),)
        return marks

    def _tally(self, found: RowFigure) -> str:
        """The count behind a score over the whole run, such as 19/20."""
        results, series, figure = found
        if not is_score(found.metric):
            return ""
        is_current = results.figures.get((series.key, figure.metric, None)) is figure
        points = results.points(series, found.metric) if is_current else None
        if points is None:
            return ""
        return f"{self.language.short(points[0], 2)}/{self.language.fixed(points[1])}"

    def amount(self, found: RowFigure) -> str:
        return self.figure(found).amount

    def why_missing(self, results: ResultSet, series: Series, case: str | None) -> str:
        """Why a row has no figure at a case. Empty where it was never tried."""
        gaps = results.gaps.get((series.key, case), ())
        return ", ".join(self.label(labels.GAPS, gap.status) for gap in gaps)

    def provenance(self, rows: Sequence[Series]) -> str:
        """The setup and date of some rows in one line, which goes with a chart when it is saved."""
        if not rows:
            return ""
        models = dict.fromkeys(map(model_name, rows))
        cards = dict.fromkeys(self.marked_hardware(series.setup.hardware) for series in rows)
        engines = dict.fromkeys(filter(None, map(self.engine, rows)))
        parts = [next(iter(models))] if len(models) == 1 else []
        parts += [self.language.listing(list(cards)), self.language.listing(list(engines))]
        parts += dict.fromkeys(self.origin(series) for series in rows if is_foreign(series))
        if any("busy" in series.conditions for series in rows):
            parts.append(self.say("busy rig"))
        days = [series.measured_on for series in rows]
        parts.append(" – ".join(map(self.language.day, dict.fromkeys([min(days), max(days)]))))
        return " · ".join(filter(None, parts))


def within_a_sentence(name: str) -> str:
    """Without its capital, unless that belongs to a name such as GPU."""
    first = name.partition(" ")[0]
    if not (first.isalpha() and first[1:].islower()):
        return name
    return name[0].replace("İ", "i").lower() + name[1:]
