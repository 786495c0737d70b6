"""Numbers as a locale writes them, to the precision that the data supports.

Babel gives the symbols. Its formatter is too slow for the thousands of cells in a build.
"""

from functools import lru_cache
from math import floor, log10

from babel import Locale

from bench.edition import PublicMetric, Value

MAX_DECIMALS = 6
# From this many questions on, one of them moves a score by well under a point.
_QUESTIONS_FOR_TENTHS = 200
_MORE_PLACES_FOR_A_MARGIN = 1
_NARROW_SHARE = 0.02  # A share with a narrower interval than this gets tenths of a point.
_FIXED_PLACES = {"decimal": 2, "ratio": 4}
_SCALES = {"percent": 100, "bytes": 2**-30}


def symbol(metric: PublicMetric) -> str:
    """The unit that is written beside a figure, the same in every language. A count has none."""
    if metric.format == "bytes":
        return "GiB"
    return "" if metric.unit in ("share", "tokens") else metric.unit


def with_unit(number: str, metric: PublicMetric) -> str:
    return f"{number} {symbol(metric)}".rstrip()


def shown_scale(metric: PublicMetric) -> float:
    """What to multiply by for the unit that readers see: percent for a share, GiB for bytes."""
    return _SCALES.get(metric.format, 1)


def _percent_decimals(share: float, samples: int | None) -> int:
    places = 1 if (samples or 0) >= _QUESTIONS_FOR_TENTHS else 0
    # Nearly all is not all, and nearly none is not none.
    while 0 < share < 1 and round(share * 100, places) in (0, 100) and places < MAX_DECIMALS:
        places += 1
    return places


def _decimals(number: float, half_width: float, is_count: bool) -> int:
    """Three significant digits, or two where the interval makes the third one noise."""
    if number >= 100 or number == 0 or (is_count and number == int(number)):
        return 0
    places = 2 - floor(log10(number))
    if half_width >= 3 * 10 ** (1 - places):
        places -= 1
    return min(MAX_DECIMALS, places)


class Numbers:
    def __init__(self, language: str) -> None:
        locale = Locale(language)
        symbols = locale.number_symbols["latn"]
        self._local = str.maketrans({",": symbols["group"], ".": symbols["decimal"]})
        pattern = locale.percent_formats[None]
        self._percent = f"{pattern.prefix[0]}{{}}{pattern.suffix[0]}"
        self.short = lru_cache(maxsize=2**10)(self._short)  # Ticks and lengths recur.

    def fixed(self, number: float, places: int = 0) -> str:
        return f"{number:z,.{places}f}".translate(self._local)

    def _short(self, number: float, places: int = MAX_DECIMALS) -> str:
        """Rounded to `places`, which is one or more, and without trailing zeros."""
        return f"{number:z,.{places}f}".rstrip("0").rstrip(".").translate(self._local)

    def percent(self, share: float) -> str:
        return self._percent.format(self.fixed(share * 100, _percent_decimals(share, None)))

    def tick(self, shown: float, metric: PublicMetric) -> str:
        """The label of a chart's tick, for a number in the unit that readers see."""
        if metric.format == "percent":
            return self._percent.format(self.short(shown))
        return self.short(shown)

    def with_interval(
        self, value: Value, metric: PublicMetric, more_places: int = 0
    ) -> tuple[str, str]:
        """The value and its interval, which is empty where there is none."""
        low, high = value.low, value.high
        if low is None or high is None:
            low = high = value.value
        scale = shown_scale(metric)
        frame = "{}"
        if metric.format == "percent":
            places, frame = _percent_decimals(value.value, value.n), self._percent
            if 0 < high - low < _NARROW_SHARE:
                places = max(places, 1)
        elif metric.format in _FIXED_PLACES:
            places = _FIXED_PLACES[metric.format]
        else:
            half_width = (high - low) * scale / 2
            places = _decimals(abs(value.value) * scale, half_width, metric.unit in ("", "tokens"))
        places += more_places
        number = frame.format(self.fixed(value.value * scale, places))

        start, end = self.fixed(low * scale, places), self.fixed(high * scale, places)
        if start != end:
            return number, frame.format(f"{start}–{end}")
        # Ends that round to the same number say nothing, as in "472–472". The margin does.
        margin = self.short((high - low) * scale / 2, places + _MORE_PLACES_FOR_A_MARGIN)
        return number, "" if margin == "0" else f"±{frame.format(margin)}"

    def value(self, value: Value, metric: PublicMetric, more_places: int = 0) -> str:
        return self.with_interval(value, metric, more_places)[0]

    def quantity(self, value: Value, metric: PublicMetric, more_places: int = 0) -> str:
        return with_unit(self.value(value, metric, more_places), metric)

    def places_to_differ(self, old: Value, new: Value, metric: PublicMetric) -> int:
        """How many more decimals it takes for a corrected value to look different."""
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

    def money(self, amount: float, currency: str) -> str:
        """Two decimals, or more where a small amount needs them for two significant digits."""
        places = 2
        if 0 < amount < 0.1:
            places = min(MAX_DECIMALS, 1 - floor(log10(amount)))
        elif amount >= 100 and amount == int(amount):
            places = 0
        return f"{self.fixed(amount, places)} {currency}"
