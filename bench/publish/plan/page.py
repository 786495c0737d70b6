"""The plan of one page: which runs stand in which row, and what blocks its approval."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bench.analysis.guard import Fairness
from bench.edition import Edition
from bench.publish.notes.files import Notes
from bench.publish.plan.run_index import RowHistory, SetupRuns
from bench.store.database import RunInfo

BlockerKind = Literal[
    "reason",  # A published figure would change. This and the next two are lifted by an option.
    "unverified",  # Something that a comparison holds equal is not known.
    "unreviewed",  # Penalised answers are unread.
    "note",  # The note has a fault, which is bad input.
    "mismatch",  # The runs differ in more than one thing.
    "private",  # Some text is private, or may be.
    "runs",  # A run is missing, incomplete or excluded.
    "name",  # The address is taken.
    "unasked",  # The page is only to be corrected, but has other news too.
]


class Blocker(NamedTuple):
    """Why a page cannot be approved."""

    gate: BlockerKind
    text: str


@dataclass
class RowGroup:
    """Rows that are compared with each other. The first is the baseline."""

    rows: list[RowHistory]
    fairness: Fairness = field(default_factory=Fairness)


@dataclass
class PagePlan:
    """It has the shape of the `Edition` that it becomes: groups of rows, or else sections."""

    kind: Literal["test", "comparison", "article"]
    example: RunInfo | None  # Any run of its suite, also where no row is left.
    groups: list[RowGroup] = field(default_factory=list)
    variables: list[str] = field(default_factory=lambda: ["model"])  # A grid has two.
    swept: list[str] = field(default_factory=list)  # The variables as facets, in a sweep.
    anchors: list[str] = field(default_factory=list)  # See `Edition.anchors`.
    sections: list["PagePlan"] = field(default_factory=list)
    section: str = ""  # In a section, its name.
    is_article: bool = False  # A note chose its runs.
    page: str = ""
    notes: Notes = field(default_factory=Notes)
    blockers: list[Blocker] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)

    @property
    def varies(self) -> str:
        return ", ".join(self.variables)

    @property
    def results(self) -> list["PagePlan"]:
        """The plans of its tests and comparisons. See `Edition.results`."""
        return self.sections or [self]

    @property
    def all_groups(self) -> list[RowGroup]:
        return [group for part in self.results for group in part.groups]

    @property
    def rows(self) -> list[RowHistory]:
        return [row for group in self.all_groups for row in group.rows]

    @property
    def setups(self) -> list[SetupRuns]:
        return [setup for row in self.rows for setup in row]

    @property
    def confidential(self) -> bool:
        return any(setup.newest.recipe.confidential for setup in self.setups)

    @property
    def unverified(self) -> list[str]:
        return sorted({name for group in self.all_groups for name in group.fairness.unverified})


def published_parts(plan: PagePlan, published: Edition | None) -> list[Edition | None]:
    """For each of `plan.results`, the part of the published page that it continues.

    Sections match by name. One that was renamed, or was once the whole page, matches by its suite.
    """
    if published is None:
        return [None] * len(plan.results)
    by_name = {part.section: part for part in published.results}
    planned_names = {part.section for part in plan.results}
    spare = [part for part in published.results if part.section not in planned_names]
    matched = []
    for part in plan.results:
        match = by_name.get(part.section)
        if match is None:
            match = next((old for old in spare if _same_suite(part, old)), None)
            spare = [old for old in spare if old is not match]
        matched.append(match)
    return matched


def _same_suite(plan: PagePlan, published: Edition) -> bool:
    hashes = {series.setup.suite_sha256 for series in published.series}
    return plan.example is not None and plan.example.recipe.sha256 in hashes
