"""What the rest of the package may ask of a model server."""

from dataclasses import dataclass, field
from typing import Protocol

from bench.errors import CouldNotFinish
from bench.records import EngineInfo, Exchange, ModelInfo, Request, Sampling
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
    slots: int | None = None  # How many requests it serves at once.
    settings_complete: bool = False  # See `Setup`.


class Engine(Protocol):
    """One model on one server, from `open_engine`. Leaving its context unloads the model.

    `info` and `model` may learn more at the first load. After that only `refresh` changes them.
    `chat` may be called from many threads at once. The other methods may not.
    """

    known_unloaded: bool  # Its version and weights are as well known before a load as after one.
    sets_slots: bool  # `load` gives it the slots that are asked for.
    info: EngineInfo
    model: ModelInfo

    @property
    def process(self) -> Process | None:
        """None when the server is not seen to run on the rig."""

    def ignores(self, sampling: Sampling) -> list[str]:
        """The fields of this sampling that the engine or the model does not apply."""

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        """Have the model ready with this context in each slot, or the most that it can have.

        The first call loads from cold where the engine allows. A call that changes nothing is
        free. A server that we started and that has died is started again.
        """

    def refresh(self) -> None:
        """Read the version, the weights' hash and the settings again."""

    def chat(self, request: Request) -> Exchange:
        """One try, after `load`. A failure is an outcome, but another model's answer is raised."""

    def other_clients(self) -> bool | None:
        """Whether another client is using the server, or has since the last call.

        Call it with none of our own requests in flight. None where the server does not tell.
        """

    def close(self) -> None:
        """Unload the model, if we loaded it. `load` may be called again."""
