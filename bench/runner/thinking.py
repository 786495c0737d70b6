"""Checking `--think` against what the model then did."""

from collections.abc import Iterable

from bench.errors import Refused
from bench.records import COUNTED, Exchange, Job, Sample, Think
from bench.records.thinking import thinking_mismatch

REPLIES_TO_CHECK = 20  # Enough to tell, and few enough to save the rest of the night.


def think_of(job: Job) -> Think | None:
    """`--think` as `Sampling` holds it. None leaves the choice to each suite."""
    if job.think == "off":
        return False
    if job.think == "on":
        return True
    return job.think


class ThinkingCheck:
    """Stops a run whose first replies show that its setup would say something untrue."""

    def __init__(self, job: Job, earlier: Iterable[Sample]) -> None:
        self._job = job
        self._replies: list[Exchange] = []
        for sample in earlier:
            self.note(sample)

    def note(self, sample: Sample) -> None:
        if self._job.think is None or len(self._replies) >= REPLIES_TO_CHECK:
            return
        if sample.status in COUNTED:
            self._replies += sample.exchanges
        if len(self._replies) >= REPLIES_TO_CHECK:
            self.conclude()

    def conclude(self) -> None:
        asked = think_of(self._job)
        if asked is None:
            return
        mismatch = thinking_mismatch(asked, self._replies)
        if mismatch:
            raise Refused(
                f"{mismatch} So --think {self._job.think} has no effect on this model and engine. "
                "Start a new run without it, and set this one aside with `bench exclude`."
            )
