"""JSON that a person wrote: an object on each line, or one list of objects."""

import json
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.tables import read_any_text

MAX_LINE_CHARACTERS = 4_000_000
MAX_NESTING = 32

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]')
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_LIST_START = re.compile(r'\s*(?:\[|\{\s*\n|\{\s*"[^"\n]*"\s*:\s*\[\s*\{)')

# An object, after the words that name its place in a message, such as "FILE, line 3".
PlacedObject = tuple[str, dict[str, Any]]


def read_objects(path: Path) -> Iterator[PlacedObject]:
    return objects_in(path, read_any_text(path))


def objects_in(path: Path, text: str) -> Iterator[PlacedObject]:
    """Yield the objects in a file's text. How it begins tells which of the two forms it has."""
    if _LIST_START.match(text):
        return _from_list(path, text)
    return _from_lines(path, text)


def _from_lines(path: Path, text: str) -> Iterator[PlacedObject]:
    # Not `splitlines`, which also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(StringIO(text), start=1):
        where = f"{path}, line {number}"
        if len(line) > MAX_LINE_CHARACTERS:
            raise BenchError(
                f"{where}: over the limit of {MAX_LINE_CHARACTERS:,} characters. Shorten it."
            )
        line = line.lstrip("\ufeff").strip()  # Joining files leaves their byte-order marks here.
        if not line:
            continue
        try:
            found = _parse(line)
        except json.JSONDecodeError as error:
            raise _not_json(where, error) from error
        except ValueError as error:
            raise BenchError(f"{where}: {error}") from error
        yield _as_object(where, found)


def _from_list(path: Path, text: str) -> Iterator[PlacedObject]:
    try:
        found = _parse(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and "\n" not in text[: error.pos].strip():
            yield from _from_lines(path, text)  # Its first line only looked like a list.
            return
        raise _not_json(f"{path}, line {error.lineno}", error) from error
    except ValueError as error:
        raise BenchError(f"{path}: {error}") from error
    for number, item in enumerate(_items(found), start=1):
        yield _as_object(f"{path}, item {number}", item)


def _items(found: Any) -> list[Any]:
    """The list itself, or the one that an object such as {"questions": [...]} wraps."""
    if isinstance(found, list):
        return found
    lists = [value for value in found.values() if isinstance(value, list)]
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):
        return lists[0]
    return [found]


def _as_object(where: str, found: Any) -> PlacedObject:
    if not isinstance(found, dict):
        raise BenchError(f"{where}: not an object. Write each question as {{...}}.")
    return where, found


def _not_json(where: str, error: json.JSONDecodeError) -> BenchError:
    return BenchError(
        f"{where}, column {error.colno}: not JSON ({error.msg.removesuffix(' at')}). "
        "Write one whole object a line, or one list of objects, with straight double quotes, "
        "no comments and no trailing commas."
    )


def _parse(text: str) -> Any:
    if text.count("[") + text.count("{") > MAX_NESTING:
        _refuse_deep_nesting(text)
    found = json.loads(text, object_pairs_hook=_without_repeats)
    if "\\u" in text and _HALF_A_CHARACTER.search(json.dumps(found, ensure_ascii=False)):
        raise ValueError("a \\u escape gives only half of a character. Remove or complete it.")
    return found


def _refuse_deep_nesting(text: str) -> None:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        if depth > MAX_NESTING:
            raise ValueError(f"nested deeper than the limit of {MAX_NESTING}. Flatten it.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is there twice. Keep one.")
        found[key] = value
    return found
