"""The parts of a table, and the cell that shows a figure."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from bench.edition import PublicMetric, Series
from bench.site.results.result_set import Measure, ResultSet, RowFigure
from bench.site.text.language import Language
from bench.site.text.wording import Wording

LONG_NAME = 20  # Characters. On a phone, a longer name gets a line of its own above its figures.
SHADES = 5


class Cell(NamedTuple):
    text: str
    notes: Sequence[str] = ()  # Small lines under the text.
    value: float | None = None  # Of the figure that it shows.
    look: str = ""  # CSS classes.
    href: str | None = None
    struck: Sequence[str] = ()  # The values that it had before it was corrected.
    order: float | None = None  # What to sort by, where the number in its text will not do.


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


def figure_cell(wording: Wording, found: RowFigure, *, ranked: bool = False) -> Cell:
    """A figure with its interval, its marks and its corrections. `ranked` shades the leaders."""
    results, series, figure = found
    text = wording.figure(found)
    if not (ranked or results.changes):
        return Cell(text.number, text.notes, figure.value)

    key = (series.key, figure.metric, figure.case)
    number, notes, look = text.number, text.notes, ""
    if ranked and key in results.leaders:
        look = "best"
        if results.leaders[key]:
            notes += (wording.say("not separated"),)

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
    found = results.find(series, measure.metric, measure.case)
    if found:
        return figure_cell(wording, found, ranked=ranked)
    key = (series.key, measure.metric.name, measure.case)
    changes = results.changes.get((key, series.setup_id), ())
    struck = [wording.language.value(change.old, change.metric) for change in changes]
    why = wording.why_missing(results, series, measure.case)
    return Cell(why or "–", look="none", struck=struck)


def points_cell(
    wording: Wording, results: ResultSet, series: Series, metric: PublicMetric, case: str
) -> Cell:
    """One question's points out of its repeats, shaded by how many were lost."""
    key = (series.key, metric.name, case)
    figure = results.figures.get(key)
    if figure is None or not figure.n:
        return measure_cell(wording, results, series, Measure(metric, case))
    cell = _points(wording.language, figure.value, figure.n)
    if (key, series.setup_id) not in results.changes:
        return cell
    struck = []
    for change in results.changes[key, series.setup_id]:
        struck.append(_points(wording.language, change.old.value, change.old.n or 1).text)
    return cell._replace(struck=struck)


@cache
def _points(language: Language, share: float, repeats: int) -> Cell:
    shade = {0.0: "zero", 1.0: "full"}.get(share, "part")
    return Cell(f"{language.short(share * repeats, 2)}/{repeats}", value=share, look=shade)


def shaded(table: Table, top: float) -> Table:
    """Shade each figure by its share of `top`, so that the table reads as a heat map."""
    for row in table.rows:
        for index, cell in enumerate(row.cells):
            if cell.value is not None and top > 0:
                row.cells[index] = cell._replace(look=f"shade-{round(SHADES * cell.value / top)}")
    return table
