"""`results/notes/`: the owner's words for a page, and the pages that they define."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import yaml

from bench.edition import Language
from bench.errors import BenchError, suggestion
from bench.files import Home, read_text

MAX_NOTE_CHARACTERS = 1_000_000
MAX_FRONT_MATTER_CHARACTERS = 20_000

_KEYS = ("title", "runs", "varies", "show_text")
# A title on one line that is not in quotes. People write colons and # in those, whatever YAML says.
_BARE_TITLE = re.compile(
    r"""^title *: *(?![ |>]|"[^"\n]*" *$|'[^\n]*' *$|".*\\".*" *$)(.+)$(?!\n +\S)""",
    re.IGNORECASE | re.MULTILINE,
)
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class NoteFile:
    path: Path
    language: Language | None
    body: str
    first_line: int = 1  # Of the body.
    title: str | None = None
    runs: tuple[str, ...] | None = None
    varies: str | None = None
    show_text: bool | None = None


@dataclass(frozen=True)
class Notes:
    """One page's notes in all languages. `fault` says why they could not be read."""

    files: tuple[NoteFile, ...] = ()
    runs: tuple[str, ...] = ()
    varies: str | None = None
    show_text: bool = False
    fault: str | None = None
    paths: tuple[Path, ...] = ()


def read_notes(home: Home, page_of: Callable[[str], str]) -> dict[str, Notes]:
    """By page. `page_of` is given a file's name, less the language and the extension."""
    paths: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(home.notes.glob("*")):
        if path.suffix.lower() == ".md" and not path.name.startswith("."):
            paths[page_of(_split_name(path)[0])].append(path)
    return {name: _notes(tuple(group)) for name, group in paths.items()}


def _split_name(path: Path) -> tuple[str, Language | None]:
    stem = unicodedata.normalize("NFC", path.stem).lower()
    for language in get_args(Language):
        if stem.endswith(f".{language}"):
            return stem.removesuffix(f".{language}"), language
    return stem, None


def _notes(paths: tuple[Path, ...]) -> Notes:
    try:
        files = tuple(_read_note(path) for path in paths)
        if len({file.language for file in files}) < len(files):
            raise BenchError(
                f"{' and '.join(map(str, paths))} are for one page and language. Keep one."
            )
        runs, varies, show_text = (_agreed(files, key) for key in ("runs", "varies", "show_text"))
        if varies and not runs:
            raise BenchError(f"{paths[0]}: `varies` needs `runs`, the runs to compare.")
    except BenchError as error:
        return Notes(fault=str(error), paths=paths)
    return Notes(files, runs or (), varies, bool(show_text), paths=paths)


def _agreed(files: tuple[NoteFile, ...], key: str) -> Any:
    saying = [file for file in files if getattr(file, key) is not None]
    if len({getattr(file, key) for file in saying}) > 1:
        names = " and ".join(str(file.path) for file in saying)
        raise BenchError(f"{names} disagree on `{key}`. Give it in one of them only.")
    return getattr(saying[0], key) if saying else None


def _read_note(path: Path) -> NoteFile:
    text = unicodedata.normalize("NFC", read_text(path))
    if len(text) > MAX_NOTE_CHARACTERS:
        raise BenchError(f"{path} is over the limit of {MAX_NOTE_CHARACTERS:,} characters.")
    lines = text.split("\n")
    start, keys = _skip_blank(lines, 0), {}
    if start < len(lines) and lines[start].strip() == "---":
        ends = (n for n in range(start + 1, len(lines)) if lines[n].rstrip() in ("---", "..."))
        if (end := next(ends, None)) is None:
            raise BenchError(f"{path}, line {start + 1}: close the front matter with a --- line.")
        keys = _front_matter(path, "\n".join([""] * (start + 1) + lines[start + 1 : end]))
        start = _skip_blank(lines, end + 1)
    body = "\n".join(lines[start:]).rstrip()
    return NoteFile(path, _split_name(path)[1], body, start + 1, **keys)


def _skip_blank(lines: list[str], start: int) -> int:
    return next((n for n in range(start, len(lines)) if lines[n].strip()), len(lines))


def _front_matter(path: Path, text: str) -> dict[str, Any]:
    if len(text) > MAX_FRONT_MATTER_CHARACTERS:
        raise BenchError(
            f"{path}: the front matter is over {MAX_FRONT_MATTER_CHARACTERS:,} characters."
        )
    # Nodes, not values: they know their lines, and a run id such as 12e4 stays text.
    text = text.replace("\xa0", " ").expandtabs(2)
    text = _BARE_TITLE.sub(lambda found: f"title: {json.dumps(found[1], ensure_ascii=False)}", text)
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise BenchError(
            f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}. "
            "Write one `key: value` a line."
        ) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise BenchError(f"{path}: the front matter is not plain `key: value` lines.") from error
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        line = root.start_mark.line + 1
        raise BenchError(f"{path}, line {line}: write `key: value`, with a space after the colon.")
    keys: dict[str, Any] = {}
    for name, node in root.value:
        try:
            key = _text(name).lower().replace("-", "_")
            if key not in _KEYS:
                raise ValueError(f"unknown key '{key}'.{suggestion(key, _KEYS)}")
            if key in keys:
                raise ValueError(f"`{key}` is given twice.")
            keys[key] = _value(key, node)
        except ValueError as error:
            raise BenchError(f"{path}, line {name.start_mark.line + 1}: {error}") from error
    return keys


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError("expected plain text. Put it in straight quotes.")
    return " ".join(node.value.split())


def _value(key: str, node: yaml.Node) -> object:
    if key == "runs":
        entries = node.value if isinstance(node, yaml.SequenceNode) else [node]
        runs = re.findall(r"""[^\s,;“”‘’]+""", " ".join(map(_text, entries)).lower())
        if not runs or "last" in runs:
            raise ValueError("`runs` takes run ids, as `bench list` shows them.")
        return tuple(runs)
    text = _text(node)
    if key == "show_text":
        if text.lower() not in _SWITCH:
            raise ValueError(f"`show_text` is true or false, not '{text}'.")
        return _SWITCH[text.lower()]
    if "{{" in text:
        raise ValueError("figures are quoted in the text, not in the front matter.")
    return text or None
