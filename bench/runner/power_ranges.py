"""From a sensor's polls to its range of watts at idle and under load, or why there is none."""

from bisect import bisect
from itertools import pairwise, takewhile
from statistics import fmean
from typing import NamedTuple

from bench.analysis.power import Watts
from bench.errors import Say
from bench.rigs.sampler import Poll
from bench.suites.rates import Rate

MIN_ANSWERED = 0.75
TOLERATED_GAP_S = 5.0  # Or a quarter of the stretch, if that is more.
MIN_READINGS = 2
TRIMMED_SHARE = 0.05  # At each end: one dip between requests must not become the range.
# A card that draws this much more under load is seen by any meter that works.
NOTICEABLE_WATTS = 30.0
# A value from before the idle stretch that is this near to the load's is the load's.
NEAR_LOAD = 0.75


class Stretch(NamedTuple):
    began: float
    settled: float  # What came before this is the ramp.
    ended: float


class LoadStretch(NamedTuple):
    """The sustained stretch: whole requests, one after another."""

    stretch: Stretch
    rates: list[Rate]
    edges: list[float]  # Each request's first token, then its last.

    def decoding(self, poll: Poll) -> bool:
        """Whether the poll fell between a request's first token and its last."""
        return bisect(self.edges, poll.at) % 2 == 1


class PowerDraw(NamedTuple):
    load: Watts
    idle: Watts | None


class Unusable(Exception):
    """Why a stretch has no power figure."""


def gpu_draw(polls: list[Poll], idle: Stretch, load: LoadStretch) -> PowerDraw:
    return PowerDraw(_under_load(polls, load, set()), _at_rest(polls, idle, set()))


def wall_draw(
    polls: list[Poll], idle: Stretch, load: LoadStretch, gpu: PowerDraw | None, say: Say
) -> PowerDraw:
    """A wall meter may lag or be on another socket, which the cards' draw helps to show."""
    shown = {poll.watts for poll in polls if poll.watts is not None}
    gpu_rose = gpu and gpu.idle and gpu.load.low - gpu.idle.high >= NOTICEABLE_WATTS
    stale = repeated = _repeated(polls)
    # One unchanging value is stale only if something else shows that the draw has changed.
    if len(shown) > 1 or gpu_rose:
        stale = repeated | _carried_over(polls, load.stretch)
    watts = _under_load(polls, load, stale)
    if gpu and watts.high < gpu.load.low:
        raise Unusable("it shows less than the cards alone draw (is the rig plugged into it?)")
    if len(shown) == 1:
        say(f"warning: the meter showed {watts.low:g} W throughout. Check that it is updating.")
        return PowerDraw(watts, _at_rest(polls, idle, repeated))
    # A meter that reports only on a change is rightly silent at rest, once it has come down.
    unchanged = repeated | _carried_over(polls, idle)
    still_high = {poll for poll in unchanged if (poll.watts or 0) > NEAR_LOAD * watts.low}
    return PowerDraw(watts, _at_rest(polls, idle, still_high))


def mean_watts(polls: list[Poll], stretch: Stretch) -> float:
    """The mean of the new values that a sensor gave during a stretch."""
    fresh = _fresh(polls, stretch, _repeated(polls) | _lagging(polls, stretch))
    return fmean(poll.watts for poll in fresh if poll.watts is not None)


def _lagging(polls: list[Poll], stretch: Stretch) -> set[Poll]:
    """As `_carried_over`, but a value that never changes is not known to be old."""
    shown = {poll.watts for poll in polls if poll.watts is not None}
    return _carried_over(polls, stretch) if len(shown) > 1 else set()


def _under_load(polls: list[Poll], load: LoadStretch, stale: set[Poll]) -> Watts:
    fresh = _fresh(polls, load.stretch, stale)
    decoding = list(filter(load.decoding, fresh))
    if len(decoding) >= max(MIN_READINGS, len(fresh) / 4):
        return _range(decoding)
    return _range(fresh)


def _fresh(polls: list[Poll], stretch: Stretch, stale: set[Poll]) -> list[Poll]:
    good = _answered(polls, stretch)
    fresh = [poll for poll in good if poll not in stale]
    if len(fresh) >= MIN_READINGS:
        return fresh
    if len(fresh) < len(good):
        raise Unusable(
            "it is stale, with too few new values under load (make it report every second or two)"
        )
    raise Unusable("it gave too few readings (raise --sustain)")


def _at_rest(polls: list[Poll], idle: Stretch, stale: set[Poll]) -> Watts | None:
    try:
        fresh = [poll for poll in _answered(polls, idle) if poll not in stale]
    except Unusable:
        return None
    return _range(fresh) if fresh else None


def _range(polls: list[Poll]) -> Watts:
    watts = sorted(poll.watts for poll in polls if poll.watts is not None)
    trimmed = int(len(watts) * TRIMMED_SHARE)
    return Watts(watts[trimmed], watts[-1 - trimmed], len(watts))


def _answered(polls: list[Poll], stretch: Stretch) -> list[Poll]:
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


def _carried_over(polls: list[Poll], stretch: Stretch) -> set[Poll]:
    """The polls that still show what was shown before the stretch, as slow meters' do."""
    good = [poll for poll in polls if poll.watts is not None and poll.at <= stretch.ended]
    before = [poll.watts for poll in good if poll.at < stretch.began]
    if not before:
        return set()
    during = good[len(before) :]
    return set(takewhile(lambda poll: poll.watts == before[-1], during))


def _repeated(polls: list[Poll]) -> set[Poll]:
    """The polls that, by the meter's own time stamp, are no new measurement."""
    stamped = [poll for poll in polls if poll.stamp is not None]
    repeated = set(stamped[:1])  # Nothing shows that the first is new.
    for earlier, later in pairwise(stamped):
        if later.stamp == earlier.stamp:
            repeated.add(later)
    return repeated
