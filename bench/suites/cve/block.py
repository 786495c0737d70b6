"""Finding the summary block in an answer, and the text of each of its keys."""

import re
from itertools import zip_longest
from typing import NamedTuple

from bench.cve.names import plain_characters
from bench.suites.folding import fold

_KEYS = {
    "exists": r"exists?|mevcut(?: mu)?|var mi",
    "cvss": r"cvss(?: ?v?[234](?:\.[01])?)?(?: base)?(?: score| skoru| puani)?",
    "kev": r"(?:cisa |in )?kev(?: status| durumu)?",
    "fixed": r"fix(?:ed|es)?(?: in)?(?: versions?)?|d[üu]zelt(?:ilen|ilmiş|ildi|me)",
    "recommended": r"recommend(?:ed|ation)(?: version)?|[öo]neri(?:len)?|tavsiye(?: edilen)?",
    "ranking": r"ranking|siralama",
    "added": r"added|eklenen(?:ler)?",
}
_NAME = "|".join(f"(?P<{key}>{spellings})" for key, spellings in _KEYS.items())
_LABEL = rf"(?:{_NAME})(?: s[üu]r[üu]m(?:ler)?)?(?: \([^()\n]{{1,30}}+\))?"
_KEY = re.compile(
    rf"(?:(?P<line>^[^\w\n(]*+(?:[0-9][.)] )?)|[;,|{{] ?| |<br>){_LABEL}"
    r" ?(?::(?![234]\.[01]/)|[=|]|(?(line)-(?= )|(?!)))"
    r"|\([^()\n]*+\)",  # A key in brackets is only a remark.
    re.MULTILINE,
)
# Alone on its line, or with a key straight after it. "Summary: it is bad" is prose.
_HEADINGS = [
    re.compile(rf"^[^\w\n]*+{word}\b(?: block| bloğu)?[^\w\n]*+(?=$|{_NAME})", re.MULTILINE)
    for word in ("summary", "özet")
]
_MARKUP = re.compile(
    r"[*`\"“”]|\\(?=_)|^(?:> )++|</?(?:b|strong|code)>|(?<=\])\(http[^()\s]*+\)"
    r"|(?<![^\s{\[,:])'|'(?!\w)",  # Not the apostrophe before a Turkish suffix.
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(r"<[^<>0-9]{20,}+>")  # Copied from the system prompt.
_MARKER = r"(?:[-+•]|[0-9]{1,3}[.)](?![0-9]))"
_IN_A_LIST = re.compile(r"[-+•{\[(0-9]|cve-")
_ONE_MORE = re.compile(rf"(?:{_MARKER} ?)?(?:cve-|[0-9]++\.[0-9.]++,?$)")


class Block(NamedTuple):
    fields: dict[str, str]  # In lower case, without emphasis.
    lines: set[int]  # Those of the answer that it takes up.


class _Entry(NamedTuple):
    """One occurrence of a key."""

    key: str
    value: str
    first_line: int
    last_line: int


def find_block(answer: str) -> Block:
    """What follows the last heading that has any key, or else the whole answer."""
    plain = _MARKUP.sub("", plain_characters(answer)).replace("_", " ").replace("—", " - ")
    text = "\n".join(_flatten_tables([fold(line) for line in plain.splitlines()]))
    for heading in _HEADINGS:
        for found in list(heading.finditer(text))[:-4:-1]:
            line = text.count("\n", 0, found.end())
            if entries := _entries(text[found.end() :], line):
                return _block(entries, line)
    return _block(_entries(text, 0), None)


def _flatten_tables(lines: list[str]) -> list[str]:
    """A table whose columns are the keys, as one line of keys and values."""
    for place in range(len(lines) - 2):
        keys, values = (lines[row].strip("| ").split("|") for row in (place, place + 2))
        if len(keys) == len(values) > 2 and all(re.fullmatch(_LABEL, k.strip()) for k in keys):
            pairs = " ".join(f"{k.strip()}: {v}" for k, v in zip(keys, values, strict=True))
            lines[place : place + 3] = ["", "", pairs]
    return lines


def _block(entries: list[_Entry], heading: int | None) -> Block:
    """Prose may use the keys as well, so the entry nearest to the block's first line counts."""
    start = max(
        (place for place, entry in enumerate(entries) if entry.key == "exists"),
        default=len(entries) if heading is None else 0,
    )
    chosen = {entry.key: entry for entry in entries[:start] + entries[start:][::-1]}
    lines = {n for entry in chosen.values() for n in range(entry.first_line, entry.last_line + 1)}
    return Block(
        {key: entry.value for key, entry in chosen.items()},
        lines if heading is None else lines | {heading},
    )


def _entries(text: str, line: int) -> list[_Entry]:
    """Every key in a text that begins on this line of the answer, with its value."""
    keys = [key for key in _KEY.finditer(text) if key.lastgroup]
    # Within a line, as in JSON, a key counts unless it also has a line of its own.
    own_line = {key.lastgroup for key in keys if key["line"] is not None}
    keys = [key for key in keys if key["line"] is not None or key.lastgroup not in own_line]
    runs: list[list[_Entry]] = []  # Some models repeat a key, on a line for each CVE.
    counted = 0
    for key, following in zip_longest(keys, keys[1:]):
        line, counted = line + text.count("\n", counted, key.end()), key.end()
        lines = _value(text[key.end() : following.start() if following else None])
        value = _PLACEHOLDER.sub("", "\n".join(lines)).strip(" |\n")
        if not runs or (runs[-1][-1].key, runs[-1][-1].last_line) != (key.lastgroup, line - 1):
            runs.append([])
        runs[-1].append(_Entry(str(key.lastgroup), value, line, line + len(lines) - 1))
    return [
        run[0]._replace(value="\n".join(entry.value for entry in run), last_line=run[-1].last_line)
        for run in runs
    ]


def _value(text: str) -> list[str]:
    """The rest of the key's line, and a list that goes on below it."""
    lines = text.split("\n")
    starts_below = not lines[0].strip(" [{")
    end = 1
    goes_on: object
    for place, line in enumerate(lines[1:], start=1):
        if not line:
            continue
        if starts_below and end == 1:
            goes_on = place == 1 or " " not in line or _IN_A_LIST.match(line)
        elif place > end:  # After a blank line.
            goes_on = starts_below and _ONE_MORE.match(line) and re.match(_MARKER, line)
        elif starts_below:
            goes_on = _IN_A_LIST.match(line)
        else:
            goes_on = _ONE_MORE.match(line) or (lines[place - 1][-1] == "," and line[0].isdigit())
        if not goes_on:
            break
        end = place + 1
    return lines[:end]
