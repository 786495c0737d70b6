"""LM Studio. A model that the owner loaded, with settings of their own, is left as it is."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bench.engines.base import Loaded
from bench.engines.dialects import ServedModel
from bench.engines.fields import count, dig, objects_at, text_at
from bench.engines.on_demand import OnDemandEngine, on_another_machine
from bench.engines.programs import printed_by
from bench.engines.server import Rejected
from bench.engines.settings import POSITIVE, SWITCH, Setting, as_setting, checked, native_values
from bench.errors import BenchError
from bench.records import Exchange, Request

SETTINGS = (
    Setting("context", ("context_length",), POSITIVE),
    Setting("flash_attention", ("flash_attention",), SWITCH),
    Setting("batch", ("eval_batch_size",), POSITIVE),
    Setting("kv_offload", ("offload_kv_cache_to_gpu",), SWITCH),
    Setting("experts", ("num_experts",), POSITIVE),
)
# Where LM Studio installs its command, now and in earlier versions.
LMS_PATHS = ("~/.lmstudio/bin/lms", "~/.cache/lm-studio/bin/lms")

_CHAT_WITH_STATISTICS = "/api/v0/chat/completions"
_BACKENDS = {"cuda": "CUDA", "rocm": "ROCm", "vulkan": "Vulkan", "metal": "Metal", "mlx": "Metal"}


class LmStudio(OnDemandEngine):
    _ours_to_load = False
    _context: int | None = None  # That we loaded it with.
    _runtime: Any = None  # Its name and version, from the first answer.

    def refresh(self) -> None:
        self._describe()

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        wanted = int(self._chosen.get("context", context_tokens))
        context = min(wanted, self.model.context_tokens or wanted)
        seconds = None
        if self._ours_to_load and (context != self._context or not self._we_loaded_it):
            self._context = context
            seconds = self._reload()
        elif self._runtime is None:
            self._inspect()
        return replace(self._loaded(seconds), backend=self._backend())

    def chat(self, request: Request) -> Exchange:
        # Tools are documented on the OpenAI-compatible path only.
        if self._runtime and not request.tools:
            return self._chat.ask(request, _CHAT_WITH_STATISTICS)
        return super().chat(request)

    def _open(self) -> None:
        self._chosen = checked(self._choice.settings, SETTINGS, "LM Studio")
        card, instance = self._card_and_instance()
        self._ours_to_load = bool(card) and not instance
        if self._chosen and not self._ours_to_load:
            raise BenchError(
                f"--set needs bench to load '{self._name}' itself. Eject it in LM Studio (0.4 or "
                "later), then try again."
            )
        self._describe()

    def _card_and_instance(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The model's description, and its loaded instance. Each is empty if there is none."""
        for card in objects_at(self._server.probe("/api/v1/models"), "models"):
            for instance in objects_at(card, "loaded_instances"):
                if instance.get("id") == self._name:
                    return card, instance
            if card.get("key") == self._name:
                return card, {}
        return {}, {}

    def _describe(self) -> None:
        card, instance = self._card_and_instance()
        config = dig(instance, "config") or {}
        settings = {}
        for setting in SETTINGS:
            sized_by_us = setting.name == "context" and "context" not in self._chosen
            if setting.native[0] in config and not sized_by_us:
                settings[setting.name] = as_setting(config[setting.native[0]])
        served = ServedModel(
            context_tokens=count(config.get("context_length")),
            model={
                "quantisation": text_at(card, "quantization", "name"),
                "context_tokens": count(card.get("max_context_length")),
                "can_think": bool(dig(card, "capabilities", "reasoning")) if card else None,
            },
            settings=settings,
            slots=count(config.get("parallel")) or None,
        )
        self._learn(self._dialect, text_at(self._runtime, "version"), served)

    def _backend(self) -> str | None:
        runtime = text_at(self._runtime, "name") or ""
        for word, backend in _BACKENDS.items():
            if word in runtime:
                return backend
        return None

    def _unload(self) -> None:
        self._server.probe("/api/v1/models/unload", {"instance_id": self._name})

    def _start(self) -> None:
        options = native_values(self._chosen, SETTINGS)
        body = {"model": self._name, **options, "context_length": self._context}
        self._server.ask("/api/v1/models/load", body, wait_s=self._server.load_s)

    def _inspect(self) -> None:
        if self._runtime is None:
            # Only an answer names the runtime, which is what decides the speed.
            hello = [{"role": "user", "content": "Hi"}]
            body = {"model": self._name, "messages": hello, "max_tokens": 1, "stream": False}
            reply = None
            with suppress(Rejected):
                reply = self._server.ask(_CHAT_WITH_STATISTICS, body, wait_s=self._server.load_s)
            if self._is_linked():
                raise on_another_machine(self._name, "LM Link")
            self._runtime = dig(reply, "runtime") or {}
        self._describe()

    def _is_linked(self) -> bool:
        """Its API shows another machine's model as a local one. Only its command tells."""
        rig = self._choice.rig
        if self.process is None and not rig.remote:
            return False
        for lms in LMS_PATHS:
            with suppress(BenchError, ValueError):
                loaded = json.loads(printed_by([lms, "ps", "--json"], rig))
                ours = [one for one in objects_at(loaded) if one.get("identifier") == self._name]
                return any(model.get("deviceIdentifier") for model in ours)
        return False
