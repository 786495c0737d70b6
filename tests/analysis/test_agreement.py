import random
from statistics import fmean, stdev

import pytest

from bench.analysis.agreement import LEVEL, _t_test, chance_of_differences
from bench.analysis.intervals import t_interval
from bench.catalog.metrics import DECODE
from bench.records import Figure, Metric


def noisy_run(dice, cases, mean, samples):
    """With a noise of 8%, so that the smallest gap of 5% is little help."""
    figures = {}
    for case in map(str, range(cases)):
        values = [dice.gauss(mean, 0.08 * mean) for _ in range(samples)]
        low, high = t_interval(fmean(values), stdev(values), samples)
        figures[DECODE.name, case] = Figure(
            metric=DECODE.name, case=case, value=fmean(values), low=low, high=high, n=samples,
            source="engine",
        )  # fmt: skip
    return figures


def share_that_disagrees(cases, second_mean, samples, trials=150):
    dice = random.Random(1)
    disagreeing = 0
    for _ in range(trials):
        runs = noisy_run(dice, cases, 100, samples), noisy_run(dice, cases, second_mean, samples)
        disagreeing += min(chance_of_differences(DECODE, *runs)) < LEVEL / cases
    return disagreeing / trials


@pytest.mark.parametrize("samples", [3, 5])
def test_chance_alone_seldom_makes_a_page_of_sixty_figures_disagree(samples):
    assert share_that_disagrees(60, 100, samples) <= 0.08


@pytest.mark.parametrize(
    ("t", "degrees", "chance"),
    [(12.706, 1, 0.05), (4.604, 4, 0.01), (2.571, 5, 0.05), (4.781, 9, 0.001), (2.042, 30, 0.05)],
)
def test_the_t_test_matches_the_printed_tables(t, degrees, chance):
    assert _t_test(t, 1, degrees) == pytest.approx(chance, rel=0.002)


def test_a_load_from_the_disks_cache_does_not_make_a_rerun_disagree():
    metric = Metric(name="load_s", unit="s", better="lower")
    loads = [Figure(metric="load_s", case="load", value=s, n=1, source="client") for s in (9, 2)]
    runs = [{("load_s", "load"): load} for load in loads]
    assert chance_of_differences(metric, *runs) == [1.0]


def test_a_real_difference_of_a_quarter_is_found():
    assert share_that_disagrees(12, 125, samples=5) >= 0.9


@pytest.mark.parametrize(
    ("interval", "old", "new", "agrees"),
    [
        ("none", 410, 411, True),
        ("none", 410, 300, False),
        ("t", 41, 68, False),
        ("count", 3, 5, True),
        ("count", 3, 40, False),
        ("count", 0, 0, True),
    ],
)
def test_figures_without_an_interval(interval, old, new, agrees):
    metric = Metric(name="m", unit="", better="lower", interval=interval, headline=1)
    runs = [{("m", None): Figure(metric="m", value=v, n=1, source="meter")} for v in (old, new)]
    [chance] = chance_of_differences(metric, *runs)
    assert (chance >= LEVEL) == agrees
