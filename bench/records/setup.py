"""The setup: everything that may explain a number."""

import hashlib
from typing import Literal

from pydantic import Field

from bench.records.base import Record

Origin = Literal["measured", "declared", "unknown", "not_applicable"]
Placement = Literal["gpu", "partial", "cpu", "declared", "unknown"]
Think = bool | Literal["low", "medium", "high"]  # Off, on, or on at a level of effort.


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
    cpu_features: list[str] | None = None  # What its CPU code was built with: "AVX2", "NEON", ...
    plain_build: bool = False  # Layers ran on the CPU, without the vector instructions it has.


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
    think: Think = True
    max_tokens: int = 4096


_OFF_UNLESS_SET = ("speculation", "draft_model", "adapter", "override_tensor", "rpc_servers")


class Setup(Record):
    hardware: Hardware = Field(default_factory=Hardware)
    engine: EngineInfo | None = None  # None for a target, as are `model` and `sampling`.
    model: ModelInfo | None = None
    target: str | None = None  # Its name in bench.toml, else "assistant". Never an address.
    settings: dict[str, str | None] = {}  # Load settings in effect; None where not revealed.
    settings_complete: bool = False  # We started the server, so nothing else was set.
    sampling: Sampling | None = None
    sampling_policy: Literal["suite", "recommended"] = "suite"
    not_applied: list[str] = []  # Sampling values that this engine or model ignores.
    labels: dict[str, str] = {}
    tools_sha256: str | None = None  # Of the tools offered; None when there were none.
    judge: str | None = None  # The model that judges against a rubric: its name and hash.
    imported_from: str | None = None  # The program that measured it, when that was not bench.
    source_link: str | None = None  # Where an imported result was first published.

    def setting(self, name: str) -> str | None:
        """A load setting's value, also where it is not listed. None where it is unknown."""
        if name in self.settings or not self.settings_complete:
            return self.settings.get(name)
        return "none" if name in _OFF_UNLESS_SET else "default"
