"""Printing. Text from users, models and tools goes through `plain`, so it stays text."""

import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from textwrap import wrap

import click

# Terminal control characters other than tab and newline, and marks that reorder text.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON on stdout.")


def plain(text: object) -> str:
    """The text with each control character spelled out, as in \\x1b."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def out(text: object = "") -> None:
    """A line of the command's result."""
    click.echo(plain(text))


def say(text: object = "") -> None:
    """A line of progress or advice, which must not mix with data."""
    click.echo(plain(text), err=True)


def print_json(data: object) -> None:
    click.echo(_json(data))


def print_json_list(items: Iterable[object]) -> None:
    """The same text as `print_json(list(items))`, without holding them all."""
    separator = "["
    for item in items:
        # Inside a list of its own, an item is indented as it would be in the whole list.
        indented = _json([item]).removeprefix("[").removesuffix("\n]")
        sys.stdout.write(separator + indented)
        separator = ","
    click.echo("[]" if separator == "[" else "\n]")


def _json(data: object) -> str:
    from pydantic_core import to_json

    text = to_json(data, indent=2, inf_nan_mode="null", bytes_mode="hex", fallback=str).decode()
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that never cut a value, wrapped to fit a terminal. None shows as a dash."""
    cells = [list(map(_cell_text, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty():
        widths = _narrowed(widths, cells, shutil.get_terminal_size().columns)
    lines = [_row(row, widths) for row in cells]
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))


def _cell_text(cell: object) -> str:
    return "-" if cell is None else plain(cell).replace("\n", " ")


def _narrowed(widths: list[int], cells: list[list[str]], room: int) -> list[int]:
    """Narrow the widest columns, but not below a word. Unchanged where even that does not fit."""
    longest_words = []
    for column in zip(*cells, strict=True):
        longest_words.append(max(map(len, " ".join(column).split()), default=0))
    room -= 2 * (len(widths) - 1)  # The gaps between columns.
    for limit in range(min(max(widths), room), 0, -1):
        narrow = []
        for word, width in zip(longest_words, widths, strict=True):
            narrow.append(max(word, min(width, limit)))
        if sum(narrow) <= room:
            return narrow
    return widths


def _row(row: list[str], widths: list[int]) -> str:
    """One row of a table, on as many lines as its longest cell needs."""
    wrapped = []
    for cell, width in zip(row, widths, strict=True):
        wrapped.append(wrap(cell, width, break_on_hyphens=False) if len(cell) > width else [cell])
    lines = zip_longest(*wrapped, fillvalue="")
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def pairs(ctx: click.Context, option: click.Parameter, typed: Sequence[str]) -> dict[str, str]:
    """The callback of a repeatable KEY=VALUE option."""
    found: dict[str, str] = {}
    for pair in typed:
        key, _, value = (part.strip() for part in pair.partition("="))
        if not key or not value:
            raise click.BadParameter(f"write KEY=VALUE, not '{plain(pair)}'")
        if found.get(key, value) != value:
            advice = " To run each, use --sweep." if option.name == "settings" else ""
            raise click.BadParameter(f"'{plain(key)}' is given two values.{advice}")
        found[key] = value
    return found
