"""Keys, passwords and serial numbers, known by their mix of letters and digits."""

import re
from collections.abc import Iterator

from bench.privacy.credentials import is_jumbled
from bench.privacy.decoded import DecodedText, fold
from bench.privacy.words import is_public_word

_VALUE = r"(?<![^\s\"'`(\[{<>|,;=:])[^\s\"'`()\[\]{}<>|,;=:]{6,500}+={0,2}"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_CALLED_A_HASH = r"sha|md5|hash|digest|commit|checksum|ozet|\brev|blob|\bgit\b|etag|saglama"
PUBLIC_ID = r"(?:CVE|CWE|GHSA|CVSS|RHSA|USN|DSA|PYSEC|RUSTSEC|RFC|ISO|KB)[-\d]"
_CHOSEN_PASSWORD = r"(?=.*\d)(?=.*[^\W\d]{3})\w[\w.-]{4,}(?:[!#$%&*?]\w+|\d[!#$&*]+|[#$&]!*)"


def find_keys(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    """`searched` is the folded text, with spaces in place of whatever is to be passed over."""
    for start, value in _values(decoded, searched):
        before = decoded.before(start, 60)
        if re.fullmatch(rf"[0-9a-f]{{16,}}|{_UUID}", value.lower()) and not value.isdigit():
            # A commit has 40 digits and a file's hash 64, and pages are full of both.
            is_found = len(value) not in (40, 64) and not re.search(_CALLED_A_HASH, before)
        elif re.search(_CALLED_A_HASH, before[-12:]):
            is_found = False
        else:
            is_found = is_key(value) or bool(re.fullmatch(_CHOSEN_PASSWORD, value))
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
        yield found.start(), decoded.text[found.start() : found.end()].rstrip(".?*_")


def is_key(value: str) -> bool:
    """Letters and digits in an order that no person would choose for a name."""
    if not re.fullmatch(r"[\w+/=~!@#$%^&*.-]{8,}", value) or re.search(r"\.[a-z]{2,11}$", value):
        return False
    longest = max(re.split(r"[\W_]", value), key=len)
    switches = len(re.findall(r"\d[^\W\d]|[^\W\d]\d", longest))
    if re.fullmatch("[A-Z]{8,}", value):
        return bool(re.search("[^AEIOUY]{7}", value))  # Nobody could pronounce it.
    is_hash = re.fullmatch("(?:0x)?[0-9a-f]+", longest)
    if is_hash or _is_made_of_public_terms(fold(longest)):
        return False
    if re.fullmatch(r"[^\W\d]{4,}(?:-[^\W\d]+)*-?(?:19|20)\d\d", value):
        return not _is_made_of_public_terms(fold(value))  # A word and a year.
    if re.search(r"^[A-Z][a-z]*\d[a-z]{2,}[A-Z\d]", value):
        return True  # Words with a digit in place of a letter.
    if is_jumbled(longest):
        holds_a_word = re.search("[a-z]{6}", longest)
        return switches >= 1 or (len(longest) >= 12 and not holds_a_word)
    return len(longest) >= 10 and switches >= 5


def _is_serial(value: str, before: str) -> bool:
    if value.isdigit():
        # NVIDIA's have 13 digits and modems' 15. A time in milliseconds starts with 17 to 19.
        is_time = value.startswith(("17", "18", "19"))
        return len(value) in (13, 15) and not is_time and not before.rstrip().endswith(('":', "="))
    if not re.fullmatch(r"[A-Z0-9]+(?:-[A-Z0-9]+)*", value) or re.match(PUBLIC_ID, value):
        return False
    parts = value.split("-")
    longest = max(parts, key=len)
    digits = len(re.findall(r"\d", value))
    switches = len(re.findall(r"\d[A-Z]|[A-Z]\d", longest))
    if len(parts) >= 4 and all(len(part) == len(longest) >= 4 for part in parts):
        return True  # A licence key.
    if _is_made_of_public_terms(value.lower()) and not re.search(r"\d{6}", value):
        return False
    is_long = len(longest) >= 9 and digits >= 4 and switches >= 1
    return is_long or (len(longest) >= 7 and switches >= 3)


def _is_made_of_public_terms(folded: str) -> bool:
    """`rtx4090ti` or `avx512vnni`. Single letters and pairs do not count as terms."""
    terms = re.findall(r"[a-z]{3,}", folded)
    return bool(terms) and all(map(is_public_word, terms))
