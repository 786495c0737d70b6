"""Whether an answer's prose is in the language of its question, judged by its small words."""

import re

MIN_WORDS = 12  # Fewer cannot show that prose is in some third language.
MIN_SHARE = 0.1

_MARKS = {
    "tr": re.compile(
        r"ve|veya|bir|bu|ile|ama|ancak|olan|olarak|var|yok|evet|için|icin|göre|daha|çok|gibi|kadar"
        r"|önce|sonra|mevcut|tüm|sürüm\w*|surum\w*|\w*[ığş]\w*"
        r"|\w{2,}(?:[dt][iuü]r|[iuü]yor|m[ae]kt[ae]|l[ae]r|ild[iu]|[iuü]n[iuü]z|meli|mali|[iu]nd[ae])"
    ),
    "en": re.compile(
        r"the|an|and|or|of|to|in|is|are|was|were|be|been|has|have|for|with|that|this|which|not|no"
        r"|you|your|we|it|its|by|from|should|there|these|does|but|versions?|upgrade|\w{3,}(?:ed|ing)"
    ),
}
# What is quoted rather than said: code, tables, quotations, addresses, and the summary block.
_NOT_PROSE = re.compile(
    r"`[^`\n]*+`|\"[^\"\n]*+\"|“[^“”\n]*+”|https?://\S++|^[ \t]*+[|>].*"
    r"|^[^\w\n]*+(?:summary|exists|cvss|kev|fixed|recommended|ranking|added)\b[*_]*+(?::.*|$)",
    re.MULTILINE | re.IGNORECASE,
)


def in_wrong_language(answer: str, expected: str) -> bool:
    outside_fences = "\n".join(answer.split("```")[::2])
    prose = _NOT_PROSE.sub(" ", outside_fences)
    letters = [letter for letter in prose if letter.isalpha()]
    if sum(letter > "\u024f" for letter in letters) * 3 > len(letters):
        return True  # Another script.
    # Names and titles, which are English in any answer, have capitals.
    words = re.findall(r"(?<![\w'’.-])[^\W\d_]{2,}+(?![\w-])", prose)
    counted = [word for word in words if word.islower()]
    hits = {
        language: sum(len(word) < 40 and bool(marks.fullmatch(word)) for word in counted)
        for language, marks in _MARKS.items()
    }
    if len(counted) >= MIN_WORDS and hits[expected] < MIN_SHARE * len(counted):
        return True
    return hits[expected] < max(hits.values())
