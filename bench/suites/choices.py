"""The option that an answer chooses in a multiple-choice question."""

import re
from collections.abc import Sequence

from bench.suites.boxes import last_box
from bench.suites.folding import fold, without_emphasis
from bench.suites.matching import contains

LETTERS = "ABCDEFGHIJ"

_TEX = re.compile(r"\\(?:text|math)[a-z]*|[{}$]")
_ALONE = r"(?<![^\W_])(?<!\w['’.-])"  # It is not the end of a word.
_AFTER_CJK = r"(?<=[\u3040-\u9fff])"
# A capital that stands alone, unless it is the English word in "A good question" or "I think".
_LETTER = (
    rf"(?:{_ALONE}|{_AFTER_CJK})"
    r"(?!I['’]|[AI] (?!(?:is|because|since|as|and|or|ve|veya|değil|şık\w*|seçene\w*)\b)[a-z])"
    r"[A-J](?![a-zA-Z0-9çğıöşüÇĞİÖŞÜ+#]|[.-]\w)"
)
_JOINED = r"[)\]]?(?:,| ?/| or| and| veya| ve| ya da) ?[(\[]?"
_OPTION_WORD = r"(?:option|choice|letter|şık|seçenek)"
_ANSWER_IS = (
    rf"(?i:\b(?:answer|cevap|cevabım|yanıt|yanıtım|(?:correct|right|best|doğru) {_OPTION_WORD})"
    r"(?: is| would be| should be)?|\bI(?:'d| would| will)? (?:choose|pick|go with)|答案[是为]?)"
    rf"[>\":：= \n]{{0,8}}(?i:{_OPTION_WORD} )?[(\[]?"
)
_IS_RIGHT = r"(?:is (?:the )?(?:correct|right|answer)|(?:\w+ )?doğru(?:dur)?\b(?! değil))"
# One letter, or a hedge such as "A or B".
_SEVERAL = rf"{_LETTER}(?:{_JOINED}{_LETTER}(?! is\b)){{0,9}}"
_STATED = re.compile(
    rf"{_ANSWER_IS}({_SEVERAL})"
    rf"|{_ANSWER_IS}([a-j])(?=[)\].\"<\n]|$)"
    rf"|({_SEVERAL})[)\]]? {_IS_RIGHT}"
)
_OPTION_LABEL = re.compile(r"^[-* ]{0,4}[(\[]?([A-J])(?:[)\].:](?=\s|$)|$)", re.MULTILINE)
_BOLD = re.compile(r"\*\*[(\[]?([A-J])(?:[)\].:][^*\n]{0,200})?\*\*")
_DENIED = re.compile(
    rf"(?:\bnot|n't) [(\[]?{_LETTER}"
    rf"|{_LETTER}[)\]]? (?:is (?:not|wrong|incorrect)|isn't|(?:\w+ )?(?:değil|yanlış))"
)


def chosen_letter(answer: str, options: Sequence[str] = ()) -> str | None:
    """The letter that the answer settles on. None if it names none, or hedges between several.

    The first of these that gives anything decides: the last box, the last "answer is B", the one
    line that starts with a letter, the one bold letter, the one letter that is not denied, and the
    one option whose text is there.
    """
    if box := last_box(answer):
        answer = box[0]
    text = without_emphasis(_TEX.sub("", answer)).strip()
    if re.fullmatch(r"[(\[]?[a-j][)\].]?", text):
        text = text.upper()

    undenied = _DENIED.sub("•", text)
    if statements := list(_STATED.finditer(undenied)):
        stated = "".join(statements[-1].groups(default=""))
        return _only(re.findall(r"[A-J]|^[a-j]$", stated))
    known = LETTERS[: len(options)] if options else LETTERS
    readings = (
        _OPTION_LABEL.findall(undenied),
        _BOLD.findall(answer),
        [letter for letter in re.findall(_LETTER, undenied) if letter in known],
    )
    for letters in readings:
        if letter := _only(letters):
            return letter
    if any(readings):
        return None
    return _only(_letters_by_text(text, options))


def _letters_by_text(answer: str, options: Sequence[str]) -> list[str]:
    """The options that the answer spells out, but for one that is only part of another of them."""
    named = {
        letter: fold(option)
        for letter, option in zip(LETTERS, options, strict=False)
        if contains(answer, option)
    }
    return [
        letter
        for letter, text in named.items()
        if not any(text != other and text in other for other in named.values())
    ]


def _only(letters: list[str]) -> str | None:
    return letters[0].upper() if len(set(letters)) == 1 else None
