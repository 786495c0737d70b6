"""Watts as people type them and as programs print them."""

import re

from bench.errors import BenchError

MAX_WATTS = 50_000.0  # Far above any rig; some sensors give a huge number for "none".
UNITS = {"W": 1.0, "mW": 1e-3, "kW": 1e3}

# "1,200" and "1.200" are 1200 to some people and 1.2 to others, so three decimals are not read.
_TYPED = r"(\d+(?:[.,]\d{1,2})?)\s*(?:w|watts?)?"
_RANGE = re.compile(rf"~?\s*{_TYPED}(?:(?:\s*(?:[-‐‑‒–—−~…]+|\.\.+|to)\s*|\s+){_TYPED})?")
_SPACED_THOUSANDS = re.compile(r"\d\s\d{3}\D*")  # "1 200" is not the range from 1 to 200.
_PRINTED = r"(?<![\w.,])([-+]?\d+(?:\.\d+|,\d{1,2})?)"


def typed_range(text: str) -> tuple[float, float]:
    """The lowest and highest of "410-430", "410,5 – 430 W" or "420"."""
    found = _RANGE.fullmatch(text.strip().lower()[:200])
    if not found or _SPACED_THOUSANDS.fullmatch(found[0]):
        raise BenchError(
            f"Cannot read '{text[:60]}' as watts. Write the lowest and highest, as in 410-430, "
            "with no thousands separator."
        )
    ends = sorted(float(number.replace(",", ".")) for number in found.groups() if number)
    if ends[0] <= 0 or ends[-1] > MAX_WATTS:
        raise BenchError(
            f"'{text}' is not what a rig draws. Give watts, from 1 to {MAX_WATTS:.0f}."
        )
    return ends[0], ends[-1]


def printed_watts(text: str) -> tuple[str, str | None] | None:
    """The first number with a unit of power, and that unit; else the only number there is."""
    found = re.search(rf"{_PRINTED}\s*(?:([mk]W|W)\b|[Ww]atts?\b)", text)
    if found:
        return found[1].replace(",", "."), found[2] or "W"
    numbers = re.findall(rf"{_PRINTED}(?![\w.,])", text)
    if len(numbers) == 1:
        return numbers[0].replace(",", "."), None
    return None
