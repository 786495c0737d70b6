"""What the probe saw while an engine worked, and whether any of it held the engine up.

Other work is not a disturbance in itself. It counts when the engine had to wait because of it.
"""

from typing import NamedTuple

from bench.records.base import Record

# A loss must pass both limits. The share is under the gap that a winner needs, and the seconds
# are above the error of the kernel's counters, which move in steps of 10 ms.
MOST_LOST_SHARE = 0.04
MOST_LOST_S = 0.05
# A pause that is felt: this many seconds, or this share of a long stretch.
LONGEST_PAUSE_S = 0.1
LONGEST_PAUSE_SHARE = 0.005
MOST_OTHERS_ON_CARD = 0.1  # A desktop that draws its screen stays under this.
SWAPPED_PAGE_S = 0.0002  # About what a solid-state disk takes to give one page back.
# Work on the CPU is also slowed with no waiting, by programs on a core's other hardware thread,
# and by programs that take the cache and the memory bandwidth which the engine would have used.
MOST_SHARED_CORES = 0.5
MOST_OTHERS_PER_ENGINE_CORE = 0.5
CPU_BOUND_CORES = 0.7  # An engine that used less was mostly waiting for something else.


class Usage(Record):
    """How a machine's CPU time was spent over some seconds. Times are summed over cores."""

    seconds: float
    engine_s: float
    waited_s: float  # The engine's working threads were ready to run, and had no core.
    others_s: float  # Used by neither the engine nor bench.
    stolen_s: float  # Given to other guests by a hypervisor.
    swapped_pages: int  # The engine had to wait for these.

    @property
    def other_cores(self) -> float:
        return self.others_s / self.seconds

    @property
    def engine_cores(self) -> float:
        return self.engine_s / self.seconds

    def matters(self, lost_s: float) -> bool:
        return lost_s > max(MOST_LOST_S, MOST_LOST_SHARE * self.seconds)


class Observation(Record):
    whole: Usage
    ending: Usage  # Of a request: the time in which its tokens were written.
    others: list[str]  # The busiest other programs. Private.
    physical_cores: int
    shares_host: bool  # The rig is a virtual machine, beside other guests that it cannot see.
    engine_stopped: bool
    stood_still_s: float  # The whole machine slept, or was paused.
    others_on_cards: float  # The largest share of one of the engine's cards that others had.
    resident_bytes: int  # The engine's main memory.
    card_bytes: list[int | None]  # Its memory on each card that it is seen on.


class Disturbance(NamedTuple):
    reason: str  # Private: it may name a program.
    other_cores: float | None = None  # How many cores others used, where that was the cause.


def is_pause(paused_s: float, total_s: float) -> bool:
    return paused_s > max(LONGEST_PAUSE_S, LONGEST_PAUSE_SHARE * total_s)


def depends_on_unseen_host(seen: Observation, *, on_cpu: bool) -> bool:
    """Whether the model's speed was that of a virtual machine's CPU."""
    return seen.shares_host and on_cpu and seen.whole.engine_cores > CPU_BOUND_CORES


def find_disturbance(seen: Observation, *, on_cpu: bool) -> Disturbance | None:
    """The first thing that held the engine up. `on_cpu`: some of the model runs on the CPU."""
    if seen.engine_stopped:
        return Disturbance("The engine was paused.")
    if is_pause(seen.stood_still_s, seen.whole.seconds):
        return Disturbance(f"The rig was suspended or paused for {seen.stood_still_s:.1f} s.")
    if seen.others_on_cards > MOST_OTHERS_ON_CARD:
        return Disturbance(f"Another program used {seen.others_on_cards:.0%} of the GPU.")
    for usage in (seen.whole, seen.ending):
        if _waited_for_cores(usage) or (on_cpu and _shared_cores(usage, seen.physical_cores)):
            names = f" ({', '.join(seen.others)})" if seen.others else ""
            reason = f"Other programs{names} used {usage.other_cores:.2g} cores beside the engine."
            return Disturbance(reason, usage.other_cores)
        if usage.matters(_stolen_from_engine_s(usage)):
            return Disturbance(f"The virtual machine's host took {usage.stolen_s:.2f} s of CPU.")
        if usage.matters(usage.swapped_pages * SWAPPED_PAGE_S):
            return Disturbance(f"The engine waited for {usage.swapped_pages:,} pages from swap.")
    return None


def _waited_for_cores(usage: Usage) -> bool:
    # An engine with a thread on every core also waits for itself and for bench, as it would for
    # any client. So others are blamed for no more waiting than the time that they ran.
    return usage.matters(min(usage.waited_s, usage.others_s))


def _shared_cores(usage: Usage, physical_cores: int) -> bool:
    if usage.engine_cores < CPU_BOUND_CORES or not usage.matters(usage.others_s):
        return False
    free_cores = max(0, physical_cores - usage.engine_cores)
    if usage.other_cores - free_cores > MOST_SHARED_CORES:
        return True
    return usage.other_cores > MOST_OTHERS_PER_ENGINE_CORE * usage.engine_cores


def _stolen_from_engine_s(usage: Usage) -> float:
    """Time is stolen only from cores that have work, so the engine loses its part of that."""
    if not usage.engine_s:
        return 0.0
    return usage.stolen_s * usage.engine_s / (usage.engine_s + usage.others_s)
