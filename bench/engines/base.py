"""What the rest of the package may ask of a model server, and what a server needs of its rig."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from bench.errors import CouldNotFinish
from bench.records import EngineInfo, Exchange, Hardware, ModelFile, ModelInfo, Request


class DoesNotFit(CouldNotFinish):
    """The model cannot be loaded with this context in the memory that there is."""


class Process(Protocol):
    """A server on a rig."""

    @property
    def pid(self) -> int | None: ...

    @property
    def argv(self) -> Sequence[str]: ...

    @property
    def cwd(self) -> str | None: ...

    @property
    def url(self) -> str:
        """Where this machine reaches it."""

    def alive(self) -> bool: ...


class Host(Protocol):
    """The rig that an engine runs on, whether it is this machine or reached through ssh."""

    @property
    def remote(self) -> bool: ...

    def inventory(self) -> Hardware: ...

    def find_server(self, url: str) -> Process | None:
        """The engine behind `url`, if it is seen to run here and not behind a tunnel."""

    def hash_weights(self, path: str) -> list[ModelFile]:
        """A GGUF file with its sibling shards, or a folder's safetensors. Empty if not found."""

    def gguf_headers(self, path: str) -> list[tuple[dict[str, Any], int]]:
        """For a GGUF file and each sibling shard, its metadata and its number of parameters."""

    def launch(self, argv: Sequence[str], log: Path) -> AbstractContextManager[Process]:
        """Start a server that cannot outlive us. An argument "{port}" becomes a free port."""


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

    @property
    def known_unloaded(self) -> bool:
        """Whether its version and weights are as well known before a load as after one."""

    @property
    def info(self) -> EngineInfo: ...

    @property
    def model(self) -> ModelInfo: ...

    @property
    def not_applied(self) -> list[str]:
        """Fields of `Sampling` that this engine or model ignores."""

    @property
    def process(self) -> Process | None:
        """None when the server is not seen to run on the host."""

    def load(self, context_tokens: int) -> Loaded:
        """Have the model ready with this context, or the most that it can have.

        The first call loads from cold where the engine allows. A call that changes nothing is
        free. A server that we started and that has died is started again.
        """

    def chat(self, request: Request) -> Exchange:
        """One try, after `load`. A failure is an outcome, but another model's answer is raised."""
