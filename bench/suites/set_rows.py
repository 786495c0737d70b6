"""The rows of a test set, whichever kind of file it is kept in."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.errors import BenchError, Say
from bench.suites.json_files import PlacedObject, objects_in
from bench.suites.set_keys import meaning_of, squashed
from bench.tables import WORKBOOK_SUFFIXES, FileRow, read_any_text, read_sheets

# What people write above a column, though not as a key in JSON.
_HEADINGS = {
    "question": ("questions", "question text", "sorular", "soru metni"),
    "answer": (
        "answers", "expected answer", "correct answer",
        "cevaplar", "yanıt", "beklenen cevap", "beklenen yanıt", "doğru cevap", "dogru cevap",
    ),
    "sources": ("expected source", "beklenen kaynak"),
}  # fmt: skip
_HEADING_MEANINGS = {squashed(name): ours for ours, names in _HEADINGS.items() for name in names}
_MAY_REPEAT = ("must_contain", "must_not_contain", "sources")


class TableCell(str):
    """A value from a table. Unlike a JSON string, it may hold a list."""

    converted = False  # A spreadsheet made a date or a fraction of it, so what was typed is lost.

    def entries(self) -> list[Any]:
        """A list as JSON or Python writes it; else the parts between semicolons or line ends."""
        if self.startswith("[") and self.endswith("]"):
            for parse in (json.loads, ast.literal_eval):
                with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
                    return list(parse(str(self)))
        if self.converted:
            return [self]
        return [TableCell(part.strip()) for part in re.split(r"[;\n]", self) if part.strip()]


def read_rows(path: Path, columns: Mapping[str, str], say: Say) -> Iterator[PlacedObject]:
    """Yield each question's keys and values. `columns` are the names that `--field` gave."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if suffixes[-1] in (".csv", ".tsv", *WORKBOOK_SUFFIXES):
        return _table_rows(path, columns, say)
    text = read_any_text(path)
    named_as_json = {".json", ".jsonl", ".ndjson"}.intersection(suffixes)
    if named_as_json or text.lstrip().startswith(("{", "[")):
        return objects_in(path, text)
    return _table_rows(path, columns, say)


def _table_rows(path: Path, columns: Mapping[str, str], say: Say) -> Iterator[PlacedObject]:
    typed = {squashed(theirs) for theirs in columns.values()}

    def key_of(heading: str) -> str:
        if squashed(heading) in typed:
            return heading
        unnumbered = meaning_of(heading.rstrip("0123456789"))  # As in "must_contain 2".
        if unnumbered in _MAY_REPEAT:
            return unnumbered
        return _HEADING_MEANINGS.get(squashed(heading), heading)

    def is_header(cells: list[str]) -> bool:
        if "question" in columns:
            return squashed(columns["question"]) in map(squashed, cells)
        return any(meaning_of(key_of(cell)) == "question" for cell in cells)

    sheets = [sheet for sheet in read_sheets(path, is_header) if sheet.header or sheet.rows]
    if sheets and not any(sheet.header for sheet in sheets):
        raise BenchError(
            f"{path} has no column headed '{columns.get('question', 'question')}' or 'soru'. "
            "Add a header row, or name the column with --field set.question=NAME."
        )
    for sheet in sheets:
        if sheet.header is None:
            say(f"{sheet.name} has no column of questions, and is passed over.")
            continue
        keys = [key_of(heading) for heading in sheet.header.cells]
        for row in sheet.rows:
            if row.cells != sheet.header.cells and not _is_filler(row):
                yield row.where, _row_values(keys, row)


def _is_filler(row: FileRow) -> bool:
    """Whether it is a row of totals, or one that is numbered and otherwise empty."""
    first, *others = filter(None, row.cells)
    if squashed(first) in ("total", "toplam", "geneltoplam"):
        return True
    return not others and first.rstrip(".").isdecimal()


def _row_values(keys: list[str], row: FileRow) -> dict[str, Any]:
    values: dict[str, Any] = {key: "" for key in keys if key}
    for column, text in enumerate(row.cells):
        key = keys[column] if column < len(keys) else ""
        is_a_row_number = column == 0 and not key
        if not text or is_a_row_number:
            continue
        if not key:
            raise BenchError(
                f"{row.where}: '{text[:80]}' is in a column with no heading. Give the column "
                "one or, if a separator inside a cell has split it, put that cell in quotes."
            )
        cell = TableCell(text)
        cell.converted = column in row.converted
        if not values[key]:
            values[key] = cell
        elif key in _MAY_REPEAT:
            values[key] = [*listed(values[key]), *cell.entries()]
        else:
            raise BenchError(f"{row.where}: two columns give '{key}'. Keep one.")
    return values


def listed(value: object) -> list[Any]:
    """The entries of a value that may be one thing or several."""
    if isinstance(value, TableCell):
        return value.entries()
    return value if isinstance(value, list) else [value]
