"""Numbers as a locale writes them, to the precision that the data supports.

Babel gives the symbols. Its formatter is too slow for the thousands of cells in a build.
"""

from functools import lru_cache
from math import floor, log10

from babel import Locale

from bench.edition import Metric, Value

MAX_DECIMALS = 6
_FORMS = [f"z,.{places}f" for places in range(2 * MAX_DECIMALS + 1)]
# From this many questions on, one of them moves a score by well under a point.
_QUESTIONS_FOR_TENTHS = 200


def is_percent(metric: Metric) -> bool:
    return metric.unit == "share" and metric.name != "mrr"


def has_symbol(metric: Metric) -> bool:
    """Whether its unit is written beside it, the same in every language."""
    return metric.unit not in ("", "share", "tokens")


def with_unit(number: str, metric: Metric) -> str:
    return f"{number} {metric.unit}" if has_symbol(metric) else number


def _percent_decimals(share: float, questions: int | None) -> int:
    places = int((questions or 0) >= _QUESTIONS_FOR_TENTHS)
    # Nearly all is not all, and nearly none is not none.
    while 0 < share < 1 and round(share * 100, places) in (0, 100) and places < MAX_DECIMALS:
        places += 1
    return places


def _decimals(number: float, low: float | None, high: float | None, unit: str) -> int:
    """Three significant digits, or two where the interval makes the third one noise."""
    if number >= 100 or not number or (unit in ("", "tokens") and number == int(number)):
        return 0
    places = 2 - floor(log10(number))
    if low is not None and high is not None and (high - low) / 2 >= 3 * 10 ** (1 - places):
        places -= 1
    return min(MAX_DECIMALS, places)


class Numbers:
    def __init__(self, language: str) -> None:
        locale = Locale(language)
        symbols = locale.number_symbols["latn"]
        self._group, self._decimal = symbols["group"], symbols["decimal"]
        pattern = locale.percent_formats[None]
        self._percent = f"{pattern.prefix[0]}{{}}{pattern.suffix[0]}"
        # Every comparison repeats the figures of its test pages.
        self._written = lru_cache(maxsize=2**13)(self._write)

    def _local(self, text: str) -> str:
        if self._decimal == ".":
            return text
        return text.replace(",", "_").replace(".", self._decimal).replace("_", self._group)

    def fixed(self, number: float, places: int = 0) -> str:
        return self._local(format(number, _FORMS[places]))

    def short(self, number: float, places: int = MAX_DECIMALS) -> str:
        """With no trailing zeros, to one place or more."""
        return self._local(format(number, _FORMS[places]).rstrip("0").rstrip("."))

    def percent(self, share: float) -> str:
        return self._percent.format(self.fixed(share * 100, _percent_decimals(share, None)))

    def tick(self, number: float, as_percent: bool) -> str:
        return self._percent.format(self.short(number * 100)) if as_percent else self.short(number)

    def with_interval(self, value: Value, metric: Metric, more_places: int = 0) -> tuple[str, str]:
        """The value and its interval, which is empty where there is none."""
        unit = "mrr" if metric.name == "mrr" else metric.unit
        return self._written(value.value, value.low, value.high, value.n, unit, more_places)

    def _write(
        self,
        value: float,
        low: float | None,
        high: float | None,
        n: int | None,
        unit: str,
        more: int,
    ) -> tuple[str, str]:
        if unit == "share":
            places, scale, frame = _percent_decimals(value, n), 100, self._percent
        else:
            places = 2 if unit == "mrr" else _decimals(abs(value), low, high, unit)
            scale, frame = 1, "{}"
        form = _FORMS[places + more]
        number = frame.format(self._local(f"{value * scale:{form}}"))
        if low is None or high is None or low == high:
            return number, ""
        return number, frame.format(self._local(f"{low * scale:{form}}–{high * scale:{form}}"))

    def value(self, value: Value, metric: Metric, more_places: int = 0) -> str:
        return self.with_interval(value, metric, more_places)[0]

    def quantity(self, value: Value, metric: Metric, more_places: int = 0) -> str:
        return with_unit(self.value(value, metric, more_places), metric)

    def places_to_differ(self, old: Value, new: Value, metric: Metric) -> int:
        """The further decimals that it takes for a correction to be seen as one."""
        for more in range(MAX_DECIMALS):
            if self.value(old, metric, more) != self.value(new, metric, more):
                return more
        return 0

    def times(self, ratio: float) -> str:
        return f"{self.fixed(ratio, 2 if ratio >= 0.1 else 3)}×"

    def size(self, size_bytes: int) -> str:
        if size_bytes >= 2**30:
            return f"{self.short(size_bytes / 2**30, 1)} GiB"
        return f"{self.short(size_bytes / 2**20, 1)} MiB"
