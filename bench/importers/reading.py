"""Telling by its content what kind of results a file holds, and reading them."""

import re
from pathlib import Path

from bench.errors import BenchError, first_few
from bench.importers import llama_benchy
from bench.importers.llama_bench import formats, pasted
from bench.importers.markdown import markdown_tables
from bench.importers.results import ImportedResult
from bench.importers.table import rows as table
from bench.tables import WORKBOOK_SUFFIXES, Worksheet, read_any_text, read_sheets

SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".md", ".txt", ".log", ".out", *WORKBOOK_SUFFIXES)
MAX_RESULTS = 100_000

# Joining files leaves their byte-order marks inside, and a console leaves its colours.
_NOISE = re.compile(r"\ufeff|\x1b\[[\d;]*[mK]")


def read_results(path: Path, options: table.TableOptions) -> list[ImportedResult]:
    """Every result in a file. Each table that is passed over is named through `options.say`."""
    results = _read(path, options)
    if len(results) > MAX_RESULTS:
        raise BenchError(f"{path} holds more than {MAX_RESULTS:,} results. Split it.")
    return results


def _read(path: Path, options: table.TableOptions) -> list[ImportedResult]:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_tables(read_sheets(path, _is_header), "", options)
    text = _NOISE.sub("", read_any_text(path))
    if llama_benchy.is_json(text):
        return list(llama_benchy.json_results(text, path))
    if formats.is_machine_readable(text):
        return list(formats.read_tests(text, path))

    tables = markdown_tables(text, path)
    others = [sheet for sheet in tables if not _is_llama_bench(sheet)]
    results: list[ImportedResult] = list(pasted.read_tests(_without(others, text), path))
    if not tables and not results and _has_header(text):
        others = read_sheets(path, _is_header)
    return results + _read_tables(others, text, options)


def _read_tables(
    sheets: list[Worksheet], text: str, options: table.TableOptions
) -> list[ImportedResult]:
    """`text` is what stands around the tables, if they come from a text file."""
    results: list[ImportedResult] = []
    for sheet in sheets:
        if sheet.header and llama_benchy.is_header(sheet.header.cells):
            results += llama_benchy.table_results(sheet.header, sheet.rows, text)
        elif sheet.header and table.is_header(sheet.header.cells):
            results += table.read_table(sheet.header, sheet.rows, options)
        elif sheet.header or sheet.rows:
            columns = first_few((sheet.header or sheet.rows[0]).cells, 4)
            options.say(f"Passed over {sheet.name} ({columns}): bench does not know its columns.")
    return results


def _is_llama_bench(sheet: Worksheet) -> bool:
    return sheet.header is not None and pasted.is_header(sheet.header.cells)


def _is_header(cells: list[str]) -> bool:
    return llama_benchy.is_header(cells) or table.is_header(cells)


def _has_header(text: str) -> bool:
    """Whether the text may be CSV. A log that is not must not be refused for its quotes."""
    for line in text.split("\n"):
        if _is_header([cell.strip(' "') for cell in re.split(r"[\t;,|]", line)]):
            return True
    return False


def _without(sheets: list[Worksheet], text: str) -> str:
    """The text with those tables' lines left empty."""
    lines = text.split("\n")
    for sheet in sheets:
        for row in (sheet.header, *sheet.rows):
            if row:
                lines[row.number - 1] = ""
    return "\n".join(lines)
