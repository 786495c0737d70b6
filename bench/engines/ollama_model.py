"""What Ollama's /api/show says about a model: its weights, its settings and what it can do."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.engines import identity
from bench.engines.controls import Controls
from bench.engines.fields import count, dig, text_at
from bench.engines.settings import POSITIVE, SWITCH, WHOLE, Setting
from bench.errors import BenchError
from bench.records import ModelFile

SETTINGS = (
    Setting("context", ("num_ctx",), POSITIVE),
    Setting("gpu_layers", ("num_gpu",), WHOLE),
    Setting("main_gpu", ("main_gpu",), WHOLE),
    Setting("threads", ("num_thread",), POSITIVE),
    Setting("batch", ("num_batch",), POSITIVE),
    Setting("mmap", ("use_mmap",), SWITCH),
)

_BEFORE_0_30 = re.compile(r"0\.([0-9]|[12][0-9])\.")
# Before 0.30 these ran on Ollama's own engine, whose sampler had penalties only in late 0.17.
_ON_ITS_OWN_ENGINE = re.compile(
    r"deepseek(2|ocr)|gemma[34]|gpt-?oss|laguna|llama4|mistral3|mllama|nemotron_h|olmo3|qwen25vl"
    r"|qwen3|glm(4moelite|ocr)|lfm2"
)
_HAD_PENALTIES = ("0.17.5", "0.17.6", "0.17.7")
# Signs, in a Modelfile, that the model takes a level of thinking.
_USES_LEVELS = re.compile(r"ThinkLevel|reasoning_effort|^RENDERER (glimmer|qwen3\.8)", re.MULTILINE)


@dataclass(frozen=True)
class OllamaModel:
    name: str
    shown: Any  # The reply of /api/show. None behind a gateway that does not pass it on.
    engine_version: str | None

    @property
    def runs_on_mlx(self) -> bool:
        return text_at(self.shown, "details", "format") == "safetensors"

    def refuse_if_unusable(self) -> None:
        if dig(self.shown, "remote_host"):
            raise BenchError(f"'{self.name}' runs in Ollama's cloud. Name a local model.")
        if self._can("completion") is False:
            raise BenchError(f"'{self.name}' cannot chat. Name a model that writes text.")

    def facts(self) -> dict[str, Any]:
        """Fields of `ModelInfo`."""
        metadata = dig(self.shown, "model_info")
        return {
            "quantisation": text_at(self.shown, "details", "quantization_level"),
            "parameters": count(dig(metadata, "general.parameter_count")),
            "context_tokens": identity.trained_context(metadata),
            "can_think": self._can("thinking"),
            "can_use_tools": self._can("tools"),
            "source": identity.hub_source(self.name, text_at(metadata, "general.repo_url")),
        }

    def weights(self, listed_bytes: int | None) -> list[ModelFile]:
        """Its weights and adapters. A second FROM is a vision projector, which text never uses."""
        only_one_blob = len(self._blobs("FROM|ADAPTER|DRAFT")) == 1
        files = []
        for path, sha256 in self._blobs("FROM")[:1] + self._blobs("ADAPTER"):
            try:
                size: int | None = Path(path).stat().st_size
            except (OSError, ValueError):
                # The listed size also counts the template and the licence: a few kilobytes.
                size = listed_bytes if only_one_blob else None
            files.append(ModelFile(name=f"sha256-{sha256}", size_bytes=size or None, sha256=sha256))
        return files

    def settings(self) -> dict[str, str]:
        """The load settings of its Modelfile. Its context is left out, since we always send one."""
        parameters = self._parameters()
        settings = {}
        for setting in SETTINGS:
            if setting.native[0] in parameters and setting.name != "context":
                settings[setting.name] = setting.normal(parameters[setting.native[0]])
        return settings | self._speculation(parameters.get("draft_num_predict"))

    def controls(self) -> Controls:
        architecture = text_at(self.shown, "model_info", "general.architecture") or ""
        ignored = []
        lacks_penalties = self._before_0_30() and self.engine_version not in _HAD_PENALTIES
        if lacks_penalties and _ON_ITS_OWN_ENGINE.match(architecture):
            ignored = ["repeat_penalty", "presence_penalty"]
        if architecture in ("gptoss", "gpt-oss"):
            return Controls(ignored, always_thinks=True)
        can_think = bool(self._can("thinking"))
        uses_levels = _USES_LEVELS.search(self._modelfile()) is not None
        return Controls(ignored, has_switch=can_think, has_levels=can_think and uses_levels)

    def _speculation(self, draft_tokens: str | None) -> dict[str, str]:
        """A DRAFT layer turns it on. So does draft_num_predict, for a model with its own head."""
        if self.shown is None or self._before_0_30():
            return {}
        drafts = self._blobs("DRAFT")
        if draft_tokens == "0" or not (drafts or draft_tokens):
            return {"speculation": "none"}
        settings = {"speculation": "draft" if drafts else "draft-mtp"}
        if drafts:
            _, sha256 = drafts[0]
            settings["draft_model"] = f"sha256-{sha256[:12]}"
        if draft_tokens:
            settings["draft_tokens"] = draft_tokens
        return settings

    def _before_0_30(self) -> bool:
        return _BEFORE_0_30.match(self.engine_version or "") is not None

    def _can(self, capability: str) -> bool | None:
        capabilities = dig(self.shown, "capabilities")
        return capability in capabilities if capabilities else None

    def _modelfile(self) -> str:
        return text_at(self.shown, "modelfile") or ""

    def _blobs(self, commands: str) -> list[tuple[str, str]]:
        """The path and the SHA-256 on each of these lines. A blob is named after its hash."""
        line = rf"^(?:{commands}) (.*sha256[-:]([0-9a-f]{{64}}))\s*$"
        return re.findall(line, self._modelfile(), re.MULTILINE)

    def _parameters(self) -> dict[str, str]:
        parameters = {}
        for line in (text_at(self.shown, "parameters") or "").splitlines():
            words = line.split()
            if len(words) == 2:
                parameters[words[0]] = words[1]
        return parameters
