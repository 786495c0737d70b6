"""Reading a plain table. What could mean two things is refused with its line, never guessed."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache

from bench.analysis.figures import WHOLE_RUN
from bench.catalog.labels import TITLES
from bench.errors import BenchError, Say, first_few
from bench.importers.numbers import decimal_marks, read_number, split_deviation
from bench.importers.results import TABLE, NamedResult
from bench.importers.table.dates import DateOrder, date_orders, read_date
from bench.importers.table.metrics import in_our_unit, known_metric, split_unit
from bench.importers.table.words import as_name, folded, plain_text
from bench.records import now
from bench.tables import FileRow

MAX_CELL_CHARACTERS = 500

# Each column, and what else people call it.
_COLUMNS = {
    "date": "day tarih",
    "model": "model_name",
    "gpu": "card hardware ekran_karti kart donanim",
    "engine": "motor",
    "suite": "benchmark test_suite takim",
    "metric": "metrik olcut",
    "case": "durum",
    "value": "result deger sonuc",
    "version": "engine_version engines_version surum motor_surumu",
    "quantisation": "quantization quant nicemleme kuantizasyon",
    "count": "n samples repeats adet sayi tekrar",
    "source": "link url source_link source_url kaynak baglanti",
    "unit": "birim",
}
_REQUIRED = ("model", "gpu", "engine", "suite", "metric", "value")
_UNKNOWN = ("", "-", "–", "—", "?", "n/a", "na", "unknown", "bilinmiyor")
_NO_VALUE = (*_UNKNOWN, "oom", "out of memory", "failed", "error")
_WHOLE_RUN = (*_UNKNOWN, "all", "overall", "total", "genel", "toplam")
_SUMMARY_ROWS = ("total", "average", "toplam", "ortalama")
# "68,5 tok/s", "85%", "%85" and "8/10".
_VALUE = re.compile(
    r"(?P<percent>%)? ?(?P<number>[-+−]?[\d.,'’ ]*\d(?:[eE][-+]?\d+)?)"
    r"(?: ?/ ?(?P<out_of>[1-9]\d{0,8}))? ?(?P<unit>%|[^\W\d][\w/°]{0,15})?"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[.,' ]\d{3})+")
_LINK = re.compile(r"(?:\[.*\]\(|<)?(https?://[^\s<>\"]+?)[)>]?", re.IGNORECASE)


@dataclass(frozen=True)
class TableOptions:
    say: Say
    day: date | None = None  # For rows that have none.
    date_order: DateOrder | None = None


@cache
def _column(heading: str) -> str | None:
    name = as_name(heading)
    for column, others in _COLUMNS.items():
        if name == column or name in others.split():
            return column
    return None


def is_header(cells: list[str]) -> bool:
    """A header that lacks a column or two still is one, so that the owner is told which."""
    columns = set(map(_column, cells))
    return len(columns & {*_REQUIRED, "date", "case"}) >= 4 and bool(columns & {"metric", "value"})


def read_table(header: FileRow, rows: list[FileRow], options: TableOptions) -> list[NamedResult]:
    columns = _checked_columns(header, options)
    filled = []
    for row in rows:
        cells = _cells_by_column(row, columns)
        if is_header(row.cells):
            if list(map(_column, row.cells))[: len(columns)] != columns[: len(row.cells)]:
                raise BenchError(f"{row.where}: a second table begins. Give it a file of its own.")
        elif folded(cells["value"]) in _NO_VALUE:
            options.say(f"Passed over {row.where}: it has no value.")
        elif folded(next(filter(None, row.cells))) in _SUMMARY_ROWS:
            options.say(f"Passed over {row.where}: it sums up other rows.")
        else:
            filled.append((row, cells))

    # A number that a workbook stores comes with a point, however its owner types numbers.
    value_column = columns.index("value")
    typed = [cells["value"] for row, cells in filled if value_column not in row.converted]
    marks = decimal_marks(map(_number_in, typed))
    orders = date_orders(cells["date"] for _, cells in filled)
    if options.date_order:
        orders = {options.date_order}
    reader = _RowReader(options, orders)
    results = []
    for row, cells in filled:
        its_marks = {"."} if value_column in row.converted else marks
        try:
            results.append(reader.read(cells, its_marks, row.where))
        except ValueError as error:
            raise BenchError(f"{row.where}: {error}") from error

    unknown = sorted({result.metric for result in results if not known_metric(result.metric)})
    if unknown:
        options.say(
            f"Kept under their own names, as bench does not know them: {first_few(unknown, 8)}."
        )
    return results


def _checked_columns(header: FileRow, options: TableOptions) -> list[str | None]:
    columns = [_column(heading) for heading in header.cells]
    needed = _REQUIRED if options.day else ("date", *_REQUIRED)
    missing = [column for column in needed if column not in columns]
    if missing:
        raise BenchError(
            f"{header.where}: the table has no column {', '.join(missing)}. It needs date (or "
            "--date), model, gpu, engine, suite, metric, case and value."
        )
    for heading, column in zip(header.cells, columns, strict=True):
        if column and columns.count(column) > 1:
            raise BenchError(f"{header.where}: two columns give the {column}. Rename one.")
        if heading and not column:
            options.say(f"Passed over the column '{heading}' at {header.where}.")
    return columns


def _cells_by_column(row: FileRow, columns: list[str | None]) -> dict[str, str]:
    if any(row.cells[len(columns) :]):
        raise BenchError(
            f"{row.where}: the row has more cells than the header. If a cell holds the table's "
            'separator, as 68,5 may, put it in quotes: "68,5".'
        )
    cells = dict.fromkeys(_COLUMNS, "")
    for column, cell in zip(columns, row.cells, strict=False):
        if column and len(cell) > MAX_CELL_CHARACTERS:
            raise BenchError(f"{row.where}: the {column} is over {MAX_CELL_CHARACTERS} characters.")
        if column:
            cells[column] = plain_text(cell)
    return cells


def _value_parts(text: str) -> re.Match[str] | None:
    """A deviation after the value is left out, but not a unit after that."""
    mean, deviation = split_deviation(text)
    after_deviation = _VALUE.fullmatch(deviation)
    if after_deviation and after_deviation["unit"] and mean[-1:].isdigit():
        mean += after_deviation["unit"]
    return _VALUE.fullmatch(mean)


def _number_in(text: str) -> str:
    parts = _value_parts(text)
    return parts["number"] if parts else ""


class _RowReader:
    """Reads the rows of one table, and checks them against each other."""

    def __init__(self, options: TableOptions, orders: set[DateOrder]) -> None:
        self._options, self._orders = options, orders
        self._first_spellings: dict[tuple[str, str], str] = {}
        self._seen: dict[object, tuple[float, str]] = {}  # Each figure's value, and its line.

    def read(self, cells: dict[str, str], marks: set[str], where: str) -> NamedResult:
        for column in _REQUIRED:
            if not cells[column]:
                hint = ", or write unknown" if column in ("gpu", "engine") else ""
                raise ValueError(f"the {column} is empty. Fill it in on every row{hint}.")
        day = self._day(cells["date"])
        metric, value, unit = _figure(cells, marks)
        result = NamedResult(
            origin=TABLE,
            recorded=self._recorded(cells, day),
            metric=metric,
            case=_case(cells["case"]),
            unit=unit,
            at=datetime.combine(day, time(), UTC),
            mean=value,
            count=_count(cells["count"]),
        )
        figure = (*result.recorded.items(), metric, result.case)
        other_value, other_place = self._seen.setdefault(figure, (value, where))
        if other_value != value:
            raise ValueError(
                f"it gives {value:g} for what {other_place} gives as {other_value:g}. Keep one of "
                "them, or say in the model or the case how they differ."
            )
        return result

    def _day(self, text: str) -> date:
        if folded(text) in _UNKNOWN:
            if self._options.day is None:
                raise ValueError("the date is empty. Fill it in, or add --date YYYY-MM-DD.")
            return self._options.day
        day = read_date(text, self._orders)
        if (day - now().date()).days > 1:
            raise ValueError(f"'{text}' was read as {day}, which is in the future. Correct it.")
        return day

    def _recorded(self, cells: dict[str, str], day: date) -> dict[str, str]:
        recorded = {"date": day.isoformat(), "suite": _suite(cells["suite"])}
        for column in ("model", "gpu", "engine", "version", "quantisation"):
            text = cells[column]
            if column == "model" or folded(text) not in _UNKNOWN:
                # "RTX 3090" and "rtx3090" in one table are one card.
                key = column, folded(text).replace(" ", "")
                recorded[column] = self._first_spellings.setdefault(key, text)
        if folded(cells["source"]) not in _UNKNOWN:
            link = _LINK.fullmatch(cells["source"])
            if link is None:
                raise ValueError("the source must be a link that starts with https:// or http://.")
            recorded["source"] = link[1] if cells["source"][0] in "[<" else cells["source"]
        return recorded


def _figure(cells: dict[str, str], marks: set[str]) -> tuple[str, float, str]:
    """The metric's name, and the value and its unit as bench stores them."""
    name, unit_in_name = split_unit(cells["metric"])
    if not name:
        raise ValueError(f"name the metric '{cells['metric']}' in Latin letters.")
    text = cells["value"]
    parts = _value_parts(text)
    if parts is None:
        raise ValueError(f"'{text}' is not one number. Write one such as 41.7, 85% or 8/10.")
    value = read_number(parts["number"], marks)
    own_unit = parts["percent"] or parts["unit"]
    unit = own_unit or cells["unit"] or unit_in_name
    if parts["out_of"]:
        value, unit = value / int(parts["out_of"]), "share"
    elif unit == "%" and not own_unit and 0 < value <= 1:
        raise ValueError(f"'{text}' may be {value:g}% or {value:.0%}. Write it with its % sign.")
    value, unit = in_our_unit(value, unit)

    metric = known_metric(name)
    if metric is None:
        return name, value, unit
    is_share = metric.interval == "wilson" or metric.unit == "share"
    if unit and unit != ("share" if is_share else metric.unit):
        raise ValueError(f"'{text}' is not in the unit of {metric.name}. Convert it.")
    if value < 0:
        raise ValueError(f"{metric.name} cannot be below 0, as '{text}' is. Correct it.")
    if is_share and value > 1:
        raise ValueError(
            f"the {metric.name} '{text}' does not say what it is out of. Write a share such as "
            "85%, 17/20 or 0.85."
        )
    return metric.name, value, ""


def _suite(text: str) -> str:
    for suite, title in TITLES.items():
        if folded(text) in (folded(title.en), folded(title.tr or suite)):
            return suite
    name = as_name(text).replace("_", "-")
    if not name:
        raise ValueError(f"name the suite '{text}' in Latin letters.")
    return name


def _case(text: str) -> str:
    if folded(text) in _WHOLE_RUN:
        return WHOLE_RUN
    return _whole_number(text) or text.lower()


def _count(text: str) -> int | None:
    if folded(text) in _UNKNOWN:
        return None
    digits = _whole_number(text)
    if not digits or digits == "0":
        raise ValueError(f"the count '{text}' is not a whole number above 0.")
    return int(digits)


def _whole_number(text: str) -> str | None:
    """The digits of 8000, "8,000", "8.000" or "8000.0". None for any other text."""
    if _THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    found = re.fullmatch(r"([0-9]{1,9})(?:[.,]00?)?", text)
    return str(int(found[1])) if found else None
