"""The integer that an answer ends on."""

import re

from bench.suites.matching import fold, without_emphasis

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BRACE = re.compile(r"[{}]")
_DRESSING = re.compile(
    r"\\(?:text|math)[a-z]*|\\displaystyle|\^\{?\\circ\}?|\\?[$%]|\\[,!;: ()\[\]]|[{}°]"
)
# A whole numeric expression, so that the 5 of 2.5, 1/5 or 10^5 is never taken for an integer.
_NUMBER = r"(?:(?<![\w)])-)?(?<![\w.,/^])\d++(?:[.,/^]\d++)*+"
_FRACTION = re.compile(r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}")
_STATED = re.compile(
    rf"\b(?:answer|cevap|cevabi|yanit|sonuç)(?: is| would be| will be)?[ :=]*+({_NUMBER})"
    r"(?! ?[-+*×/=] ?\d)"
)
_BOLD = re.compile(rf"\*\*({_NUMBER})\*\*")
_INTEGER = re.compile(r"(-?)(\d+|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,2}(?:\.\d{3})+)(?:[.,]00?)?")
_WITH_UNIT = re.compile(rf"({_NUMBER})(?: [^\W\d_]{{2,}})*\.?")


def final_number(answer: str) -> str | None:
    """The last box; else the last "answer is N", the last bold number, or the last number.

    An integer has one spelling. Anything else comes back as written, and so equals no integer.
    """
    if (boxed := _last_box(answer)) is not None:
        content = _bare(boxed).rpartition("=")[2].strip()
        number = _WITH_UNIT.fullmatch(content)
        return _canonical(number[1]) if number else boxed.strip()
    text = _bare(answer)
    found = _STATED.findall(text) or _BOLD.findall(answer) or re.findall(_NUMBER, text)
    return _canonical(found[-1]) if found else None


def _bare(text: str) -> str:
    return fold(without_emphasis(_DRESSING.sub("", _FRACTION.sub(r"\1/\2", text))))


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
