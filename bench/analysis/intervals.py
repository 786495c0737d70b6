"""Intervals and tests that hold at three samples or ten questions."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import fsum, lcm, sqrt
from statistics import fmean

Z = 1.96

# Student's t, two-sided 95%, by degrees of freedom.
_T = dict(enumerate((
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228,
    2.201, 2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093, 2.086,
    2.080, 2.074, 2.069, 2.064, 2.060, 2.056, 2.052, 2.048, 2.045, 2.042,
), start=1)) | {40: 2.021, 60: 2.000, 120: 1.980}  # fmt: skip

Interval = tuple[float, float] | tuple[None, None]


def deviation(values: Sequence[float]) -> float | None:
    """The sample deviation. `statistics.stdev` works in fractions, which is far slower."""
    if len(values) < 2:
        return None
    middle = fmean(values)
    return sqrt(fsum((value - middle) ** 2 for value in values) / (len(values) - 1))


def t_interval(middle: float, spread: float | None, count: int) -> Interval:
    if spread is None or count < 2:
        return None, None
    critical = _T.get(count - 1) or _T[max(degrees for degrees in _T if degrees < count)]
    half = critical * spread / sqrt(count)
    return max(0.0, middle - half), middle + half


def wilson(score: float, questions: int) -> tuple[float, float]:
    k = Z * Z / questions
    half = sqrt(k * score * (1 - score) + k * k / 4)
    low, high = (score + k / 2 - half) / (1 + k), (score + k / 2 + half) / (1 + k)
    # At a score of 0 or 1, rounding would leave the score just outside its own interval.
    return max(0.0, min(low, score)), min(1.0, max(high, score))


def exact(share: float) -> Fraction:
    """The fraction that a stored share stands for, so that ties stay tied."""
    return Fraction(share).limit_denominator(1000)


def sign_flip_p(differences: Sequence[Fraction]) -> float:
    """The exact two-sided test on per-question differences."""
    # `chances` is the distribution of the sum when each sign is flipped at random.
    scale = lcm(*(d.denominator for d in differences))
    steps = [int(d * scale) for d in differences if d]
    chances = {0: 1.0}
    for size, count in Counter(map(abs, steps)).items():
        flips, ways, every = [], 1, 2**count
        for up in range(count + 1):
            if (chance := ways / every) > 1e-18:
                flips.append((size * (2 * up - count), chance))
            ways = ways * (count - up) // (up + 1)
        following: dict[int, float] = {}
        for total, before in chances.items():
            if before > 1e-18:
                for step, chance in flips:
                    following[total + step] = following.get(total + step, 0.0) + before * chance
        chances = following
    observed = abs(sum(steps))
    return min(1.0, fsum(chance for total, chance in chances.items() if abs(total) >= observed))


def holm(p_values: Sequence[float], level: float = 0.05) -> list[bool]:
    """Which of several tests on one page still hold."""
    holds = [False] * len(p_values)
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > level / (len(p_values) - rank):
            break
        holds[index] = True
    return holds
