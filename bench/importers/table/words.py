"""Comparing words whatever their letter case, accents and separators."""

import re
import unicodedata

_MARKUP = re.compile(r"\*\*|`|</?(?:b|i|em|strong|code|br)/?>|&nbsp;|\x1b\[[\d;]*m")


def plain_text(cell: str) -> str:
    """A cell without the bold, colours and odd letter forms that come along when it is pasted."""
    return " ".join(unicodedata.normalize("NFKC", _MARKUP.sub(" ", cell)).split())


def folded(text: str) -> str:
    """In lower case, without accents and with single spaces: "ÖLÇÜM  Adı" gives "olcum adi"."""
    letters = unicodedata.normalize("NFKD", text.lower().replace("ı", "i"))
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def as_name(text: str) -> str:
    """The text's words joined by underscores: "Engine version" gives "engine_version"."""
    return "_".join(re.findall(r"[a-z0-9]+", folded(text)))
