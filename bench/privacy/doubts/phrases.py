"""Passwords and Wi-Fi names that are made of words, known by what the sentence is about."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.doubts.vocabulary import Likeness, language_of, likeness
from bench.privacy.words import is_trade_word

_PASSWORD = r"\b(?:password|passphrase|parola\w{0,4}|sifre\w{0,4})"
_ALWAYS_PASSWORDS = (
    rf"{_PASSWORD}(?::| is)? \"([a-z][\w ]{{5,80}})\"",
    r"\bpin(?:'?[iu]m?| code| kodu)?(?::| is| was)? (\d{4,8})\b",
)
_PERHAPS_PASSWORDS = (
    rf"{_PASSWORD}(?::| is) ([a-z][\w ]{{5,80}})(?![\w)])",
    rf"(?:{_PASSWORD}|\bunlock)[^.\n]{{0,40}} ((?:[a-z]{{3,20}}-){{2,8}}[a-z]{{3,20}})\b",
)

_ABOUT_WIFI = r"\b(?:wi-?fi|wlan\d?|e?ssid|hotspot|joins?|joined|nmcli|kablosuz)\b"
_CALLED_A_NETWORK = r"[\"”]? (?:network\b|ag[iu](?:n[aid]|\b))"
_CAPITALISED = r"[A-ZÇĞİÖŞÜ]\w{1,30}+(?:[-_. ][A-ZÇĞİÖŞÜ0-9]\w{0,20}+|[-_]\w{1,20}+){0,4}+"
_WIFI_NAME = rf"(?<![\w./-])(?:[\"“](\w[^\"“”\n]{{2,31}})[\"”]|({_CAPITALISED})(?![\w/(=]))"
_WITH_A_BAND = r"\b([a-z]\w{2,30}?)[-_](?:[25]g(?:hz)?|2[.,]?4g(?:hz)?|6e|iot|guest)\b(?![.-]\w)"


def find_passphrases(searched: str) -> Iterator[tuple[int, int]]:
    """`searched` is the folded text, with spaces in place of whatever is to be passed over."""
    for pattern in _ALWAYS_PASSWORDS:
        for found in re.finditer(pattern, searched):
            yield found.span(1)
    for pattern in _PERHAPS_PASSWORDS:
        for found in re.finditer(pattern, searched):
            first_words = " ".join(found[1].split()[:2])  # Not "stored in" or "too short".
            if _has_own_word(first_words, found[0]):
                yield found.span(1)


def find_wifi_names(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    """`Rookery-IoT` anywhere, and `KusEvi` or "Upper Floor" in a sentence about Wi-Fi."""
    for found in re.finditer(_WITH_A_BAND, searched):
        if not is_trade_word(found[1]):
            yield found.span()
    for found in re.finditer(_WIFI_NAME, decoded.text):
        start, end = found.span(1 if found[1] else 2)
        before, after = decoded.sentence(start, end)
        is_about_wifi = re.search(_ABOUT_WIFI, before[-40:] + found[0].lower() + after[:25])
        if not is_about_wifi and not re.match(_CALLED_A_NETWORK, after):
            continue
        # Any word has a capital at the start of a sentence.
        is_plain_word = not before.strip(" -*#>") and found[0].isalpha() and found[0].istitle()
        if not is_plain_word and _has_own_word(searched[start:end], before + after):
            yield start, end


def _has_own_word(name: str, sentence: str) -> bool:
    language = language_of(sentence)
    levels = [likeness(word, language) for word in re.findall(r"[a-z]{4,}", name)]
    return max(levels, default=Likeness.NONE) >= Likeness.POSSIBLE
