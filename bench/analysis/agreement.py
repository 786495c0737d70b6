"""Whether a rerun agrees with an earlier result.

Each figure gets a p-value for "only chance differs". A page has many figures, so the level is
divided among those of one kind (the Bonferroni correction; Dunn, "Multiple Comparisons Among
Means", 1961). Chance alone then seldom makes one of them disagree.
"""

from math import atan, cos, hypot, pi, sin, sqrt
from statistics import NormalDist, fmean

from bench.analysis.figures import Figures, is_single_case
from bench.analysis.intervals import deviation, exact, sign_flip_p, t_margin
from bench.analysis.ranking import MIN_GAP, MIN_SAMPLES
from bench.records import Figure, Metric

LEVEL = 0.05
MIN_QUESTIONS = 5  # With fewer, their spread says too little about the noise.
MAX_GAP_OF_SINGLE_READINGS = 0.10  # Nothing tells their noise, so a plain gap decides.


def chance_of_differences(metric: Metric, old: Figures, new: Figures) -> list[float]:
    """A p-value for each figure of the metric that both results have.

    Where the metric has a figure for the whole run, that one stands for its cases.
    """
    cases = [case for name, case in old if name == metric.name and (name, case) in new]
    pairs = {case: (old[metric.name, case], new[metric.name, case]) for case in cases}
    if None not in pairs:
        return [_chance(metric, first, second, []) for first, second in pairs.values()]
    questions = [pair for case, pair in pairs.items() if is_single_case(case)]
    return [_chance(metric, *pairs[None], questions)]


def _chance(
    metric: Metric, old: Figure, new: Figure, questions: list[tuple[Figure, Figure]]
) -> float:
    gap = abs(old.value - new.value)
    if metric.interval == "count":
        return _chance_of_counts(old, new)
    if metric.interval == "wilson" and questions:
        return sign_flip_p(
            [exact(second.value) - exact(first.value) for first, second in questions]
        )
    if gap <= MIN_GAP * min(abs(old.value), abs(new.value)):
        return 1.0

    lesser, greater = sorted((old, new), key=lambda figure: figure.value)
    has_samples = min(old.n or 0, new.n or 0) >= MIN_SAMPLES
    if has_samples and lesser.high is not None and greater.low is not None:
        if lesser.high >= greater.low:
            return 1.0  # Not separated, by the rule that every page follows.
        error = hypot(_standard_error(lesser, lesser.high), _standard_error(greater, greater.low))
        return _t_test(gap, error, degrees=(old.n or 0) + (new.n or 0) - 2)
    if len(questions) >= MIN_QUESTIONS:
        differences = [second.value - first.value for first, second in questions]
        error = (deviation(differences) or 0) / sqrt(len(differences))
        return _t_test(abs(fmean(differences)), error, degrees=len(differences) - 1)

    # Other single readings, such as a load time, differ by this much between any two runs.
    is_headline = metric.headline is not None
    is_far = gap > MAX_GAP_OF_SINGLE_READINGS * min(abs(old.value), abs(new.value))
    return 0.0 if is_headline and is_far else 1.0


def _standard_error(figure: Figure, bound: float) -> float:
    """Worked back from one end of the figure's 95% interval."""
    samples = figure.n or 0
    critical_t = t_margin(sqrt(samples), samples)
    return abs(bound - figure.value) / critical_t


def _t_test(gap: float, error: float, degrees: int) -> float:
    """The two-sided p-value of Student's t (Abramowitz and Stegun, 1964, 26.7.3 and 26.7.4)."""
    if error == 0:
        return 0.0 if gap else 1.0
    angle = atan(gap / error / sqrt(degrees))
    is_odd = degrees % 2 == 1
    series = 0.0
    term = cos(angle) if is_odd else 1.0
    for power in range(degrees % 2, degrees - 1, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    if is_odd:
        return 1 - 2 / pi * (angle + sin(angle) * series)
    return 1 - sin(angle) * series


def _chance_of_counts(old: Figure, new: Figure) -> float:
    """At equal rates, the total divides as the samples do (Przyborowski and Wilenski, 1940)."""
    total = old.value + new.value
    share = (old.n or 1) / ((old.n or 1) + (new.n or 1))
    if total <= 0:
        return 1.0
    z = abs(old.value - share * total) / sqrt(total * share * (1 - share))
    return 2 * NormalDist().cdf(-z)
