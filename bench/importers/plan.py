"""What an import will write. Everything is checked before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from bench.records import Header

ImportOutcome = Literal["new", "extended", "declared", "unchanged"]


@dataclass
class ImportedRun:
    header: Header
    outcome: ImportOutcome
    replaces: str | None = None  # The run that said less about the same measurements.
    twins: list[str] = field(default_factory=list)  # Runs that it cannot be told from.


@dataclass
class ImportPlan:
    runs: dict[str, ImportedRun] = field(default_factory=dict)
    # Unchanged runs that would say something else if they were imported for the first time today.
    read_otherwise: list[str] = field(default_factory=list)
    reviews: int = 0  # How many review records are new.
    truths: list[str] = field(default_factory=list)  # The new freezes of the CVE suite.
    # Notes and other files, by their path within the site.
    restored: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)  # The site keeps its own version.
    writes: list[Callable[[], None]] = field(default_factory=list)

    def carry_out(self) -> None:
        for write in self.writes:
            write()
