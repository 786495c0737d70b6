"""Numbers that name one device: MAC addresses, GPU ids and serial numbers."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Hit

_HEX = "[0-9a-f]"
# Each starts at its first separator, which is quick to find. BSD leaves leading zeros out.
_MACS = (
    rf":(?<={_HEX}:){_HEX}{{1,2}}(?::{_HEX}{{1,2}}){{4}}",
    rf"-(?<={_HEX}{{2}}-){_HEX}{{2}}(?:-{_HEX}{{2}}){{4}}",
    rf"\.(?<={_HEX}{{4}}\.){_HEX}{{4}}\.{_HEX}{{4}}",
)
# As switches and file names write them. The middle of a UUID looks like the first.
_RARER_MACS = (
    rf"(?<![\w-]){_HEX}{{4}}(?:-{_HEX}{{4}}){{2}}(?![\w-])"
    rf"|(?<![0-9a-z]){_HEX}{{2}}(?:_{_HEX}{{2}}){{5}}(?![0-9a-z])"
    rf"|(?<=\b01-){_HEX}{{2}}(?:-{_HEX}{{2}}){{5}}"  # The name of a PXE boot file.
)
_GPU_ID = (
    rf"-(?:(?<=gpu-)|(?<=mig-))({_HEX}{{8}}(?:(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|{_HEX}{{8}})?)"
)
# In quotation marks, as the rest of a line of settings, or as one word.
_WIFI_NAME = (
    r"(?m)(?<![a-z])e?ssid[\"']?(?: {0,40}[:=] ?|(?<=-ssid) | (?=[\"']))"
    r"([\"'][^\"'\n]{1,32}[\"']|\w[\w .-]{0,30}\w$|\w[\w.-]*)"
)
_LABELS = ("serial", "seri n", "unique", "uuid", "guid", "machine", "s/n", "sn", "mac", "ssid")
_LABELLED = (
    r"(?:serial(?:[ _-]?(?:number|no\.?))?|seri n(?:o|umarasi)|unique[ _-]?id|[ug]uid|s/n|\bsn"
    r"|machine[ _-]id|mac(?:[ _]ad\w+)?)(?:['’][a-z]{1,4}|[\"'])?"
    r"(?: is| was)?[ \t]{0,40}[:=| ][ \t]*[\"'`]?"
    r"((?=[a-z-]{0,20}\d)[0-9a-z][0-9a-z-]{7,63})\b"
)


def find_devices(decoded: DecodedText) -> Iterator[Hit]:
    for pattern in _MACS:
        for found in decoded.matches(pattern + r"(?![0-9a-z])"):
            start = decoded.reach_back(found.start(), "0-9a-f")
            if _is_mac(decoded, start, found.end(), found[0][0]):
                yield Hit(start, found.end(), "mac")
    for found in decoded.matches(rf"x(?:(?<=\benx)|(?<=\bwlx))({_HEX}{{12}})\b"):
        yield Hit(*found.span(1), "mac")
    for found in decoded.matches(_GPU_ID + r"(?![0-9a-z])"):
        # Eight digits alone may be a date, or the hash in one of our own page names.
        if len(found[1]) > 8 or decoded.text[found.start() - 3 : found.start()].isupper():
            yield Hit(*found.span(1), "id", "plain" if len(found[1]) > 16 else "worded")


def find_worded_devices(decoded: DecodedText) -> Iterator[Hit]:
    for found in decoded.matches(_RARER_MACS):
        if re.search("[a-f]", found[0]):
            yield Hit(*found.span(), "mac", "worded")
    if not any(label in decoded.folded for label in _LABELS):
        return
    for found in decoded.matches(_WIFI_NAME):
        yield Hit(*found.span(1), "id", "worded")
    for found in decoded.matches(_LABELLED):
        if re.match("mac(?!hine)", found[0]):
            if re.fullmatch(f"{_HEX}{{12}}", found[1]):
                yield Hit(*found.span(1), "mac", "worded")
        elif sum(map(str.isdigit, found[1])) >= 4:
            yield Hit(*found.span(1), "id", "worded")


def _is_mac(decoded: DecodedText, start: int, end: int, separator: str) -> bool:
    value = decoded.folded[start:end]
    joint = re.escape(separator)
    in_fingerprint = re.search(rf"\b{_HEX}{{2}}{joint}$", decoded.before(start, 4)) or re.match(
        rf"{joint}{_HEX}{{2}}\b", decoded.after(end, 4)
    )
    is_example = re.fullmatch(r"0+|f+|aabbccddeeff|001122334455", value.replace(separator, ""))
    # Without a letter, 26-08-14-12-30-45 is a time and 1024.2048.4096 a list.
    has_shape = (separator == ":" and len(value) == 17) or re.search("[a-f]", value)
    if len(value.partition(separator)[0]) > (4 if separator == "." else 2):
        return False
    return decoded.starts_word(start) and bool(has_shape) and not (in_fingerprint or is_example)
