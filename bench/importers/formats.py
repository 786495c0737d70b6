"""llama-bench's files, known by their content. Console output around the data is passed over."""

import csv
import json
import re
from collections.abc import Iterator, Mapping
from io import StringIO
from itertools import islice
from pathlib import Path

from bench.errors import BenchError
from bench.files import read_text
from bench.importers.pasted import pasted_tests
from bench.importers.rows import MAX_ROWS, Row, read_row

Tests = Iterator[tuple[int, Mapping[str, object]]]  # Each test's line and fields.


def read_rows(path: Path) -> list[Row]:
    # Joining files leaves their byte-order marks inside, and a console leaves its colours.
    text = re.sub(r"\ufeff|\x1b\[[\d;]*[mK]", "", read_text(path))
    if re.search(r"""(?i)["'“]avg_ts["'”]\s*:""", text):
        tests = _json_tests(text, path)
    elif "INSERT INTO" in text:
        raise BenchError(f"{path} is llama-bench's SQL. Run it with `-o json`, or export a CSV.")
    elif re.search("(?i)avg_ts", text):
        tests = _csv_tests(text, path)
    else:
        tests = pasted_tests(text, path)
    rows = [read_row(fields, f"{path}, line {n}") for n, fields in islice(tests, MAX_ROWS + 1)]
    if len(rows) > MAX_ROWS:
        raise BenchError(f"{path} holds more than {MAX_ROWS:,} tests. Split it.")
    return rows


def _json_tests(text: str, path: Path) -> Tests:
    """Objects in lists or on lines. A list that a crash left open still gives its whole tests."""
    decoder = json.JSONDecoder()
    between = re.compile(r'(?:[\s,\[\]]++|[^\n{}"][^\n{"]*+(?:\n|$))*+')
    position, line = 0, 1
    while (gap := between.match(text, position)) and (start := gap.end()) < len(text):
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
    marked = re.search(r'(?i)([,;\t|]) *"? *avg_ts|avg_ts *"? *([,;\t|])', text)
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
    """A note or a line of the console. A row that was cut short starts with its commit."""
    return filled[0].startswith(("#", "```")) or (
        len(filled) < len(header) / 2 and " " in filled[0]
    )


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
