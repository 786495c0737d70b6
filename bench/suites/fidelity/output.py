"""Figures from what `llama-perplexity --kl-divergence` prints.

The means are its own. Its ± takes every token for independent, though tokens of one passage share
their subject. So the spread is taken between stretches of the text instead, by the method of batch
means (Schmeiser, Operations Research 30, 1982).
"""

import re
from math import ceil, exp, sqrt
from statistics import stdev
from typing import NamedTuple

from bench.records import Summary
from bench.suites.fidelity.descriptions import KL_DIVERGENCE, PERPLEXITY_RATIO, TOP_TOKEN

# With more, the rounding of the printed running means would show in their differences.
MOST_STRETCHES = 16

_MEAN = r" +(-?\d+\.\d+) \S+ +\S+"  # A running mean, then ± and its error, which may be "nan".
# The columns: chunk, perplexity, the log of its ratio, KL divergence, Δp and the same top token.
_ROW = re.compile(rf"(\d+){_MEAN}{_MEAN}{_MEAN}{_MEAN} %{_MEAN} %")


class RunningMeans(NamedTuple):
    """Over all the chunks of the text so far."""

    log_ratio: float
    kl_divergence: float
    top_token: float


def running_means(output: str) -> list[RunningMeans]:
    """One for each chunk, in order. Empty if a row is missing or holds no numbers."""
    rows = []
    for chunk, _, log_ratio, divergence, _, top_percent in _ROW.findall(output):
        rows.append(RunningMeans(float(log_ratio), float(divergence), float(top_percent) / 100))
        if int(chunk) != len(rows):
            return []
    announced = re.search(r"computing over (\d+) chunks", output)
    if announced and int(announced[1]) != len(rows):
        return []
    return rows


def summaries(output: str) -> list[Summary] | None:
    """None unless the program went through the whole text."""
    rows = running_means(output)
    # The closing statistics have one more decimal place than the rows.
    divergence = re.search(r"Mean +KLD: +(-?\d+\.\d+)", output)
    if not rows or divergence is None:
        return None
    top_token = _summary(TOP_TOKEN.name, [row.top_token for row in rows])

    kl = _summary(KL_DIVERGENCE.name, [row.kl_divergence for row in rows])
    # The reference's logits are stored in 16 bits, so a file can differ from itself by -0.00001.
    kl = kl.model_copy(update={"mean": max(float(divergence[1]), 0.0)})

    log_ratio = _summary(PERPLEXITY_RATIO.name, [row.log_ratio for row in rows])
    ratio = exp(log_ratio.mean)
    deviation = None if log_ratio.deviation is None else log_ratio.deviation * ratio
    return [top_token, kl, log_ratio.model_copy(update={"mean": ratio, "deviation": deviation})]


def _summary(metric: str, running: list[float]) -> Summary:
    """The last running mean, with the spread of the stretches that it is made of."""
    chunks = len(running)
    size = ceil(chunks / MOST_STRETCHES)
    means = []
    total_before = 0.0
    for end in range(size, chunks + 1, size):
        total = running[end - 1] * end
        means.append((total - total_before) / size)
        total_before = total
    deviation = None
    if len(means) > 1:
        # A last stretch that is too short is in the mean, which makes it a little more precise.
        deviation = stdev(means) * sqrt(len(means) * size / chunks)
    return Summary(metric=metric, mean=running[-1], deviation=deviation, count=len(means))
