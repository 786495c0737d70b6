"""CVE ids and version numbers, as they appear in running text."""

import re
import unicodedata

CVE_ID = r"CVE-[0-9]{4}-[0-9]{4,19}"
VERSION = (
    r"(?<![\w.])v?([0-9]++(?:\.[0-9]++)++[A-Za-z0-9]*+"
    r"(?:[-.][A-Za-z][A-Za-z0-9]*+(?:\.[0-9]++)*+|-[0-9]++(?!\.[0-9]))*+)"
)

_HYPHENS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | dict.fromkeys("\u00ad\u200b\u2060")
)


def plain_characters(text: str) -> str:
    """Without typographic hyphens, wide digits, and Markdown's escapes."""
    return re.sub(r"\\(?=[-._*])", "", unicodedata.normalize("NFKC", text).translate(_HYPHENS))


def cve_ids(text: str) -> list[str]:
    """Each id once, in capitals, in the order of first mention."""
    found = re.findall(rf"{CVE_ID}(?![0-9])", plain_characters(text), re.IGNORECASE)
    return list(dict.fromkeys(name.upper() for name in found))


def version_numbers(text: str) -> list[str]:
    """A line of releases, such as 2.12.x, is not a version."""
    found = re.findall(VERSION, text)
    return list(dict.fromkeys(number for number in found if not number.lower().endswith(".x")))


def canonical(version: str) -> str:
    """One spelling for 5.2.20 and 5.2.20.RELEASE, or for 6.1 and 6.1.0."""
    parts = re.sub(r"[.-](release|final|ga)$", "", version.lower()).split(".")
    while len(parts) > 1 and parts[-1] == "0":
        parts.pop()
    return ".".join(parts)
