"""Which engine and which weights: what was found, joined with what bench.toml declares."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bench.config import Config, EngineConfig, ModelConfig
from bench.engines.fields import count, text_at
from bench.errors import BenchError, first_few, suggestion
from bench.files import Home
from bench.records import EngineInfo, ModelFile, ModelInfo, Origin, weights_sha256
from bench.rigs import Rig

MAX_NAMES_LISTED = 40

_SHARD = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)", re.IGNORECASE)
_REPOSITORY = re.compile(r"[\w][\w.-]*/[^/\\]+|(hf\.co|huggingface\.co)/[^/]+/[^/]+")
_ON_THE_HUB = re.compile(
    r"(?:^(?:https://)?(?:hf|huggingface)\.co/|models--)([\w.-]+?)(?:/|--)([\w.-]+)"
)
_QUANTISATION = re.compile(
    r"(?<![a-z0-9])(I?Q\d_[A-Z0-9_]*[A-Z0-9]|B?F16|F32|MXFP4)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class EngineChoice:
    """What `open_engine` was asked for."""

    table: EngineConfig | None  # None, or one with a `command`, means a server that we start.
    model: str
    rig: Rig
    config: Config
    settings: dict[str, str]
    home: Home

    def declared(self, *other_names: str) -> ModelConfig:
        """The model's table in bench.toml, under any of its names. Empty if there is none."""
        names = [self.model, *other_names]
        for name in [*names, *map(file_name, names), *map(public_name, names)]:
            if name in self.config.models:
                return self.config.models[name]
        return ModelConfig()


def file_name(path: str) -> str:
    """The rig may run another system than ours, so either separator counts."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def public_name(name: str) -> str:
    """A model's name without folders. The publisher in `Qwen/Qwen3-8B` is part of the name."""
    if name.lower().endswith(".gguf") and not name.startswith("hf.co/"):
        return file_name(_SHARD.sub("", name))[: -len(".gguf")]
    in_the_cache = re.search(r"models--([\w.-]+?)--([\w.-]+)", name)
    if in_the_cache:
        return f"{in_the_cache[1]}/{in_the_cache[2]}"
    if not _REPOSITORY.fullmatch(name):
        name = file_name(name) or name
    return name.removesuffix(":latest")


def same_name(name: str, other: str) -> bool:
    """Whether two names of models differ at most in folders and letter case."""
    return public_name(name).casefold() == public_name(other).casefold()


def hub_source(*names: str | None) -> str | None:
    """The repository that a name, a link or a path in Hugging Face's cache points to."""
    for name in names:
        found = _ON_THE_HUB.search(name or "")
        if found:
            return f"https://huggingface.co/{found[1]}/{found[2]}"
    return None


def unknown_model(name: str, where: str, known: Sequence[str], fix: str) -> BenchError:
    hint = suggestion(name, known)
    if "Did you mean" not in hint:
        hint = ""
    listed = first_few(sorted(known), MAX_NAMES_LISTED) or "none"
    return BenchError(f"{where} has no model '{name}'.{hint} It has: {listed}. {fix}")


def engine_info(name: str, version: str | None, table: EngineConfig | None) -> EngineInfo:
    if version:
        return EngineInfo(name=name, version=version, version_origin="measured")
    if table and table.version:
        return EngineInfo(name=name, version=table.version, version_origin="declared")
    return EngineInfo(name=name)


def thinks(template: str | None) -> bool | None:
    """Whether a model can think, by its chat template.

    Tags alone leave it unknown, since models that never think inherit them.
    """
    if not template:
        return None
    if "enable_thinking" in template:
        return True
    if re.search("think|reason", template, re.IGNORECASE):
        return None
    return False


def from_gguf(rig: Rig, path: str) -> dict[str, Any]:
    """Fields of `ModelInfo`, from the headers of a file and its sibling shards."""
    from gguf import LlamaFileType

    headers = rig.gguf_headers(path)
    metadata = headers[0][0] if headers else {}
    # Their names are like MOSTLY_Q4_K_M.
    types = {kind.value: kind.name.partition("_")[2] for kind in LlamaFileType}
    return {
        "quantisation": types.get(metadata.get("general.file_type", -1)) or None,
        "parameters": count(sum(parameters for _, parameters in headers)) or None,
        "context_tokens": trained_context(metadata),
        "can_think": thinks(text_at(metadata, "tokenizer.chat_template")),
        "source": hub_source(text_at(metadata, "general.repo_url")),
    }


def trained_context(metadata: Any) -> int | None:
    architecture = text_at(metadata, "general.architecture")
    if architecture is None:
        return None
    return count(metadata.get(f"{architecture}.context_length")) or None


def identify(
    choice: EngineChoice, name: str, files: list[ModelFile], *known: dict[str, Any]
) -> ModelInfo:
    """Describe a model. `files` are the weights that the engine was seen to use.

    Each of `known` holds fields of `ModelInfo`. What bench.toml declares wins, then the first.
    """
    declared = choice.declared(name)
    origin: Origin = "measured"
    if weights_sha256(files) is None and declared.path:
        # The hash is ours, but that the engine serves this file is the owner's word.
        origin = "declared"
        files = choice.rig.hash_weights(declared.path)
        if not files:
            raise BenchError(
                f"bench.toml puts the weights of '{choice.model}' at {declared.path}, and the rig "
                "has none there. Correct the path."
            )
    sha256 = weights_sha256(files)
    claimed = declared.sha256.lower() if declared.sha256 else None
    if sha256 is None:
        sha256 = claimed
        origin = "declared" if claimed else "unknown"
    elif claimed and sha256 != claimed:
        raise BenchError(
            f"bench.toml declares SHA-256 {claimed} for '{choice.model}', but its weights have "
            f"{sha256}. Correct or remove the declaration."
        )

    facts: dict[str, Any] = {}
    for source in [declared.model_dump(include={"source", "quantisation"}), *known]:
        for field, value in source.items():
            if value is not None:
                facts.setdefault(field, value)
    in_the_name = _QUANTISATION.search(files[0].name) if files else None
    if in_the_name:
        facts.setdefault("quantisation", in_the_name[1].upper())
    return ModelInfo(
        name=public_name(name), files=files, sha256=sha256, sha256_origin=origin, **facts
    )


def check_answered_by(answered: str | None, expected: Sequence[str], address: str) -> None:
    if answered is None or any(same_name(answered, name) for name in expected):
        return
    raise BenchError(
        f"{address} answered with the model '{answered}', not '{expected[0]}'. Load the model "
        "that you named, or name the one that is loaded."
    )
