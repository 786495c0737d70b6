"""Telemetry during a run, and the idle and sustained stretches that power figures come from."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from bench.analysis.power import WALL, Watts
from bench.errors import BenchError, Say
from bench.records import Exchange, Hardware, Reading, Sample, Status, now
from bench.rigs import Rig
from bench.rigs.sampler import Sampler
from bench.rigs.watts import typed_range
from bench.runner.power_ranges import Load, Stretch, Unusable, gpu_draw, wall_draw
from bench.store.journal import Journal
from bench.suites.rates import decode_rate

DEFAULT_SUSTAIN_S = 60.0
MAX_RAMP_S = 10.0
MAX_IDLE_S = 30.0

AskOwner = Callable[[str], str]
Ranges = dict[str, Watts | None]  # By metric.


@dataclass(frozen=True)
class Telemetry:
    cards: Sampler | None
    wall: Sampler | None
    manual: bool
    run_id: str

    @property
    def samplers(self) -> list[Sampler]:
        return [sampler for sampler in (self.cards, self.wall) if sampler]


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

        def start(
            name: str, read: Callable[[], tuple[list[Reading], str | None]], slow: bool = False
        ) -> Sampler:
            def warn(fault: str) -> None:
                rig.say(f"warning: no reading from the {name}: {fault}. The run goes on.")

            sampler = Sampler(read, journal.append, warn, runs_command=slow)
            stack.callback(sampler.stop)
            return sampler

        yield Telemetry(
            cards=start("cards", lambda: (rig.read_cards(devices), None)) if devices else None,
            wall=start("meter", read_wall, slow=kind == "command") if meter else None,
            manual=kind == "manual",
            run_id=journal.path.stem,
        )


def measure_power(
    telemetry: Telemetry,
    ask: Callable[[], Exchange],
    seconds: float | None,
    say: Say,
    ask_owner: AskOwner | None,
) -> Sample | None:
    """An idle baseline, then `seconds` of decoding. None where nothing would measure them."""
    if seconds == 0:
        return None
    for sampler in telemetry.samplers:
        sampler.poll_now()
    if telemetry.cards and not telemetry.cards.gives_watts():
        telemetry = replace(telemetry, cards=None)
    if not telemetry.samplers and not telemetry.manual:
        if seconds:
            say("No power is measured: the rig has no `meter` in bench.toml, and no GPU sensor.")
        return None
    seconds, started = seconds or DEFAULT_SUSTAIN_S, now()
    for sampler in telemetry.samplers:
        sampler.poll_every(min(max(seconds / 20, 0.05), 1))
    try:
        idle = _rest(min(seconds / 3, MAX_IDLE_S), telemetry.manual, say)
        load = _sustain(ask, seconds, telemetry.manual, say)
    finally:
        for sampler in telemetry.samplers:
            sampler.poll_every(None)

    status: Status = "ok"
    values = {}
    if isinstance(load, Exchange):
        status = load.outcome if load.outcome in ("beyond_context", "out_of_memory") else "failed"
        notes = [f"Power is unknown: {load.error or load.outcome}"]
    elif not load.rates:
        status, notes = "too_short", ["Power is unknown: no answer was long enough to time."]
    else:
        ranges, notes = _sensed(telemetry, idle, load, say)
        if telemetry.manual:
            ranges |= _from_owner(ask_owner, telemetry.run_id, say)
        values = _values(load, ranges)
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


def _rest(seconds: float, manual: bool, say: Say) -> Stretch:
    """The model stays loaded. Cards hold their clocks for a while after work, hence the ramp."""
    half, began = seconds / 2, time.monotonic()
    say(f"Power: idle for {seconds:.3g} s.")
    time.sleep(half)
    if manual:
        say(f"Read the meter now, at idle, for {half:.3g} s.")
    time.sleep(half)
    return Stretch(began, began + half, time.monotonic())


def _sustain(
    ask: Callable[[], Exchange], seconds: float, manual: bool, say: Say
) -> Load | Exchange:
    """The load stretch, or the failed exchange that ended it."""
    say(f"Power: decoding for {seconds:g} s.")
    ramp_s, began = min(seconds / 4, MAX_RAMP_S), time.monotonic()
    first_token = settled = None
    rates, edges = [], []
    while True:
        sent = time.monotonic()
        exchange = ask()
        back = time.monotonic()
        if exchange.outcome not in ("stop", "limit", "loop"):
            return exchange
        first_token = first_token or sent + (exchange.first_token_s or 0)
        if settled is None:
            if back - first_token >= ramp_s:
                if manual:
                    say("Read the meter now, under load: note the lowest and the highest.")
                settled = time.monotonic()
            continue
        if rate := decode_rate(exchange):
            rates.append(rate)
        if exchange.first_token_s is not None and exchange.last_token_s is not None:
            sent = max(sent, back - (exchange.total_s or back - sent))  # After any retries.
            edges += [sent + exchange.first_token_s, sent + exchange.last_token_s]
        if back - settled >= seconds - ramp_s:
            return Load(Stretch(began, settled, back), rates, edges)


def _sensed(telemetry: Telemetry, idle: Stretch, load: Load, say: Say) -> tuple[Ranges, list[str]]:
    """The ranges that the sensors gave, and a note for each sensor that gave none."""
    ranges: Ranges = {}
    notes, gpu = [], None
    if telemetry.cards:
        try:
            gpu = gpu_draw(list(telemetry.cards.polls), idle, load)
            ranges["gpu_watts"], ranges["gpu_idle_watts"] = gpu
        except Unusable as why:
            notes.append(f"GPU power is unknown. The sensor: {why}.")
    if telemetry.wall:
        try:
            wall = wall_draw(list(telemetry.wall.polls), idle, load, gpu, say)
            ranges["wall_watts"], ranges["idle_watts"] = wall
        except Unusable as why:
            notes.append(f"Wall power is unknown. The meter: {why}.")
    return ranges, notes


def _from_owner(ask_owner: AskOwner | None, run_id: str, say: Say) -> Ranges:
    say("The load has ended.")
    if ask_owner and (watts := _typed(ask_owner, "under load", say)):
        return {"wall_watts": watts, "idle_watts": _typed(ask_owner, "at idle", say)}
    say(f"Type in what the meter showed with: bench power {run_id} LOW-HIGH --idle WATTS")
    return {}


def _typed(ask_owner: AskOwner, stretch: str, say: Say) -> Watts | None:
    while answer := ask_owner(f"Watts {stretch}, lowest-highest (Enter to skip)").strip():
        try:
            return Watts(*typed_range(answer))
        except BenchError as error:
            say(str(error))
    return None


def _values(load: Load, ranges: Ranges) -> dict[str, float]:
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
