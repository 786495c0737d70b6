"""llama-bench's JSON, JSON Lines and CSV. Console output around the data is passed over."""

import csv
import json
import re
from collections.abc import Iterator, Mapping
from io import StringIO
from pathlib import Path

from bench.errors import BenchError
from bench.importers.llama_bench.rows import read_test
from bench.importers.results import LlamaBenchTest

Tests = Iterator[tuple[int, Mapping[str, object]]]  # Each test's line and fields.

_JSON_KEY = re.compile(r"""["'“]avg_ts["'”]\s*:""", re.IGNORECASE)
# What may stand between two tests: a list's punctuation, and lines that hold no JSON.
_BETWEEN_TESTS = re.compile(r'(?:[\s,\[\]]++|[^\n{}"][^\n{"]*+(?:\n|$))*+')
_DELIMITER = re.compile(r'([,;\t|]) *"? *avg_ts|avg_ts *"? *([,;\t|])', re.IGNORECASE)


def is_machine_readable(text: str) -> bool:
    """Every format but Markdown calls the rate avg_ts."""
    return "avg_ts" in text.lower()


def read_tests(text: str, path: Path) -> Iterator[LlamaBenchTest]:
    if _JSON_KEY.search(text):
        tests = _json_tests(text, path)
    elif "INSERT INTO" in text:
        raise BenchError(f"{path} is llama-bench's SQL. Run it with `-o json`, or export a CSV.")
    else:
        tests = _csv_tests(text, path)
    for line, fields in tests:
        yield read_test(fields, f"{path}, line {line}")


def _json_tests(text: str, path: Path) -> Tests:
    """Objects in lists or on lines. A list that a crash left open still gives its whole tests."""
    decoder = json.JSONDecoder()
    position, line = 0, 1
    while True:
        gap = _BETWEEN_TESTS.match(text, position)
        start = gap.end() if gap else position
        if start == len(text):
            return
        line += text.count("\n", position, start)
        try:
            fields, position = decoder.raw_decode(text, start)
            if not isinstance(fields, dict):
                raise json.JSONDecodeError("a test must start with {", text, start)
        except json.JSONDecodeError as error:
            raise BenchError(
                f"{path}, line {error.lineno}: not JSON ({error.msg.removesuffix(' at')}). "
                "If llama-bench was stopped there, delete the unfinished test."
            ) from error
        except (RecursionError, ValueError) as error:
            raise BenchError(
                f"{path}, line {line}: nested too deeply or a number too long for llama-bench's "
                "output. Delete that test."
            ) from error
        yield line, fields
        line += text.count("\n", start, position)


def _csv_tests(text: str, path: Path) -> Tests:
    marked = _DELIMITER.search(text)
    delimiter = (marked[1] or marked[2]) if marked else ","
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
    header: list[str] = []
    try:
        for cells in reader:
            filled = [cell.strip() for cell in cells if cell.strip()]
            if "avg_ts" in map(str.lower, filled):
                header = [cell.strip().lower() for cell in cells]
                if len(set(map(str.lower, filled))) < len(filled):
                    raise csv.Error("a column is named twice")
            elif header and filled and not _is_remark(filled, header):
                yield reader.line_num, _fields(header, cells)
    except csv.Error as error:
        raise BenchError(
            f"{path}, line {reader.line_num}: {error}. Its numbers cannot be trusted to be in the "
            "right columns. Restore the file from llama-bench's own output."
        ) from error


def _is_remark(filled: list[str], header: list[str]) -> bool:
    """Whether a line is a note or console output, and not a test."""
    if filled[0].startswith(("#", "```")):
        return True
    # A test that was cut short has few cells too, but it starts with a commit, which has no space.
    return len(filled) < len(header) / 2 and " " in filled[0]


def _fields(header: list[str], cells: list[str]) -> dict[str, str]:
    width = max(index for index, name in enumerate(header, start=1) if name)
    if len(cells) < width or any(cell.strip() for cell in cells[width:]):
        raise csv.Error(f"the row has {len(cells)} fields and the header has {width}")
    fields = dict(zip(header, map(str.strip, cells), strict=False))
    # A spreadsheet in Turkish or German writes 41,7.
    for name in ("avg_ts", "stddev_ts", "tensor_split", "defrag_thold"):
        if re.fullmatch(r"-?\d+,\d+", fields.get(name, "")):
            fields[name] = fields[name].replace(",", ".")
    return fields
