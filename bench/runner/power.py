"""Telemetry during a run, and the idle and sustained stretches that power figures come from."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count

from bench.analysis.power import WALL, Watts
from bench.errors import BenchError, Say
from bench.records import Exchange, Hardware, Key, Reading, Sample, Status, now
from bench.rigs import Rig
from bench.rigs.sampler import Sampler
from bench.rigs.watts import typed_range
from bench.runner.conditions import RigWatch
from bench.runner.power_ranges import (
    LoadStretch,
    Stretch,
    Unusable,
    gpu_draw,
    mean_watts,
    wall_draw,
)
from bench.store.journal import Journal
from bench.suites.rates import decode_rate

DEFAULT_SUSTAIN_S = 60.0
MAX_RAMP_S = 10.0
MAX_IDLE_S = 30.0
_TAKEN_AGAIN = ("failed", "disturbed")

AskOwner = Callable[[str], str]
Ranges = dict[str, Watts | None]  # By metric.


@dataclass(frozen=True)
class Sensors:
    cards: Sampler | None
    wall: Sampler | None
    manual: bool
    run_id: str

    @property
    def samplers(self) -> list[Sampler]:
        return [sampler for sampler in (self.cards, self.wall) if sampler]


@contextmanager
def telemetry(rig: Rig, hardware: Hardware, journal: Journal) -> Iterator[Sensors]:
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

        yield Sensors(
            cards=start("cards", lambda: (rig.read_cards(devices), None)) if devices else None,
            wall=start("meter", read_wall, slow=kind == "command") if meter else None,
            manual=kind == "manual",
            run_id=journal.path.stem,
        )


def watts_during(telemetry: Sensors, began: float, ended: float) -> dict[str, float]:
    """Mean power between two moments on the monotonic clock, by metric. Absent where unknown."""
    means = {}
    for name, sampler in (("gpu_watts", telemetry.cards), ("wall_watts", telemetry.wall)):
        if sampler:
            with suppress(Unusable):
                means[name] = mean_watts(list(sampler.polls), Stretch(began, began, ended))
    return means


def _stretches(done: Mapping[Key, Sample]) -> list[Sample]:
    return [sample for sample in done.values() if sample.phase == "power"]


def _is_measured(done: Mapping[Key, Sample]) -> bool:
    return any(sample.status not in _TAKEN_AGAIN for sample in _stretches(done))


def unfinished(done: Mapping[Key, Sample]) -> str | None:
    """Why `bench resume` has a stretch to take again, if it has."""
    stretches = _stretches(done)
    if not stretches or _is_measured(done):
        return None
    return f"Its power stretch could not be measured. {stretches[-1].detail}"


def expected_s(telemetry: Sensors, seconds: float | None, done: Mapping[Key, Sample]) -> float:
    """How long the stretches will take. 0 where none will be taken."""
    if seconds == 0 or _is_measured(done):
        return 0.0
    cards = telemetry.cards
    if cards and not cards.polls:
        cards.poll_now()
    if not (telemetry.wall or telemetry.manual or (cards and cards.gives_watts())):
        return 0.0
    seconds = seconds or DEFAULT_SUSTAIN_S
    return _idle_s(seconds) + seconds


def _idle_s(sustain_s: float) -> float:
    return min(sustain_s / 3, MAX_IDLE_S)


def measure_power(
    telemetry: Sensors,
    ask: Callable[[], Exchange],
    seconds: float | None,
    say: Say,
    ask_owner: AskOwner | None,
    watch: RigWatch,
    done: Mapping[Key, Sample],
) -> Iterator[Sample]:
    """An idle baseline, then `seconds` of decoding, again and again until they are undisturbed.

    The model must be loaded for `ask`. Nothing is yielded where nothing would measure the power,
    or where `done` has it already.
    """
    if seconds == 0 or _is_measured(done):
        return
    for sampler in telemetry.samplers:
        sampler.poll_now()
    if telemetry.cards and not telemetry.cards.gives_watts():
        telemetry = replace(telemetry, cards=None)
    if not telemetry.samplers and not telemetry.manual:
        if seconds:
            say("No power is measured: the rig has no `meter` in bench.toml, and no GPU sensor.")
        return
    stretches = _Stretches(telemetry, ask, seconds or DEFAULT_SUSTAIN_S, say, ask_owner)
    for repeat in count(len(_stretches(done)) + 1):
        watch.wait_for_quiet()
        sample = stretches.measure(repeat, watch)
        yield sample
        if sample.status != "disturbed":
            return


def _sample(repeat: int, status: Status, notes: list[str], started: datetime) -> Sample:
    return Sample(
        case="power",
        repeat=repeat,
        phase="power",
        status=status,
        detail=" ".join(notes) or None,
        started_at=started,
        ended_at=now(),
    )


@dataclass(frozen=True)
class _Stretches:
    telemetry: Sensors
    ask: Callable[[], Exchange]
    seconds: float
    say: Say
    ask_owner: AskOwner | None

    def measure(self, repeat: int, watch: RigWatch) -> Sample:
        """One try at the idle and the load stretch."""
        telemetry, say, started = self.telemetry, self.say, now()
        exchanges: list[Exchange] = []

        def ask() -> Exchange:
            exchanges.append(self.ask())
            return exchanges[-1]

        with self._polling_often(), watch.watching(exchanges) as verdict:
            idle = _rest(_idle_s(self.seconds), telemetry.manual, say)
            load = _sustain(ask, self.seconds, telemetry.manual, say)

        status: Status = "ok"
        values = {}
        if isinstance(load, Exchange):
            status = "failed"
            if load.outcome in ("beyond_context", "out_of_memory"):
                status = load.outcome
            notes = [f"Power is unknown: {load.error or load.outcome}"]
        elif verdict.disturbance and not verdict.counts:
            return _sample(repeat, "disturbed", [verdict.disturbance.reason], started)
        elif not load.rates:
            status, notes = "too_short", ["Power is unknown: no answer was long enough to time."]
        else:
            ranges, notes = _sensed(telemetry, idle, load, say)
            if telemetry.manual:
                ranges |= _from_owner(self.ask_owner, telemetry.run_id, say)
            values = _values(load, ranges)
        for note in notes:
            say(f"warning: {note}")
        sample = _sample(repeat, status, notes, started)
        return sample.model_copy(update={"values": values, "conditions": verdict.conditions})

    @contextmanager
    def _polling_often(self) -> Iterator[None]:
        """Twenty times a stretch, and at least once a second."""
        for sampler in self.telemetry.samplers:
            sampler.poll_every(min(max(self.seconds / 20, 0.05), 1))
        try:
            yield
        finally:
            for sampler in self.telemetry.samplers:
                sampler.poll_every(None)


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
) -> LoadStretch | Exchange:
    """The load stretch, or the failed exchange that ended it."""
    say(f"Power: decoding for {seconds:g} s.")
    ramp_s = min(seconds / 4, MAX_RAMP_S)
    began = time.monotonic()
    first_token = None
    settled = None  # When the last request of the ramp ended.
    rates = []
    edges = []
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
        rate = decode_rate(exchange)
        if rate:
            rates.append(rate)
        if exchange.first_token_s is not None and exchange.last_token_s is not None:
            if exchange.total_s:
                sent = max(sent, back - exchange.total_s)  # The last try, if there were several.
            edges += [sent + exchange.first_token_s, sent + exchange.last_token_s]
        if back - settled >= seconds - ramp_s:
            return LoadStretch(Stretch(began, settled, back), rates, edges)


def _sensed(
    telemetry: Sensors, idle: Stretch, load: LoadStretch, say: Say
) -> tuple[Ranges, list[str]]:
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
    if ask_owner:
        watts = _typed(ask_owner, "under load", say)
        if watts:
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


def _values(load: LoadStretch, ranges: Ranges) -> dict[str, float]:
    tokens = sum(rate.tokens for rate in load.rates)
    values = {
        "sustained_tokens_per_s": tokens / sum(rate.seconds for rate in load.rates),
        "sustained_tokens": tokens,
        "sustained_s": load.stretch.ended - load.stretch.settled,
        "sustained_by_stream": float(any(rate.source != "engine" for rate in load.rates)),
    }
    for name, watts in ranges.items():
        if watts:
            values |= watts.stored(name)
    return values
