"""Bar charts. They are rows of HTML, so names wrap on a phone and a reader can hide rows."""

from collections.abc import Sequence
from typing import NamedTuple

from bench.edition import PublicMetric
from bench.site.results.catalogue import PublishedRow
from bench.site.results.result_set import Measure
from bench.site.tables.table import Heading
from bench.site.text.wording import Wording

MAX_COLUMNS = 2


class Bar(NamedTuple):
    """Positions are percentages of the column's width."""

    text: str
    start: float = 0
    width: float = 0
    interval: tuple[float, float] | None = None
    tip: str = ""
    look: str = ""  # CSS classes.
    name: str = ""  # Tells it from the other bars of its cell.
    at: str = ""  # A prompt length. A reader's choice of length shows only the bars that have it.
    hidden: bool = False  # Until that length is chosen.


class ColumnCase(NamedTuple):
    name: str
    at: str
    hidden: bool


class BarColumn(NamedTuple):
    title: str
    direction: str
    cases: Sequence[ColumnCase] = ()


class BarRow(NamedTuple):
    heading: Heading
    cells: list[list[Bar]]  # For each column.
    note: str = ""


class BarChart(NamedTuple):
    columns: list[BarColumn]
    rows: list[BarRow]
    legend: Sequence[tuple[str, str]] = ()  # CSS classes, and what they mean.
    look: str = ""
    origin: float | None = None  # Where to draw a line that the bars start from.

    @property
    def digits(self) -> int:
        """The length of its longest number. Every bar leaves that much room, so all start level."""
        bars = [bar for row in self.rows for cell in row.cells for bar in cell]
        return max((len(bar.text) for bar in bars if bar.look != "none"), default=0)


class BarSource(NamedTuple):
    """A row of a chart. Each column may take its figure from another page."""

    heading: Heading
    published: Sequence[PublishedRow | None]  # For each column.


def figure_bars(
    wording: Wording,
    sources: Sequence[BarSource],
    measures: Sequence[Measure],
    lengths: Sequence[str] = (),
) -> BarChart:
    """A column for each measure. It holds a bar for each of `lengths`, of which one is shown."""
    columns = []
    rows = [BarRow(source.heading, []) for source in sources]
    for index, (metric, shown_case) in enumerate(measures):
        published = [source.published[index] for source in sources]
        cases: Sequence[str | None] = lengths if shown_case in lengths else [shown_case]
        top = _scale_top(published, metric, cases)
        for row, source in zip(rows, published, strict=True):
            bars = [_bar(wording, source, Measure(metric, case), top) for case in cases]
            if len(cases) > 1:
                for place, case in enumerate(lengths):
                    bars[place] = bars[place]._replace(at=case, hidden=case != shown_case)
            row.cells.append(bars)

        names = []
        for case in filter(None, cases):
            knowing = [row.results for row in published if row and case in row.results.cases]
            name = wording.case(knowing[0], case) if knowing else case
            names.append(ColumnCase(name, case if len(cases) > 1 else "", case != shown_case))
        columns.append(BarColumn(wording.heading(metric), wording.direction(metric), names))
    return BarChart(columns, rows)


def question_bars(
    wording: Wording, row: PublishedRow, metric: PublicMetric, cases: Sequence[str], look: str
) -> BarChart:
    """One row's figure for each question."""
    top = _scale_top([row], metric, cases)
    rows = []
    for case in cases:
        heading = Heading(wording.case(row.results, case), look=look)
        rows.append(BarRow(heading, [[_bar(wording, row, Measure(metric, case), top)]]))
    return BarChart([BarColumn(wording.heading(metric), wording.direction(metric))], rows)


def _scale_top(
    published: Sequence[PublishedRow | None], metric: PublicMetric, cases: Sequence[str | None]
) -> float:
    """The value at a column's right edge. All lengths share it, so that a slowdown shows."""
    top = 1.0 if metric.format == "percent" else 0.0
    for results, series in filter(None, published):
        for case in cases:
            figure = results.figures.get((series.key, metric.name, case))
            if figure:
                top = max(top, figure.value, min(figure.high or 0, 2 * figure.value))
    return top or 1


def _bar(wording: Wording, row: PublishedRow | None, measure: Measure, top: float) -> Bar:
    found = row.results.find(row.series, *measure) if row else None
    if found is None:
        why = wording.why_missing(*row, measure.case) if row else ""
        return Bar(why or wording.say("not measured"), look="none")

    def position(value: float) -> float:
        return round(100 * min(1, max(0, value / top)), 1)

    figure = found.figure
    text = wording.figure(found)
    interval = None
    if figure.low is not None and figure.high is not None:
        interval = position(figure.low), position(figure.high)
    name = ", ".join(text.marks)
    return Bar(text.number, 0, position(figure.value), interval, text.in_full, name=name)
