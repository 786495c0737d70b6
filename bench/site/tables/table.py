"""The parts of a table, and the cell that shows a figure."""

from collections.abc import Sequence
from typing import NamedTuple

from bench.edition import Metric, Series
from bench.site.results.result_set import Measure, ResultSet, RowFigure
from bench.site.results.rows import card_tag, model_tag
from bench.site.text.wording import Wording

LONG_NAME = 16  # Characters. On a phone, a longer name gets a line of its own above its figures.
SHADES = 5


class Cell(NamedTuple):
    text: str
    notes: Sequence[str] = ()  # Small lines under the text.
    order: float | None = None  # What the column is sorted by. Without it, by the text.
    look: str = ""  # CSS classes.
    href: str | None = None
    struck: Sequence[str] = ()  # The values that it had before it was corrected.


class Heading(NamedTuple):
    """Names a column or a row. `model`, `card` and `at` let a reader's choice hide it."""

    text: str
    under: str | None = None
    href: str | None = None
    look: str = ""
    model: str = ""
    card: str = ""
    at: str = ""  # A prompt length.


class TableRow(NamedTuple):
    heading: Heading
    cells: list[Cell]


class Table(NamedTuple):
    title: str
    columns: list[Heading]  # The first stands above the rows' headings.
    rows: list[TableRow]
    remark: str = ""
    look: str = "figures"

    @property
    def has_long_names(self) -> bool:
        return any(len(row.heading.text) > LONG_NAME for row in self.rows)


EMPTY = Cell("–", look="none")


def text_column(text: str) -> Heading:
    return Heading(text, look="text")


def text_cell(text: str, under: str = "", href: str | None = None) -> Cell:
    if not text:
        return Cell("–", look="text none")
    return Cell(text, [under] if under else (), look="text", href=href)


def row_heading(series: Series, text: str, under: str | None, colour: int | None = None) -> Heading:
    look = "" if colour is None else f"colour-{colour}"
    return Heading(text, under, look=look, model=model_tag(series), card=card_tag(series))


def figure_cell(wording: Wording, found: RowFigure, *, ranked: bool = False) -> Cell:
    """A figure with its interval, its marks and its corrections. `ranked` shades the leaders."""
    results, series, figure = found
    key = (series.key, figure.metric, figure.case)
    number, interval, tally, marks = wording.figure(found)
    notes = [interval] if interval else []
    if tally:
        notes = [" · ".join([tally, *notes])]
    notes += marks

    look = ""
    if ranked and key in results.leaders:
        look = "best"
        if results.leaders[key]:
            notes.append(wording.say("not separated"))

    struck = []
    language = wording.language
    for change in results.changes.get((key, series.setup_id), ()):
        more = language.places_to_differ(change.old, figure, change.metric)
        old = language.value(change.old, change.metric, more)
        number = language.value(figure, found.metric, more)
        if old != number:
            struck.append(old)
    return Cell(number, notes, figure.value, look, None, struck)


def measure_cell(
    wording: Wording, results: ResultSet, series: Series, measure: Measure, *, ranked: bool = False
) -> Cell:
    """A row's figure, or why it has none."""
    found = results.find(series, *measure)
    if found:
        return figure_cell(wording, found, ranked=ranked)
    key = (series.key, measure.metric.name, measure.case)
    changes = results.changes.get((key, series.setup_id), ())
    struck = [wording.language.value(change.old, change.metric) for change in changes]
    why = wording.why_missing(results, series, measure.case)
    return Cell(why or "–", look="none", struck=struck)


def points_cell(
    wording: Wording, results: ResultSet, series: Series, metric: Metric, case: str
) -> Cell:
    """One question's points out of its repeats, shaded by how many were lost."""
    found = results.find(series, metric, case)
    if found is None or not found.figure.n:
        return measure_cell(wording, results, series, Measure(metric, case))

    def points(share: float, repeats: int) -> str:
        return f"{wording.language.short(share * repeats, 2)}/{repeats}"

    share = found.figure.value
    shade = {0.0: "zero", 1.0: "full"}.get(share, "part")
    changes = results.changes.get(((series.key, metric.name, case), series.setup_id), ())
    struck = [points(change.old.value, change.old.n or 1) for change in changes]
    return Cell(points(share, found.figure.n), order=share, look=shade, struck=struck)


def shaded(table: Table, top: float) -> Table:
    """Shade each figure by its share of `top`, so that the table reads as a heat map."""
    for row in table.rows:
        for index, cell in enumerate(row.cells):
            if cell.order is not None and top > 0:
                row.cells[index] = cell._replace(look=f"shade-{round(SHADES * cell.order / top)}")
    return table
