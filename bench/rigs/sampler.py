"""A thread that polls one source of readings, and what its polls say about a stretch of time."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from bench.errors import BenchError
from bench.records import Reading

# A reading every second at first, then 300 for each time the run grows by its own length:
# about 2,000 a device in eight hours.
FIRST_INTERVAL_S = 1.0
LAST_INTERVAL_S = 30.0
READINGS_PER_DOUBLING = 300
# A meter's command may take a second of CPU to start, which a speed run would feel.
COMMAND_SHARE = 0.01

MIN_ANSWERED = 0.75
TOLERATED_GAP_S = 5.0  # Or a quarter of the stretch, if that is more.


def interval_s(elapsed_s: float) -> float:
    return min(max(FIRST_INTERVAL_S, elapsed_s / READINGS_PER_DOUBLING), LAST_INTERVAL_S)


class Poll(NamedTuple):
    at: float  # On the monotonic clock.
    watts: float | None
    stamp: str | None = None
    fault: str | None = None


class Sampler:
    """`read` gives a reading for each device, and when they were measured if it knows."""

    def __init__(
        self,
        read: Callable[[], tuple[list[Reading], str | None]],
        record: Callable[..., None],
        on_fault: Callable[[str], None],
        *,
        runs_command: bool = False,
    ) -> None:
        self.polls: list[Poll] = []
        self._read, self._record, self._on_fault = read, record, on_fault
        self._runs_command = runs_command
        self._interval_s: float | None = None
        self._stopped = False
        self._wake, self._polled = threading.Event(), threading.Event()
        self._recording = threading.Lock()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        started, due, told = time.monotonic(), 0.0, False
        while not self._stopped:
            asked = time.monotonic()
            readings: list[Reading] = []
            try:
                readings, stamp = self._read()
                watts = [reading.watts for reading in readings if reading.watts is not None]
                total = sum(watts) if watts and len(watts) == len(readings) else None
                poll = Poll(time.monotonic(), total, stamp)
            except Exception as error:  # Whatever a sensor does, it costs a figure and no more.
                fault = str(error) if isinstance(error, BenchError) else type(error).__name__
                poll = Poll(time.monotonic(), None, fault=fault.rstrip("."))
            self.polls.append(poll)
            self._polled.set()
            with self._recording:
                if self._stopped:
                    return
                if poll.fault and not told:
                    told = True
                    with suppress(OSError):  # Nobody may be reading our output any more.
                        self._on_fault(poll.fault)
                if readings and asked >= due:
                    due = asked + 0.9 * FIRST_INTERVAL_S
                    with suppress(BenchError, OSError):  # The runner meets a full disk itself.
                        self._record(*readings)
            least = (poll.at - asked) / COMMAND_SHARE if self._runs_command else 0
            pause = self._interval_s or max(interval_s(asked - started), least)
            if self._wake.wait(asked + pause - time.monotonic()):
                self._wake.clear()

    def poll_now(self) -> None:
        """Wait for a poll, so that what is shown at this moment is known."""
        self._polled.clear()
        self._wake.set()
        self._polled.wait()

    def gives_watts(self) -> bool:
        return any(poll.watts is not None for poll in self.polls)

    def poll_every(self, seconds: float | None) -> None:
        """None returns to the pace that suits a long run."""
        self._interval_s = seconds
        self._wake.set()

    def stop(self) -> None:
        """Nothing is recorded after this. A meter that hangs is not waited for."""
        with self._recording:
            self._stopped = True
        self._wake.set()


class Stretch(NamedTuple):
    began: float
    settled: float  # What came before this is the ramp.
    ended: float


class Unusable(Exception):
    """Why a stretch has no power figure."""


def answered(polls: Sequence[Poll], stretch: Stretch) -> list[Poll]:
    """The polls after the ramp, provided that they cover the stretch."""
    asked = [poll for poll in polls if stretch.settled <= poll.at <= stretch.ended]
    good = [poll for poll in asked if poll.watts is not None]
    moments = [stretch.settled, *(poll.at for poll in good), stretch.ended]
    gap = max(after - before for before, after in pairwise(moments))
    tolerated = max(TOLERATED_GAP_S, (stretch.ended - stretch.settled) / 4)
    if not good or len(good) < MIN_ANSWERED * len(asked) or gap > tolerated:
        faults = [poll.fault for poll in polls if poll.fault and poll.at >= stretch.began]
        raise Unusable(faults[-1] if faults else "it gave too few readings")
    return good


def carried_over(polls: Sequence[Poll], stretch: Stretch) -> list[Poll]:
    """The polls that still show what was shown before the stretch, as slow meters' do."""
    good = [poll for poll in polls if poll.watts is not None and poll.at <= stretch.ended]
    before = [poll for poll in good if poll.at < stretch.began][-1:]
    same = []
    for poll in good:
        if before and poll.at >= stretch.began:
            if poll.watts != before[0].watts:
                break
            same.append(poll)
    return same


def repeated(polls: Sequence[Poll]) -> set[Poll]:
    """The polls that, by the meter's own time stamp, are no new measurement."""
    stamped = [poll for poll in polls if poll.stamp is not None]
    return {*stamped[:1], *(b for a, b in pairwise(stamped) if a.stamp == b.stamp)}
