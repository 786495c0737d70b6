"""The integer that an answer ends on.

Most patterns here are for text that `_plain` has folded: it is in lower case, its ı is i, and it
has no emphasis, TeX or currency signs.
"""

import re
import unicodedata
from decimal import Decimal

from bench.suites.boxes import last_box
from bench.suites.folding import GROUPED_NUMBER, fold, without_emphasis


def _any_of(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


_SCALES = {
    "thousand": 10**3, "million": 10**6, "billion": 10**9,
    "bin": 10**3, "milyon": 10**6, "milyar": 10**9,
    "万": 10**4, "亿": 10**8, "億": 10**8,
}  # fmt: skip
_SCALE = _any_of(r" (?:thousand|[mb]illion|bin|milyon|milyar)\b", " ?[万亿億]")
_CURRENCY_SIGN = r"(?:\b(?:US|[RAC])(?=\$))?\\?[$€£₺¥￥₹₽₩]"
_CURRENCY_WORD = r"(?:usd|eur|gbp|tl|dollars?|euros?|pounds|dolar|avro|lira)"
_UNSPACED_LETTER = r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"  # Thai, Chinese, Japanese, Korean.

# What is removed before any number is looked for.
_DRESSING = re.compile(
    _any_of(
        r"\\(?:text)?color\{\w+\}",
        r"\\(?:text|math)[a-z]*",
        r"\\(?:displaystyle|[Ll]arge|[Hh]uge|euro|pounds)",
        r"\^\{?\\circ\}?|°",
        r"\\[,!;: ()\[\]]|[{}]",
        r"\\?[%％]",
        _CURRENCY_SIGN,
        r"\b(?:USD|EUR|GBP|TRY|TL|Rs\.?|[Yy]üzde) ?(?=\d)",
    )
)
_FRACTION = re.compile(r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}")
_MODULUS = re.compile(r"\\[pb]?mod\s*\{?\d+\}?|(?:\bis divided by|\bmod(?:ulo)?) \$?\d+")
_WIDE_COMMA = re.compile(r"，(?!\d{3}(?!\d))")  # It ends a clause, and folding would narrow it.
_DENIED = re.compile(r"\bnot \d++(?:[.,]\d++)*+|(?<![\d.,])\d++(?:[.,]\d++)*+ değil\b")
# Numbers that are not what an answer says.
_ASIDE = re.compile(
    _any_of(
        r"(?<!\\)\[\^?\d[\d, ]{0,20}\]|【[^】]{0,200}】",  # Citations.
        r"https?://\S+",
        r"[(\[](?:kaynak|source)[^()\[\]]{0,200}[)\]]",
        # A list of sources, under its heading.
        r"^[#* ]*+(?:kaynak(?:lar)?|sources?|references?)\**(?::|$).*"
        r"(?:\n++ *+(?:[-*\[]|\d+\. ).*)*",
        r"^ *\d[.)](?= \S)",  # The number of a step.
    ),
    re.IGNORECASE | re.MULTILINE,
)

# A whole numeric expression, so that the 5 of 2.5, 1/5, 5π or "5 million" is not taken for 5.
_SIGN = r"(?:(?<![\w)])-|(?<=[是为為は])-|√)?"
_NOT_INSIDE_ANOTHER = rf"(?:(?<![\w/^])|(?<={_UNSPACED_LETTER}))(?<!\d[.,])(?<![^.]\.)(?<!^\.)"
_TAIL = _any_of(r" ?(?:\\sqrt|√)\d*", r" ?(?:\\pi|π)", r" (?:or|veya) \d+", _SCALE)
_NUMBER = rf"{_SIGN}{_NOT_INSIDE_ANOTHER}\d++(?:[.,/^]\d++)*+{_TAIL}?+"
_UNIT = _any_of(
    r"[ ~](?:[^\W\d_]{2,}+|[mgslhvw])(?:\^\d|/[a-z]+)?",
    r"(?:[kmc]?m(?:\^\d)?|[km]?g|m?l|[kmgt]b|tl)\b",  # These may touch their number.
    rf" ?{_UNSPACED_LETTER}{{1,4}}+",
    r"'[^\W\d_]++",  # A Turkish suffix.
)

_ANSWER_IS = _any_of(
    r"\banswer(?: to \w+ \w+)?(?: is| would be| will be)?",
    r"\b(?:cevap|cevabi?m?|yanit(?:im)?|sonuç)",
    r"\b(?:antwort|ergebnis|antwoord|odpowiedź)(?: ist| lautet| is| to)?",
    r"\b(?:réponse|respuesta|resposta|risposta)(?: final[e]?)?(?: est| es| é| è)?",
    r"\b(?:ответ|jibu(?: ni)?|jawaban(?:nya)?(?: adalah)?)",
    r"答案[是为為]?|答えは?|(?:정)?답은?|คำตอบ(?:คือ)?|उत्तर|উত্তর(?: হল)?|الجواب|الإجابة",
)
_GOES_ON_CALCULATING = r" ?(?:[-+*×x·÷/=]|\\?times|\\cdot|\\div|plus|kere|çarpi) ?\d"
_ROUGHLY = r"(?:(?:about|approximately|exactly|yaklaşik|≈) ?)?"
_STATED = re.compile(rf"{_ANSWER_IS}[>\"]?[ :=\"]*+{_ROUGHLY}({_NUMBER})(?!{_GOES_ON_CALCULATING})")
_GSM8K_ENDING = re.compile(r"^#### *(?=\$?-?[\d,]+ *$)", re.MULTILINE)
_BOLD = re.compile(r"\*\*([^*\s](?:[^*\n]{0,60}[^*\s])?)\*\*")
_IN_BOLD = re.compile(rf"({_NUMBER})(?:{_UNIT}{{1,3}}\.?)?")
_IN_BOX = re.compile(rf"(?:.*(?:[^<>!]=|\\equiv|:|\bis) ?)?\(?({_NUMBER})\)?{_UNIT}*+\.?")
_ANY = re.compile(f"({_NUMBER})")

_RETRACTION = (
    r"\b(?:wait|no(?=,)|actually|sorry|oops|correction|mistake|wrong|incorrect|scratch that"
    r"|i meant?|or rather|make that|hayir|pardon|düzeltme|düzeltiyorum|aslinda|yanliş)\b"
)
_IS = r"(?:'s| is| should be| must be)(?: actually)?"
_SO_IT_IS = _any_of(
    rf"(?:{_RETRACTION}|\bso)[ ,:.!-]++(?:it{_IS} , )?(?:it|that){_IS}",
    rf"answer(?:{_IS}|:)",
    "cevap:?",
)
# A new number given outright, so not the 35 of "wait, the first term is 35" or "wait, is it 35?"
_CORRECTION = re.compile(
    _any_of(
        rf"{_SO_IT_IS} ({_NUMBER}){_UNIT}?(?=[.,;!')]|$| because| since)",
        rf"{_RETRACTION}[ ,:!-]++({_NUMBER})(?=,? ?(?:[.!']|$)| olmali)",
    )
)

_DIGITS = _any_of(
    r"\d+",
    r"[1-9]\d{0,2}(?:,\d{3})+",
    r"[1-9]\d{0,2}(?:\.\d{3})+",
    r"[1-9]\d?(?:,\d\d)+,\d{3}",  # As in India: 1,25,000.
)
_INTEGER = re.compile(rf"(-?)({_DIGITS})(?:[.,]00?)?")
_SCALED = re.compile(rf"(-?\d{{1,15}}(?:[.,]\d{{1,3}}){{0,4}})({_SCALE})")


def final_number(answer: str) -> str | None:
    """The last box; else the last "answer is N", the last bold number, or the last number.

    A correction that follows it, such as "Wait, it's 70", takes its place. An integer has one
    spelling. Anything else comes back as written, and so equals no integer.
    """
    if box := last_box(answer):
        content, rest = box
        number = _IN_BOX.fullmatch(_plain(content))
        return _corrected(number[1] if number else content.strip(), rest)
    answer = _GSM8K_ENDING.sub("Answer: ", answer)
    # Citations and the like count only where the answer has no other number.
    for text in (_ASIDE.sub(" • ", answer), answer):
        plain = _plain(text)
        found = _last(_STATED, plain) or _last_bold(text) or _last(_ANY, plain)
        if found:
            return _corrected(*found)
    return None


def is_right(given: str, wanted: int, *, question: str, answer: str) -> bool:
    """Whether the number that `final_number` found in the answer is the wanted one.

    "2 million" is 2000000. It is also 2 where millions are the unit: in a sum of money, or when
    the question speaks of them.
    """
    scaled = _SCALED.fullmatch(given)
    if scaled is None:
        return given == str(wanted)
    digits, scale = _one_spelling(scaled[1]), scaled[2].strip()
    amount = digits.replace(",", ".")
    if amount.count(".") <= 1 and Decimal(amount) * _SCALES[scale] == wanted:
        return True
    in_question = re.search(rf"(?<![a-z]){scale}(?!a)", fold(question)) is not None
    return digits == str(wanted) and (in_question or _is_money(answer, scale))


def _is_money(answer: str, scale: str) -> bool:
    after_sign = rf"{_CURRENCY_SIGN} ?\d[\d.,]{{0,20}} ?{scale}"
    before_word = rf"{scale} (?:{_CURRENCY_WORD}|[€₺])"
    return re.search(_any_of(after_sign, before_word), fold(without_emphasis(answer))) is not None


def _last(pattern: re.Pattern[str], text: str) -> tuple[str, str] | None:
    """The last number that the pattern finds, and the text after it."""
    found = list(pattern.finditer(text))
    return (found[-1][1], text[found[-1].end() :]) if found else None


def _last_bold(text: str) -> tuple[str, str] | None:
    """The last bold text that is only a number and its unit, and the text after it."""
    for bold in reversed(list(_BOLD.finditer(text))):
        if number := _IN_BOLD.fullmatch(_plain(bold[1])):
            return number[1], text[bold.end() :]
    return None


def _corrected(number: str, rest: str) -> str:
    """The number that the rest of the answer puts in this one's place, or else this one."""
    number = _one_spelling(number)
    text = _plain(_ASIDE.sub(" • ", rest))
    retraction = re.search(_RETRACTION, text)
    if retraction is None:
        return number
    corrections = list(_CORRECTION.finditer(text, retraction.start()))
    if not corrections or _one_spelling(_ANY.findall(text)[-1]) == number:
        return number  # It gave no other, or came back to the first.
    return _one_spelling(corrections[-1][1] or corrections[-1][2])


def _plain(text: str) -> str:
    text = _FRACTION.sub(r"\1/\2", _MODULUS.sub("", text))
    text = GROUPED_NUMBER.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    text = _DRESSING.sub("", _WIDE_COMMA.sub(", ", text))
    return _DENIED.sub("", fold(without_emphasis(text)))


def _one_spelling(number: str) -> str:
    """An integer in ASCII digits, with no separators or leading zeros. Anything else is kept."""
    if not number.isascii():
        number = "".join(str(unicodedata.decimal(character, character)) for character in number)
    integer = _INTEGER.fullmatch(number)
    if integer is None:
        return number
    digits = re.sub("[.,]", "", integer[2]).lstrip("0")
    return integer[1] + digits if digits else "0"
