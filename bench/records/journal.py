"""The lines of a run's journal."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AwareDatetime, Field, JsonValue

from bench.records.base import Record, new_id
from bench.records.exchange import Exchange
from bench.records.recipe import Conditions, Deduction, Recipe, Source
from bench.records.setup import Setup

JOURNAL_FORMAT = 2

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
    "disturbed",  # Something else held up the engine, or bench, while it was timed.
    "client_bound",  # bench could not read the streams as fast as the engine might send them.
]
COUNTED: tuple[Status, ...] = ("ok", "hit_limit", "looped")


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
    exchanges: list[Exchange] = Field(default_factory=list)
    values: dict[str, float] = Field(default_factory=dict)  # By metric. An unknown value is absent.
    sources: dict[str, Source] = Field(default_factory=dict)  # By metric. "client" where absent.
    deductions: list[Deduction] = Field(default_factory=list)  # Why it lost points.
    # Whatever else scoring needs, so that it needs no I/O.
    evidence: dict[str, JsonValue] = Field(default_factory=dict)
    summary: Summary | None = None
    context_tokens: int | None = None  # The context that the model was loaded with.
    gpu_share: float | None = None  # How much of the model was on the GPU, from 0 to 1.
    # What the watch on the rig saw. None in a sample that was not timed or not watched.
    conditions: Conditions | None = None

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
    """Suites to run on some models with one set of options, kept for `bench resume`.

    A plain `bench run` is one job. A plan, a sweep or `--like` of several runs makes several
    jobs, which share the command's `id` and differ in `part`.
    """

    id: str = Field(default_factory=new_id)
    part: int = 0  # From 0.
    parts: int = 1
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
    seed: int | Literal["new"] | None = None  # Fixes the problems of a suite that generates them.
    problems: int | None = None  # How many problems such a suite asks.
    reference: str | None = None  # The GGUF file that the fidelity suite measures against.
    text: str | None = None  # The file of text that the fidelity suite reads.
    anyway: bool = False  # Count the samples that a busy rig disturbed.
    quiet_wait_s: float | None = None  # How long to wait for a busy rig.
    parallel: int | Literal["auto"] | None = None  # Questions at once. None: the suite's choice.
    users: list[int] | None = None  # The levels of the concurrency suite.
    think: Literal["off", "on", "low", "medium", "high"] | None = None  # None: the suite's choice.
    swept: list[str] = []  # The settings, or "think", that `--sweep` gave other values elsewhere.
    like: dict[str, str] = {}  # By suite, the id of the run that it repeats.
    varies: str | None = None  # What may differ from those runs.


class Header(Record):
    record: Literal["header"] = "header"
    format: int = JOURNAL_FORMAT
    id: str = Field(pattern=r"^[0-9a-f]{12}$", default_factory=new_id)
    started_at: AwareDatetime
    # Its place in the order of runs, which `Journal.create` gives it. See `bench.store.order`.
    # None in a run that is placed by its date, such as an imported result.
    sequence: int | None = None
    bench_version: str
    rig: str | None = None
    private_names: list[str] = []  # Hosts and users met on the way, for the scrubber to learn.
    setup: Setup
    recipe: Recipe
    job: Job | None = None
    job_suite: str | None = None  # The entries of `job.suites` and `job.models` that this is.
    job_model: str | None = None
    parallel: int = 1  # Questions that were asked at once. Above 1, no answer's time is kept.
    plan: list[Job] = []  # In the first run of a command that has several jobs: all of them.
    # What later estimates start from: the suite's measure of the whole run's work, and the time
    # that went on getting the model ready.
    work: float | None = None
    prepared_s: float | None = None


class End(Record):
    """A run is complete while its last `End` says so."""

    record: Literal["end"] = "end"
    at: AwareDatetime
    status: Literal["complete", "incomplete"]
    detail: str | None = None


Entry = Annotated[Header | Sample | Reading | End, Field(discriminator="record")]
