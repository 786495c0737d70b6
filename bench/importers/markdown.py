"""Finding Markdown tables among prose."""

import re
from pathlib import Path

from bench.tables import FileRow, Worksheet

_DASHES = re.compile(r":?-+:?")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def cells_of(line: str) -> list[str]:
    """The cells of a row, without the marks of quoting, bold and code."""
    row = " ".join(line.split()).lstrip("> ").removeprefix("|").removesuffix("|")
    return [cell.strip(" *`").replace("\\|", "|") for cell in _CELL_BORDER.split(row)]


def markdown_tables(text: str, path: Path) -> list[Worksheet]:
    """Each table: a header, a line of dashes, and the rows until a line that is no row."""
    tables = []
    open_rows: list[FileRow] | None = None  # Those of the table that is being read.
    previous: FileRow | None = None
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip("> \t"):  # Pasting often doubles the line breaks.
            continue
        if "|" not in line:
            open_rows = previous = None
            continue
        row = FileRow(number, f"{path}, line {number}", cells_of(line))
        if previous and all(map(_DASHES.fullmatch, row.cells)):
            if open_rows:
                open_rows.pop()  # That row was this table's header.
            open_rows = []
            tables.append(Worksheet(f"the table at {previous.where}", previous, open_rows))
            previous = None
            continue
        if open_rows is not None and any(row.cells):
            open_rows.append(row)
        previous = row
    return tables
