"""What the judge said about the answers that it marked down."""

from collections.abc import Iterable
from typing import NamedTuple

from bench.catalog.metrics import JUDGE_SCORE
from bench.records import Sample


class MarkedDown(NamedTuple):
    sample: Sample
    score: float
    reason: str


def marked_down(samples: Iterable[Sample]) -> list[MarkedDown]:
    found = []
    for sample in samples:
        said, score = sample.evidence.get("judge"), sample.values.get(JUDGE_SCORE.name, 1)
        if isinstance(said, dict) and score < 1:
            found.append(MarkedDown(sample, score, str(said.get("reason", ""))))
    return found
