"""A run's readings as a page shows them: only the wall and the cards used, and no device id."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from math import fsum

from bench.analysis import power
from bench.edition import Quantity, Trace
from bench.records import Reading

Points = list[tuple[float, float]]  # Seconds into the run, and the value.

_CARD_QUANTITIES: dict[str, Quantity] = {
    "watts": "gpu_watts",
    "temperature_c": "temperature_c",
    "core_mhz": "core_mhz",
}
# Several cards show as the sum of their power, the hottest temperature and the slowest clock.
_COMBINE: dict[Quantity, Callable[[list[float]], float]] = {
    "wall_watts": fsum,
    "gpu_watts": fsum,
    "temperature_c": max,
    "core_mhz": min,
}


class Telemetry:
    def __init__(self, readings: Sequence[Reading]) -> None:
        self.links = power.pcie_links(readings)
        self._throttle_shares = power.throttle_shares(readings)
        self._traces = power.traces(readings)

    def throttled(self, cards: Collection[str | None]) -> dict[str, float] | None:
        """By reason, the highest share of the time on any card. None where no card tells."""
        telling = [shares for card, shares in self._throttle_shares.items() if card in cards]
        if not telling:
            return None
        highest: dict[str, float] = {}
        for shares in telling:
            for reason, share in shares.items():
                highest[reason] = max(round(share, 4), highest.get(reason, 0))
        return highest

    def traces(self, series: str, cards: Collection[str | None]) -> list[Trace]:
        lines: dict[Quantity, list[Points]] = defaultdict(list)
        for device, quantity, points in self._traces:
            if device == power.WALL:
                lines["wall_watts"].append(points)
            elif device in cards:
                lines[_CARD_QUANTITIES[quantity]].append(points)

        traces = []
        for name, (first, *others) in sorted(lines.items()):
            combined = []
            for seconds, value in first:
                values = [value, *(_nearest(line, seconds) for line in others)]
                combined.append((seconds, round(_COMBINE[name](values), 1)))
            traces.append(Trace(series=series, quantity=name, points=combined))
        return traces


def _nearest(points: Points, seconds: float) -> float:
    _, value = min(points, key=lambda point: abs(point[0] - seconds))
    return value
