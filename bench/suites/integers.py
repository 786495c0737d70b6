"""The integer that an answer ends on."""

import re

from bench.suites.matching import fold, without_emphasis

_BOX = re.compile(r"(?:boxed|\\fbox)\s*\{")
_BRACE = re.compile(r"[{}]")
_FRACTION = re.compile(r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}")
_DRESSING = re.compile(
    r"\\(?:text)?color\{\w+\}|\\(?:text|math)[a-z]*|\\(?:displaystyle|[Ll]arge|[Hh]uge)"
    r"|\^\{?\\circ\}?|\\?[$%]|\\[,!;: ()\[\]]|[{}°]"
    r"|(?<!\d{4})(?<=\d)[ \u00a0\u2009\u202f](?=\d{3}\b)"  # The space of 1 070.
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
_INTEGER = re.compile(r"(-?)(\d+|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,2}(?:\.\d{3})+)(?:[.,]00?)?")


def final_number(answer: str) -> str | None:
    """The last box; else the last "answer is N", the last bold number, or the last number.

    An integer has one spelling. Anything else comes back as written, and so equals no integer.
    """
    if (boxed := _last_box(answer)) is not None:
        number = _IN_BOX.fullmatch(_bare(boxed))
        return _canonical(number[1]) if number else boxed.strip()
    for said in (_ASIDE.sub(" • ", answer), answer):
        text = _bare(said)
        if found := _STATED.findall(text) or _BOLD.findall(said) or re.findall(_NUMBER, text):
            return _canonical(found[-1])
    return None


def _bare(text: str) -> str:
    text = _FRACTION.sub(r"\1/\2", _MODULUS.sub("", text))
    return fold(without_emphasis(_DRESSING.sub("", text)))


def _last_box(text: str) -> str | None:
    """An empty box is the instruction repeated, and an unclosed one is no answer."""
    end = len(text)
    for box in reversed(list(_BOX.finditer(text))):
        depth = 1
        for brace in _BRACE.finditer(text, box.end(), end):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                if (content := text[box.end() : brace.start()]).strip():
                    return content
                break
        end = box.start()
    return None


def _canonical(number: str) -> str:
    if not (integer := _INTEGER.fullmatch(number)):
        return number
    digits = re.sub("[.,]", "", integer[2]).lstrip("0")
    return integer[1] + digits if digits else "0"
