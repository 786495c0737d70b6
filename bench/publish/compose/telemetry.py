"""A run's readings as a page shows them: only the wall and the cards used, and no device id."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from math import fsum

from bench.analysis import power
from bench.edition import Quantity, Trace
from bench.records import Reading

Points = list[tuple[float, float]]


class Telemetry:
    def __init__(self, readings: Sequence[Reading]) -> None:
        self.links = power.pcie_links(readings)
        self._shares = power.throttle_shares(readings)
        self._traces = power.traces(readings)

    def throttled(self, cards: Collection[str | None]) -> dict[str, float] | None:
        """By reason, the highest share of the time on any card. None where no card tells."""
        told = [shares for card, shares in self._shares.items() if card in cards]
        worst = {r: round(max(s.get(r, 0) for s in told), 4) for shares in told for r in shares}
        return worst if told else None

    def traces(self, series: str, cards: Collection[str | None]) -> Iterator[Trace]:
        """Several cards show as the sum of their power, and the temperature of the hottest."""
        lines: dict[Quantity, list[Points]] = defaultdict(list)
        for device, quantity, points in self._traces:
            if device == power.WALL:
                lines["wall_watts"].append(points)
            elif device in cards:
                lines["gpu_watts" if quantity == "watts" else "temperature_c"].append(points)
        for name, (first, *others) in sorted(lines.items()):
            combine = max if name == "temperature_c" else fsum
            points = [
                (at, round(combine([value, *(_nearest(line, at) for line in others)]), 1))
                for at, value in first
            ]
            yield Trace(series=series, quantity=name, points=points)


def _nearest(points: Points, at: float) -> float:
    return min(points, key=lambda point: abs(point[0] - at))[1]
