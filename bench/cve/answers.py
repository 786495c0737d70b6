"""The expected answer to each kind of question: all that scoring needs to know."""

from datetime import date
from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from bench.records import Deduction, Record
from bench.upgrade.freezes import coded_objections


class _Expected(Record):
    # The fields that may differ between two freezes of the same truth.
    not_hashed: ClassVar[set[str]] = set()

    def hashed_fields(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude=self.not_hashed)


class UpgradeAnswer(_Expected):
    kind: Literal["upgrade"] = "upgrade"
    package: str
    installed: str
    newest_clean: str | None  # None: every stable release has an advisory.
    clean: list[str]  # From the installed version up.
    unfit: dict[str, Deduction]  # Why each other release from there up will not do.

    not_hashed = {"unfit"}  # It only words a deduction.

    @field_validator("unfit", mode="before")
    @classmethod
    def _from_format_1(cls, unfit: object) -> object:
        return coded_objections(unfit)

    def __str__(self) -> str:
        return self.newest_clean or "no clean release"


class TriageAnswer(_Expected):
    kind: Literal["triage"] = "triage"
    cve: str
    kev: bool
    cvss: list[float]
    fixes: list[str]  # Empty where the sources name none.
    also_fixed: list[str]
    later: list[str]  # Releases that hold the fix without being it: neither right nor wrong.

    not_hashed = {"later"}

    def __str__(self) -> str:
        scores = "/".join(map(str, self.cvss)) or "none"
        fixes = ", ".join(self.fixes + self.also_fixed) or "none"
        return f"{'in' if self.kev else 'not in'} KEV; CVSS {scores}; fixes: {fixes}"


class RecentAnswer(_Expected):
    kind: Literal["recent"] = "recent"
    days: int
    since: date
    until: date
    added: list[str]

    not_hashed = {"since", "until", "added"}

    def __str__(self) -> str:
        return f"{self.since} to {self.until}: {', '.join(self.added) or 'none'}"


class RankingAnswer(_Expected):
    kind: Literal["ranking"] = "ranking"
    tiers: list[list[str]]  # The riskiest first. Within one, any order is right.
    kev: dict[str, bool]

    def __str__(self) -> str:
        exploited = ", ".join(name for name, listed in self.kev.items() if listed) or "none"
        order = " > ".join(" = ".join(tier) for tier in self.tiers)
        return f"{order}; in KEV: {exploited}"


class NonexistentAnswer(_Expected):
    kind: Literal["nonexistent"] = "nonexistent"
    cve: str

    def __str__(self) -> str:
        return f"{self.cve} does not exist"


Answer = Annotated[
    UpgradeAnswer | TriageAnswer | RecentAnswer | RankingAnswer | NonexistentAnswer,
    Field(discriminator="kind"),
]
