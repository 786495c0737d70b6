"""What a page says about its own metrics and cases, so that no renderer needs to know them."""

from typing import Annotated, Literal

from pydantic import Field

from bench.edition.base import VERBATIM, Identifier, part


@part
class PublicText:
    """Words that a suite's own code declares, in English and Turkish. Never the owner's."""

    en: Annotated[str, VERBATIM]
    tr: Annotated[str | None, VERBATIM] = None

    def say(self, language: str) -> str:
        if language == "tr" and self.tr:
            return self.tr
        return self.en


@part
class PublicMetric:
    """A quantity, and how the page shows it. `bench.records.Metric` explains each field."""

    name: Identifier
    unit: str
    better: Literal["higher", "lower"] | None = None
    interval: Literal["t", "wilson", "range", "count", "none"]
    label: PublicText | None = None
    about: PublicText | None = None
    format: Literal["number", "percent", "decimal", "ratio", "bytes"] = "number"
    chart: Literal["none", "line", "bars"] = "none"
    against: Annotated[list[Identifier], VERBATIM] = Field(default_factory=list)
    headline: int | None = None
    holds_above: float | None = None
    topic: Literal["quality", "speed", "effort", "energy", "memory"] | None = None
    warning: Literal["none", "page", "headline"] = "none"


@part
class PublicAxis:
    """A numeric scale that cases lie on, such as prompt length, users or difficulty."""

    name: Identifier
    label: PublicText  # "Prompt length (tokens)"
    place_label: PublicText  # Names one case: "%(place)s-token prompt".
    zero_label: PublicText | None = None  # Names the case at zero, where that needs other words.
    scale: Literal["linear", "log"] = "linear"


@part
class PublicCase:
    """A question or a prompt, or all the questions at one place on an axis."""

    id: str  # In a confidential set, the question's number.
    tokens: int | None = None  # The prompt's length, where the case is one.
    question: str | None = None
    group: str | None = None
    label: PublicText | None = None
    axis: str | None = None  # The name of one of the edition's axes.
    place: float | None = None  # Where on that axis it lies.
    translations: dict[str, str] = Field(default_factory=dict)  # Of the question, by language.
    answer: str | None = None  # The right one.
