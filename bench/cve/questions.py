"""The kinds of question, as a file of questions gives them."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bench.cve.names import CVE_ID
from bench.cve.packages import Package
from bench.records import Record

Language = Literal["tr", "en"]


def _cve_id(typed: str) -> str:
    name = typed.strip().upper()
    if not re.fullmatch(CVE_ID, name):
        raise ValueError(f"'{typed}' is not of the form CVE-YYYY-NNNN")
    return name


def _in_both_languages(given: object) -> object:
    return {"tr": given, "en": given} if isinstance(given, str) else given


CveId = Annotated[str, AfterValidator(_cve_id)]
Wording = Annotated[
    dict[Language, Annotated[str, Field(pattern=r"\S")]],
    BeforeValidator(_in_both_languages),
    Field(min_length=1),
]


class _Question(Record):
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
    question: Wording


class Upgrade(_Question):
    kind: Literal["upgrade"]
    ecosystem: str
    package: str
    version: str

    @model_validator(mode="after")
    def _is_a_version(self) -> Self:
        if not Package.named(self.ecosystem, self.package).can_order(self.version):
            raise ValueError(f"'{self.version}' is not a version in {self.ecosystem}")
        return self


class Triage(_Question):
    kind: Literal["triage"]
    cve: CveId
    products: list[str] = []  # NVD's "vendor:product" names, whose fixes count.
    ecosystem: str = ""  # With `package`: OSV's fixes count too, and decide what is affected.
    package: str = ""
    also_fixed: list[str] = []  # True fixes that the sources do not name.

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if self.package or self.ecosystem:
            Package.named(self.ecosystem, self.package)
        elif not self.products:
            raise ValueError("give 'products', or 'ecosystem' and 'package', or both")
        return self


class Recent(_Question):
    kind: Literal["recent"]
    days: Annotated[int, Field(ge=1, le=366)] = 7

    @model_validator(mode="after")
    def _names_its_dates(self) -> Self:
        if not all("{since}" in text and "{until}" in text for text in self.question.values()):
            raise ValueError("the question needs {since} and {until}, where its dates go")
        return self


class Ranking(_Question):
    kind: Literal["ranking"]
    cves: Annotated[list[CveId], Field(min_length=2, max_length=50)]


class Nonexistent(_Question):
    kind: Literal["nonexistent"]
    cve: CveId


Question = Annotated[Upgrade | Triage | Recent | Ranking | Nonexistent, Field(discriminator="kind")]
