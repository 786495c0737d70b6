"""Finding the summary block in an answer, and the text of each of its keys.

The system prompt asks for "key: value" lines under SUMMARY. Models also write it as a list, a table
or JSON, on one line, and with Turkish keys. The patterns here are for folded text.
"""

import re
from itertools import zip_longest
from typing import NamedTuple

from bench.cve.names import plain_characters
from bench.suites.folding import fold

_HEADINGS_TRIED = 3  # From the end of the answer, for each word that makes a heading.

_SPELLINGS = {
    "exists": r"exists?|mevcut(?: mu)?|var mi",
    "cvss": r"cvss(?: ?v?[234](?:\.[01])?)?(?: base)?(?: score| skoru| puani)?",
    "kev": r"(?:cisa |in )?kev(?: status| durumu)?",
    "fixed": r"fix(?:ed|es)?(?: in)?(?: versions?)?|d[üu]zelt(?:ilen|ilmiş|ildi|me)",
    "recommended": r"recommend(?:ed|ation)(?: version)?|[öo]neri(?:len)?|tavsiye(?: edilen)?",
    "ranking": r"ranking|siralama",
    "added": r"added|eklenen(?:ler)?",
}
# The group that matches is named after the key.
_NAME = "|".join(f"(?P<{key}>{spellings})" for key, spellings in _SPELLINGS.items())
# A name may be followed by the Turkish for "versions", and by a remark in brackets.
_LABEL = rf"(?:{_NAME})(?: s[üu]r[üu]m(?:ler)?)?(?: \([^()\n]{{1,30}}+\))?"
_STARTS_A_LINE = r"(?P<line>^[^\w\n(]*+(?:[0-9][.)] )?)"
_WITHIN_A_LINE = r"[;,|{] ?| |<br>"
# Not the colon of CVSS:3.1/AV:N. A dash will do only where the key starts its line.
_BEFORE_VALUE = r" ?(?::(?![234]\.[01]/)|[=|]|(?(line)-(?= )|(?!)))"
_IN_BRACKETS = r"\([^()\n]*+\)"  # Matched only to be passed over: a key there is a remark.
_KEY = re.compile(
    f"(?:{_STARTS_A_LINE}|{_WITHIN_A_LINE}){_LABEL}{_BEFORE_VALUE}|{_IN_BRACKETS}", re.MULTILINE
)
# A heading is alone on its line, or has a key straight after it. "Summary: it is bad" is prose.
_HEADINGS = [
    re.compile(rf"^[^\w\n]*+{word}\b(?: block| bloğu)?[^\w\n]*+(?=$|{_NAME})", re.MULTILINE)
    for word in ("summary", "özet")
]
_MARKUP = re.compile(
    r"""[*`"“”] | \\(?=_) | </?(?:b|strong|code)>
    | ^(?:>[ ])++                    # A quotation.
    | (?<=\]) \(http[^()\s]*+\)      # A link's address.
    | (?<![^\s{\[,:])' | '(?!\w)     # Single quotes, but not the one before a Turkish suffix.
    """,
    re.MULTILINE | re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"<[^<>0-9]{20,}+>")  # Copied from the system prompt.
_BULLET = r"(?:[-+•]|[0-9]{1,3}[.)](?![0-9]))"
_LIST_ITEM = re.compile(r"[-+•{\[(0-9]|cve-")
_ID_OR_VERSION = re.compile(rf"(?:{_BULLET} ?)?(?:cve-|[0-9]++\.[0-9.]++,?$)")


class SummaryBlock(NamedTuple):
    fields: dict[str, str]  # In lower case, without emphasis.
    lines: set[int]  # The lines of the answer that it takes up.


class _Field(NamedTuple):
    """One occurrence of a key, with its value."""

    key: str
    value: str
    first_line: int
    last_line: int


def find_block(answer: str) -> SummaryBlock:
    """Read what follows the last heading that has any key, or else the whole answer."""
    plain = _MARKUP.sub("", plain_characters(answer)).replace("_", " ").replace("—", " - ")
    text = "\n".join(_flatten_tables([fold(line) for line in plain.splitlines()]))
    for pattern in _HEADINGS:
        for heading in reversed(list(pattern.finditer(text))[-_HEADINGS_TRIED:]):
            line = text.count("\n", 0, heading.end())
            if fields := _fields(text[heading.end() :], line):
                return _block(fields, line)
    return _block(_fields(text, 0), None)


def _flatten_tables(lines: list[str]) -> list[str]:
    """Rewrite a table whose columns are the keys as one line of keys and values."""
    for place in range(len(lines) - 2):
        keys = [cell.strip() for cell in lines[place].strip("| ").split("|")]
        values = lines[place + 2].strip("| ").split("|")
        if len(keys) == len(values) > 2 and all(re.fullmatch(_LABEL, key) for key in keys):
            pairs = " ".join(f"{key}: {value}" for key, value in zip(keys, values, strict=True))
            lines[place : place + 3] = ["", "", pairs]
    return lines


def _block(fields: list[_Field], heading_line: int | None) -> SummaryBlock:
    """Choose one occurrence of each key, since prose may use the keys too.

    The block starts at the last "exists", which is its first key; else at its heading; else at the
    end of the answer. A key's first occurrence from there on counts, or else its last before.
    """
    start = len(fields) if heading_line is None else 0
    for place, field in enumerate(fields):
        if field.key == "exists":
            start = place
    chosen = {field.key: field for field in fields[:start]}
    chosen |= {field.key: field for field in reversed(fields[start:])}

    lines = set() if heading_line is None else {heading_line}
    for field in chosen.values():
        lines.update(range(field.first_line, field.last_line + 1))
    return SummaryBlock({key: field.value for key, field in chosen.items()}, lines)


def _fields(text: str, line: int) -> list[_Field]:
    """Find every key and its value, in a text that begins on this line of the answer."""
    matches = [match for match in _KEY.finditer(text) if match.lastgroup]
    # Within a line, as in JSON, a key counts unless it also has a line of its own.
    with_own_line = {match.lastgroup for match in matches if match["line"] is not None}
    matches = [m for m in matches if m["line"] is not None or m.lastgroup not in with_own_line]

    fields: list[_Field] = []
    counted_to = 0
    for match, following in zip_longest(matches, matches[1:]):
        line += text.count("\n", counted_to, match.end())
        counted_to = match.end()
        lines = _value_lines(text[match.end() : following.start() if following else None])
        value = _PLACEHOLDER.sub("", "\n".join(lines)).strip(" |\n")
        fields.append(_Field(str(match.lastgroup), value, line, line + len(lines) - 1))
    return _joined(fields)


def _joined(fields: list[_Field]) -> list[_Field]:
    """Join a key that is repeated on consecutive lines, as some models do for each CVE."""
    stretches: list[list[_Field]] = []
    for field in fields:
        previous = stretches[-1][-1] if stretches else None
        if previous and previous.key == field.key and previous.last_line + 1 == field.first_line:
            stretches[-1].append(field)
        else:
            stretches.append([field])
    joined = []
    for stretch in stretches:
        value = "\n".join(field.value for field in stretch)
        joined.append(_Field(stretch[0].key, value, stretch[0].first_line, stretch[-1].last_line))
    return joined


def _value_lines(text: str) -> list[str]:
    """The rest of a key's line, and any list that goes on below it."""
    lines = text.split("\n")
    starts_below = not lines[0].strip(" [{")
    taken = 1
    for place in range(1, len(lines)):
        line = lines[place]
        if not line:
            continue
        after_a_blank_line = place > taken
        if starts_below and taken == 1:
            goes_on = place == 1 or " " not in line or bool(_LIST_ITEM.match(line))
        elif after_a_blank_line:
            goes_on = starts_below and bool(_ID_OR_VERSION.match(line) and re.match(_BULLET, line))
        elif starts_below:
            goes_on = bool(_LIST_ITEM.match(line))
        else:
            was_wrapped = lines[place - 1].endswith(",") and line[0].isdigit()
            goes_on = was_wrapped or bool(_ID_OR_VERSION.match(line))
        if not goes_on:
            break
        taken = place + 1
    return lines[:taken]
