"""The `key: value` lines at the top of a note."""

import json
import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from bench.errors import BenchError, suggestion

MAX_CHARACTERS = 20_000

_KEYS = ("title", "date", "runs", "varies", "comparisons", "show_text")
_COMPARISON_KEYS = ("runs", "varies")
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# People write colons and # in a title, whatever YAML says. So a title on one line is put in quotes.
_BARE_TITLE = re.compile(
    r"""
    ^title[ ]*:[ ]*
    (?! [ |>]                                                # Not a YAML block,
      | "[^"\n]*"[ ]*$ | '[^\n]*'[ ]*$ | ".*\\".*"[ ]*$ )    # and not in quotes already.
    (.+)$
    (?!\n[ ]+\S)                                             # Not continued on the next line.
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class ChosenRuns:
    """Runs that a note sets side by side. Each suite among them becomes one table."""

    name: str  # Its key under `comparisons`. Empty for the note's own `runs`.
    runs: tuple[str, ...]  # Ids, or their prefixes. The first is the baseline.
    variables: tuple[str, ...] = ()  # Inferred where there are none.


class _Fault(Exception):
    """A mistake at one place of the front matter."""

    def __init__(self, node: yaml.Node, message: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {message}")


def read_front_matter(path: Path, text: str) -> dict[str, Any]:
    """The value of each key that is given. `text` has its lines where they are in the file."""
    root = _parse(path, text)
    if root is None:
        return {}
    try:
        return _read_keys(root, _KEYS)
    except _Fault as fault:
        raise BenchError(f"{path}, {fault}") from fault


def _parse(path: Path, text: str) -> yaml.Node | None:
    """Give nodes and not values: nodes know their lines, and a run id such as 12e4 stays text."""
    if len(text) > MAX_CHARACTERS:
        raise BenchError(f"{path}: the front matter is over {MAX_CHARACTERS:,} characters.")
    text = text.replace("\xa0", " ").expandtabs(2)
    text = _BARE_TITLE.sub(lambda found: f"title: {json.dumps(found[1], ensure_ascii=False)}", text)
    try:
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        line = mark.line + 1 if mark else 1
        advice = "Write one `key: value` a line."
        raise BenchError(f"{path}, line {line}: {error.problem}. {advice}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise BenchError(f"{path}: the front matter is not plain `key: value` lines.") from error
    return root


def _read_keys(mapping: yaml.Node, known: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(mapping, yaml.MappingNode):
        raise _Fault(mapping, "write `key: value`, with a space after the colon.")
    values: dict[str, Any] = {}
    for name, node in mapping.value:
        key = _text(name).lower().replace("-", "_")
        if key not in known:
            raise _Fault(name, f"unknown key '{key}'.{suggestion(key, known)}")
        if key in values:
            raise _Fault(name, f"`{key}` is given twice.")
        values[key] = _READERS[key](node)
    return values


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _Fault(node, "expected plain text. Put it in straight quotes.")
    return " ".join(node.value.split())


def _list_text(node: yaml.Node) -> str:
    """A list's items, or a single value, as one text with commas."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return ",".join(_text(item) for item in items)


def _title(node: yaml.Node) -> str | None:
    title = _text(node)
    if "{{" in title:
        raise _Fault(node, "figures are quoted in the text, not in the front matter.")
    return title or None


def _date(node: yaml.Node) -> date:
    typed = _text(node)
    dotted = re.fullmatch(r"(\d{1,2})\.(\d{1,2})\.(\d{4})", typed)
    try:
        if dotted:
            return date(int(dotted[3]), int(dotted[2]), int(dotted[1]))
        return date.fromisoformat(re.split(r"[T ]", typed)[0])
    except ValueError:
        raise _Fault(node, f"write the `date` as 2026-08-14, not as '{typed}'.") from None


def _runs(node: yaml.Node) -> tuple[str, ...]:
    runs = re.findall(r"[^\s,;“”‘’]+", _list_text(node).lower())
    if not runs or "last" in runs:
        raise _Fault(node, "`runs` takes run ids, as `bench list` shows them.")
    return tuple(runs)


def _variables(node: yaml.Node) -> tuple[str, ...] | None:
    try:
        return split_variables(_list_text(node)) or None
    except BenchError as error:
        raise _Fault(node, str(error)) from error


def split_variables(typed: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in typed.split(",") if name.strip())
    if len(names) > 2:
        raise BenchError("`varies` takes one thing, or two settings for a grid.")
    return names


def _comparisons(node: yaml.Node) -> tuple[ChosenRuns, ...]:
    if not isinstance(node, yaml.MappingNode) or not node.value:
        raise _Fault(node, "under `comparisons`, write an indented `NAME: [RUN, RUN]` for each.")
    chosen: dict[str, ChosenRuns] = {}
    for key, value in node.value:
        name = _text(key)
        if not name or name in chosen:
            raise _Fault(key, "give each comparison a name of its own.")
        if isinstance(value, yaml.MappingNode):
            given = _read_keys(value, _COMPARISON_KEYS)
        else:
            given = {"runs": _runs(value)}
        if "runs" not in given:
            raise _Fault(key, f"the comparison '{name}' needs `runs`.")
        chosen[name] = ChosenRuns(name, given["runs"], given.get("varies") or ())
    return tuple(chosen.values())


def _switch(node: yaml.Node) -> bool:
    typed = _text(node)
    if typed.lower() not in _SWITCH:
        raise _Fault(node, f"`show_text` is true or false, not '{typed}'.")
    return _SWITCH[typed.lower()]


_READERS = {
    "title": _title,
    "date": _date,
    "runs": _runs,
    "varies": _variables,
    "comparisons": _comparisons,
    "show_text": _switch,
}


def write_front_matter(
    title: str | None, day: date | None, chosen: tuple[ChosenRuns, ...], show_text: bool = False
) -> str:
    """The front matter that reads back as these values. Empty if there is nothing to say."""
    lines = []
    if title:
        lines.append(f"title: {json.dumps(title, ensure_ascii=False)}")
    if day:
        lines.append(f"date: {day}")
    for choice in chosen:
        if not choice.name:
            lines += _choice_lines(choice)
    named = [choice for choice in chosen if choice.name]
    if named:
        lines.append("comparisons:")
    for choice in named:
        lines.append(f"  {choice.name}:")
        lines += [f"    {line}" for line in _choice_lines(choice)]
    if show_text:
        lines.append("show_text: true")
    return "\n".join(["---", *lines, "---", ""]) if lines else ""


def _choice_lines(choice: ChosenRuns) -> list[str]:
    lines = [f"runs: [{', '.join(choice.runs)}]"]
    if choice.variables:
        lines.append(f"varies: {json.dumps(', '.join(choice.variables), ensure_ascii=False)}")
    return lines
