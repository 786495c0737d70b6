"""What the runner asks of a suite.

A suite is a folder of this package whose `__init__` has `open_suite(context)`, a context manager
that gives a `Suite`. That function does the suite's I/O, once for all models. A scored suite also
has `score(case, sample)`, which `bench rescore` calls on stored answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from bench.config import Config, ToolServerConfig
from bench.files import Home
from bench.records import Job, Key, Recipe, Request, Sample, Sampling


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
    key: Key
    request: Request
    evidence: dict[str, JsonValue] = field(default_factory=dict)  # Stored with the sample.


class Suite(ABC):
    recipe: Recipe
    sampling: Sampling
    context_tokens: int  # To load the model with first.
    needs_engine: bool = False  # It cannot run on a target.
    tool_servers: Mapping[str, ToolServerConfig] = {}  # `--tools` replaces them.

    @abstractmethod
    def steps(self, done: Mapping[Key, Sample], sampling: Sampling) -> Iterator[Step]:
        """Every step of the run, in order, including those already done.

        The runner skips a step that has a sample which did not fail. Either way `done` holds the
        step's sample before the next step is asked for, with its exchanges only if it was timed.
        """

    @abstractmethod
    def remaining(self, done: Mapping[Key, Sample], longest_context: int | None = None) -> float:
        """The work left for a model with that context, in any unit that grows with its time."""

    @abstractmethod
    def complete(self, done: Mapping[Key, Sample]) -> bool:
        """Whether nothing is left for `bench resume` to ask."""

    def sustained(self, done: Mapping[Key, Sample], sampling: Sampling) -> Request | None:
        """A request to repeat while power is measured, in a suite that measures power."""
        return None

    def gather(self, sample: Sample) -> dict[str, JsonValue]:
        """Evidence to look up after an answer, so that scoring needs no network."""
        return {}

    @abstractmethod
    def assess(self, sample: Sample, done: Mapping[Key, Sample]) -> Sample:
        """Add values and deductions to an answered sample, and settle its status."""
