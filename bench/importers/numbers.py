"""Numbers as people write them: 1,234.5 in English, and 1.234,5 in Turkish or German."""

import re
from collections.abc import Iterable

_PLUS_MINUS = re.compile(r"±|\+/?-|&plusmn;|Â±|┬▒")  # The last two are ± in the wrong encoding.
_SPACES = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")  # Between thousands, as in 1 234.
_WITH_POINT = re.compile(r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d{1,18})(?:\.\d*)?|\.\d+)")
_EXPONENT = re.compile(r"(.+?)((?:[eE][-+]?\d{1,2})?)")
_SWAP_MARKS = str.maketrans(".,", ",.")


def split_deviation(text: str) -> tuple[str, str]:
    """Split "404.67 ± 3.65". The second part is empty if there is no deviation."""
    mean, *rest = _PLUS_MINUS.split(text, maxsplit=1)
    return mean.strip(), "".join(rest).strip()


def readings(text: str) -> dict[str, float]:
    """What the text means, by the decimal mark under which it is a number at all."""
    parts = _EXPONENT.fullmatch(_SPACES.sub("", text.strip().replace("\u2212", "-")))
    if parts is None:
        return {}
    digits, exponent = parts.groups()
    found = {}
    for mark, spelled in ((".", digits), (",", digits.translate(_SWAP_MARKS))):
        if _WITH_POINT.fullmatch(spelled):
            found[mark] = float(spelled.replace(",", "") + exponent)
    return found


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these numbers show beyond doubt, as 68,5 does and 1,234 does not."""
    marks: set[str] = set()
    for text in texts:
        found = readings(text)
        if len(found) == 1:
            marks.update(found)
    return marks


def read_number(text: str, marks: set[str]) -> float:
    """`marks` are the decimal marks that the rest of its table uses. Raises ValueError."""
    found = readings(text)
    values = sorted(set(found.values()))
    if not values:
        raise ValueError(f"'{text[:40]}' is not a number. Write one such as 41.7 or 41,7.")
    if len(values) == 1:
        return values[0]
    if len(marks) == 1:
        return found[next(iter(marks))]
    small, large = sorted(values, key=abs)
    raise ValueError(
        f"'{text}' may be {large:.0f} or {small:.4f}, and the other values do not show which. "
        "Write it in one of those two ways."
    )
