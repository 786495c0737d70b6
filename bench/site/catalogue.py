"""All the editions together: what is known of each model and card, and which colour is whose."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

from bench.edition import Earlier, Edition, Figure, Series
from bench.site.addresses import hardware_address, model_address
from bench.site.plots import MAX_LINES
from bench.site.sheet import Sheet, model_name

DECODE = "decode_tokens_per_s"


class Result(NamedTuple):
    sheet: Sheet
    series: Series

    @property
    def history(self) -> list[Earlier]:
        earlier = [e for e in self.sheet.edition.history if e.series.key == self.series.key]
        return sorted(earlier, key=lambda e: e.series.measured_on, reverse=True)


@dataclass
class Subject:
    """A model or a hardware configuration. Names that spell one address share a page."""

    names: dict[str, None] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    sheets: dict[str, Sheet] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " / ".join(self.names)


class Speed(NamedTuple):
    result: Result
    figure: Figure


class Catalogue:
    def __init__(self, editions: Iterable[Edition]) -> None:
        self.sheets = [Sheet(edition) for edition in sorted(editions, key=lambda e: e.page)]
        shown = [sheet for sheet in self.sheets if not sheet.edition.withdrawal]
        self.newest = sorted(shown, key=lambda sheet: sheet.measured_on, reverse=True)
        self.models: dict[str, Subject] = defaultdict(Subject)
        self.hardware: dict[str, Subject] = defaultdict(Subject)
        self.results: list[Result] = []
        seen: set[tuple[str, ...]] = set()
        # A comparison repeats the runs of test pages, which are the better home for them.
        for sheet in sorted(self.newest, key=lambda sheet: sheet.edition.kind != "test"):
            for series in sheet.edition.series:
                runs = (sheet.edition.suite, series.setup.hardware.name, *series.runs)
                self._file(Result(sheet, series), is_new=runs not in seen)
                seen.add(runs)

    def _file(self, result: Result, is_new: bool) -> None:
        setup, subjects = result.series.setup, []
        if setup.model:
            subjects.append((self.models[model_address(setup.model.name)], setup.model.name))
        if address := hardware_address(setup.hardware):
            subjects.append((self.hardware[address], setup.hardware.name))
        if is_new:
            self.results.append(result)
        for subject, name in subjects:
            subject.names[name] = None
            subject.sheets[result.sheet.edition.page] = result.sheet
            if is_new:
                subject.results.append(result)

    @cached_property
    def colours(self) -> dict[str, int]:
        """By label, across the site: the oldest choose first, and avoid those they stand beside."""
        beside: dict[str, list[list[int]]] = defaultdict(list)
        since: dict[str, date] = {}
        for sheet in self.sheets:
            for group in sheet.groups.values():
                taken = [0] * MAX_LINES
                for series in group:
                    beside[series.label].append(taken)
                    since[series.label] = min(
                        series.measured_on, since.get(series.label, series.measured_on)
                    )
        colours: dict[str, int] = {}
        for label in sorted(beside, key=lambda label: since[label]):
            clashes = [sum(counts) for counts in zip(*beside[label], strict=True)]
            colours[label] = clashes.index(min(clashes))
            for taken in beside[label]:
                taken[colours[label]] += 1
        return colours

    @cached_property
    def speeds(self) -> dict[tuple[str, str | None], dict[str, Speed]]:
        """The latest decode speed of each model and quantisation, by hardware, newest first."""
        timed = [
            (result, figures)
            for result in self.results
            if result.sheet.is_speed and (figures := _decode_figures(result))
        ]
        cases = Counter(figure.case for _, figures in timed for figure in figures)
        # Our own measurement outranks an imported one, however new that is.
        timed.sort(key=lambda pair: pair[0].series.measured_on, reverse=True)
        timed.sort(key=lambda pair: pair[0].series.setup.imported_from is not None)
        grid: dict[tuple[str, str | None], dict[str, Speed]] = defaultdict(dict)
        for result, figures in timed:
            setup = result.series.setup
            quantisation = setup.model.quantisation if setup.model else None
            row = (model_name(result.series) or "", quantisation)
            commonest = max(figures, key=lambda figure: cases[figure.case])
            grid[row].setdefault(setup.hardware.name, Speed(result, commonest))
        return grid


def _decode_figures(result: Result) -> list[Figure]:
    """At each length, shortest first; failing those, on the named prompts."""
    sheet = result.sheet
    for cases in (sheet.lengths, sheet.edition.cases):
        found = (sheet.figures.get((result.series.key, DECODE, case.id)) for case in cases)
        if figures := [figure for figure in found if figure]:
            return figures
    return []
