"""What the runner asks of a suite.

A suite is a folder of this package whose `__init__` has `open_suite(context)`, a context manager
that gives a `Suite`. That function does the suite's I/O, once for all models. A scored suite also
has `score(case, sample)`, which `bench rescore` calls on stored answers.

A suite only names its steps. The runner performs them and writes the journal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from pydantic import JsonValue

from bench.config import Config, ToolServerConfig
from bench.files import Home
from bench.records import Exchange, Job, Key, Recipe, Request, Sample, Sampling, Setup

if TYPE_CHECKING:
    from bench.engines.base import Engine
    from bench.rigs import Rig


@dataclass(frozen=True)
class SuiteContext:
    """What `open_suite` is given."""

    name: str  # As typed: a suite's name or a test set's path.
    job: Job
    home: Home
    config: Config
    say: Callable[[str], None]  # Tells the owner something, on stderr.
    resumed: Recipe | None = None  # What the job asked before it was interrupted.


@dataclass(frozen=True)
class Step:
    """One request, which makes one sample."""

    key: Key
    request: Request
    evidence: dict[str, JsonValue] = field(default_factory=dict)  # Stored with the sample.
    fresh_load: bool = False  # Unload the model and load it again first, where the engine can.


@dataclass(frozen=True)
class Batch:
    """Steps that do not depend on each other, so that several may be in flight at once."""

    steps: Iterable[Step]


@dataclass(frozen=True)
class ProgramStep:
    """Work that a program does in place of chat requests, such as `llama-perplexity`.

    `run` returns finished samples, the last of which has `key`. They are not assessed.
    """

    key: Key
    run: "Callable[[Engine, Rig], list[Sample]]"
    unload_first: bool = False  # The program needs the memory that the model holds.


@dataclass(frozen=True)
class CrowdRequest:
    exchange: Exchange
    ended: float  # On `time.perf_counter`, like the exchange's `sent_clock_s`.
    client_cpu_s: float  # What bench spent on sending it and reading its reply.

    @property
    def answered(self) -> bool:
        return self.exchange.outcome in ("stop", "limit", "loop")


@dataclass
class CrowdLog:
    """What happened while many users were asking."""

    started_at: datetime
    requests: list[CrowdRequest] = field(default_factory=list)  # Ramp and drain included.
    edges: list[float] = field(default_factory=list)  # The moments between which the rounds lie.
    watts: dict[str, float] = field(default_factory=dict)  # "wall_watts", "gpu_watts": means.
    core_share: float = 1.0  # How much of one core bench could get on its own machine.
    given_up_after: Exchange | None = None  # The failure that ended it early.


@dataclass(frozen=True)
class CrowdStep:
    """Users who each keep one request in flight, for some rounds at a steady load."""

    users: int
    rounds: int
    request: Callable[[float], Request]  # Makes a new one, with this share of the reply's length.
    samples: Callable[[CrowdLog], list[Sample]]


AnyStep = Step | Batch | ProgramStep | CrowdStep


class Suite(ABC):
    recipe: Recipe
    sampling: Sampling
    context_tokens: int  # To load the model with first.
    needs_engine: bool = False  # It cannot run on a target.
    parallel_by_default: bool = False  # Without `--parallel`, its batches use the engine's slots.
    tool_servers: Mapping[str, ToolServerConfig] = {}  # `--tools` replaces them.

    @abstractmethod
    def steps(self, done: Mapping[Key, Sample], sampling: Sampling) -> Iterator[AnyStep]:
        """Every step of the run, in order, including those already done.

        The runner skips a step that has a sample which did not fail. Either way `done` holds the
        step's sample, or a whole batch's, before the next step is asked for. Only timed samples
        keep their exchanges there.
        """

    @abstractmethod
    def remaining(self, done: Mapping[Key, Sample], longest_context: int | None = None) -> float:
        """The work left for a model with that context, in any unit that grows with its time."""

    @abstractmethod
    def complete(self, done: Mapping[Key, Sample]) -> bool:
        """Whether nothing is left for `bench resume` to ask."""

    @abstractmethod
    def assess(self, sample: Sample, done: Mapping[Key, Sample]) -> Sample:
        """Add values and deductions to an answered sample, and settle its status."""

    def requests_left(self, done: Mapping[Key, Sample], longest_context: int | None = None) -> int:
        """About how many requests are still to be sent. `--dry-run` shows it."""
        return round(self.remaining(done, longest_context))

    def seconds_left(
        self, done: Mapping[Key, Sample], longest_context: int | None = None
    ) -> float | None:
        """The time left, from a suite that can tell it better than `remaining` does."""
        return None

    def amend_setup(self, setup: Setup, engine: "Engine") -> Setup:
        """Add what only the suite knows of the setup. It may refuse an engine that it cannot use.

        Called for each model before its first step, and also for `--dry-run`.
        """
        return setup

    def sustained(self, done: Mapping[Key, Sample], sampling: Sampling) -> Request | None:
        """A request to repeat while power is measured, in a suite that measures power."""
        return None

    def gather(self, sample: Sample) -> dict[str, JsonValue]:
        """Evidence to look up after an answer, so that scoring needs no network."""
        return {}
