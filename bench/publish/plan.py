"""A page before anything is measured: which runs stand in which row."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bench.analysis.guard import Fairness
from bench.edition import Edition, Series
from bench.publish.lab import Lab, Row, Stage
from bench.publish.notes import Notes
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
    kind: Literal["test", "comparison"]
    example: RunInfo | None  # Any run of its suite, also where no row is left.
    groups: list[Group] = field(default_factory=list)
    varies: str = "model"
    anchors: list[str] = field(default_factory=list)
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


def keep_history(plan: Plan, published: Edition, lab: Lab) -> None:
    """Put the setups that the page once showed behind the newer ones that took their place."""
    shown = {stage.key for stage in plan.stages}
    for run in published_runs(published):
        key = lab.keys.get(run)
        if key in shown or key is None or (stage := lab.stages.get(key)) is None:
            continue
        heirs = (row for row in plan.rows if lab.row_of[row[-1].key] is lab.row_of[key])
        if row := next((row for row in heirs if row[-1].at > stage.at), None):
            row.append(stage)
            row.sort(key=lambda stage: stage.at)
            shown.add(key)
