"""One spelling for texts that a reader would call the same."""

import re
import unicodedata

_PLAIN_PUNCTUATION = str.maketrans(
    "’‘ʼ“”‐‒–—−",
    "'''\"\"-----",
    "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff",  # These are invisible, and are dropped.
)
# The place between a number and a raised digit or a fraction. NFKC alone would turn 2⁵ into 25.
_BEFORE_RAISED = re.compile(r"(?<=[\d.,])(?=[¹²³⁰⁴-⁹¼-¾⅐-⅞])")
_WIDE_SPACE = re.compile(r"\s{2,}|[^\S ]")

_EMPHASIS_MARKS = re.compile(
    r"""`+
    | (?<![*\d]) \*++ (?=\S)         # Stars that open, but not the one in 2*3.
    | (?<=[^\s*]) \*++ (?![*\d])     # Stars that close.
    | (?<!\w) _++ (?=\S)             # Underscores that open, but not the one in max_tokens.
    | (?<=[^\s_]) _++ (?!\w)         # Underscores that close.
    | (?<=\s) \*\* (?=\s)            # Stars that were set apart by mistake.
    """,
    re.VERBOSE,
)
_ESCAPES = re.compile(
    r"""\\ (?=[_.\#$%-])             # Markdown's backslash.
    | \\[()]                         # The marks of inline mathematics.
    | \$ (\d[\d.,]*+) \$             # Dollars around a number, which itself is kept.
    """,
    re.VERBOSE,
)

# A number whose thousands are set apart, as in 1 500. The groups must be well formed, so "in 2024
# 500 TL", "at 10:30 500 TL" and the telephone's "212 555 12 34" are separate numbers.
GROUPED_NUMBER = re.compile(
    r"""(?<![\w+^]) (?<!\d[.,:]) [1-9]\d{0,2}
    (?:
        (?: [ \u00a0\u2007\u2009\u202f'’] | \\[, ] | \{,\} )  # A space, an apostrophe or TeX.
        \d{3}
    ){1,5}+
    (?![ ]?\d)
    """,
    re.VERBOSE,
)


def fold(text: str) -> str:
    """One spelling for all letter cases, Unicode forms and kinds of space. I, İ and ı become i."""
    return finish_folding(start_folding(text))


def start_folding(text: str) -> str:
    """Fold all but two differences, which the matching of phrases needs.

    I stays, since it is the capital of both the English i and the Turkish ı. Any gap wider than
    one space becomes a newline, since such a gap cannot be inside a number.
    """
    if not text.isascii():
        text = _BEFORE_RAISED.sub("^", text)
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION)
    folded = "I".join(part.casefold() for part in text.split("I"))
    folded = folded.replace("i\u0307", "i")  # What Python makes of İ.
    return _WIDE_SPACE.sub("\n", folded.strip())


def finish_folding(text: str) -> str:
    """Fold those two differences as well. Every character keeps its place."""
    return text.replace("I", "i").replace("ı", "i").replace("\n", " ")


def without_emphasis(text: str) -> str:
    """Remove Markdown's bold, italics, code marks and escapes."""
    return _EMPHASIS_MARKS.sub("", _ESCAPES.sub(r"\1", text))
