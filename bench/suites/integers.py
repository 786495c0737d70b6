"""The integer that an answer ends on."""

import re

from bench.suites.matching import GROUPED_NUMBER, fold, without_emphasis

_BOX = re.compile(r"(?:boxed|\\fbox)\s*\{")
_BRACE = re.compile(r"[{}]")
_FRACTION = re.compile(r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}")
_DRESSING = re.compile(
    r"\\(?:text)?color\{\w+\}|\\(?:text|math)[a-z]*|\\(?:displaystyle|[Ll]arge|[Hh]uge)"
    r"|\^\{?\\circ\}?|\\?[$%]|\\[,!;: ()\[\]]|[{}°]"
)
_MODULUS = re.compile(r"\\[pb]?mod\s*\{?\d+\}?|(?:\bis divided by|\bmod(?:ulo)?) \$?\d+")
# Numbers that are not what an answer says: its citations, its sources, the steps of a list.
_ASIDE = re.compile(
    r"(?<!\\)\[\^?\d[\d, ]{0,20}\]|【[^】]{0,200}】|https?://\S+"
    r"|[(\[](?:kaynak|source)[^()\[\]]{0,200}[)\]]"
    r"|^[#* ]*+(?:kaynak(?:lar)?|sources?|references?)\**(?::|$).*(?:\n++ *+(?:[-*\[]|\d+\. ).*)*"
    r"|^ *\d[.)](?= \S)",
    re.IGNORECASE | re.MULTILINE,
)
# A whole numeric expression, so that the 5 of 2.5, 1/5, 5π or "5 million" is not taken for 5.
_NUMBER = (
    r"(?:(?<![\w)])-|√)?(?<![\w/^])(?<!\d[.,])(?<![^.]\.)(?<!^\.)\d++(?:[.,/^]\d++)*+"
    r"(?: ?(?:\\sqrt|√)\d*| ?(?:\\pi|π)| (?:or|veya) \d+"
    r"| (?:thousand|[mb]illion|bin|milyon|milyar)\b)?+"
)
_STATED = re.compile(
    r"\b(?:answer(?: to \w+ \w+)?|cevap|cevabi?m?|yanit(?:im?)?|sonuç)(?: is| would be| will be)?"
    rf"[>\"]?[ :=\"]*+({_NUMBER})(?! ?(?:[-+*×x·÷/=]|\\?times|\\cdot|\\div|plus|kere|çarpi) ?\d)"
)
_UNIT = r"(?:[ ~](?:[^\W\d_]{2,}|[mgslhvw])(?:\^\d|/[a-z]+)?)"
_BOLD = re.compile(rf"\*\*({_NUMBER}){_UNIT}{{0,2}}\*\*")
_IN_BOX = re.compile(rf"(?:.*(?:[^<>!]=|\\equiv|:|\bis) ?)?\(?({_NUMBER})\)?{_UNIT}*\.?")
_ANY = re.compile(f"({_NUMBER})")
_DENIED = re.compile(r"\bnot \d++(?:[.,]\d++)*+|(?<![\d.,])\d++(?:[.,]\d++)*+ değil\b")
_RETRACTION = (
    r"\b(?:wait|no(?=,)|actually|sorry|oops|correction|mistake|wrong|incorrect|scratch that"
    r"|i meant?|or rather|make that|hayir|pardon|düzeltme|düzeltiyorum|aslinda|yanliş)\b"
)
_IS = r"(?:'s| is| should be| must be)(?: actually)?"
# A new number given outright, so not the 35 of "wait, the first term is 35" or "wait, is it 35?"
_CORRECTION = re.compile(
    rf"(?:(?:{_RETRACTION}|\bso)[ ,:.!-]++(?:it{_IS} , )?(?:it|that){_IS}"
    rf"|answer(?:{_IS}|:)|cevap:?) "
    rf"({_NUMBER}){_UNIT}?(?=[.,;!')]|$| because| since)"
    rf"|{_RETRACTION}[ ,:!-]++({_NUMBER})(?=,? ?(?:[.!']|$)| olmali)"
)
_INTEGER = re.compile(r"(-?)(\d+|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,2}(?:\.\d{3})+)(?:[.,]00?)?")


def final_number(answer: str) -> str | None:
    """The last box; else the last "answer is N", the last bold number, or the last number.

    A correction that follows it, such as "Wait, it's 70", takes its place. An integer has one
    spelling. Anything else comes back as written, and so equals no integer.
    """
    if box := _last_box(answer):
        boxed, rest = box
        number = _IN_BOX.fullmatch(_bare(boxed))
        return _corrected(number[1] if number else boxed.strip(), rest)
    for said in (_ASIDE.sub(" • ", answer), answer):
        text = _bare(said)
        for pattern, searched in ((_STATED, text), (_BOLD, said), (_ANY, text)):
            if found := list(pattern.finditer(searched)):
                return _corrected(found[-1][1], searched[found[-1].end() :])
    return None


def _corrected(number: str, rest: str) -> str:
    """The number that replaces this one in the rest of the answer, unless that ends on it again."""
    text = _bare(_ASIDE.sub(" • ", rest))
    retracted = re.search(_RETRACTION, text)
    corrections = _CORRECTION.findall(text, retracted.start()) if retracted else []
    if corrections and _canonical(_ANY.findall(text)[-1]) != _canonical(number):
        number = "".join(corrections[-1])
    return _canonical(number)


def _bare(text: str) -> str:
    text = _FRACTION.sub(r"\1/\2", _MODULUS.sub("", text))
    text = GROUPED_NUMBER.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    return _DENIED.sub("", fold(without_emphasis(_DRESSING.sub("", text))))


def _last_box(text: str) -> tuple[str, str] | None:
    """Its content, and the text after it. An empty or unclosed box is no answer."""
    end = len(text)
    for box in reversed(list(_BOX.finditer(text))):
        depth = 1
        for brace in _BRACE.finditer(text, box.end(), end):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                if (content := text[box.end() : brace.start()]).strip():
                    return content, text[brace.end() :]
                break
        end = box.start()
    return None


def _canonical(number: str) -> str:
    if not (integer := _INTEGER.fullmatch(number)):
        return number
    digits = re.sub("[.,]", "", integer[2]).lstrip("0")
    return integer[1] + digits if digits else "0"
