"""A thread that polls one source of readings, journals them, and keeps each poll."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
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


def interval_s(elapsed_s: float) -> float:
    return min(max(FIRST_INTERVAL_S, elapsed_s / READINGS_PER_DOUBLING), LAST_INTERVAL_S)


class Poll(NamedTuple):
    at: float  # On the monotonic clock.
    watts: float | None  # Of all its devices together.
    stamp: str | None = None  # When the meter says that it measured.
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
        self._read = read
        self._record = record
        self._on_fault = on_fault
        self._runs_command = runs_command
        self._interval_s: float | None = None
        self._stopped = False
        self._wake = threading.Event()
        self._polled = threading.Event()
        self._recording = threading.Lock()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        started = time.monotonic()
        record_from = 0.0  # However often it polls, a reading a second is journalled at most.
        told = False
        while not self._stopped:
            asked = time.monotonic()
            readings, poll = self._poll()
            self.polls.append(poll)
            self._polled.set()
            with self._recording:
                if self._stopped:
                    return
                if poll.fault and not told:
                    told = True
                    with suppress(OSError):  # Nobody may be reading our output any more.
                        self._on_fault(poll.fault)
                if readings and asked >= record_from:
                    record_from = asked + 0.9 * FIRST_INTERVAL_S
                    with suppress(BenchError, OSError):  # The runner meets a full disk itself.
                        self._record(*readings)
            least = (poll.at - asked) / COMMAND_SHARE if self._runs_command else 0
            pause = self._interval_s or max(interval_s(asked - started), least)
            if self._wake.wait(asked + pause - time.monotonic()):
                self._wake.clear()

    def _poll(self) -> tuple[list[Reading], Poll]:
        try:
            readings, stamp = self._read()
        except Exception as error:  # Whatever a sensor does, it costs a figure and no more.
            fault = str(error) if isinstance(error, BenchError) else type(error).__name__
            return [], Poll(time.monotonic(), None, fault=fault.rstrip("."))
        watts = [reading.watts for reading in readings if reading.watts is not None]
        # With one card silent, the sum of the others is not the total.
        total = sum(watts) if watts and len(watts) == len(readings) else None
        return readings, Poll(time.monotonic(), total, stamp)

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
