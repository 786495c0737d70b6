"""The order of the speed suite's steps.

Samples that follow each other on one load share their luck, so their spread says too little about
a rerun. Each round therefore takes one sample of every case that still needs one, on a fresh load
where that is cheap.

The first round loads the model with each length's own context, which shows whether that length
fits, and in how much memory. In later rounds, lengths that were placed alike share one load.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from bench.records import Key, Sampling
from bench.suites.base import Step
from bench.suites.speed.calibration import PROBE_CHARACTERS, Ruler
from bench.suites.speed.memory import cards_used
from bench.suites.speed.prompts import SHORT_PROMPTS, cut_step, prompt_tokens, timed_request
from bench.suites.speed.tally import QUICK_LOAD_S, Done, Tally, load_s

MOST_FAILURES = 3  # Of one case. `bench resume` tries it again.
CHEAP_LOAD_SHARE = 0.25  # Of a round's time. A load that is not quick may still be cheap.
WARMUP_CHARACTERS = 300


def loads_are_cheap(done: Done, round_s: float) -> bool:
    seconds = load_s(done)
    return seconds is not None and seconds <= max(QUICK_LOAD_S, CHEAP_LOAD_SHARE * round_s)


class Rounds:
    def __init__(self, cases: list[str], repeats: int | None, done: Done, sampling: Sampling):
        self._cases = cases
        self._repeats = repeats
        self._done = done  # The runner adds each step's sample before it asks for the next.
        self._sampling = sampling
        self._failures: Counter[str] = Counter()
        self._warm_room: int | None = None  # The prompt size that the engine is warmed up for.
        self._wants_fresh_load = False

    def steps(self) -> Iterator[Step]:
        while unfinished := list(filter(self._is_open, self._cases)):
            tallies = {case: self._tally(case) for case in unfinished}
            taken = min(len(tally.good) for tally in tallies.values())
            round_s = sum(tally.sample_s or 0 for tally in tallies.values())
            # Before the first step of a run, or of its resumption, the load is fresh already.
            if self._warm_room is not None:
                self._wants_fresh_load = loads_are_cheap(self._done, round_s)
            for case in unfinished:
                while self._is_open(case) and len(self._tally(case).good) == taken:
                    yield from self._attempt(case)

    def _tally(self, case: str) -> Tally:
        return Tally(self._done, case, self._repeats)

    def _is_open(self, case: str) -> bool:
        return self._failures[case] < MOST_FAILURES and self._tally(case).wanted() > 0

    def _attempt(self, case: str) -> Iterator[Step]:
        """One try at a sample, after whatever it needs first."""
        longest = self._longest_placed_like(case)
        room = prompt_tokens(longest)
        if self._wants_fresh_load or room != self._warm_room:
            yield from self._warm_up(longest)
            # The load may have shown that this length does not fit, or is now placed otherwise.
            if not self._is_open(case) or self._longest_placed_like(case) != longest:
                return
        if case not in SHORT_PROMPTS:
            yield from self._calibrate(room)

        key = Key(case, len(self._tally(case).measured) + 1)
        if case in SHORT_PROMPTS:
            yield Step(key, timed_request(SHORT_PROMPTS[case], room, self._sampling, key))
        else:
            characters = Ruler(self._done.values()).characters(int(case))
            yield cut_step(key, characters, room, self._sampling)
        if key in self._done and self._done[key].status == "failed":
            self._failures[case] += 1
            self._warm_room = None  # The engine may have been started again.

    def _calibrate(self, room: int) -> Iterator[Step]:
        for number, characters in enumerate(PROBE_CHARACTERS, start=1):
            key = Key("probe", number, "calibration")
            if key not in self._done or self._done[key].status == "failed":
                yield cut_step(key, characters, room, self._sampling)

    def _warm_up(self, case: str) -> Iterator[Step]:
        """A short prompt is enough: it wakes the card and pages the weights in."""
        key = Key(case, len(self._tally(case).warmups) + 1, "warmup")
        self._warm_room = prompt_tokens(case)
        step = cut_step(key, WARMUP_CHARACTERS, self._warm_room, self._sampling)
        yield replace(step, fresh_load=self._wants_fresh_load)
        self._wants_fresh_load = False

    def _longest_placed_like(self, case: str) -> str:
        """The case whose context this one can run in, with the model placed as in its own."""
        placement = self._placement(case)
        if placement is None:
            return case
        alike = [other for other in self._cases if self._placement(other) == placement]
        return max(alike, key=prompt_tokens)

    def _placement(self, case: str) -> tuple[float, int] | None:
        """In a case's own context: the model's share on the GPU, and on how many cards."""
        tally = self._tally(case)
        if not tally.good or tally.impossible:
            return None
        first = tally.good[0]
        latest_load = tally.warmups[-1] if tally.warmups else first
        if latest_load.gpu_share is None:
            return None
        return latest_load.gpu_share, cards_used(first)
