"""When to give up on an engine or target, rather than ask it all night."""

from bench.errors import CouldNotFinish
from bench.records import Sample

MOST_FAULTS_IN_A_ROW = 3
SLOW_FAILURE_S = 30.0
SAME_FAILURES_AT_START = 5


class FailureStreak:
    """The requests that have failed since the last one that did not."""

    def __init__(self, parallel: int, *, has_answered: bool) -> None:
        # One passing fault can fail all that is in flight, which counts as once.
        self._most_faults = MOST_FAULTS_IN_A_ROW + parallel - 1
        self._most_at_start = SAME_FAILURES_AT_START + parallel - 1
        self._has_answered = has_answered
        self._failed: list[Sample] = []

    def note(self, sample: Sample) -> None:
        """Raises `CouldNotFinish` once there is no hope."""
        if sample.status != "failed":
            self._has_answered = True
            self._failed.clear()
            return
        self._failed.append(sample)
        faults = sum(map(_refused_or_slow, self._failed[-self._most_faults :]))
        if sample.exchanges[-1].fault == "down" or faults == self._most_faults:
            raise CouldNotFinish(f"Gave up after repeated failures: {sample.detail}")
        if not self._has_answered and len(self._failed) == self._most_at_start:
            reasons = {failed.detail for failed in self._failed}
            if len(reasons) == 1:
                raise CouldNotFinish(f"Every request fails in the same way: {sample.detail}")


def _refused_or_slow(sample: Sample) -> bool:
    seconds = (sample.ended_at - sample.started_at).total_seconds()
    return sample.exchanges[-1].fault is not None or seconds > SLOW_FAILURE_S
