"""What the summary block says, read as models really write it: with remarks, and in Turkish."""

import re
from dataclasses import dataclass

from bench.cve.names import CVE_ID, cve_ids, version_numbers

# The patterns are for folded text: in lower case, and with i for ı.
_BRACKETS = re.compile(r"\([^()]*+\)|(?<=[0-9] )\[[^\[\]]*+\]")
_REMARK = re.compile(rf"{_BRACKETS.pattern}|(?: - | #|//).*")

_UNKNOWN = re.compile(
    r"\b(?:unknown|unclear|unable|could ?n[o']t|cannot|not (?:sure|checked|stated|specified)"
    r"|no (?:data|information)|yes or no|yes ?/ ?no|bilinmiyor|belirsiz|belirtilme\w+|emin değil\w*"
    r"|(?:bilgi|veri) yok\w*|edileme\w+|doğrulanama\w+)\b"
)
# A Turkish verb in the negative, such as "bulunmuyor" or "etkilemez".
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
# Marks a clause that warns against a version.
_WARNING = re.compile(
    rf"\b(?:not|de[ğg]il\w*|affected|vulnerable|etkilen\w+|pre-release|{_NEGATIVE_VERB})\b"
)
# Numbers in a CVSS line that are not the score: the id, the version of CVSS, and "out of 10".
_SCALE = re.compile(
    rf"{CVE_ID}|(?:cvss[ :]?v?|v)[234](?:\.[01])?\b|(?:/|out of) ?10(?:[.,]0)?|10 üzerinden",
    re.IGNORECASE,
)
_VERSION_WITH_COMMAS = re.compile(r"(?<![0-9.,])[0-9]++,[0-9]++,[0-9]")
_SCORE = re.compile(r"(?<![\w.])[0-9]{1,2}(?:[.,][0-9]{1,2})?(?![0-9])")


@dataclass(frozen=True)
class SummaryFields:
    fields: dict[str, str]

    def says_none(self, key: str) -> bool:
        """Whether it says that there is none, which is more than not knowing."""
        text = self.fields.get(key, "")
        return bool(_NOTHING.search(text)) and not _UNKNOWN.search(_BRACKETS.sub("", text))

    def flag(self, key: str) -> bool | None:
        """Yes or no. None where it says neither."""
        return _flag(self.fields.get(key, ""))

    def ids(self, key: str) -> list[str]:
        """The CVE ids. Those in brackets count only if there is no other."""
        for reading in _readings(self.fields.get(key, ""), _BRACKETS):
            if found := cve_ids(reading):
                return found
        return []

    def versions(self, key: str) -> list[str]:
        """The versions. One that it warns of ("2.26.1, not 2.17.1") counts only if it is alone."""
        text = self.fields.get(key, "")
        if not version_numbers(text) or _VERSION_WITH_COMMAS.search(text):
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
        return [float(number.replace(",", ".")) for number in _SCORE.findall(text)]

    def kev(self, name: str, alone: bool) -> bool | None:
        """Whether it says that this CVE is in KEV. `alone` means that no other was asked about."""
        text, *of_the_others = _OTHERS.split(self.fields.get("kev", ""), maxsplit=1)
        lead, *parts = re.split(f"({CVE_ID})", text, flags=re.IGNORECASE)
        names = [part.upper() for part in parts[::2]]
        after_each = parts[1::2]
        if not names:
            if text.startswith(("none", "hiçbiri")):
                return False
            return _flag(text) if alone else None

        # A bare list, such as "A, B", names the CVEs that are in KEV.
        is_a_bare_list = _flag(lead) is None and not any(map(_says_something, after_each))
        if name not in names:
            if is_a_bare_list and not alone:
                return False
            return _flag("".join(of_the_others))
        if is_a_bare_list:
            return None if text.endswith("-") else True
        return _flag_beside(names.index(name), lead, after_each)


def _flag_beside(place: int, lead: str, after_each: list[str]) -> bool | None:
    """The yes or no for one of several ids, from the text before the first and after each."""
    in_turn = [_flag(word) for word in after_each[-1].split(",")]  # "A, B: yes, no"
    only_at_the_end = not any(map(_says_something, after_each[:-1]))
    if only_at_the_end and len(in_turn) == len(after_each) and None not in in_turn:
        return in_turn[place]

    if _flag(lead) is not None and _flag(after_each[-1]) is None:  # "yes: A, B; no: C"
        nearest_first = [*reversed(after_each[:place]), lead]
    else:  # "A, B: yes; C: no"
        nearest_first = after_each[place:]
    for part in nearest_first:
        if _says_something(part):
            return _flag(part)
    return None


def _readings(text: str, remarks: re.Pattern[str]) -> list[str]:
    """A value without its remarks, and then with them.

    The second is left out where the remarks only explain why there is no value.
    """
    bare = remarks.sub(" ", text)
    words = bare.split()
    ends = " ".join(words[:1] + words[-1:])  # English puts a denial first, and Turkish last.
    if words in (["-"], ["n/a"]) or _NOTHING.search(ends) or _UNKNOWN.search(bare):
        return [bare]
    return [bare, text]


def _says_something(part: str) -> bool:
    """Whether the text between two ids is more than what joins them."""
    words = set(re.findall(r"\w+", _BRACKETS.sub("", part))) - {"and", "ve"}
    return bool(words) or _flag(part) is not None


def _flag(text: str) -> bool | None:
    """Read a yes or a no from the first clause that has either.

    Within a clause a denial wins, as in "mevcut değil".
    """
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
