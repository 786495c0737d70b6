"""The numbers of a line or point chart, which are all that a stored drawing depends on."""

import hashlib
from array import array
from collections.abc import Sequence
from math import ceil, floor, log1p, log10, nan
from typing import Literal, NamedTuple

STYLE = 4  # Raise it when `altair_svg` or `svg` changes, so that stored charts are drawn again.
# One unit is one pixel on the narrowest phone, where the text must still be readable.
WIDTH = 268
HEIGHT = 180
_CHARACTER = 5.8  # The width of an average letter.
_LINE = 11  # The height of a line of text.
_MARK = 5  # From a mark's centre to its edge.
# Where a name may stand, across and down from its mark: beside it, then above, then below.
_OFFSETS = [(_MARK + 2, 0), (-_MARK - 2, 0), (1, -_LINE), (-1, -_LINE), (1, _LINE), (-1, _LINE)]

# lines: marks joined by lines. trace: lines with no marks. points: marks alone.
Form = Literal["lines", "trace", "points"]


class Scale(NamedTuple):
    low: float
    high: float
    ticks: tuple[float, ...]

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


class Mark(NamedTuple):
    line: int
    x: float
    y: float | None  # None breaks the line.
    low: float | None = None
    high: float | None = None


class Label(NamedTuple):
    """Where a mark's name stands, in units from the top left corner."""

    mark: int
    x: float
    y: float
    align: Literal["left", "right"]


class Geometry(NamedTuple):
    form: Form
    x: Scale
    y: Scale
    marks: tuple[Mark, ...]
    labels: tuple[Label, ...] = ()

    @property
    def key(self) -> str:
        """The name of its stored drawing."""
        numbers = [*self.x[:2], *self.x.ticks, nan, *self.y[:2], *self.y.ticks, nan]
        numbers += [nan if number is None else number for mark in self.marks for number in mark]
        # Single precision drops the last bits, which vary by machine.
        rounded = array("f", numbers).tobytes()
        rest = f"{STYLE}{self.form}{self.labels}".encode()
        return hashlib.sha256(rest + rounded).hexdigest()[:20]


def round_scale(low: float, high: float) -> Scale:
    """A scale that covers a range and ends on round numbers, with about four steps.

    After Heckbert, "Nice numbers for graph labels", Graphics Gems (1990).
    """
    if low == high:
        low, high = (low * 0.9, high * 1.1) if low > 0 else (low * 1.1, 1)
    rough = (high - low) / 4.5
    power = 10.0 ** floor(log10(rough))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
    first, last = floor(low / step + 1e-9), ceil(high / step - 1e-9)
    ticks = tuple(float(f"{count * step:.10g}") for count in range(first, last + 1))
    return Scale(ticks[0], ticks[-1], ticks)


def positions_along(places: Sequence[float], is_log: bool) -> list[float]:
    """Where the places of an axis lie. The logarithm is bent near zero, which may be a place."""
    positive = [place for place in places if place > 0]
    if not is_log or not positive or min(places) < 0:
        return list(places)
    return [log1p(4 * place / min(positive)) for place in places]


def ticks_with_room(positions: Sequence[float], characters: int) -> list[int]:
    """Which of these ascending positions can carry a label of so many characters."""
    room = (positions[-1] - positions[0]) * (characters + 1.5) * _CHARACTER / WIDTH
    kept = [len(positions) - 1]
    for index in reversed(range(len(positions) - 1)):
        if positions[kept[-1]] - positions[index] >= room:
            kept.append(index)
    if positions[kept[-1]] - positions[0] < room and len(kept) > 2:
        kept[-1] = 0  # The first place matters more than its neighbour.
    return kept[::-1]


def padded_scale(positions: Sequence[float], ticks: Sequence[int]) -> Scale:
    margin = (positions[-1] - positions[0]) * 0.03 or 1
    chosen = tuple(positions[index] for index in ticks)
    return Scale(positions[0] - margin, positions[-1] + margin, chosen)


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "_Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def place_labels(
    marks: Sequence[Mark], lengths: Sequence[int], x: Scale, y: Scale
) -> tuple[Label, ...]:
    """Put each mark's name on the first side of it that is free. A name with no room is left out.

    `lengths` are the names' numbers of characters.
    """
    centres = [(WIDTH * x.share(mark.x), HEIGHT * (1 - y.share(mark.y or 0))) for mark in marks]
    taken = [_Box(cx - _MARK, cy - _MARK, cx + _MARK, cy + _MARK) for cx, cy in centres]
    labels = []
    for index, (cx, cy) in enumerate(centres):
        width = lengths[index] * _CHARACTER
        for across, down in _OFFSETS:
            left = cx + across if across > 0 else cx + across - width
            box = _Box(left, cy + down - _LINE / 2, left + width, cy + down + _LINE / 2)
            is_inside = box.left >= 0 and box.right <= WIDTH + 16 and box.bottom <= HEIGHT
            if is_inside and not any(box.overlaps(other) for other in taken):
                taken.append(box)
                align: Literal["left", "right"] = "left" if across > 0 else "right"
                labels.append(Label(index, round(cx + across, 1), round(cy + down, 1), align))
                break
    return tuple(labels)
