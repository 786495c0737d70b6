"""The summary block at the end of an answer, read as models really write it."""

import re
from dataclasses import dataclass
from itertools import chain, zip_longest

from bench.cve.names import CVE_ID, cve_ids, plain_characters, version_numbers
from bench.suites.matching import fold

_KEYS = {
    "exists": r"exists?|mevcut(?: mu)?|var mi",
    "cvss": r"cvss(?: score| skoru| puani)?",
    "kev": r"(?:cisa |in )?kev(?: status| durumu)?",
    "fixed": r"fix(?:ed|es)?(?: in| versions?)?|düzeltilen(?: sürüm(?:ler)?)?|düzeltme",
    "recommended": r"recommended(?: version)?|önerilen(?: sürüm)?|öneri",
    "ranking": r"ranking|siralama",
    "added": r"added|eklenen(?:ler)?",
}
_KEY = re.compile(
    r"(?:(?P<line>^[ >+•#|{-]*+(?:[0-9][.)] )?)|[;,|{] ?| )(?:"
    + "|".join(f"(?P<{key}>{spellings})" for key, spellings in _KEYS.items())
    + r") ?(?::(?![234]\.[01]/)|[=|])|\([^()\n]*+\)",  # A key in brackets is only a remark.
    re.MULTILINE,
)
_HEADINGS = [re.compile(rf"^[^\w\n]*+{word}\b", re.MULTILINE) for word in ("summary", "özet")]
_GOES_ON = re.compile(r"[-+•>{\[(]|[0-9]|cve-")
_PLACEHOLDER = re.compile(r"<[^<>0-9]{20,}+>")  # Copied from the system prompt.
_BRACKETS = re.compile(r"\([^()]*+\)")
_REMARK = re.compile(rf"{_BRACKETS.pattern}|(?: [-—] | #|//).*")

_NO = r"no|not|false|hayir|yok\w*|değil\w*|degil\w*|nonexistent|bulunamadi|bulunm[ua]\w+|almiyor"
_YES = r"yes|true|evet|var(?:dir)?|mevcut\w*|listed|listede|exists|in kev"
_UNKNOWN = re.compile(
    r"\b(?:unknown|bilinmiyor|belirsiz|could not|edilemedi|yes or no|yes ?/ ?no)\b"
)
_NOTHING = re.compile(r"\b(?:none|no|yok\w*|hiçbiri|hiç)\b|\[ ?\]")


@dataclass(frozen=True)
class Summary:
    fields: dict[str, str]  # In lower case, without emphasis.

    def says_none(self, key: str) -> bool:
        return _NOTHING.search(self.fields.get(key, "")) is not None

    def flag(self, key: str) -> bool | None:
        return _flag(self.fields.get(key, ""))

    def ids(self, key: str) -> list[str]:
        return cve_ids(self.fields.get(key, ""))

    def versions(self, key: str) -> list[str]:
        """Not those in a remark, such as "(2.14.1 is affected)", unless there is nothing else."""
        text = self.fields.get(key, "")
        text = re.sub(r"(?<![0-9.,])([0-9]+),([0-9]+),([0-9]+)(?![0-9.])", r"\1.\2.\3", text)
        # In "2.13.x: 2.15.0" or "2.14.1 -> 2.26.1" the answer is on the right.
        right = re.sub(r"(?<![\w.])[0-9][0-9.x]*+ ?(?:->|=>|→|:|için\b)", " ", text)
        bare = _REMARK.sub(" ", right)
        found = version_numbers(bare)
        return found if found or _NOTHING.search(bare) else version_numbers(text)

    def cvss(self) -> list[float]:
        text = re.sub(
            rf"{CVE_ID}|(?:cvss[ :]?v?|v)[234](?:\.[01])?\b|/ ?10(?:[.,]0)?",
            " ",
            self.fields.get("cvss", ""),
            flags=re.IGNORECASE,
        )
        numbers = re.findall(r"(?<![\w.])[0-9]{1,2}(?:[.,][0-9]{1,2})?(?![0-9])", text)
        return [float(number.replace(",", ".")) for number in numbers]

    def kev(self, name: str, alone: bool) -> bool | None:
        """What it says of one CVE. A bare yes or no will do when that CVE was asked `alone`."""
        text = self.fields.get("kev", "")
        lead, *parts = re.split(f"({CVE_ID})", text, flags=re.IGNORECASE)
        names, after = [part.upper() for part in parts[::2]], parts[1::2]
        if not names:
            if text.startswith(("none", "hiçbiri")):
                return False
            return _flag(text) if alone else None
        if _flag(lead) is None and not any(map(_says_something, after)):
            # Only those that are in KEV are listed.
            return None if text.endswith("-") else name in names
        if name not in names:
            return None
        place = names.index(name)
        before = _flag(lead) is not None and _flag(after[-1]) is None  # "yes: A, B; no: C"
        near = [lead, *after][place::-1] if before else after[place:]
        # In "A, B: yes" the word is shared.
        return next((_flag(part) for part in near if _says_something(part)), None)


def _says_something(part: str) -> bool:
    words = set(re.findall(r"\w+", _BRACKETS.sub("", part))) - {"and", "ve"}
    return bool(words) or _flag(part) is not None


def read_summary(answer: str) -> Summary | None:
    """The last block that has any key. Without a heading, the last use of each key."""
    plain = re.sub(r"[*`\"“”]|\\(?=_)", "", plain_characters(answer)).replace("_", " ")
    text = "\n".join(fold(line) for line in plain.splitlines())
    starts = [[found.end() for found in heading.finditer(text)][:-4:-1] for heading in _HEADINGS]
    for start in chain(*starts, [0]):
        if fields := _fields(text[start:].lstrip(" :")):
            return Summary(fields)
    return None


def _fields(block: str) -> dict[str, str]:
    keys = [key for key in _KEY.finditer(block) if key.lastgroup]
    # Within a line, as in JSON, a key counts unless it also has a line of its own.
    own_line = {key.lastgroup for key in keys if key["line"] is not None}
    keys = [key for key in keys if key["line"] is not None or key.lastgroup not in own_line]
    return {
        str(key.lastgroup): _value(block[key.end() : following.start() if following else None])
        for key, following in zip_longest(keys, keys[1:])
    }


def _value(text: str) -> str:
    """The rest of the key's line, and a list that goes on below it."""
    first, *rest = text.split("\n")
    lines = [first]
    for line in rest:
        if not line and not any(lines):
            continue
        if not (_GOES_ON.match(line) or (line and not any(lines))):
            break
        lines.append(line)
    return _PLACEHOLDER.sub("", "\n".join(lines)).strip(" |\n")


def _flag(text: str) -> bool | None:
    """The first word decides. Failing that a denial does, as in "mevcut değil"."""
    if re.match(r"\W*(?:yes|true|evet)\b(?! or no| ?/ ?no)", text) or "✅" in text:
        return True
    if re.match(r"\W*(?:no|false|hayir)\b", text) or "❌" in text:
        return False
    if _UNKNOWN.search(text):
        return None
    if re.search(rf"\b(?:{_NO})\b", text):
        return False
    return True if re.search(rf"\b(?:{_YES})\b", text) else None
