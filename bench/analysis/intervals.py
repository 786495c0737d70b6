"""Intervals and tests that hold at three samples or ten questions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import fsum, hypot, lcm, sqrt
from statistics import fmean
from typing import NamedTuple

from bench.records import Metric

Z = 1.96
# The drift of a model on a virtual machine's CPU. The host's other guests share its caches and
# memory unseen, and have moved decode by a sixth between two runs that were each steady.
# A rig that was seen to be busy is no steadier than that.
SHARED_RIG_DRIFT = 0.1
NEGLIGIBLE_CHANCE = 1e-18

# Student's t, two-sided 95%, by degrees of freedom.
_T = dict(enumerate((
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228,
    2.201, 2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093, 2.086,
    2.080, 2.074, 2.069, 2.064, 2.060, 2.056, 2.052, 2.048, 2.045, 2.042,
), start=1)) | {40: 2.021, 60: 2.000, 120: 1.980}  # fmt: skip

Interval = tuple[float, float] | tuple[None, None]


def deviation(values: Sequence[float]) -> float | None:
    """The sample standard deviation. `statistics.stdev` works in fractions, which is far slower."""
    if len(values) < 2:
        return None
    mean = fmean(values)
    return sqrt(fsum((value - mean) ** 2 for value in values) / (len(values) - 1))


class PooledSpread(NamedTuple):
    """The standard deviation within several cases, as a share of each one's mean."""

    share: float
    degrees: int  # Of freedom.


def pooled_spread(cases: Iterable[Sequence[float]]) -> PooledSpread:
    squares = []
    degrees = 0
    for values in cases:
        if len(values) > 1 and any(values):
            mean = fmean(values)
            squares += [(value / mean - 1) ** 2 for value in values]
            degrees += len(values) - 1
    return PooledSpread(sqrt(fsum(squares) / degrees) if degrees else 0.0, degrees)


def t_margin(spread: float, count: int, degrees: int = 0) -> float:
    """Half the width of Student's 95% interval for a mean (Student, Biometrika 6, 1908).

    A spread that is known from more than these `count` samples has more `degrees` of freedom.
    """
    degrees = max(degrees, count - 1)
    # Between two rows of the table, the one with fewer degrees is the safe one.
    row = max(row for row in _T if row <= degrees)
    return _T[row] * spread / sqrt(count)


def t_interval(mean: float, spread: float, count: int) -> tuple[float, float]:
    margin = t_margin(spread, count)
    return max(0.0, mean - margin), mean + margin


def mean_interval(
    metric: Metric,
    mean: float,
    spread: float | None,
    count: int,
    pooled: PooledSpread | None = None,
    conditions: str | None = None,
) -> Interval:
    """The 95% interval of a metric's mean: Student's t, and more for a metric that drifts.

    Three samples say little about a rig's noise, so a drifting metric borrows the spread that is
    `pooled` over the run's cases, unless its own is larger.

    It also gets two terms that no number of samples shrinks. One is its declared drift. The other
    is the spread itself, because a rig that wavers from second to second also wanders from minute
    to minute (Allan, Proc. IEEE 54, 1966). The terms add in quadrature (JCGM 100:2008, 5.1).
    """
    if spread is None or count < 2:
        return None, None
    low, high = t_interval(mean, spread, count)
    if metric.drift:
        pooled = pooled or PooledSpread(0.0, 0)
        spread = max(spread, pooled.share * mean)
        drift = SHARED_RIG_DRIFT if conditions in ("virtual", "busy") else metric.drift
        margin = hypot(t_margin(spread, count, pooled.degrees), spread, drift * mean)
        low, high = max(0.0, mean - margin), mean + margin
    if metric.unit == "share":
        high = min(high, 1.0)
    return low, high


def wilson(score: float, questions: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share (Wilson, JASA 22, 1927)."""
    k = Z * Z / questions
    margin = sqrt(k * score * (1 - score) + k * k / 4)
    low = (score + k / 2 - margin) / (1 + k)
    high = (score + k / 2 + margin) / (1 + k)
    # At a score of 0 or 1, rounding would leave the score just outside its own interval.
    return max(0.0, min(low, score)), min(1.0, max(high, score))


@lru_cache(maxsize=4096)
def exact(share: float) -> Fraction:
    """The fraction that a stored share stands for, so that ties stay tied."""
    return Fraction(share).limit_denominator(1000)


def sign_flip_p(differences: Sequence[Fraction]) -> float:
    """The exact two-sided test on paired differences (Fisher, The Design of Experiments, 1935).

    It gives the chance of a sum at least this far from zero if each sign were drawn at random.
    """
    scale = lcm(*(difference.denominator for difference in differences))
    steps = [int(difference * scale) for difference in differences if difference]
    chances = {0: 1.0}
    for size, count in Counter(map(abs, steps)).items():
        chances = _added(chances, _random_sums(size, count))
    observed = abs(sum(steps))
    return min(1.0, fsum(chance for total, chance in chances.items() if abs(total) >= observed))


def _random_sums(size: int, count: int) -> dict[int, float]:
    """The chance of each sum of `count` steps of one size, each with a random sign."""
    chances = {}
    ways = 1
    all_ways = 2**count
    for positive in range(count + 1):
        chance = ways / all_ways
        if chance > NEGLIGIBLE_CHANCE:
            chances[size * (2 * positive - count)] = chance
        ways = ways * (count - positive) // (positive + 1)
    return chances


def _added(first: dict[int, float], second: dict[int, float]) -> dict[int, float]:
    """The distribution of the sum of two independent whole numbers."""
    chances: dict[int, float] = defaultdict(float)
    for total, before in first.items():
        if before > NEGLIGIBLE_CHANCE:
            for step, chance in second.items():
                chances[total + step] += before * chance
    return chances


def holm(p_values: Sequence[float], level: float = 0.05) -> list[bool]:
    """Which of several tests still hold when taken together (Holm, Scand. J. Statist. 6, 1979)."""
    holds = [False] * len(p_values)
    smallest_first = sorted(range(len(p_values)), key=lambda index: p_values[index])
    for rank, index in enumerate(smallest_first):
        if p_values[index] > level / (len(p_values) - rank):
            break
        holds[index] = True
    return holds
