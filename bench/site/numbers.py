"""Numbers as a locale writes them, to the precision that the data supports.

Babel gives the symbols. Its formatter is too slow for the thousands of cells in a build.
"""

from math import floor, log10

from babel import Locale

from bench.edition import Metric, Value

MAX_DECIMALS = 6
# From this many questions on, one of them moves a score by well under a point.
_QUESTIONS_FOR_TENTHS = 200


def is_percent(metric: Metric) -> bool:
    return metric.unit == "share" and metric.name != "mrr"


def has_symbol(metric: Metric) -> bool:
    """Whether its unit is written beside it, the same in every language."""
    return metric.unit not in ("", "share", "tokens")


def decimals(value: Value, metric: Metric) -> int:
    """Three significant digits, or two where the interval makes the third one noise."""
    if is_percent(metric):
        places = int((value.n or 0) >= _QUESTIONS_FOR_TENTHS)
        # Nearly all is not all, and nearly none is not none.
        while 0 < value.value < 1 and round(value.value * 100, places) in (0, 100):
            if places == MAX_DECIMALS:
                break
            places += 1
        return places
    if metric.name == "mrr":
        return 2
    if not value.value or (metric.unit in ("", "tokens") and value.value == int(value.value)):
        return 0
    places = 2 - floor(log10(abs(value.value)))
    if value.low is not None and value.high is not None:
        places -= (value.high - value.low) / 2 >= 3 * 10 ** (1 - places)
    return max(0, min(MAX_DECIMALS, places))


class Numbers:
    def __init__(self, language: str) -> None:
        locale = Locale(language)
        symbols = locale.number_symbols["latn"]
        self._symbols = str.maketrans({",": symbols["group"], ".": symbols["decimal"]})
        pattern = locale.percent_formats[None]
        self._percent = f"{pattern.prefix[0]}{{}}{pattern.suffix[0]}"

    def fixed(self, number: float, places: int = 0) -> str:
        return f"{number:z,.{places}f}".translate(self._symbols)

    def short(self, number: float, places: int = MAX_DECIMALS) -> str:
        """With no trailing zeros, to one place or more."""
        return f"{number:z,.{places}f}".rstrip("0").rstrip(".").translate(self._symbols)

    def percent(self, share: float) -> str:
        return self.value(Value(value=share), Metric(name="", unit="share", interval="none"))

    def tick(self, number: float, as_percent: bool) -> str:
        return self._percent.format(self.short(number * 100)) if as_percent else self.short(number)

    def value(self, value: Value, metric: Metric, more_places: int = 0) -> str:
        places = decimals(value, metric) + more_places
        if is_percent(metric):
            return self._percent.format(self.fixed(value.value * 100, places))
        return self.fixed(value.value, places)

    def interval(self, value: Value, metric: Metric) -> str:
        if value.low is None or value.high is None:
            return ""
        places, scale = decimals(value, metric), 100 if is_percent(metric) else 1
        span = f"{self.fixed(value.low * scale, places)}–{self.fixed(value.high * scale, places)}"
        return self._percent.format(span) if is_percent(metric) else span

    def quantity(self, value: Value, metric: Metric, more_places: int = 0) -> str:
        number = self.value(value, metric, more_places)
        return f"{number} {metric.unit}" if has_symbol(metric) else number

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
