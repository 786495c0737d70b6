"""Power and energy from a run's sustained stretch, and what its telemetry shows over time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from bench.catalog.metrics import POWER_METRICS
from bench.records import Figure, Reading, Source, TypedWatts

WALL = "wall"
MAX_TRACE_POINTS = 120
MAX_READING_S = 60.0  # A longer wait for the next reading is a pause in the run.
JOULES_PER_WH = 3600


class Watts(NamedTuple):
    """A range of power. A sample stores it as NAME_low, NAME_high and NAME_readings."""

    low: float
    high: float
    readings: int | None = None  # None for a range that was typed in.

    def stored(self, name: str) -> dict[str, float]:
        values = {f"{name}_low": self.low, f"{name}_high": self.high}
        if self.readings is not None:
            values[f"{name}_readings"] = self.readings
        return values

    @classmethod
    def read(cls, values: Mapping[str, float], name: str) -> "Watts | None":
        if f"{name}_low" not in values:
            return None
        readings = int(values.get(f"{name}_readings", 0)) or None
        return cls(values[f"{name}_low"], values[f"{name}_high"], readings)

    def figure(self, metric: str, divisor: float = 1) -> Figure:
        return Figure(
            metric=metric,
            value=(self.low + self.high) / 2 / divisor,
            low=self.low / divisor,
            high=self.high / divisor,
            n=self.readings,
            source="meter" if self.readings else "typed",
        )


def power_figures(values: Mapping[str, float], typed: TypedWatts | None) -> list[Figure]:
    """Figures from the power sample's values. Watts typed in later replace the wall's."""
    names = ("wall_watts", "idle_watts", "gpu_watts", "gpu_idle_watts")
    ranges = {name: Watts.read(values, name) for name in names}
    if typed:
        ranges["wall_watts"] = Watts(*typed.load)
        if typed.idle:
            ranges["idle_watts"] = Watts(*typed.idle)
    figures = [watts.figure(name) for name, watts in ranges.items() if watts]

    rate = values.get("sustained_tokens_per_s")
    wall, gpu = ranges["wall_watts"], ranges["gpu_watts"]
    if rate:
        source: Source = "stream" if values.get("sustained_by_stream") else "engine"
        figures.append(Figure(metric="sustained_tokens_per_s", value=rate, source=source))
    if rate and wall:
        figures.append(wall.figure("joules_per_token", rate))
        figures.append(wall.figure("wh_per_1000_tokens", rate * JOULES_PER_WH / 1000))
    if rate and gpu:
        figures.append(gpu.figure("gpu_joules_per_token", rate))

    order = [metric.name for metric in POWER_METRICS]
    return sorted(figures, key=lambda figure: order.index(figure.metric))


Quantity = Literal["watts", "temperature_c", "core_mhz"]
Point = tuple[float, float]  # Seconds into the run, and a value.


class DeviceTrace(NamedTuple):
    device: str  # "wall", or a `Gpu.id`, which must not be published.
    quantity: Quantity
    points: list[Point]


def _seconds_between(earlier: Reading, later: Reading) -> float:
    """Without a pause before a resume, and without a step back of the clock."""
    return min(max((later.at - earlier.at).total_seconds(), 0), MAX_READING_S)


def traces(readings: Iterable[Reading]) -> list[DeviceTrace]:
    """Each device's sensors over time, thinned for a chart. Readings come in journal order."""
    by_device: dict[str, list[tuple[float, Reading]]] = defaultdict(list)
    elapsed_s = 0.0
    previous = None
    for reading in readings:
        if previous:
            elapsed_s += _seconds_between(previous, reading)
        by_device[reading.device].append((elapsed_s, reading))
        previous = reading

    bin_s = elapsed_s / (MAX_TRACE_POINTS - 1) or 1
    found = []
    for device, timed in by_device.items():
        for quantity in get_args(Quantity):
            points = [(seconds, getattr(reading, quantity)) for seconds, reading in timed]
            known = [(seconds, value) for seconds, value in points if value is not None]
            if known:
                found.append(DeviceTrace(device, quantity, _thinned(known, bin_s)))
    return found


def _thinned(points: list[Point], bin_s: float) -> list[Point]:
    """The mean of the points in each bin."""
    bins = defaultdict(list)
    for seconds, value in points:
        bins[int(seconds / bin_s)].append((seconds, value))
    means = []
    for members in bins.values():
        times, values = zip(*members, strict=True)
        means.append((round(fmean(times), 1), round(fmean(values), 1)))
    return means


def throttle_shares(readings: Iterable[Reading]) -> dict[str, dict[str, float]]:
    """By card, the share of the time that each reason held it back.

    A card that was never held back has no reasons; one that does not tell is left out.
    """
    by_card = defaultdict(list)
    for reading in readings:
        if reading.throttle is not None:
            by_card[reading.device].append(reading)
    shares = {}
    for card, series in by_card.items():
        # Readings thin out as a run goes on, so each stands for the time until the next.
        spans = [_seconds_between(earlier, later) for earlier, later in pairwise(series)]
        spans.append(spans[-1] if spans else 1.0)
        held_s: dict[str, float] = defaultdict(float)
        for reading, span in zip(series, spans, strict=True):
            for reason in reading.throttle or ():
                held_s[reason] += span
        total_s = sum(spans)
        if total_s:
            shares[card] = {reason: min(held_s[reason] / total_s, 1) for reason in sorted(held_s)}
    return shares


def pcie_links(readings: Iterable[Reading]) -> dict[str, tuple[int, int]]:
    """By card, its link's generation and width under load: the best seen, as idle links slow."""
    links: dict[str, tuple[int, int]] = {}
    for reading in readings:
        if reading.pcie_generation and reading.pcie_width:
            link = (reading.pcie_generation, reading.pcie_width)
            links[reading.device] = max(link, links.get(reading.device, link))
    return links
