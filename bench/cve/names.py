"""CVE ids and version numbers, as they appear in running text."""

import re
import unicodedata

CVE_ID = r"CVE-[0-9]{4}-[0-9]{4,19}"
# Dotted numbers, then any suffixes: 2.13.4.2, 1.1.1w, 3.0.0-beta3, 5.2.20.RELEASE, 2.7.1-1.
VERSION = (
    r"(?<![\w.])v?([0-9]++(?:\.[0-9]++)++[A-Za-z0-9]*+"
    r"(?:[-.][A-Za-z][A-Za-z0-9]*+(?:\.[0-9]++)*+|-[0-9]++(?!\.[0-9]))*+)"
)

_TYPOGRAPHIC_HYPHENS = re.compile("[\u2010\u2011\u2012\u2013\u2212]")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060]")
_MARKDOWN_ESCAPE = re.compile(r"\\(?=[-._*])")


def plain_characters(text: str) -> str:
    """Without typographic hyphens, wide digits, and Markdown's escapes."""
    text = unicodedata.normalize("NFKC", text)
    text = _TYPOGRAPHIC_HYPHENS.sub("-", text)
    text = _INVISIBLE.sub("", text)
    return _MARKDOWN_ESCAPE.sub("", text)


def cve_ids(text: str) -> list[str]:
    """Each id once, in capitals, in the order of first mention."""
    found = re.findall(rf"{CVE_ID}(?![0-9])", plain_characters(text), re.IGNORECASE)
    return list(dict.fromkeys(name.upper() for name in found))


def version_numbers(text: str) -> list[str]:
    """Each version in a text, once. A line of releases, such as 2.12.x, is not a version."""
    found = re.findall(VERSION, text)
    return list(dict.fromkeys(number for number in found if not number.lower().endswith(".x")))


def canonical(version: str) -> str:
    """One spelling for 5.2.20 and 5.2.20.RELEASE, or for 6.1 and 6.1.0."""
    parts = re.sub(r"[.-](release|final|ga)$", "", version.lower()).split(".")
    while len(parts) > 1 and parts[-1] == "0":
        parts.pop()
    return ".".join(parts)
