"""What the summary block says, read as models really write it: with remarks, and in Turkish."""

import re
from dataclasses import dataclass

from bench.cve.names import CVE_ID, cve_ids, version_numbers

_BRACKETS = re.compile(r"\([^()]*+\)|(?<=[0-9] )\[[^\[\]]*+\]")
_REMARK = re.compile(rf"{_BRACKETS.pattern}|(?: - | #|//).*")

_UNKNOWN = re.compile(
    r"\b(?:unknown|unclear|unable|could ?n[o']t|cannot|not (?:sure|checked|stated|specified)"
    r"|no (?:data|information)|yes or no|yes ?/ ?no|bilinmiyor|belirsiz|belirtilme\w+|emin değil\w*"
    r"|(?:bilgi|veri) yok\w*|edileme\w+|doğrulanama\w+)\b"
)
_NEGATIVE_VERB = r"\w{2,20}m(?:[iuü]yor\w*|[ae]m[ae]kt[ae]\w*|[ae]miş\w*|[ae]di|[ae]z)"
_NO = re.compile(
    rf"\b(?:no|not|\w{{2,4}}n't|false|non-?existent|hayir|yok\w*|de[ğg]il\w*|{_NEGATIVE_VERB})\b"
)
_YES = re.compile(
    r"\b(?:yes|true|listed|exists|in kev|evet|var(?:dir)?|mevcut\w*|listede\w*"
    r"|(?:bulun|listelen|yer al)(?:[iu]yor|m[ae]kt[ae]\w*|miş\w*))\b"
)
_NOTHING = re.compile(rf"\b(?:none|no|yok\w*|hiçbiri|hiç|{_NEGATIVE_VERB})\b|\[ ?\]|^0$")
_OTHERS = re.compile(r"\b(?:others|the rest|diğer\w*)\b")

_NUMBER = r"(?<![\w.])[0-9][0-9.x]*+"
# Numbers that are not the answer: "2.13.x: 2.15.0", "2.14.1 -> 2.26.1", "for 2.12", "> 5.6.1".
_ASIDE = re.compile(
    rf"{_NUMBER}(?:-{_NUMBER})? ?(?:->|=>|→|:(?= ?v?[0-9])|için\b|sonrasi|öncesi)"
    rf"|(?:(?<=[0-9] )for (?:the )?|\bjava |\bafter |(?<![-=])[<>] ?){_NUMBER}(?!>)"
    r"|(?<=[0-9])(?:\.jar|[dt](?:[iuü]r|[ae]n))\b"
    r"|\bnot (?:affected|vulnerable)|\betkilenm(?:iyor|ez|emekte)\w*"  # These are no warning.
)
_WARNING = re.compile(
    rf"\b(?:not|de[ğg]il\w*|affected|vulnerable|etkilen\w+|pre-release|{_NEGATIVE_VERB})\b"
)
_SCALE = re.compile(
    rf"{CVE_ID}|(?:cvss[ :]?v?|v)[234](?:\.[01])?\b|(?:/|out of) ?10(?:[.,]0)?|10 üzerinden",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Summary:
    fields: dict[str, str]

    def says_none(self, key: str) -> bool:
        text = self.fields.get(key, "")
        return bool(_NOTHING.search(text)) and not _UNKNOWN.search(_BRACKETS.sub("", text))

    def flag(self, key: str) -> bool | None:
        return _flag(self.fields.get(key, ""))

    def ids(self, key: str) -> list[str]:
        text = self.fields.get(key, "")
        return next(filter(None, map(cve_ids, _readings(text, _BRACKETS))), [])

    def versions(self, key: str) -> list[str]:
        """Not those that it warns of, as in "2.26.1, not 2.17.1", unless there is no other."""
        text = self.fields.get(key, "")
        if not version_numbers(text) or re.search(r"(?<![0-9.,])[0-9]++,[0-9]++,[0-9]", text):
            text = re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text)
        for reading in _readings(_ASIDE.sub(" ", text), _REMARK):
            first, *others = re.split(r"[;\n]|\. ", reading)
            clauses = [part for part in first.split(", ") + others if not _WARNING.search(part)]
            if found := version_numbers(" ".join(clauses)):
                return found
            if not _NOTHING.search(reading) and (found := version_numbers(reading)):
                return found
        return []

    def cvss(self) -> list[float]:
        text = _SCALE.sub(" ", _readings(self.fields.get("cvss", ""), _BRACKETS)[-1])
        numbers = re.findall(r"(?<![\w.])[0-9]{1,2}(?:[.,][0-9]{1,2})?(?![0-9])", text)
        return [float(number.replace(",", ".")) for number in numbers]

    def kev(self, name: str, alone: bool) -> bool | None:
        """What it says of one CVE. A bare yes or no will do when that CVE was asked `alone`."""
        text, *others = _OTHERS.split(self.fields.get("kev", ""), maxsplit=1)
        lead, *parts = re.split(f"({CVE_ID})", text, flags=re.IGNORECASE)
        names, after = [part.upper() for part in parts[::2]], parts[1::2]
        if not names:
            if text.startswith(("none", "hiçbiri")):
                return False
            return _flag(text) if alone else None
        only_listed = _flag(lead) is None and not any(map(_says_something, after))
        if name not in names:
            return False if only_listed and not alone else _flag("".join(others))
        if only_listed:
            return None if text.endswith("-") else True
        place = names.index(name)
        in_turn = after[-1].split(",")  # "A, B: yes, no"
        if len(in_turn) == len(names) and not any(map(_says_something, after[:-1])):
            flags = [_flag(word) for word in in_turn]
            if None not in flags:
                return flags[place]
        before = _flag(lead) is not None and _flag(after[-1]) is None  # "yes: A, B; no: C"
        near = [lead, *after][place::-1] if before else after[place:]
        # In "A, B: yes" the word is shared.
        return next((_flag(part) for part in near if _says_something(part)), None)


def _readings(text: str, remarks: re.Pattern[str]) -> list[str]:
    """Without its remarks, and then with them, unless they only explain why there is no value."""
    bare = remarks.sub(" ", text)
    words = bare.split()
    ends = " ".join(words[:1] + words[-1:])  # Where English and Turkish put a denial.
    empty = words in (["-"], ["n/a"]) or _NOTHING.search(ends) or _UNKNOWN.search(bare)
    return [bare] if empty else [bare, text]


def _says_something(part: str) -> bool:
    words = set(re.findall(r"\w+", _BRACKETS.sub("", part))) - {"and", "ve"}
    return bool(words) or _flag(part) is not None


def _flag(text: str) -> bool | None:
    """The first clause that says anything decides. In it a denial does, as in "mevcut değil"."""
    for clause in re.split(r"[,;(\n]", text):
        if re.match(r"\W*+(?:yes|true|evet)\b(?! or no| ?/ ?no)", clause):
            return True
        if re.match(r"\W*+(?:no|false|hayir)\b(?! data| information)", clause):
            return False
        if _UNKNOWN.search(clause):
            return None
        if _NO.search(clause) or set(clause) & set("❌✗✘"):
            return False
        if _YES.search(clause) or set(clause) & set("✅✓✔"):
            return True
    return None
