"""A JSON Lines file that a person wrote: one object a line, blank lines skipped."""

import json
import re
from collections.abc import Iterator
from io import StringIO
from itertools import accumulate
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.files import read_text

MAX_LINE_CHARACTERS = 4_000_000
MAX_NESTING = 32

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]')
_DEPTH = {"[": 1, "{": 1, "]": -1, "}": -1}
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def read_objects(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object, after the words that name its place in a message: "FILE, line N"."""
    # Not `splitlines`, which also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(StringIO(read_text(path)), start=1):
        where = f"{path}, line {number}"
        if len(line) > MAX_LINE_CHARACTERS:
            raise BenchError(
                f"{where}: over the limit of {MAX_LINE_CHARACTERS:,} characters. Shorten it."
            )
        # Joining files leaves their byte-order marks at the start of lines.
        if text := line.lstrip("\ufeff").strip():
            try:
                yield where, _parse(text)
            except json.JSONDecodeError as error:
                raise BenchError(
                    f"{where}, column {error.colno}: not JSON ({error.msg.removesuffix(' at')}). "
                    "Write one whole object a line, with straight double quotes, "
                    "no comments, no trailing commas and no list around them."
                ) from error
            except ValueError as error:
                raise BenchError(f"{where}: {error}") from error


def _parse(line: str) -> dict[str, Any]:
    if line.count("[") + line.count("{") > MAX_NESTING:
        steps = (_DEPTH.get(token[0], 0) for token in _STRING_OR_BRACKET.finditer(line))
        if any(depth > MAX_NESTING for depth in accumulate(steps)):
            raise ValueError(f"nested deeper than the limit of {MAX_NESTING}. Flatten it.")
    found = json.loads(line, object_pairs_hook=_without_repeats)
    if not isinstance(found, dict):
        raise ValueError("not an object. Write one {...} a line, with no list around them.")
    if "\\u" in line and _HALF_A_CHARACTER.search(json.dumps(found, ensure_ascii=False)):
        raise ValueError("a \\u escape gives only half of a character. Remove or complete it.")
    return found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is there twice. Keep one.")
        found[key] = value
    return found
