"""Words of no particular shape, which a sentence introduces as a machine, an account or a password.

The scrubber hides these only where it is sure. Here a weaker sign is enough, since asking about an
ordinary word costs the owner one line in bench.toml.
"""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.words import is_public_word

_NAME = r"(?<![\w./$-])([a-z][a-z0-9_-]{2,30}+)(?![\w(/=]|\.\w)"
_QUOTE = r"[\"'`*]{0,2}"
_PHRASE_ENDS = r"(?=[\"'`*]{0,2}(?:[,.;:)!?]|\s*$| (?:and|but|so|is|was|has|had|with|for|on|in)\b))"
_MACHINE = r"(?:box|server|machine|host|rig|nas|node|laptop|desktop|workstation|pc|vm|router)"
_ACCOUNT = r"(?:user(?:name)?|login|account|publickey for|password for)"
_IN_TURKISH = r"(?:sunucu|makine|bilgisayar|cihaz|kullanici|hesab|hesap|dugum)"

_NAMES = (
    rf"\b{_MACHINE}(?:, | \(){_QUOTE}{_NAME}{_QUOTE}[,)]",  # my brother's box, zeytin, ...
    rf"\b{_ACCOUNT}(?: ?[=:] ?| ){_QUOTE}{_NAME}{_PHRASE_ENDS}",
    rf"\b(?:nicknamed|hostname(?:'i)?|ping|ssh|mosh|su -|login -u|i call(?: it)?) {_QUOTE}{_NAME}",
    rf"\bwhoami\s+{_NAME}",
    rf"\b{_IN_TURKISH}\w{{0,6}} (?:adi|ismi) {_QUOTE}{_NAME}",
    rf"{_NAME}{_QUOTE} (?:diye bir |adli |isimli ){_IN_TURKISH}",
    rf"{_NAME}{_QUOTE} {_IN_TURKISH}s?[iu]",
    # Turkish marks a proper name with an apostrophe. In lower case, it is seldom a person's.
    rf"{_NAME}['’](?:y?[aeiu]|[dt][ae]n?|n?[iu]n|[dt][ae]ki)\b",
)
_PASSWORD = (
    r"\b(?:password|passphrase|parola\w{0,4}|sifre\w{0,4})(?:: | is | (?=\"))"
    r"\"?([a-z][\w ]{5,80})(?![\w)])"
)


def find_introduced_names(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    for pattern in _NAMES:
        for found in re.finditer(pattern, searched):
            written = decoded.text[found.start(1) : found.end(1)]
            if written.islower() and written.isascii() and not _is_ordinary(found[1]):
                yield found.span(1)


def find_passphrases(searched: str) -> Iterator[tuple[int, int]]:
    """A password of several words, none of which would be taken for one."""
    for found in re.finditer(_PASSWORD, searched):
        is_quoted = searched[found.start(1) - 1] == '"'
        if is_quoted or not _is_ordinary(found[1].split()[0]):
            yield found.span(1)


def _is_ordinary(name: str) -> bool:
    if re.fullmatch(r"[a-z]{3,}(?:ed|ing|ly|tions?|able|ment)", name):
        return True
    return all(map(is_public_word, re.split(r"[-\d]+", name)))
