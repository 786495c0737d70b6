"""The time that a run still needs, from its pace so far."""

import time
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from bench.records import Key, Sample
from bench.runner.reporter import Progress
from bench.suites.base import Suite


class LaterRuns(NamedTuple):
    """The runs that follow this one on its rig."""

    runs: int = 0
    seconds: float | None = 0.0  # None where some have never been timed.


def duration_words(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class RunClock:
    def __init__(
        self,
        suite: Suite,
        done: Mapping[Key, Sample],
        longest_context: int | None,
        power_s: float,
        later: LaterRuns,
    ) -> None:
        """`power_s` is what the power stretches take, after the suite's own steps."""
        self._suite = suite
        self._done = done
        self._longest_context = longest_context
        self._power_s = power_s
        self._later = later
        self._work = suite.remaining(done, longest_context)
        self._started = time.monotonic()

    def progress(self, doing: str) -> Progress:
        elapsed_s = time.monotonic() - self._started
        left_s = self._steps_left_s(elapsed_s)
        if left_s is None:
            return Progress(doing, 0.0, None, *self._later)
        left_s += self._power_s
        share_done = elapsed_s / (elapsed_s + left_s) if left_s else 1.0
        return Progress(doing, share_done, left_s, *self._later)

    def _steps_left_s(self, elapsed_s: float) -> float | None:
        told = self._suite.seconds_left(self._done, self._longest_context)
        if told is not None:
            return told
        work_left = self._suite.remaining(self._done, self._longest_context)
        work_done = self._work - work_left
        if work_done <= 0:
            return None
        return elapsed_s * work_left / work_done
