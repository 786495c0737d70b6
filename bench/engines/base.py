"""What the rest of the package may ask of a model server."""

from dataclasses import dataclass, field
from typing import Protocol

from bench.errors import CouldNotFinish
from bench.records import EngineInfo, Exchange, ModelInfo, Request
from bench.rigs import Process


class DoesNotFit(CouldNotFinish):
    """The model cannot be loaded with this context in the memory that there is."""


@dataclass(frozen=True)
class Loaded:
    seconds: float | None  # None where the model was loaded already.
    context_tokens: int | None
    gpu_share: float | None  # By the engine's own account.
    backend: str | None = None
    settings: dict[str, str | None] = field(default_factory=dict)
    gpu_names: list[str] = field(default_factory=list)  # The cards that the engine says it uses.


class Engine(Protocol):
    """One model on one server, from `open_engine`. Leaving its context unloads the model.

    `info`, `model` and `not_applied` may learn more at the first load, and then stay as they are.
    """

    known_unloaded: bool  # Its version and weights are as well known before a load as after one.
    info: EngineInfo
    model: ModelInfo
    not_applied: list[str]  # Fields of `Sampling` that this engine or model ignores.

    @property
    def process(self) -> Process | None:
        """None when the server is not seen to run on the rig."""

    def load(self, context_tokens: int) -> Loaded:
        """Have the model ready with this context, or the most that it can have.

        The first call loads from cold where the engine allows. A call that changes nothing is
        free. A server that we started and that has died is started again.
        """

    def chat(self, request: Request) -> Exchange:
        """One try, after `load`. A failure is an outcome, but another model's answer is raised."""

    def close(self) -> None:
        """Unload the model, if we loaded it."""
