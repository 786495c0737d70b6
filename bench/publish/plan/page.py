"""The plan of one page: which runs stand in which row, and what blocks its approval."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bench.analysis.guard import Fairness
from bench.edition import Edition, Series
from bench.publish.notes import Notes
from bench.publish.plan.run_index import Row, Stage
from bench.store.database import RunInfo

# A flag of `bench approve` lifts the first three. A note that cannot be read is bad input.
Gate = Literal[
    "reason", "unverified", "unreviewed", "note", "mismatch", "private", "runs", "name", "unasked"
]


class Blocker(NamedTuple):
    gate: Gate
    text: str


@dataclass
class Group:
    """Rows that are compared with each other. On a comparison the first is the baseline."""

    rows: list[Row]
    fairness: Fairness = field(default_factory=Fairness)


@dataclass
class Plan:
    kind: Literal["test", "comparison", "article"]
    example: RunInfo | None  # Any run of its suite, also where no row is left.
    groups: list[Group] = field(default_factory=list)
    varies: str = "model"
    anchors: list[str] = field(default_factory=list)  # See `Edition.anchors`.
    page: str = ""
    notes: Notes = field(default_factory=Notes)
    blockers: list[Blocker] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group.rows]

    @property
    def stages(self) -> list[Stage]:
        return [stage for row in self.rows for stage in row]

    @property
    def confidential(self) -> bool:
        return any(stage.newest.recipe.confidential for stage in self.stages)

    @property
    def unverified(self) -> list[str]:
        return sorted({name for group in self.groups for name in group.fairness.unverified})


def all_series(edition: Edition) -> list[Series]:
    return [*edition.series, *(earlier.series for earlier in edition.history)]


def published_runs(edition: Edition) -> list[str]:
    return [run for series in all_series(edition) for run in series.runs]
