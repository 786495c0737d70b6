"""What a page says. These models are public: none has a field for an address, a path, a device
id, a raw error or a log, and their free text is scrubbed on the way in.

Start at `Edition`, at the end. An edition describes its own metrics and cases, so whatever renders
it needs to know no suite or metric by name.
"""

import re
from dataclasses import fields
from datetime import date
from typing import Annotated, Literal, TypeVar, cast, dataclass_transform

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.dataclasses import dataclass

EDITION_FORMAT = 2  # `bench.upgrade.editions` reads format 1.

Language = Literal["en", "tr"]
Origin = Literal["measured", "declared", "unknown", "not_applicable"]
Quantity = Literal["wall_watts", "gpu_watts", "temperature_c", "core_mhz"]
Condition = Literal[
    "busy",  # The rig was doing other work, and the owner chose to measure anyway.
    "unwatched",  # Nothing could tell whether it was: the spread of the samples is the only guard.
    "plain_build",  # The engine's build ignores the CPU's vector instructions.
    "parallel",  # Several questions were asked at once, so the row has no times.
    "cannot_think",  # The model was asked to think, and cannot.
    "transcribed",  # The figures were copied from a table.
]

# Every string is scrubbed unless its field has this mark, which is for what bench itself coins.
VERBATIM = "verbatim"
Coined = Annotated[str, Field(pattern=r"^[a-z0-9_]*$"), VERBATIM]
PageName = Annotated[str, Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$"), VERBATIM]
RunIds = Annotated[list[Coined], VERBATIM]

# In a note's Markdown, where `Note.quotes[N]` is shown.
QUOTE = re.compile(r"\{\{figure:(\d+)\}\}")
# A paragraph of its own, where `Note.blocks[N]` is shown.
BLOCK = re.compile(r"\{\{block:(\d+)\}\}")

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


def field_names(part: type) -> set[str]:
    """The fields of a part, which are all that may be copied from its private twin."""
    return {field.name for field in fields(part)}


@_part
class Text:
    """Words that a suite's own code declares, in English and Turkish. Never the owner's."""

    en: Annotated[str, VERBATIM]
    tr: Annotated[str | None, VERBATIM] = None

    def say(self, language: str) -> str:
        if language == "tr" and self.tr:
            return self.tr
        return self.en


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
    display_name: str | None = None  # What readers see. Addresses come from `name`.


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
    display_name: str | None = None  # What readers see. Addresses come from `name`.


@_part
class Setup:
    hardware: Hardware
    engine: str | None = None
    engine_version: str | None = None
    backend: str | None = None
    cpu_features: list[str] | None = None  # Of the engine's build, where it reveals them.
    model: Model | None = None
    target: str | None = None
    settings: dict[str, str | None] = Field(default_factory=dict)
    sampling: dict[str, float | int | bool | str] = Field(default_factory=dict)
    sampling_policy: Literal["suite", "recommended"] = "suite"
    not_applied: list[str] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    suite_sha256: str
    judge: str | None = None
    imported_from: str | None = None
    source_link: str | None = None  # Where transcribed figures were first published.
    bench_version: str | None = None


@_part
class Series:
    """One row of a page."""

    key: str  # Unique on the whole page, and the same from edition to edition.
    label: str  # What tells it from the other rows: a model, a card, a setting.
    group: str | None = None  # On a comparison, the model whose rows are compared.
    setup: Setup
    setup_id: Coined = ""  # Tells this setup from the earlier ones of the same row.
    measured_on: date
    runs: RunIds
    command: str | None = None  # Reproduces it.
    short_context: bool = False  # The context was too small for the token limit.
    throttled: dict[str, float] | None = None  # Share of readings, by reason.
    conditions: list[Condition] = Field(default_factory=list)
    # Its values of the parts of the setup that are swept, or that keep the rows from being ranked.
    # Parts are named as in `Control`, such as "engine_version" or "setting.flash_attn".
    differs: dict[str, str] = Field(default_factory=dict)


@_part
class Metric:
    """See `bench.records.Metric`, of which this is the public twin."""

    name: Coined
    unit: str
    better: Literal["higher", "lower"] | None = None
    interval: Literal["t", "wilson", "range", "count", "none"]
    label: Text | None = None
    about: Text | None = None
    format: Literal["number", "percent", "decimal", "bytes"] = "number"
    chart: Literal["none", "line", "bars"] = "none"
    against: Annotated[list[Coined], VERBATIM] = Field(default_factory=list)
    headline: int | None = None
    holds_above: float | None = None
    topic: Literal["quality", "speed", "effort", "energy", "memory"] | None = None
    warning: Literal["none", "page", "headline"] = "none"


@_part
class Axis:
    """A numeric scale that cases lie on, such as prompt length, users or difficulty."""

    name: Coined
    label: Text  # "Prompt length (tokens)"
    place_label: Text  # Names one case: "%(place)s-token prompt".
    zero_label: Text | None = None  # Names the case at zero, where that needs other words.
    scale: Literal["linear", "log"] = "linear"


@_part
class Case:
    """A question or a prompt, or all the questions at one place on an axis."""

    id: str  # In a confidential set, the question's number.
    tokens: int | None = None  # The prompt's length, where the case is one.
    question: str | None = None
    group: str | None = None
    label: Text | None = None
    axis: str | None = None  # The name of one of the edition's axes.
    place: float | None = None  # Where on that axis it lies.
    translations: dict[str, str] = Field(default_factory=dict)  # Of the question, by language.
    answer: str | None = None  # The right one.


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
        "engine", "client", "stream", "estimated", "scorer", "meter", "typed", "imported",
        "transcribed",
    ]  # fmt: skip
    gpu_share: float | None = None
    busy: bool = False  # Timed on a busy rig, so it is never ranked.


@_part
class Gap:
    """Samples that were kept and counted, but not averaged."""

    series: str
    case: str
    status: Coined  # One of `bench.records.Status`, such as "out_of_memory".
    count: int


FindingKey = Literal["only", "ahead", "not_separated", "spread", "unlike", "busy"]


@_part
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
    metric: Coined
    case: str | None = None
    series: str
    others: list[str] = Field(default_factory=list)  # Best first.
    among_alike: bool = False  # It ranks only the rows that have the `differs` of `series`.
    retracted: bool = False  # An earlier release named a winner here, which the rules now forbid.


@_part
class Ratio:
    """The figure of `series` divided by that of `baseline`."""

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
class Deduction:
    """Why an answer lost points. `bench.catalog.deductions.sentence` writes it in any language."""

    code: Coined
    arguments: dict[str, str | list[str]] = Field(default_factory=dict)
    truth: "Deduction | None" = None


@_part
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
    coded_deductions: Annotated[list[Deduction], VERBATIM] = Field(default_factory=list)
    quote: str | None = None  # Its end. Only a reviewed answer is quoted.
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
class Confirmation:
    """A rerun that agrees with a row's published figures, which therefore stay."""

    series: str
    setup_id: Coined = ""
    measured_on: date
    runs: RunIds
    figures: list[Figure]  # What the rerun measured.


@_part
class Cost:
    """What a row's figures come to at the prices that the owner declared."""

    series: str
    currency: str
    kwh_price: float | None = None
    million_tokens: float | None = None  # The electricity for them.
    energy_metric: Coined = ""  # The figure of the whole run that this was worked out from.
    hardware_price: float | None = None
    priced_on: date | None = None
    speed_per_thousand: float | None = None  # Speed for each 1,000 of the hardware's price.
    speed_metric: Coined = ""  # The figure that this was worked out from.
    speed_case: str | None = None


@_part
class Change:
    """A published figure that was corrected."""

    series: str
    setup_id: Coined = ""  # Of the current series, or of one in the history.
    label: str
    metric: Metric
    case: str | None = None
    old: Value
    new: Value | None  # None: removed.
    minor: bool = False  # The old and new values agree within their noise, so it is folded away.


@_part
class RatioChange:
    """A published ratio that was corrected."""

    series: str
    label: str
    baseline_label: str
    metric: Metric
    case: str | None = None
    old: float
    new: float | None  # None: removed.
    minor: bool = False


@_part
class Conclusion:
    """A finding with its rows' labels, so that it can be told after those rows have changed."""

    key: FindingKey
    label: str
    others: list[str] = Field(default_factory=list)


@_part
class FindingChange:
    """A published finding that was corrected."""

    metric: Metric
    case: str | None = None
    group: str | None = None
    old: Conclusion
    new: Conclusion | None  # None: removed.


@_part
class Correction:
    id: Coined  # Shared by all the pages that one approval corrected.
    at: AwareDatetime
    reason: str
    changes: list[Change] = Field(default_factory=list)  # Empty for a correction to prose.
    ratios: list[RatioChange] = Field(default_factory=list)
    findings: list[FindingChange] = Field(default_factory=list)
    withdrawn: bool = False  # Records an earlier withdrawal of a page that is back.


@_part
class Quote:
    """A figure, or its ratio to the baseline. `Edition.holding` finds where its series is."""

    series: str
    metric: Coined
    case: str | None = None
    ratio: bool = False


BlockKind = Literal["finding", "table", "chart", "ratios", "tradeoff", "grid", "scorecard"]


@_part
class Block:
    """Something of the page that the owner's text places.

    finding: the sentence. table: the key figures, or one metric over its cases. chart: one metric.
    ratios: those to the baseline. tradeoff: a metric against the first of its `against`.
    grid: a metric by two swept settings. scorecard: the page's.
    """

    kind: BlockKind
    section: str = ""  # The name of one of the page's sections; empty on a page that has none.
    metric: Coined = ""  # Empty for the leading one.


@_part
class Note:
    language: Language | None = None  # None: for every language without its own.
    title: str | None = None
    markdown: str = ""
    quotes: list[Quote] = Field(default_factory=list)
    blocks: list[Block] = Field(default_factory=list)


@_part
class ScorecardColumn:
    section: str
    metric: Coined
    case: str | None = None
    series: list[str | None]  # For each of the scorecard's models, its row in that section.
    # The best row and those not separated from it. Empty where the rows may not be ranked.
    leaders: list[str] = Field(default_factory=list)


@_part
class Scorecard:
    """An article's models by speed, memory, energy and each suite's score."""

    models: list[str]
    columns: list[ScorecardColumn]


@_part
class Approval:
    at: AwareDatetime
    by: str
    mode: Literal["terminal", "unattended"]
    newest_run: int | None = None  # Its sequence number, which tells the runs made since.


@_part
class Withdrawal:
    at: AwareDatetime
    reason: str


class Edition(Public):
    """A page, which is a draft until it has an approval.

    A test or a comparison holds the results of one suite. An article over several suites or
    comparisons has the kind "article" and no results of its own: each of its `sections` is a test
    or a comparison. `results` gives the editions that hold figures, for a page of either form.
    """

    format: int = EDITION_FORMAT
    converted_from: int | None = None  # The earlier format that it was approved in.
    page: PageName
    former_pages: Annotated[list[PageName], VERBATIM] = []  # Addresses that redirect to it.
    kind: Literal["test", "comparison", "article"]
    dated: date | None = None  # Every page whose runs a note chose has a date, and is an article.
    # Runs by which a page that drafts itself keeps its name: one for each piece of hardware, the
    # baseline's first. Empty where a note chose the runs.
    anchors: RunIds = []
    confidential: bool = False

    # What was asked.
    suite: str
    suite_title: Text | None = None  # Without one, `suite` is shown.
    suite_about: Text | None = None
    suite_kind: Literal["questions", "timed", "own_set"] = "questions"
    truth_date: date | None = None
    k: int | None = None  # Of Hit@k.
    metrics: list[Metric] = []  # The leading one first.
    axes: list[Axis] = []
    groups: dict[str, Text] = {}  # What readers call each `Case.group`.
    cases: list[Case] = []  # Those on an axis first, in its order.

    # What is compared.
    # "model", "gpu", "quantisation", "engine", or the name of one setting or label.
    varies: str = "model"
    swept: list[str] = []  # Keys of `Series.differs`. One is charted along; two make a grid.
    held_equal: list[Control] = []
    unverified: list[str] = []  # What should be equal, and is not known to be.

    # What came out.
    series: list[Series] = []
    figures: list[Figure] = []
    gaps: list[Gap] = []
    findings: list[Finding] = []  # The page opens with the first.
    ratios: list[Ratio] = []
    traces: list[Trace] = []
    costs: list[Cost] = []
    answers: list[Answer] = []
    judgements: list[Judgement] = []
    unreviewed: int = 0
    history: list[Earlier] = []
    confirmations: list[Confirmation] = []

    # Of an article.
    sections: list["Edition"] = []
    section: str = ""  # In a section, its name. Its `page` is the article's.
    scorecard: Scorecard | None = None
    # What the notes quote from other pages: each holds only those figures, under that page's name.
    excerpts: list["Edition"] = []

    # Of the whole page, so never in a section.
    corrections: list[Correction] = []
    notes: list[Note] = []
    approval: Approval | None = None
    withdrawal: Withdrawal | None = None

    @property
    def results(self) -> list["Edition"]:
        """The tests and comparisons on this page: its sections, or else the page itself."""
        return self.sections or [self]

    def holding(self, series: str) -> "Edition":
        """The section or excerpt, or this edition itself, that has the row with this key."""
        for part in (*self.results, *self.excerpts):
            if any(row.key == series for row in part.series):
                return part
        raise KeyError(series)

    @property
    def checked_passes(self) -> int:
        """How many of the answers that the scorer passed were read by a reviewer."""
        return sum(1 for answer in self.answers if answer.reviewer and answer.scorer_score == 1)

    def longest_on_gpu(self, series: Series) -> Case | None:
        """The furthest case along an axis at which the whole model was seen on the GPU."""
        if not series.setup.hardware.cards:
            return None
        fitted = {f.case for f in self.figures if f.series == series.key and f.gpu_share == 1}
        cases = [case for case in self.cases if case.axis and case.id in fitted]
        return cases[-1] if cases else None

    def gives_out_at(self, series: Series, metric: Metric) -> Case | None:
        """The first case along an axis at which a row falls below the metric's `holds_above`."""
        if metric.holds_above is None:
            return None
        below = set()
        for figure in self.figures:
            is_own = figure.series == series.key and figure.metric == metric.name
            if is_own and figure.value < metric.holds_above:
                below.add(figure.case)
        return next((case for case in self.cases if case.axis and case.id in below), None)
