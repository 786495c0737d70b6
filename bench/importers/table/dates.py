"""Dates as people write them, in English and Turkish."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal

from bench.importers.table.words import folded

DateOrder = Literal["dmy", "mdy"]

_MONTHS = (
    "january ocak", "february subat", "march mart", "april nisan", "may mayis", "june haziran",
    "july temmuz", "august agustos", "september eylul", "october ekim", "november kasim",
    "december aralik",
)  # fmt: skip
_TIME_OF_DAY = re.compile(r"(?:[ ,]+|(?<=\d)t)(?:at )?\d{1,2}:\d\d.*")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ]?(\d\d)[-/. ]?(\d\d)|(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)(?P<mark>[-/. ]) ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_SPREADSHEET_DAY = re.compile(r"([45]\d{4})(?:[.,]\d+)?")  # From 2009 on.
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def date_orders(texts: Iterable[str]) -> set[DateOrder]:
    """The orders that these dates show beyond doubt, as 25/03/2025 does and 01/03/2025 does not."""
    orders: set[DateOrder] = set()
    for text in texts:
        found = _YEAR_LAST.fullmatch(_without_time(text))
        if found and int(found[1]) > 12:
            orders.add("dmy")
        elif found and int(found[3]) > 12:
            orders.add("mdy")
    return orders


def read_date(text: str, orders: set[DateOrder]) -> date:
    """`orders` are those that the owner gave, or that the table shows. Raises ValueError."""
    spelled = _without_time(text)
    serial = _SPREADSHEET_DAY.fullmatch(spelled)
    if serial:
        return _SPREADSHEET_EPOCH + timedelta(days=int(serial[1]))
    year, month, day = _parts(spelled, orders) or (0, 0, 0)
    try:
        return date(year + 2000 if 0 < year < 100 else year, month, day)
    except ValueError:
        raise ValueError(f"'{text[:40]}' is not a date. Write one such as 2025-03-25.") from None


def _without_time(text: str) -> str:
    return _TIME_OF_DAY.sub("", folded(text)).strip(" .")


def _parts(text: str, orders: set[DateOrder]) -> tuple[int, int, int] | None:
    """The year, month and day."""
    found = _YEAR_FIRST.fullmatch(text)
    if found:
        year, month, day = (int(part) for part in found.groups() if part)
        return year, month, day
    found = _YEAR_LAST.fullmatch(text)
    if found is None:
        return _parts_with_month_name(text)
    first, second, year = int(found[1]), int(found[3]), int(found[4])
    if _order(found, orders) == "dmy":
        return year, second, first
    return year, first, second


def _order(found: re.Match[str], orders: set[DateOrder]) -> DateOrder:
    own = date_orders([found[0]])
    if own:
        return own.pop()
    if len(orders) == 1:
        return next(iter(orders))
    # Wherever dates are written with points, the day comes first.
    if int(found[1]) == int(found[3]) or (found["mark"] == "." and not orders):
        return "dmy"
    raise ValueError(
        f"in '{found[0]}' the day or the month may come first, and the other dates do not show "
        "which. Add --date-order dmy or --date-order mdy."
    )


def _parts_with_month_name(text: str) -> tuple[int, int, int] | None:
    """For "5 Mart 2025", "Wednesday, March 5th, 2025", "5-Mar-25" and "2025 Mar 5"."""
    numbers = re.findall(r"\d+", text)
    months = set(map(_month_number, re.findall(r"[a-z]{3,}", text))) - {0}
    if len(numbers) != 2 or len(months) != 1:
        return None
    day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    return int(year[:5]), months.pop(), int(day[:3])


def _month_number(word: str) -> int:
    """0 if the word is not a month's name or the start of one."""
    for number, names in enumerate(_MONTHS, start=1):
        if any(name.startswith(word) for name in names.split()):
            return number
    return 0
