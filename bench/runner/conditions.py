"""The conditions of a timed sample: watch for what holds the engine up, and wait for it to pass.

A disturbed sample stays in the journal, and the suite asks for another in its place.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from bench.errors import BenchError, CouldNotFinish, Say
from bench.records import Conditions, Exchange, Job, Sample
from bench.rigs.disturbances import (
    Disturbance,
    Observation,
    depends_on_unseen_host,
    find_disturbance,
    is_pause,
)
from bench.subjects.model import ModelSubject

DEFAULT_WAIT_S = 300.0
LOOK_S = 1.0  # While waiting, the rig is looked at for this long each time.
# An idle engine cannot show whether it would be held up, so after this long it is tried again.
RETRY_S = 30.0
CALM_CORES = 0.1
HEARTBEAT_S = 0.05
# A stream has stalled when one gap is this long, and far longer than the others.
STALL_S = 0.2
STALL_OVER_MEAN_GAP = 12
STALL_OVER_NEXT_GAP = 3


@dataclass
class WatchResult:
    """What the watch made of one stretch of work."""

    disturbance: Disturbance | None = None
    seen: Observation | None = None  # None where the rig could not be watched.
    on_cpu: bool = False  # Some of the model ran on the CPU.
    counts: bool = True  # False: it must be taken again.

    @property
    def conditions(self) -> Conditions:
        if self.disturbance:
            return "busy"
        if self.seen is None:
            return "unwatched"
        if depends_on_unseen_host(self.seen, on_cpu=self.on_cpu):
            return "virtual"
        return "quiet"


class RigWatch:
    """Watches the timed work of one run."""

    def __init__(self, model: ModelSubject, job: Job, say: Say) -> None:
        self._model = model
        self._say = say
        self._enabled = os.environ.get("BENCH_WATCH") != "off"
        self._anyway = job.anyway
        self._patience_s = 0.0 if job.anyway else DEFAULT_WAIT_S
        if job.quiet_wait_s is not None:
            self._patience_s = job.quiet_wait_s
        self._disturbance: Disturbance | None = None  # Of the last work, if that must be retaken.
        self._tries = 0  # That were disturbed, in a row.
        self._busy_since: float | None = None
        self._said_anyway = False
        self._said_unwatched = False

    def sample(
        self, take: Callable[[], Sample], assess: Callable[[Sample], Sample] | None = None
    ) -> Sample:
        """Take one sample under watch, with the engine's memory as evidence for `assess`."""
        exchanges: list[Exchange] = []
        with self.watching(exchanges) as verdict:
            sample = take()
            exchanges.extend(sample.exchanges)
        if verdict.seen:
            memory = {"main": verdict.seen.resident_bytes, "cards": verdict.seen.card_bytes}
            sample = sample.model_copy(update={"evidence": sample.evidence | {"memory": memory}})
        if assess:
            sample = assess(sample)
        sample = sample.model_copy(update={"conditions": verdict.conditions})
        # Other statuses are not about time, and another try would come to the same.
        if verdict.disturbance and not verdict.counts and sample.status in ("ok", "suspect"):
            reason = verdict.disturbance.reason
            return sample.model_copy(update={"status": "disturbed", "detail": reason})
        return sample

    @contextmanager
    def watching(self, exchanges: Sequence[Exchange]) -> Iterator[WatchResult]:
        """The caller adds what it asks to `exchanges`. The verdict is filled in at the end."""
        with self._observing(exchanges) as verdict:
            yield verdict
        if verdict.disturbance is None:
            self._note_quiet()
        elif self._anyway and self._out_of_patience():
            self._disturbance = None
            if not self._said_anyway:
                self._said_anyway = True
                reason = verdict.disturbance.reason
                self._say(f"{reason} Measuring anyway: no winner is named from disturbed figures.")
        else:
            verdict.counts = False
            self._disturbance = verdict.disturbance
            self._tries += 1
            self._busy_since = self._busy_since or time.monotonic()
        if self._enabled and verdict.seen is None and not self._said_unwatched:
            self._said_unwatched = True
            self._say("Other work on this rig cannot be watched. Its pages will say so.")

    def wait_for_quiet(self) -> None:
        """After disturbed work, wait until another try is worth it, or give the run up."""
        disturbance = self._disturbance
        if disturbance is None:
            return
        if self._out_of_patience() and not self._anyway:
            raise CouldNotFinish(
                f"The rig stayed busy. {disturbance.reason} Stop that work and run `bench resume`, "
                "or start a run with --anyway to measure the rig as it is."
            )
        if self._tries == 1 and not self._out_of_patience():
            self._say(
                f"{disturbance.reason} Waiting for quiet, for up to {self._patience_s:.0f} s."
            )
        started = time.monotonic()
        least_s = LOOK_S * (self._tries - 1) ** 2  # Longer after each try that was in vain.
        while not self._out_of_patience() and time.monotonic() - started < RETRY_S:
            if self._looks_calm(disturbance) and time.monotonic() - started >= least_s:
                return

    def _looks_calm(self, earlier: Disturbance) -> bool:
        with self._observing([]) as verdict:
            time.sleep(LOOK_S)
        if verdict.disturbance:
            return False
        if verdict.seen is None or earlier.other_cores is None:
            return True
        return verdict.seen.whole.other_cores < max(CALM_CORES, earlier.other_cores / 2)

    def _out_of_patience(self) -> bool:
        waited_s = time.monotonic() - self._busy_since if self._busy_since else 0
        return waited_s >= self._patience_s

    def _note_quiet(self) -> None:
        # A run that must finish has its patience once in all. Any other has it anew each time.
        if self._anyway and self._busy_since:
            self._patience_s -= time.monotonic() - self._busy_since
        self._disturbance = None
        self._busy_since = None
        self._tries = 0

    @contextmanager
    def _observing(self, exchanges: Sequence[Exchange]) -> Iterator[WatchResult]:
        verdict = WatchResult()
        if not self._enabled:
            yield verdict
            return
        model = self._model
        gpu_share = model.loaded.gpu_share if model.loaded else None
        # The first answer is about the time since the last look. Only the second is about now.
        busy_at_start = model.engine.other_clients() and model.engine.other_clients()
        probed = self._start_probe(uses_cards=gpu_share != 0)
        with _Heartbeat() as heartbeat:
            yield verdict

        found: list[Disturbance | None] = []
        if is_pause(heartbeat.paused_s, heartbeat.total_s):
            found.append(Disturbance(f"bench itself was paused for {heartbeat.paused_s:.1f} s."))
        if probed:
            # A rig that can no longer be reached leaves the work unwatched, which the page says.
            with suppress(BenchError):
                verdict.seen = model.rig.end_watch(_writing_s(exchanges))
        if model.engine.other_clients() or busy_at_start:
            found.append(Disturbance("Another client used the server."))
        if verdict.seen:
            verdict.on_cpu = not verdict.seen.card_bytes if gpu_share is None else gpu_share < 1
            found.append(find_disturbance(verdict.seen, on_cpu=verdict.on_cpu))
        if _one_at_a_time(exchanges):
            found.extend(map(_stall, exchanges))
        verdict.disturbance = next(filter(None, found), None)

    def _start_probe(self, *, uses_cards: bool) -> bool:
        server = self._model.engine.process
        with suppress(BenchError):
            return server is not None and self._model.rig.start_watch(server, uses_cards=uses_cards)
        return False


class _Heartbeat:
    """Finds the longest time in which this process stood still, as after Ctrl-Z or a suspend."""

    def __init__(self) -> None:
        self.paused_s = 0.0
        self.total_s = 0.0
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def __enter__(self) -> "_Heartbeat":
        self._last = time.time()  # The wall clock, since the monotonic one stops in a suspend.
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self._thread.join()

    def _beat(self) -> None:
        ended = False
        while not ended:
            ended = self._ended.wait(HEARTBEAT_S)
            now = time.time()
            self.paused_s = max(self.paused_s, now - self._last - HEARTBEAT_S)
            self.total_s += now - self._last
            self._last = now


def _writing_s(exchanges: Sequence[Exchange]) -> float:
    """The time in which a single request's tokens were written. Other work is judged whole."""
    if len(exchanges) == 1:
        first_s, total_s = exchanges[0].first_token_s, exchanges[0].total_s
        if first_s is not None and total_s is not None:
            return total_s - first_s
    return float("inf")


def _one_at_a_time(exchanges: Sequence[Exchange]) -> bool:
    """Streams that run together rightly stall while the engine reads another's prompt."""
    spans = sorted((exchange.sent_clock_s or 0, exchange.total_s or 0) for exchange in exchanges)
    return all(sent + took <= following for (sent, took), (following, _) in pairwise(spans))


def _stall(exchange: Exchange) -> Disturbance | None:
    """A gap in a stream shows a pause also where the rig cannot be watched."""
    gaps = sorted(later - earlier for earlier, later in pairwise(exchange.chunk_times_s))
    # An engine that speculates rightly sends nothing while it checks a long draft.
    if len(gaps) < 3 or exchange.draft_tokens:
        return None
    longest = gaps.pop()
    if longest > max(STALL_S, STALL_OVER_MEAN_GAP * fmean(gaps), STALL_OVER_NEXT_GAP * gaps[-1]):
        return Disturbance(f"The engine's reply stalled for {longest:.1f} s.")
    return None
