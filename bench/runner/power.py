"""Telemetry during a run, and the idle and sustained stretches that power figures come from."""

import time
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from bench.analysis.power import WALL, Watts
from bench.errors import BenchError
from bench.records import Exchange, Hardware, Reading, Sample, Status, now
from bench.rigs import Rig
from bench.rigs.sampler import Poll, Sampler, Stretch, Unusable, answered, carried_over, repeated
from bench.rigs.watts import typed_range
from bench.store.journal import Journal
from bench.suites.rates import Rate, decode_rate

DEFAULT_SUSTAIN_S = 60.0
MAX_RAMP_S = 10.0
MAX_IDLE_S = 30.0
MIN_READINGS = 2
TRIMMED_SHARE = 0.05  # At each end: one dip between requests must not become the range.
# A card that draws this much more under load is seen by any meter that works.
NOTICEABLE_WATTS = 30.0
# A value from before the idle stretch that is this near to the load's is the load's.
NEAR_LOAD = 0.75

Say = Callable[[str], None]


@dataclass(frozen=True)
class Telemetry:
    cards: Sampler | None
    wall: Sampler | None
    manual: bool
    run_id: str


@contextmanager
def telemetry(rig: Rig, hardware: Hardware, journal: Journal) -> Iterator[Telemetry]:
    """Journal readings from the cards that the model was seen on, and from the wall meter."""
    devices = [card.id for card in hardware.used if card.id and hardware.origin == "measured"]
    meter, kind = rig.meter, rig.table.meter and rig.table.meter.kind

    def read_wall() -> tuple[list[Reading], str | None]:
        assert meter
        shown = meter()
        return [Reading(at=now(), device=WALL, watts=shown.watts)], shown.stamp

    with ExitStack() as stack:

        def start(name: str, read: Callable[[], tuple[list[Reading], str | None]]) -> Sampler:
            def warn(fault: str) -> None:
                rig.say(f"warning: no reading from the {name}: {fault}. The run goes on.")

            sampler = Sampler(
                read, journal.append, warn, runs_command=(name, kind) == ("meter", "command")
            )
            stack.callback(sampler.stop)
            return sampler

        yield Telemetry(
            cards=start("cards", lambda: (rig.read_cards(devices), None)) if devices else None,
            wall=start("meter", read_wall) if meter else None,
            manual=kind == "manual",
            run_id=journal.path.stem,
        )


@dataclass
class _Load:
    """The sustained stretch: whole requests, one after another."""

    stretch: Stretch = field(default_factory=lambda: Stretch(0, 0, 0))
    rates: list[Rate] = field(default_factory=list)
    edges: list[float] = field(default_factory=list)  # Each request's first token, then its last.
    failure: Exchange | None = None

    def decoding(self, poll: Poll) -> bool:
        return bisect(self.edges, poll.at) % 2 == 1


def _sustain(ask: Callable[[], Exchange], seconds: float, settled: Callable[[], None]) -> _Load:
    load, ramp_s = _Load(), min(seconds / 4, MAX_RAMP_S)
    began, first_token, start = time.monotonic(), None, None
    while True:
        sent = time.monotonic()
        exchange = ask()
        back = time.monotonic()
        if exchange.outcome not in ("stop", "limit", "loop"):
            load.failure = exchange
            return load
        first_token = first_token or sent + (exchange.first_token_s or 0)
        if start is None:
            if back - first_token >= ramp_s:
                settled()
                start = time.monotonic()
            continue
        if rate := decode_rate(exchange):
            load.rates.append(rate)
        if exchange.first_token_s is not None and exchange.last_token_s is not None:
            sent = max(sent, back - (exchange.total_s or back - sent))  # After any retries.
            load.edges += [sent + exchange.first_token_s, sent + exchange.last_token_s]
        if back - start >= seconds - ramp_s:
            load.stretch = Stretch(began, start, back)
            return load


def _range(polls: list[Poll]) -> Watts:
    watts = sorted(poll.watts for poll in polls if poll.watts is not None)
    trimmed = int(len(watts) * TRIMMED_SHARE)
    return Watts(watts[trimmed], watts[-1 - trimmed], len(watts))


def _under_load(polls: list[Poll], load: _Load, stale: set[Poll]) -> Watts:
    good = answered(polls, load.stretch)
    fresh = [poll for poll in good if poll not in stale]
    if len(fresh) < MIN_READINGS:
        raise Unusable(
            "it is stale, with too few new values under load (make it report every second or two)"
            if len(fresh) < len(good)
            else "it gave too few readings (raise --sustain)"
        )
    decoding = list(filter(load.decoding, fresh))
    return _range(decoding if len(decoding) >= max(MIN_READINGS, len(fresh) / 4) else fresh)


def _at_rest(polls: list[Poll], idle: Stretch, stale: set[Poll]) -> Watts | None:
    try:
        fresh = [poll for poll in answered(polls, idle) if poll not in stale]
    except Unusable:
        return None
    return _range(fresh) if fresh else None


def _gpu(polls: list[Poll], idle: Stretch, load: _Load) -> tuple[Watts, Watts | None]:
    return _under_load(polls, load, set()), _at_rest(polls, idle, set())


def _wall(
    polls: list[Poll], idle: Stretch, load: _Load, gpu: tuple[Watts, Watts | None] | None, say: Say
) -> tuple[Watts, Watts | None]:
    shown = {poll.watts for poll in polls if poll.watts is not None}
    gpu_rose = gpu and gpu[1] and gpu[0].low - gpu[1].high >= NOTICEABLE_WATTS
    # One unchanging value is stale only if something else shows that the draw has changed.
    stale = repeated(polls)
    if len(shown) > 1 or gpu_rose:
        stale.update(carried_over(polls, load.stretch))
    watts = _under_load(polls, load, stale)
    if gpu and watts.high < gpu[0].low:
        raise Unusable("it shows less than the cards alone draw (is the rig plugged into it?)")
    if len(shown) == 1:
        say(f"warning: the meter showed {watts.low:g} W throughout. Check that it is updating.")
        return watts, _at_rest(polls, idle, repeated(polls))
    # A meter that reports only on a change is rightly silent at rest, once it has come down.
    unchanged = [*carried_over(polls, idle), *repeated(polls)]
    return watts, _at_rest(
        polls, idle, {poll for poll in unchanged if (poll.watts or 0) > NEAR_LOAD * watts.low}
    )


def _typed(ask_owner: Callable[[str], str], stretch: str, say: Say) -> Watts | None:
    while answer := ask_owner(f"Watts {stretch}, lowest-highest (Enter to skip)").strip():
        try:
            return Watts(*typed_range(answer))
        except BenchError as error:
            say(str(error))
    return None


def _from_owner(
    ask_owner: Callable[[str], str] | None, run_id: str, say: Say
) -> dict[str, Watts | None]:
    if ask_owner and (watts := _typed(ask_owner, "under load", say)):
        return {"wall_watts": watts, "idle_watts": _typed(ask_owner, "at idle", say)}
    say(f"Type in what the meter showed with: bench power {run_id} LOW-HIGH --idle WATTS")
    return {}


def _rest(seconds: float, manual: bool, say: Say) -> Stretch:
    """The model stays loaded. Cards hold their clocks for a while after work, hence the ramp."""
    half, began = seconds / 2, time.monotonic()
    say(f"Power: idle for {seconds:.3g} s.")
    time.sleep(half)
    if manual:
        say(f"Read the meter now, at idle, for {half:.3g} s.")
    time.sleep(half)
    return Stretch(began, began + half, time.monotonic())


def measure_power(
    telemetry: Telemetry,
    ask: Callable[[], Exchange],
    seconds: float | None,
    say: Say,
    ask_owner: Callable[[str], str] | None,
) -> Sample | None:
    """An idle baseline, then `seconds` of decoding. None where nothing would measure them."""
    if seconds == 0:
        return None
    for sampler in filter(None, (telemetry.cards, telemetry.wall)):
        sampler.poll_now()
    cards = telemetry.cards if telemetry.cards and telemetry.cards.gives_watts() else None
    samplers = [sampler for sampler in (cards, telemetry.wall) if sampler]
    if not samplers and not telemetry.manual:
        if seconds:
            say("No power is measured: the rig has no `meter` in bench.toml, and no GPU sensor.")
        return None
    seconds, started = seconds or DEFAULT_SUSTAIN_S, now()

    def settled() -> None:
        if telemetry.manual:
            say("Read the meter now, under load: note the lowest and the highest.")

    def sample(status: Status, notes: list[str], values: dict[str, float]) -> Sample:
        for note in notes:
            say(f"warning: {note}")
        return Sample(
            case="power",
            phase="power",
            status=status,
            detail=" ".join(notes) or None,
            started_at=started,
            ended_at=now(),
            values=values,
        )

    for sampler in samplers:
        sampler.poll_every(min(max(seconds / 20, 0.05), 1))
    try:
        idle = _rest(min(seconds / 3, MAX_IDLE_S), telemetry.manual, say)
        say(f"Power: decoding for {seconds:g} s.")
        load = _sustain(ask, seconds, settled)
    finally:
        for sampler in samplers:
            sampler.poll_every(None)
    if failure := load.failure:
        status: Status = "failed"
        if failure.outcome in ("beyond_context", "out_of_memory"):
            status = failure.outcome
        return sample(status, [f"Power is unknown: {failure.error or failure.outcome}"], {})
    if not load.rates:
        return sample("too_short", ["Power is unknown: no answer was long enough to time."], {})

    ranges: dict[str, Watts | None] = {}
    notes, gpu = [], None
    if cards:
        try:
            gpu = _gpu(list(cards.polls), idle, load)
            ranges["gpu_watts"], ranges["gpu_idle_watts"] = gpu
        except Unusable as why:
            notes.append(f"GPU power is unknown. The sensor: {why}.")
    if telemetry.wall:
        try:
            wall = _wall(list(telemetry.wall.polls), idle, load, gpu, say)
            ranges["wall_watts"], ranges["idle_watts"] = wall
        except Unusable as why:
            notes.append(f"Wall power is unknown. The meter: {why}.")
    if telemetry.manual:
        say("The load has ended.")
        ranges |= _from_owner(ask_owner, telemetry.run_id, say)
    return sample("ok", notes, _values(load, ranges))


def _values(load: _Load, ranges: dict[str, Watts | None]) -> dict[str, float]:
    tokens = sum(rate.tokens for rate in load.rates)
    values = {
        "sustained_tokens_per_s": tokens / sum(rate.seconds for rate in load.rates),
        "sustained_tokens": tokens,
        "sustained_s": load.stretch.ended - load.stretch.settled,
        "sustained_by_stream": float(any(rate.source != "engine" for rate in load.rates)),
    }
    for name, watts in ranges.items():
        values |= watts.stored(name) if watts else {}
    return values
