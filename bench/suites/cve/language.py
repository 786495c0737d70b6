"""Whether an answer's prose is in the language of its question, judged by its small words.

Turkish on this subject is full of English terms and titles, so only whole English sentences, known
by their verbs and pronouns, weigh against it.
"""

import re

MIN_WORDS = 12  # Fewer cannot show that prose is in some third language.
MIN_SHARE = 0.1  # Of English words, below which prose is not English.
QUOTED_WORDS = 3  # So many in a row from a tool's reply are a quotation.

# Words and endings that give a language away.
_MARKERS = {
    "tr": re.compile(
        r"ve|veya|bir|bu|ile|ama|ancak|olan|olarak|var|yok|evet|icin|göre|daha|gibi|kadar|önce"
        r"|sonra|hemen|mevcut|tüm|kritik|edin|s[üu]r[üu]m\w*|\w*[ığşç]\w*|\w{2,}(?:[dt][iuü]r|ilir"
        r"|[iuü]yor|m[ae]kt[ae]|l[ae]ri|nenler|l[ae]ndi|ild[iu]|[iuü]n[iuü]z|meli|mali|[iu]nd[ae])"
    ),
    "en": re.compile(
        r"is|are|was|were|be|been|has|have|does|do|should|must|can|will|you|your|we|it|its|this"
        r"|these|that|which|there|here|please"
    ),
}
# English words that a Turkish answer may have too, in a title or a term.
_ENGLISH_PHRASE = re.compile(
    r"the|an|and|or|of|to|in|for|with|not|no|by|from|but|yes|known|latest|upgrade|\w{3,}(?:ed|ing)"
)
# Code, quotations, addresses, and the Turkish "Not:", which means "Note:".
_NOT_PROSE = re.compile(
    r"`[^`\n]*+`|\"[^\"\n]*+\"|“[^“”\n]*+”|https?://\S++|\bNot:|^[ \t]*+>.*", re.MULTILINE
)
_WORD = re.compile(r"(?<![\w'’.-])[^\W\d_]{2,40}+(?![\w-])")


def in_wrong_language(prose: str, expected: str, shown: str = "") -> bool:
    """`shown` is what the tools said, which an answer in any language may quote in English."""
    text = _running_text(prose)
    if _is_in_another_script(text):
        return True
    quotable = set(_word_runs(_WORD.findall(shown)))
    sentences = []
    for sentence in re.split(r"[.!?]\s|[\n|]", text):
        sentences.append(_without_names(_unquoted(_WORD.findall(sentence), quotable)))
    if _is_mostly_turkish(sentences):
        return expected != "tr"

    words = [word for sentence in sentences for word in sentence]
    english = _count(_MARKERS["en"], words) + _count(_ENGLISH_PHRASE, words)
    is_a_third_language = len(words) >= MIN_WORDS and english < MIN_SHARE * len(words)
    return is_a_third_language or (english > 0 and expected != "en")


def _running_text(prose: str) -> str:
    """The words outside code fences, or inside them where the whole answer is fenced."""
    pieces = prose.split("```")
    outside = _NOT_PROSE.sub(" ", "\n".join(pieces[::2]))
    if _WORD.search(outside):
        return outside
    return _NOT_PROSE.sub(" ", "\n".join(pieces[1::2]))


def _is_in_another_script(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    not_latin = sum(letter > "\u024f" for letter in letters)
    return not_latin > len(letters) / 3


def _is_mostly_turkish(sentences: list[list[str]]) -> bool:
    """Give each sentence to the language with more markers in it, and weigh them by length."""
    turkish_words = english_words = 0
    for sentence in sentences:
        turkish, english = _count(_MARKERS["tr"], sentence), _count(_MARKERS["en"], sentence)
        if english > turkish:
            english_words += len(sentence)
        elif turkish:
            turkish_words += len(sentence)
    return turkish_words > english_words


def _without_names(words: list[str]) -> list[str]:
    """The words in lower case. One with a capital stays only if it gives a language away."""
    markers = [*_MARKERS.values(), _ENGLISH_PHRASE]
    kept = []
    for word in words:
        small = word.replace("İ", "i").lower()
        if small == word or (word.istitle() and any(m.fullmatch(small) for m in markers)):
            kept.append(small)
    return kept


def _count(markers: re.Pattern[str], words: list[str]) -> int:
    return sum(markers.fullmatch(word) is not None for word in words)


def _unquoted(words: list[str], quotable: set[str]) -> list[str]:
    quoted: set[int] = set()
    for start, run in enumerate(_word_runs(words)):
        if run in quotable:
            quoted.update(range(start, start + QUOTED_WORDS))
    return [word for place, word in enumerate(words) if place not in quoted]


def _word_runs(words: list[str]) -> list[str]:
    """Every stretch of `QUOTED_WORDS` words."""
    starts = range(len(words) - QUOTED_WORDS + 1)
    return [" ".join(words[start : start + QUOTED_WORDS]).lower() for start in starts]
