"""What happened to a page after it was first drafted: approval, updates and corrections."""

from datetime import date
from typing import Literal

from pydantic import AwareDatetime, Field

from bench.edition.base import Identifier, RunIds, part
from bench.edition.descriptions import PublicMetric
from bench.edition.results import FindingKey, PublicFigure, Value
from bench.edition.setups import Series


@part
class Approval:
    at: AwareDatetime
    by: str
    mode: Literal["terminal", "unattended"]
    newest_run: int | None = None  # Its sequence number, which tells the runs made since.


@part
class Withdrawal:
    at: AwareDatetime
    reason: str


@part
class Earlier:
    """A series as it stood before its setup changed."""

    series: Series
    figures: list[PublicFigure]
    replaced_on: date
    # The parts of the setup that differ from the next one. "conditions" means that the next one
    # was measured on a quiet rig and this on a busy one, or serially and this in parallel.
    changed: list[str]


@part
class Confirmation:
    """A rerun that agrees with a row's published figures, which therefore stay."""

    series: str
    setup_id: Identifier = ""
    measured_on: date
    runs: RunIds
    figures: list[PublicFigure]  # What the rerun measured.


@part
class Change:
    """A published figure that was corrected."""

    series: str
    setup_id: Identifier = ""  # Of the current series, or of one in the history.
    label: str
    metric: PublicMetric
    case: str | None = None
    old: Value
    new: Value | None  # None: removed.
    minor: bool = False  # The old and new values agree within their noise, so it is folded away.


@part
class RatioChange:
    """A published ratio that was corrected."""

    series: str
    label: str
    baseline_label: str
    metric: PublicMetric
    case: str | None = None
    old: float
    new: float | None  # None: removed.
    minor: bool = False


@part
class Conclusion:
    """A finding with its rows' labels, so that it can be told after those rows have changed."""

    key: FindingKey
    label: str
    others: list[str] = Field(default_factory=list)


@part
class FindingChange:
    """A published finding that was corrected."""

    metric: PublicMetric
    case: str | None = None
    group: str | None = None
    old: Conclusion
    new: Conclusion | None  # None: removed.


@part
class Correction:
    id: Identifier  # Shared by all the pages that one approval corrected.
    at: AwareDatetime
    reason: str
    changes: list[Change] = Field(default_factory=list)  # Empty for a correction to prose.
    ratios: list[RatioChange] = Field(default_factory=list)
    findings: list[FindingChange] = Field(default_factory=list)
    withdrawn: bool = False  # Records an earlier withdrawal of a page that is back.
