"""What an import will write. Everything is checked before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from bench.records import Header

Outcome = Literal["new", "extended", "declared", "unchanged"]


@dataclass
class Imported:
    header: Header
    outcome: Outcome
    replaces: str | None = None  # The run that said less about the same measurements.
    twins: list[str] = field(default_factory=list)  # Runs that it cannot be told from.


@dataclass
class Plan:
    runs: dict[str, Imported] = field(default_factory=dict)
    reviews: int = 0
    truths: list[str] = field(default_factory=list)
    writes: list[Callable[[], None]] = field(default_factory=list)
