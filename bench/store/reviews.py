"""A run's review file (verdicts, rescorings, exclusions, typed-in watts), and what it changes."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from bench.files import Home
from bench.records import (
    REVIEW_FORMAT,
    Deduction,
    Exclusion,
    Key,
    Rescoring,
    Review,
    Sample,
    Source,
    Verdict,
    sequence_at,
)
from bench.store.lines import Appender, read_records
from bench.store.locks import writing


def review_path(home: Home, run_id: str) -> Path:
    return home.reviews / f"{run_id}.jsonl"


def append_reviews(home: Home, run_id: str, reviews: Iterable[Review]) -> None:
    """Store reviews. A new one comes after all the others; a merged one keeps its place."""
    home.make(home.reviews)
    path = review_path(home, run_id)
    with writing(home, f"{run_id}-review"), closing(Appender(path)) as file:
        highest = max(map(_sequence_of, read_reviews(path)), default=0)
        numbered = []
        for review in reviews:
            sequence = review.sequence
            if sequence is None:
                sequence = max(sequence_at(review.at), highest + 1)
            highest = max(highest, sequence)
            numbered.append(review.model_copy(update={"sequence": sequence}))
        file.append(*numbered)


def _sequence_of(review: Review) -> int:
    return review.sequence or 0


@cache
def review_adapter() -> TypeAdapter[Review]:
    return TypeAdapter(Review)


def read_reviews(path: Path) -> list[Review]:
    """Oldest first, also when two machines' records were merged."""
    if not path.exists():
        return []
    return sorted(read_records(path, review_adapter(), REVIEW_FORMAT), key=_sequence_of)


def exclusion_reason(reviews: Iterable[Review]) -> str | None:
    """Why the run is excluded. None if it never was, or if that was undone."""
    exclusions = [review for review in reviews if isinstance(review, Exclusion)]
    if not exclusions or exclusions[-1].undone:
        return None
    return exclusions[-1].reason


@dataclass(frozen=True)
class Judgements:
    """The latest rescoring and the latest verdict of each sample."""

    rescorings: dict[Key, Rescoring]
    verdicts: dict[Key, Verdict]

    @classmethod
    def of(cls, reviews: Iterable[Review]) -> "Judgements":
        latest = cls({}, {})
        for review in reviews:
            if isinstance(review, Rescoring):
                latest.rescorings[Key(review.case, review.repeat)] = review
            elif isinstance(review, Verdict):
                latest.verdicts[Key(review.case, review.repeat)] = review
        return latest

    def scored(self, sample: Sample) -> tuple[dict[str, float], list[Deduction]]:
        """The newest scorer's values and deductions."""
        rescoring = self.rescorings.get(sample.key)
        if rescoring:
            return sample.values | rescoring.values, rescoring.deductions
        return sample.values, sample.deductions

    def source(self, sample: Sample, metric: str) -> Source:
        """Where the value that counts comes from."""
        rescoring = self.rescorings.get(sample.key)
        if rescoring and metric in rescoring.sources:
            return rescoring.sources[metric]
        if metric not in sample.values:
            return "scorer"
        return sample.sources.get(metric, "client")

    def values(self, sample: Sample) -> dict[str, float]:
        """The values that count: the newest scorer's, with any verdict laid over them."""
        values, _ = self.scored(sample)
        verdict = self.verdicts.get(sample.key)
        if verdict is None:
            return values
        values = values | {"score": verdict.score}
        is_right = verdict.score == 1
        if "right" in values:
            values["right"] = float(is_right)
        if "wrong" in values:  # An answer that ran into the limit is counted apart.
            values["wrong"] = float(not is_right and sample.status == "ok")
        return values
