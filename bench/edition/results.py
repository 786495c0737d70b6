"""What came out: figures, what they support, and single answers."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from bench.edition.base import VERBATIM, Identifier, part

Quantity = Literal["wall_watts", "gpu_watts", "temperature_c", "core_mhz"]


@part
class Value:
    """A number, with its interval and its count of samples."""

    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None


@part
class PublicFigure(Value):
    """The value of one row, metric and case."""

    series: str
    metric: Identifier
    case: str | None = None  # None for the whole run; "group:NAME" for a kind of question.
    source: Literal[
        "engine", "client", "stream", "estimated", "scorer", "meter", "typed", "imported",
        "transcribed",
    ]  # fmt: skip
    gpu_share: float | None = None
    busy: bool = False  # Timed on a busy rig, so it is never ranked.

    def as_value(self) -> Value:
        return Value(value=self.value, low=self.low, high=self.high, n=self.n)


@part
class Gap:
    """Samples that were kept and counted, but not averaged."""

    series: str
    case: str
    status: Identifier  # One of `bench.records.Status`, such as "out_of_memory".
    count: int


FindingKey = Literal["only", "ahead", "not_separated", "spread", "unlike", "busy"]


@part
class Finding:
    """A sentence that the statistics support, as a key that renders in any language.

    only: the one series and its figure. ahead: `series` is separated from all `others`.
    not_separated: `series` is the best observed, but not separated from `others`.
    spread: the metric has no better end, or no interval; `series` is the highest and `others[0]`
    the lowest.
    unlike: no winner is named, since the rows differ in what `Series.differs` gives.
    busy: no winner is named, since a row was timed on a busy rig.
    For those two, `series` is the best observed and `others` are the rest.
    """

    key: FindingKey
    metric: Identifier
    case: str | None = None
    series: str
    others: list[str] = Field(default_factory=list)  # Best first.
    among_alike: bool = False  # It ranks only the rows that have the `differs` of `series`.
    retracted: bool = False  # An earlier release named a winner here, which the rules now forbid.


@part
class Ratio:
    """The figure of `series` divided by that of `baseline`."""

    series: str
    baseline: str
    metric: Identifier
    case: str | None = None
    ratio: float
    separated: bool


@part
class Trace:
    series: str
    quantity: Quantity
    points: list[tuple[float, float]]  # Seconds into the run, and the value.


@part
class Cost:
    """What a row's figures come to at the prices that the owner declared."""

    series: str
    currency: str
    kwh_price: float | None = None
    million_tokens: float | None = None  # The electricity for them.
    energy_metric: Identifier = ""  # The figure of the whole run that this was worked out from.
    hardware_price: float | None = None
    priced_on: date | None = None
    speed_per_thousand: float | None = None  # Speed for each 1,000 of the hardware's price.
    speed_metric: Identifier = ""  # The figure that this was worked out from.
    speed_case: str | None = None


@part
class PublicDeduction:
    """Why an answer lost points. `bench.catalog.deductions.sentence` writes it in any language."""

    code: Identifier
    arguments: dict[str, str | list[str]] = Field(default_factory=dict)
    truth: "PublicDeduction | None" = None


@part
class Answer:
    """One answer that lost points, was reviewed, or used tools."""

    series: str
    case: str
    repeat: int
    score: float | None = None
    scorer_score: float | None = None  # Differs from `score` where the scorer was overruled.
    reviewer: Literal["person", "agent"] | None = None
    reviewed_by: str | None = None
    reason: str | None = None
    deductions: list[str] = Field(default_factory=list)  # In English, as they were approved.
    # The same, for other languages. They are scrubbed as whole sentences, not piece by piece.
    coded_deductions: Annotated[list[PublicDeduction], VERBATIM] = Field(default_factory=list)
    quote: str | None = None  # Its end. Only a reviewed answer is quoted.
    tools: list[str] = Field(default_factory=list)


@part
class Judgement:
    """Why the judge took points from an answer."""

    series: str
    case: str
    repeat: int
    score: float
    reason: str
