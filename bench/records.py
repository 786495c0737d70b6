"""What is asked, what came back, and what is stored about it. All of it is private.

`None` always means unknown. Names carry their units.
"""

import hashlib
import json
from datetime import UTC, date, datetime
from typing import Annotated, Literal, NamedTuple
from uuid import uuid4

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue

JOURNAL_FORMAT = 1
REVIEW_FORMAT = 1


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid4().hex[-12:]


def digest(content: object) -> str:
    """SHA-256 of plain JSON data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Record(BaseModel):
    # Building validators on first use keeps commands that need few of them quick to start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


# The setup: everything that may explain a number.

Origin = Literal["measured", "declared", "unknown", "not_applicable"]
Placement = Literal["gpu", "partial", "cpu", "declared", "unknown"]


class Gpu(Record):
    name: str
    id: str | None = None  # A UUID or PCI address. Never published.
    memory_bytes: int | None = None
    driver: str | None = None
    power_limit_w: float | None = None
    default_power_limit_w: float | None = None


class Hardware(Record):
    origin: Origin = "unknown"
    cpu: str | None = None
    cpu_threads: int | None = None
    memory_bytes: int | None = None
    os: str | None = None
    gpus: list[Gpu] = []  # Every card in the machine.
    used: list[Gpu] = []  # The cards that the model was seen on, or is declared to be on.
    placement: Placement = "unknown"


class EngineInfo(Record):
    name: str  # "ollama", "llama.cpp", "vllm", "openai-compatible", "llama-bench", ...
    version: str | None = None
    version_origin: Origin = "unknown"
    backend: str | None = None  # "CPU", "CUDA", "ROCm", "Vulkan", "Metal", ...


class ModelFile(Record):
    name: str  # No folder.
    size_bytes: int | None = None
    sha256: str | None = None


class ModelInfo(Record):
    name: str
    files: list[ModelFile] = []
    sha256: str | None = None  # See `weights_sha256`.
    sha256_origin: Origin = "unknown"
    quantisation: str | None = None
    parameters: int | None = None
    source: str | None = None
    context_tokens: int | None = None  # The longest context that the model was made for.
    can_think: bool | None = None
    can_use_tools: bool | None = None


def weights_sha256(files: list[ModelFile]) -> str | None:
    """One file's own hash; for shards, the hash of their sorted hashes, a line each."""
    hashes = sorted(file.sha256 for file in files if file.sha256)
    if not hashes or len(hashes) < len(files):
        return None
    if len(hashes) == 1:
        return hashes[0]
    return hashlib.sha256("".join(f"{line}\n" for line in hashes).encode()).hexdigest()


class Sampling(Record):
    """Every value is sent, because engines' defaults differ."""

    temperature: float = 1.0
    top_p: float = 0.95
    top_k: int = 20
    min_p: float = 0.0
    repeat_penalty: float = 1.0
    presence_penalty: float = 0.0
    think: bool = True
    max_tokens: int = 4096


class Setup(Record):
    hardware: Hardware = Field(default_factory=Hardware)
    engine: EngineInfo | None = None  # None for a target, as are `model` and `sampling`.
    model: ModelInfo | None = None
    target: str | None = None  # Its name in bench.toml, else "assistant". Never an address.
    settings: dict[str, str | None] = {}  # Load settings in effect; None where not revealed.
    sampling: Sampling | None = None
    sampling_policy: Literal["suite", "recommended"] = "suite"
    not_applied: list[str] = []  # Sampling values that this engine or model ignores.
    labels: dict[str, str] = {}
    tools_sha256: str | None = None  # Of the tools offered; None when there were none.
    judge: str | None = None  # The model that judges against a rubric: its name and hash.
    imported_from: str | None = None  # The program that measured it, when that was not bench.


# The recipe: what a suite asks and how its values are read.


class Metric(Record):
    name: str
    unit: str  # "tok/s", "s", "tokens", "W", "J", "Wh", "share" (0 to 1), or "" for a count.
    better: Literal["higher", "lower"] | None = None
    # t: a mean. wilson: a share, over questions. range: lowest to highest. count: a total.
    interval: Literal["t", "wilson", "range", "count", "none"] = "t"
    per_case: bool = True
    overall: bool = False


class Case(Record):
    id: str
    question: str | None = None
    group: str | None = None  # A kind of question, by which scores are also shown.
    expected: dict[str, JsonValue] = {}  # All that the scorer needs besides the sample.


class Recipe(Record):
    suite: str  # "speed", "thinkbench", or the name of an owner's set.
    scorer: str  # The folder of `bench/suites` that ran it.
    sha256: str  # Of what was asked and expected. Not of lengths, repeats, seeds or nonces.
    cases: list[Case] = []
    metrics: list[Metric] = []
    system_prompt: str | None = None
    confidential: bool = False
    truth_date: date | None = None  # When the expected answers were frozen.


# Asking and answering.


class ToolSpec(Record):
    name: str
    description: str = ""
    parameters: dict[str, JsonValue] = {}


class ToolCall(Record):
    id: str = ""
    name: str
    arguments: str = ""  # JSON as the model wrote it, which may be malformed.
    result: str | None = None  # Exactly what the model was shown.
    fault: Literal["malformed", "failed"] | None = None
    seconds: float | None = None
    waited_s: float = 0.0  # The part of `seconds` spent waiting on rate limits.


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    thinking: str = ""
    tool_calls: list[ToolCall] = []  # An assistant's calls, or the one call that a tool answers.


class Request(Record):
    messages: list[Message]
    sampling: Sampling = Field(default_factory=Sampling)
    seed: int | None = None
    tools: list[ToolSpec] = []
    context_tokens: int | None = None  # The context that this request needs, reply included.
    timed: bool = False  # Defeat every cache and, where the engine can, generate to the limit.


Outcome = Literal[
    "stop",  # The model finished, or called tools.
    "limit",
    "loop",  # The engine gave up on a model that repeated itself.
    "beyond_context",
    "out_of_memory",
    "failed",
]


class Exchange(Record):
    """One request to an engine or target, as raw counts and durations."""

    outcome: Outcome
    error: str | None = None
    # passing: worth another try (429, 503, a reset). down: nothing is listening.
    fault: Literal["passing", "down"] | None = None
    retry_after_s: float | None = None
    retries: int = 0

    text: str = ""
    thinking: str = ""
    tool_calls: list[ToolCall] = []
    tools_hidden: bool = False  # A target that does not tell which tools it called.
    sources: list[str] | None = None  # A target's ranked sources.

    # The engine's counters.
    prompt_tokens: int | None = None  # The whole prompt, cached or not.
    cached_tokens: int | None = None
    output_tokens: int | None = None  # Thinking included.
    thinking_tokens: int | None = None
    prefill_s: float | None = None
    decode_s: float | None = None  # From the first generated token to the last.
    load_s: float | None = None
    draft_tokens: int | None = None
    draft_accepted: int | None = None

    # The client's clock, from sending the request.
    first_token_s: float | None = None  # Thinking, answer or tool call; never an empty chunk.
    first_answer_s: float | None = None
    last_token_s: float | None = None
    total_s: float | None = None
    chunks: int = 0  # That carried text. A chunk is not a token.


# The journal.

Phase = Literal["measure", "load", "warmup", "calibration", "power"]
Status = Literal[
    "ok",
    "hit_limit",  # This and `looped` are the model's own outcomes: they count.
    "looped",
    "failed",  # The only status that `bench resume` asks again.
    "beyond_context",
    "out_of_memory",
    "cached",
    "truncated",
    "off_length",
    "too_short",
    "suspect",
]
COUNTED: tuple[Status, ...] = ("ok", "hit_limit", "looped")
Source = Literal["engine", "client", "stream", "estimated", "scorer", "meter", "typed", "imported"]


class Key(NamedTuple):
    case: str
    repeat: int
    phase: Phase = "measure"


class Summary(Record):
    """Another program's mean of samples that it did not keep."""

    metric: str
    mean: float
    deviation: float | None = None
    count: int | None = None


class Sample(Record):
    """One attempt at a case. A later record with the same key takes its place."""

    record: Literal["sample"] = "sample"
    case: str
    repeat: int = 1
    phase: Phase = "measure"
    status: Status
    detail: str | None = None  # Why the status is not "ok". May hold a raw error.
    started_at: AwareDatetime
    ended_at: AwareDatetime
    exchanges: list[Exchange] = []
    values: dict[str, float] = {}  # By metric. An unknown value is absent.
    sources: dict[str, Source] = {}  # By metric. "client" where absent.
    deductions: list[str] = []  # Why it lost points, a sentence each.
    evidence: dict[str, JsonValue] = {}  # Whatever else scoring needs, so that it needs no I/O.
    summary: Summary | None = None
    context_tokens: int | None = None  # The context that the model was loaded with.
    gpu_share: float | None = None  # How much of the model was on the GPU, from 0 to 1.

    @property
    def key(self) -> Key:
        return Key(self.case, self.repeat, self.phase)

    @property
    def answer(self) -> str:
        return self.exchanges[-1].text if self.exchanges else ""


class Reading(Record):
    """One moment of telemetry from one card, or from the wall meter."""

    record: Literal["reading"] = "reading"
    at: AwareDatetime
    device: str  # "wall", or a `Gpu.id`.
    watts: float | None = None
    temperature_c: float | None = None
    core_mhz: float | None = None
    memory_mhz: float | None = None
    memory_used_bytes: int | None = None
    throttle: list[str] | None = None  # "power_cap", "thermal", "hardware", "power_brake".
    pcie_generation: int | None = None
    pcie_width: int | None = None


class Job(Record):
    """A `bench run` command, kept so that `bench resume` can finish all of it."""

    id: str = Field(default_factory=new_id)
    folder: str | None = None  # Where it was typed, which its relative paths start from.
    suites: list[str] = []
    models: list[str] = []
    engine: str | None = None
    target: str | None = None
    target_command: str | None = None
    target_fields: dict[str, str] = {}
    wait_s: float = 0.0
    repeats: int | None = None
    lengths: list[int] | None = None
    max_tokens: int | None = None
    settings: dict[str, str] = {}
    labels: dict[str, str] = {}
    sampling: Literal["suite", "recommended"] = "suite"
    sustain_s: float | None = None
    k: int = 5
    judge: str | None = None
    tools: list[str] = []
    language: Literal["tr", "en"] = "tr"
    truth: str | None = None  # "last", or a prefix of a freeze's hash.
    minimums: dict[str, float] = {}


class Header(Record):
    record: Literal["header"] = "header"
    format: int = JOURNAL_FORMAT
    id: str = Field(pattern=r"^[0-9a-f]{12}$", default_factory=new_id)
    started_at: AwareDatetime
    bench_version: str
    rig: str | None = None
    private_names: list[str] = []  # Hosts and users met on the way, for the scrubber to learn.
    setup: Setup
    recipe: Recipe
    job: Job | None = None
    job_suite: str | None = None  # The entries of `job.suites` and `job.models` that this is.
    job_model: str | None = None


class End(Record):
    """A run is complete while its last `End` says so."""

    record: Literal["end"] = "end"
    at: AwareDatetime
    status: Literal["complete", "incomplete"]
    detail: str | None = None


Entry = Annotated[Header | Sample | Reading | End, Field(discriminator="record")]


# The review file: later judgements on a run. The journal is never rewritten.


class _Review(Record):
    format: int = REVIEW_FORMAT
    id: str = Field(default_factory=new_id)
    at: AwareDatetime = Field(default_factory=now)


class Verdict(_Review):
    record: Literal["verdict"] = "verdict"
    case: str
    repeat: int
    score: Annotated[float, Field(ge=0, le=1)]
    scorer_score: float  # What the scorer said when the verdict was given, and why.
    scorer_deductions: list[str] = []
    reason: str = ""
    by: str = "owner"
    reviewer: Literal["person", "agent"]


class Rescoring(_Review):
    """Today's scorer on a stored answer. Its values replace the sample's values of those names."""

    record: Literal["rescoring"] = "rescoring"
    case: str
    repeat: int
    values: dict[str, float]
    deductions: list[str] = []


class Exclusion(_Review):
    record: Literal["exclusion"] = "exclusion"
    reason: str
    undone: bool = False


class TypedWatts(_Review):
    record: Literal["watts"] = "watts"
    load: tuple[float, float]  # Lowest and highest.
    idle: tuple[float, float] | None = None


Review = Annotated[Verdict | Rescoring | Exclusion | TypedWatts, Field(discriminator="record")]


class Figure(Record):
    """A number with its 95% interval or its range. `case` is None for the whole run."""

    metric: str
    case: str | None = None
    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None
    source: Source = "client"
    gpu_share: float | None = None  # The lowest among its samples.
