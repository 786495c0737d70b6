"""Later judgements on a run, kept apart because its journal is never rewritten."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from bench.records.base import Record, new_id, now
from bench.records.recipe import Deduction, Source

REVIEW_FORMAT = 2


class _Review(Record):
    """What every line of a review file has."""

    format: int = REVIEW_FORMAT
    id: str = Field(default_factory=new_id)
    at: AwareDatetime = Field(default_factory=now)
    sequence: int | None = None  # Its place among the run's reviews, given when it is stored.


class Verdict(_Review):
    """A reviewer's score for one answer. It overrides the scorer's."""

    record: Literal["verdict"] = "verdict"
    case: str
    repeat: int
    score: Annotated[float, Field(ge=0, le=1)]
    scorer_score: float  # What the scorer said when the verdict was given, and why.
    scorer_deductions: list[Deduction] = []
    reason: str = ""
    by: str = "owner"
    reviewer: Literal["person", "agent"]


class Rescoring(_Review):
    """Today's scorer on a stored answer. Its values replace the sample's values of those names."""

    record: Literal["rescoring"] = "rescoring"
    case: str
    repeat: int
    values: dict[str, float]
    sources: dict[str, Source] = {}  # By metric, for a value that now comes from elsewhere.
    deductions: list[Deduction] = []


class Exclusion(_Review):
    """Takes the run off the pages, or with `undone` puts it back."""

    record: Literal["exclusion"] = "exclusion"
    reason: str
    undone: bool = False


class TypedWatts(_Review):
    """What the owner read from a plug meter."""

    record: Literal["watts"] = "watts"
    load: tuple[float, float]  # Lowest and highest.
    idle: tuple[float, float] | None = None


Review = Annotated[Verdict | Rescoring | Exclusion | TypedWatts, Field(discriminator="record")]
