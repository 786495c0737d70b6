"""Power and energy from a run's sustained stretch, and what its telemetry shows over time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from bench.catalog.metrics import POWER_METRICS
from bench.records import Figure, Reading, Source, TypedWatts

WALL = "wall"
MAX_TRACE_POINTS = 120
MAX_READING_S = 60.0  # A longer wait for the next reading is a pause in the run.


class Watts(NamedTuple):
    """A range of power. A sample stores it as NAME_low, NAME_high and NAME_readings."""

    low: float
    high: float
    readings: int | None = None  # None for a range that was typed in.

    def stored(self, name: str) -> dict[str, float]:
        parts = {f"{name}_{part}": value for part, value in self._asdict().items()}
        return {key: value for key, value in parts.items() if value is not None}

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
    if rate := values.get("sustained_tokens_per_s"):
        source: Source = "stream" if values.get("sustained_by_stream") else "engine"
        figures.append(Figure(metric="sustained_tokens_per_s", value=rate, source=source))
        if wall := ranges["wall_watts"]:
            figures.append(wall.figure("joules_per_token", rate))
            figures.append(wall.figure("wh_per_1000_tokens", rate * 3600 / 1000))
        if gpu := ranges["gpu_watts"]:
            figures.append(gpu.figure("gpu_joules_per_token", rate))
    order = [metric.name for metric in POWER_METRICS]
    return sorted(figures, key=lambda figure: order.index(figure.metric))


Quantity = Literal["watts", "temperature_c"]


class Trace(NamedTuple):
    device: str  # "wall", or a `Gpu.id`, which must not be published.
    quantity: Quantity
    points: list[tuple[float, float]]  # Seconds into the run, and the mean around then.


def _by_device(readings: Iterable[Reading]) -> dict[str, list[Reading]]:
    devices = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: reading.at):
        devices[reading.device].append(reading)
    return devices


def traces(readings: Iterable[Reading]) -> list[Trace]:
    """Power and temperature over time, thinned for a chart. Pauses before a resume are cut out."""
    devices = _by_device(readings)
    moments = sorted({reading.at for series in devices.values() for reading in series})
    elapsed = dict.fromkeys(moments[:1], 0.0)
    for before, after in pairwise(moments):
        elapsed[after] = elapsed[before] + min((after - before).total_seconds(), MAX_READING_S)
    width = max(elapsed.values(), default=0) / (MAX_TRACE_POINTS - 1) or 1
    found = []
    quantities: tuple[Quantity, ...] = ("watts", "temperature_c")
    for device, series in devices.items():
        for quantity in quantities:
            bins = defaultdict(list)
            for reading in series:
                if (value := getattr(reading, quantity)) is not None:
                    bins[int(elapsed[reading.at] / width)].append((elapsed[reading.at], value))
            means = [
                (round(fmean(s for s, _ in near), 1), round(fmean(v for _, v in near), 1))
                for near in bins.values()
            ]
            if means:
                found.append(Trace(device, quantity, means))
    return found


def throttle_shares(readings: Iterable[Reading]) -> dict[str, dict[str, float]]:
    """By card, the share of the time that each reason held it back.

    A card that was never held back has no reasons; one that does not tell is left out.
    """
    shares = {}
    for device, series in _by_device(readings).items():
        told = [reading for reading in series if reading.throttle is not None]
        # Readings thin out as a run goes on, so each stands for the time until the next.
        spans = [min((b.at - a.at).total_seconds(), MAX_READING_S) for a, b in pairwise(told)]
        spans += spans[-1:] or [1.0]
        if told and (total := sum(spans)):
            seconds: dict[str, float] = defaultdict(float)
            for reading, span in zip(told, spans, strict=True):
                for reason in reading.throttle or ():
                    seconds[reason] += span
            shares[device] = {reason: min(seconds[reason] / total, 1) for reason in sorted(seconds)}
    return shares


def pcie_links(readings: Iterable[Reading]) -> dict[str, tuple[int, int]]:
    """By card, its link's generation and width under load: the best seen, as idle links slow."""
    links: dict[str, tuple[int, int]] = {}
    for reading in readings:
        if reading.pcie_generation and reading.pcie_width:
            link = (reading.pcie_generation, reading.pcie_width)
            links[reading.device] = max(link, links.get(reading.device, link))
    return links
