"""Keys, passwords and serial numbers, known by their mix of letters and digits."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText, fold
from bench.privacy.rules.credentials import is_jumbled
from bench.privacy.words import is_term, is_trade_word

PUBLIC_ID = r"(?:CVE|CWE|GHSA|CVSS|RHSA|USN|DSA|PYSEC|RUSTSEC|RFC|ISO|KB)[-\d]"

_VALUE = r"(?<![^\s\"'`(\[{<>|,;=:])[^\s\"'`()\[\]{}<>|,;=:]{6,500}+={0,2}"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_CALLED_A_HASH = r"sha|md5|hash|digest|commit|checksum|ozet|\brev|blob|\bgit\b|etag|saglama"
_CALLED_A_PART = (
    r"\b(?:modeli?|part(?: number| no\.?)?|p/n|sku|sticks?|kit)(?: is| of)?[ :=]+(?:[a-z]+ )?$"
)
_PLACEHOLDER = r"(?i)x{5}|0{8}|your|example"

# What people choose when they must use a digit and a sign: `Bahar2024!`, `tea4two#9`.
_WITH_A_SIGN = r"(?=.*\d)(?=.*[^\W\d]{3})\w[\w.@-]{4,}(?:[!#$%&*?]\w+|[!#$&*]+)"
# Words with a number after or between them: `redshirt1701`, `Glen-Orchy-55`, `Haggis4Tea`.
_WORDS_AND_A_NUMBER = (
    r"[^\W\d_]{3,}(?:[-_.+@][^\W\d_]{2,}){0,4}(?:[-_.+@]?\d{2,8}|\d{1,4}[^\W\d_]{3,})"
)


def find_keys(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    """`searched` is the folded text, with spaces in place of whatever is to be passed over."""
    for start, value in _values(decoded, searched):
        before = decoded.before(start, 60)
        if _is_hexadecimal(value):
            # A commit has 40 digits and a file's hash 64, and pages are full of both.
            is_found = len(value) not in (40, 64) and not re.search(_CALLED_A_HASH, before)
        elif re.search(_CALLED_A_HASH, before[-12:]):
            is_found = False
        else:
            is_found = is_key(value) or _is_chosen_password(value)
        if is_found:
            yield start, start + len(value)


def find_serial_numbers(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    for start, value in _values(decoded, searched):
        if _is_serial(value, decoded.before(start)):
            yield start, start + len(value)
        # As in /dev/disk/by-id/ata-MODEL_SERIAL.
        for part in re.finditer(r"(?<=[/_-])[A-Z0-9]{8,}(?![^\W_])", value):
            if _is_serial(part[0], before=""):
                yield start + part.start(), start + part.end()


def _values(decoded: DecodedText, searched: str) -> Iterator[tuple[int, str]]:
    """Each stretch between spaces, quotes and brackets, as it is written, and where it starts."""
    for found in re.finditer(_VALUE, searched):
        value = decoded.text[found.start() : found.end()].rstrip(".?*_")
        is_part_number = re.search(_CALLED_A_PART, decoded.before(found.start(), 30))
        if not is_part_number and not re.search(_PLACEHOLDER, value):
            yield found.start(), value


def is_key(value: str) -> bool:
    """Letters and digits in an order that no person would choose for a name."""
    if not re.fullmatch(r"[\w+/=~!@#$%^&*.-]{8,}", value) or re.search(r"\.[a-z]{2,11}$", value):
        return False
    if re.fullmatch("[A-Z]{8,}", value):
        return bool(re.search("[^AEIOUY]{7}", value))  # Nobody could pronounce it.
    longest = max(re.split(r"[\W_]", value), key=len)
    if re.fullmatch("(?:0x)?[0-9a-f]+", longest):
        # A hash follows a word such as "build", and a key follows its issuer's own letters.
        issuer = re.fullmatch(r"([a-z][a-z0-9]+)[-_]" + longest, value)
        return len(longest) >= 10 and issuer is not None and not issuer[1].isalpha()
    if _is_made_of_terms(longest) or _has_round_number(value):
        return False
    if re.search(r"^[A-Za-z][a-z]*\d[a-z]{2,}[A-Z\d]", value):
        return True  # Words with a digit in place of a letter.
    if is_jumbled(longest):
        holds_a_word = re.search("[a-z]{6}", longest)
        return _switches(longest) >= 1 or (len(longest) >= 12 and not holds_a_word)
    return len(longest) >= 10 and _switches(longest) >= 6


def _is_chosen_password(value: str) -> bool:
    if re.fullmatch(_WITH_A_SIGN, value):
        return not (value.endswith("!") and _is_made_of_terms(value))  # I love my RTX3090!
    if not re.fullmatch(_WORDS_AND_A_NUMBER, value) or re.match(PUBLIC_ID, value):
        return False
    words = re.findall(r"[^\W\d_]+", fold(value))
    is_product_version = is_term(words[0]) or is_term(fold(value)) or all(map(is_trade_word, words))
    return len(value) >= 8 and not is_product_version


def _is_serial(value: str, before: str) -> bool:
    if value.isdigit():
        # NVIDIA's have 13 digits and modems' 15. A time in milliseconds starts with 17 to 19.
        is_time = value.startswith(("17", "18", "19"))
        return len(value) in (13, 15) and not is_time and not before.rstrip().endswith(('":', "="))
    if not re.fullmatch(r"[A-Z0-9]+(?:-[A-Z0-9]+)*", value) or re.match(PUBLIC_ID, value):
        return False
    parts = value.split("-")
    longest = max(parts, key=len)
    if len(parts) >= 4 and all(len(part) == len(longest) >= 4 for part in parts):
        return True  # A licence key.
    if re.fullmatch("[0-9A-F]{40}|[0-9A-F]{64}", value) or _has_round_number(value):
        return False
    if _is_made_of_terms(value) and not re.search(r"\d{6}", value):
        return False
    digits = len(re.findall(r"\d", value))
    is_long = len(longest) >= 9 and digits >= 4 and _switches(longest) >= 1
    return is_long or (len(longest) >= 7 and _switches(longest) >= 4)


def _is_hexadecimal(value: str) -> bool:
    return not value.isdigit() and bool(re.fullmatch(rf"[0-9a-f]{{16,}}|{_UUID}", value.lower()))


def _switches(value: str) -> int:
    """How often it goes from a letter to a digit, or back."""
    return len(re.findall(r"\d+|\D+", value)) - 1


def _has_round_number(value: str) -> bool:
    """A part's number holds its size or speed, as ST16000NM001G does."""
    return bool(re.fullmatch(r"[A-Z][A-Z0-9-]*[1-9]\d?00[A-Z][A-Z0-9-]*", value))


def _is_made_of_terms(value: str) -> bool:
    """`rtx4090ti` or `avx512vnni`. Single letters and pairs do not count as terms."""
    terms = re.findall(r"[a-z]{3,}", fold(value))
    return bool(terms) and all(map(is_trade_word, terms))
