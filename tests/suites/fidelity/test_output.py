"""Figures from llama-perplexity's output."""

import random
from itertools import accumulate
from pathlib import Path
from statistics import fmean, stdev

import pytest

from bench.analysis.intervals import t_margin
from bench.suites.fidelity.output import summaries

# What build 9222 printed for the demo's two files and the default text.
CAPTURED = Path(__file__).with_name("q4_0-against-q8_0.txt").read_text(encoding="utf-8")


def printed(divergences):
    """The program's output for chunks with these mean divergences."""
    lines = [f"computing over {len(divergences)} chunks"]
    for chunk, total in enumerate(accumulate(divergences), start=1):
        lines.append(
            f"{chunk:4} 9.0000 ± 0.1000 0.00100 ± -nan {total / chunk:10.5f} ± 0.00001"
            " 1.000 ± 0.100 % 90.000 ± 1.000 %"
        )
    return "\n".join([*lines, f"Mean    KLD: {fmean(divergences):10.6f} ± 0.000010"])


def test_the_means_are_those_that_the_program_closes_with():
    means = {summary.metric: summary.mean for summary in summaries(CAPTURED)}
    assert means == pytest.approx(
        {"top_token_agreement": 0.71765, "kl_divergence": 0.264922, "perplexity_ratio": 1.302461},
        rel=1e-5,
    )


def test_the_spread_is_that_between_the_chunks():
    divergences = [0.21, 0.25, 0.19, 0.32, 0.28]
    _, divergence, _ = summaries(printed(divergences))
    assert (divergence.count, divergence.deviation) == (5, pytest.approx(stdev(divergences), 1e-3))


def test_the_interval_of_a_long_text_holds_the_truth_19_times_in_20():
    generator = random.Random(1)
    held = 0
    for _ in range(300):
        _, found, _ = summaries(printed([generator.gauss(0.01, 0.003) for _ in range(100)]))
        held += abs(found.mean - 0.01) <= t_margin(found.deviation, found.count)
    assert 0.92 <= held / 300 <= 0.98


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.partition("====")[0],
        lambda text: text.replace("0.24535", "nan"),
        lambda text: f"computing over 10 chunks\n{text}",
    ],
    ids=["cut off", "no number", "a chunk missing"],
)
def test_output_that_is_not_whole_gives_no_figures(spoil):
    assert summaries(spoil(CAPTURED)) is None
