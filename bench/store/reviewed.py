"""What a sample's values are once rescorings and verdicts are laid over the scorer's original."""

from collections.abc import Iterable
from dataclasses import dataclass

from bench.records import Key, Rescoring, Review, Sample, Verdict


@dataclass(frozen=True)
class Judgements:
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

    def scored(self, sample: Sample) -> tuple[dict[str, float], list[str]]:
        """The newest scorer's values and deductions."""
        if rescoring := self.rescorings.get(sample.key):
            return sample.values | rescoring.values, rescoring.deductions
        return sample.values, sample.deductions

    def values(self, sample: Sample) -> dict[str, float]:
        values, _ = self.scored(sample)
        verdict = self.verdicts.get(sample.key)
        if verdict is None:
            return values
        right = verdict.score == 1
        counts = {"right": float(right), "wrong": float(not right and sample.status == "ok")}
        return values | {"score": verdict.score} | {m: counts[m] for m in counts if m in values}
