"""What a page says. These models are public: none has a field for an address, a path, a device
id, a raw error or a log, and their free text is scrubbed on the way in.
"""

import re
from datetime import date
from typing import Annotated, Literal, TypeVar, cast, dataclass_transform

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.dataclasses import dataclass

EDITION_FORMAT = 1

Language = Literal["en", "tr"]
Origin = Literal["measured", "declared", "unknown", "not_applicable"]
Quantity = Literal["wall_watts", "gpu_watts", "temperature_c"]

# Every string is scrubbed unless its field has this mark, which is for what bench itself coins.
VERBATIM = "verbatim"
Coined = Annotated[str, Field(pattern=r"^[a-z0-9_]*$"), VERBATIM]
PageName = Annotated[str, Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$"), VERBATIM]
RunIds = Annotated[list[Coined], VERBATIM]

# In a note's Markdown, where `Note.quotes[N]` is shown.
QUOTE = re.compile(r"\{\{figure:(\d+)\}\}")

_Part = TypeVar("_Part")
_STRICT = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class Public(BaseModel):
    """A whole file of `results/published/`."""

    model_config = ConfigDict(frozen=True, **_STRICT)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(Field,))
def _part(kind: type[_Part]) -> type[_Part]:
    """A part of an edition. A site may hold a million, and slots keep them small and quick."""
    return cast(
        "type[_Part]", dataclass(frozen=True, slots=True, kw_only=True, config=_STRICT)(kind)
    )


@_part
class Card:
    name: str
    memory_bytes: int | None = None
    driver: str | None = None
    power_limit_w: float | None = None
    pcie_link: str | None = None  # Under load, such as "4.0 x16".


@_part
class Hardware:
    name: str  # By configuration: "RTX 3090", "2x RTX 3090", "Ryzen 9 7950X (CPU)".
    origin: Origin
    placement: Literal["gpu", "partial", "cpu", "declared", "unknown"]
    cards: list[Card] = Field(default_factory=list)
    cpu: str | None = None
    memory_bytes: int | None = None
    os: str | None = None


@_part
class File:
    name: str
    size_bytes: int | None = None
    sha256: str | None = None


@_part
class Model:
    name: str
    files: list[File] = Field(default_factory=list)
    sha256: str | None = None
    sha256_origin: Origin = "unknown"
    quantisation: str | None = None
    source: str | None = None
    can_think: bool | None = None


@_part
class Setup:
    hardware: Hardware
    engine: str | None = None
    engine_version: str | None = None
    backend: str | None = None
    model: Model | None = None
    target: str | None = None
    settings: dict[str, str | None] = Field(default_factory=dict)
    sampling: dict[str, float | int | bool] = Field(default_factory=dict)
    sampling_policy: Literal["suite", "recommended"] = "suite"
    not_applied: list[str] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    suite_sha256: str
    judge: str | None = None
    imported_from: str | None = None
    bench_version: str | None = None


@_part
class Series:
    """One row of a page."""

    key: str  # Stays the same from edition to edition.
    label: str  # What tells it from the other rows: a model, a card, a setting.
    group: str | None = None  # On a comparison, the model whose rows are compared.
    setup: Setup
    setup_id: Coined = ""  # Tells this setup from the earlier ones of the same row.
    measured_on: date
    runs: RunIds
    command: str | None = None  # Reproduces it.
    short_context: bool = False  # The context was too small for the token limit.
    throttled: dict[str, float] | None = None  # Share of readings, by reason.


@_part
class Metric:
    name: Coined
    unit: str
    better: Literal["higher", "lower"] | None = None
    interval: Literal["t", "wilson", "range", "count", "none"]


@_part
class Case:
    id: str  # In a confidential set, the question's number.
    tokens: int | None = None  # The prompt's length, where the case is one.
    question: str | None = None
    group: str | None = None


@_part
class Value:
    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None


@_part
class Figure(Value):
    series: str
    metric: Coined
    case: str | None = None  # None for the whole run; "group:NAME" for a kind of question.
    source: Literal[
        "engine", "client", "stream", "estimated", "scorer", "meter", "typed", "imported"
    ]
    gpu_share: float | None = None


@_part
class Gap:
    """Samples that were kept and counted, but not averaged."""

    series: str
    case: str
    status: Literal[
        "failed", "beyond_context", "out_of_memory", "cached", "truncated", "off_length",
        "too_short", "suspect", "disturbed",
    ]  # fmt: skip
    count: int


@_part
class Finding:
    """A sentence that the statistics support, as a key that renders in any language.

    only: the one series and its figure. ahead: `series` is separated from all `others`.
    not_separated: `series` is the best observed, but not separated from `others`.
    spread: the metric has no better end; `series` is the highest and `others[0]` the lowest.
    """

    key: Literal["only", "ahead", "not_separated", "spread"]
    metric: Coined
    case: str | None = None
    series: str
    others: list[str] = Field(default_factory=list)  # Best first.


@_part
class Ratio:
    series: str
    baseline: str
    metric: Coined
    case: str | None = None
    ratio: float
    separated: bool


@_part
class Trace:
    series: str
    quantity: Quantity
    points: list[tuple[float, float]]  # Seconds into the run, and the value.


@_part
class Control:
    """A part of the setup that a comparison holds equal."""

    name: str
    value: str | None  # None: unknown.
    group: str | None = None


@_part
class Answer:
    """One answer that was reviewed, or that used tools."""

    series: str
    case: str
    repeat: int
    score: float | None = None
    scorer_score: float | None = None  # Differs from `score` where the scorer was overruled.
    reviewer: Literal["person", "agent"] | None = None
    reviewed_by: str | None = None
    reason: str | None = None
    deductions: list[str] = Field(default_factory=list)
    quote: str | None = None
    tools: list[str] = Field(default_factory=list)


@_part
class Judgement:
    """Why the judge took points from an answer."""

    series: str
    case: str
    repeat: int
    score: float
    reason: str


@_part
class Earlier:
    """A series as it stood before its setup changed."""

    series: Series
    figures: list[Figure]
    replaced_on: date
    changed: list[str]  # The parts of the setup that differ from the next one.


@_part
class Change:
    series: str
    setup_id: Coined = ""  # Of the current series, or of one in the history.
    label: str
    metric: Metric
    case: str | None = None
    old: Value
    new: Value | None  # None: removed.


@_part
class Correction:
    id: Coined  # Shared by all the pages that one approval corrected.
    at: AwareDatetime
    reason: str
    changes: list[Change] = Field(default_factory=list)  # Empty for a correction to prose.
    withdrawn: bool = False  # Records an earlier withdrawal of a page that is back.


@_part
class Quote:
    """One of the page's figures, or its ratio to the baseline."""

    series: str
    metric: Coined
    case: str | None = None
    ratio: bool = False


@_part
class Note:
    language: Language | None = None  # None: for every language without its own.
    title: str | None = None
    markdown: str = ""
    quotes: list[Quote] = Field(default_factory=list)


@_part
class Approval:
    at: AwareDatetime
    by: str
    mode: Literal["terminal", "unattended"]


@_part
class Withdrawal:
    at: AwareDatetime
    reason: str


class Edition(Public):
    """A draft until it has an approval."""

    format: int = EDITION_FORMAT
    page: PageName
    kind: Literal["test", "comparison"]
    suite: str
    # "model", "gpu", "quantisation", "engine", or the name of one setting or label.
    varies: str = "model"
    # Runs by which a page that drafts itself keeps its name: one for each piece of hardware, the
    # baseline's first. Empty where a note chose the runs.
    anchors: RunIds = []
    confidential: bool = False
    truth_date: date | None = None
    k: int | None = None  # Of Hit@k.
    metrics: list[Metric] = []  # The leading one first.
    cases: list[Case] = []
    series: list[Series] = []
    figures: list[Figure] = []
    gaps: list[Gap] = []
    findings: list[Finding] = []  # The page opens with the first.
    ratios: list[Ratio] = []
    traces: list[Trace] = []
    held_equal: list[Control] = []
    unverified: list[str] = []  # What should be equal, and is not known to be.
    answers: list[Answer] = []
    judgements: list[Judgement] = []
    unreviewed: int = 0
    history: list[Earlier] = []
    corrections: list[Correction] = []
    notes: list[Note] = []
    approval: Approval | None = None
    withdrawal: Withdrawal | None = None
