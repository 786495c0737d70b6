"""Tables and text as people keep them: spreadsheets, and what Excel and Notepad save."""

import csv
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.files import MAX_FILE_BYTES

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

# Turkish Windows' code page has every letter of Western Windows', but for Icelandic ones and Ž.
_ENCODINGS = ["utf-8", "cp1254"]
_SEPARATORS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)

# It logs a line about bytes that it cannot decode, which `read_any_text` reports itself.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())

IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class FileRow:
    number: int  # Of its line in a text file, or of its row in a workbook.
    where: str  # For messages: "FILE, line 3".
    cells: list[str]
    # The columns where a workbook holds a date, a percentage, a fraction or a truth value. Their
    # text is ours, and may not be what was typed.
    converted: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Worksheet:
    name: str  # For messages: the file, and in a workbook the sheet too.
    header: FileRow | None  # None where no row is one.
    rows: list[FileRow]  # Those below the header, or all where there is none. None is empty.


def read_any_text(path: Path) -> str:
    """Read UTF-8, UTF-16 with a byte-order mark, or Turkish or Western Windows text."""
    from bs4.dammit import UnicodeDammit

    content = _read_bytes(path)
    if not content.lstrip(b"\xef\xbb\xbf\xff\xfe"):  # It has a byte-order mark at most.
        return ""
    decoded = UnicodeDammit(content, user_encodings=_ENCODINGS)
    text = decoded.unicode_markup or ""
    is_known = (decoded.original_encoding or "").startswith(("utf-", "cp1254"))
    if not is_known or decoded.contains_replacement_characters or "\0" in text:
        raise BenchError(f"{path} is not text in an encoding that bench reads. Save it as UTF-8.")
    return StringIO(text, newline=None).read()


def read_sheets(path: Path, is_header: IsHeader) -> list[Worksheet]:
    """Read each visible sheet of a workbook, or the one table of a CSV or tab-separated file.

    The header is the first row that `is_header` accepts, and a title above it is dropped. Cells
    are text without spaces around it: dates in ISO form, and a workbook's numbers with a point.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return [_worksheet(name, rows, is_header) for name, rows in _workbook_rows(path)]
    text = read_any_text(path)
    separator = _separator(path, text, is_header)
    return [_worksheet(str(path), list(_text_rows(path, text, separator)), is_header)]


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise BenchError(f"bench cannot read {path}. Save it as .xlsx or as CSV.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BenchError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error


def _worksheet(name: str, rows: list[FileRow], is_header: IsHeader) -> Worksheet:
    for place, row in enumerate(rows):
        if is_header(row.cells):
            return Worksheet(name, row, rows[place + 1 :])
    return Worksheet(name, None, rows)


def _separator(path: Path, text: str, is_header: IsHeader) -> str:
    """The one that Excel's `sep=` line names, else the one that gives the widest header."""
    if named := _SEPARATOR_LINE.match(text):
        return named[1]
    widths = dict.fromkeys(_SEPARATORS, 0)
    for separator in _SEPARATORS:
        for row in _text_rows(path, text, separator, strict=False):
            if is_header(row.cells):
                widths[separator] = len(row.cells)
                break
    widest = max(widths, key=widths.__getitem__)
    # A table of one column has no separator, and a tab is the least likely to be in its cells.
    return widest if widths[widest] else ","


def _text_rows(path: Path, text: str, separator: str, strict: bool = True) -> Iterator[FileRow]:
    csv.field_size_limit(MAX_FILE_BYTES)
    # Being strict finds a quote that is never closed, which would swallow the rows after it.
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells):
                yield FileRow(number, f"{path}, line {number}", cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise BenchError(
            f"{path}, line {number}: a cell begins with a quote, but does not end with one. "
            'Put the whole cell in quotes, and write each quote inside it twice: "".'
        ) from error


def _workbook_rows(path: Path) -> list[tuple[str, list[FileRow]]]:
    from openpyxl import load_workbook

    content = BytesIO(_read_bytes(path))
    sheets = []
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, which are not read.
            workbook = load_workbook(content, read_only=True, data_only=True)
            for sheet in workbook.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs write the wrong size.
                    sheets.append((sheet.title, list(sheet.iter_rows())))
    except Exception as error:  # A damaged file may fail in zipfile, in XML or in openpyxl.
        raise BenchError(
            f"{path} cannot be read as a workbook. Save it again as .xlsx, with no password."
        ) from error

    found = []
    for title, stored_rows in sheets:
        name = f"{path}, sheet '{title}'"
        rows = []
        for number, row in enumerate(stored_rows, start=1):
            cells = [_cell_text(cell.value) for cell in row]
            if any(cells):
                converted = frozenset(n for n, cell in enumerate(row) if _is_converted(cell))
                rows.append(FileRow(number, f"{name}, row {number}", cells, converted))
        found.append((name, rows))
    return found


def _is_converted(cell: Any) -> bool:
    if cell.value is None or isinstance(cell.value, str):
        return False
    is_whole = _cell_text(cell.value).lstrip("-").isdecimal()
    return not is_whole or "%" in cell.number_format


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float):
        return f"{value:.15g}"  # The digits that Excel keeps, so 70.0 is 70 and 0.1 + 0.2 is 0.3.
    return str(value).replace("_x000D_", "").strip()  # How Excel stores a carriage return.
