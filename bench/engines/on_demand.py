"""Servers that load models on request: llama-swap, llama-server as a router, and LM Studio.

Little can be known of a model before they load it, so `info` and `model` grow at the first load.
"""

import re
import shlex
import time
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from bench.engines import dialects
from bench.engines.base import Loaded
from bench.engines.chat import Chat
from bench.engines.compatible import Outside, entries, names_of
from bench.engines.dialects import Entry, Facts
from bench.engines.fields import count, dig, objects_at, text_at
from bench.engines.server import Rejected, Server
from bench.engines.settings import (
    POSITIVE,
    SWITCH,
    Setting,
    checked,
    flag_value,
    native_values,
    shown,
)
from bench.errors import BenchError, CouldNotFinish
from bench.records import Exchange, Request


class _OnDemand(Outside):
    known_unloaded = False
    _held = False

    def _unload(self) -> None:
        raise NotImplementedError

    def _start(self) -> None:
        raise NotImplementedError

    def _inspect(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        if self._held:
            self._inspect()

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        return self._loaded(None if self._held else self._reload())

    def _reload(self) -> float:
        self._held = False
        self._unload()
        started = time.perf_counter()
        try:
            self._start()
        except Rejected as error:
            raise CouldNotFinish(
                f"'{self._name}' did not load: {error}. The server's own log has the cause."
            ) from error
        took = time.perf_counter() - started
        self._held = True
        self._inspect()
        return took

    def close(self) -> None:
        self._server.cut_streams()
        if self._held:
            self._held = False
            with suppress(BenchError):
                self._unload()


class Swapped(_OnDemand):
    """The engine on record is the one behind the proxy."""

    def _open(self) -> None:
        self._refuse_settings()
        self._prefix = f"/upstream/{quote(self._name)}"
        self._learn(self._dialect, None, Facts())

    def _unload(self) -> None:
        self._server.probe(f"/api/models/unload/{quote(self._name)}", {})

    def _start(self) -> None:
        # Loading first also keeps the proxy's progress messages out of the model's thinking.
        self._server.ask(f"{self._prefix}/v1/models", wait_s=self._server.load_s)

    def _inspect(self) -> None:
        self.process = self._choice.rig.find_server(self._server.url)  # It has a child only now.
        with closing(Server(self._server.url + self._prefix, self._choice.table)) as upstream:
            listed = entries(upstream)
            dialect = dialects.by_owner(listed) or dialects.GENERIC
            entry = next((e for e in listed if self._name in names_of(e)), None)
            entry = entry or (listed[0] if len(listed) == 1 else self._entry)
            running = objects_at(self._server.probe("/running"), "running")
            command = next((text_at(r, "cmd") for r in running if r.get("model") == self._name), "")
            argv: list[str] = []
            with suppress(ValueError):
                argv = shlex.split((command or "").replace("\\\n", " "), comments=True)
            self._learn(dialect, dialect.version(upstream), dialect.facts(upstream, entry, argv))
        self._chat = Chat(self._server, dialect, [self._name, *names_of(entry)], self._prefix)


class Routed(_OnDemand):
    def _open(self) -> None:
        self._refuse_settings()
        self._version = self._dialect.version(self._server)
        path = flag_value(_arguments(self._entry), ("--model", "-m"))
        self._learn(self._dialect, self._version, Facts(path=path))

    def _unload(self) -> None:
        self._server.probe("/models/unload", {"model": self._name})
        self._wait_while("loaded", "sleeping", "loading")

    def _start(self) -> None:
        self._server.ask("/models/load", {"model": self._name})
        if self._wait_while("loading") != "loaded":
            raise Rejected("the router's server for it stopped")

    def _wait_while(self, *states: str) -> str | None:
        deadline = time.monotonic() + self._server.load_s
        while time.monotonic() < deadline:
            self._entry = next(
                (e for e in entries(self._server) if e["id"] == self._name), self._entry
            )
            if (state := text_at(self._entry, "status", "value")) not in states:
                return state
            time.sleep(0.02)
        raise CouldNotFinish(f"'{self._name}' stays {states[0]} at {self._server.address}.")

    def _inspect(self) -> None:
        facts = self._dialect.facts(self._server, self._entry, _arguments(self._entry))
        self._learn(self._dialect, self._version, facts)


def _arguments(entry: Entry) -> list[str]:
    return [str(word) for word in dig(entry, "status", "args") or ()]


LM_STUDIO_SETTINGS = (
    Setting("context", ("context_length",), POSITIVE),
    Setting("flash_attention", ("flash_attention",), SWITCH),
    Setting("batch", ("eval_batch_size",), POSITIVE),
    Setting("kv_offload", ("offload_kv_cache_to_gpu",), SWITCH),
    Setting("experts", ("num_experts",), POSITIVE),
)
_WITH_STATISTICS = "/api/v0/chat/completions"
_RUNTIMES = {"cuda": "CUDA", "rocm": "ROCm", "vulkan": "Vulkan", "metal": "Metal", "mlx": "Metal"}


class LmStudio(_OnDemand):
    """A model that the owner loaded, with settings of their own, is used and left as it is."""

    def _open(self) -> None:
        self._chosen = checked(self._choice.settings, LM_STUDIO_SETTINGS, "LM Studio")
        self._runtime: Any = None
        self._context: int | None = None
        card, instance = self._card()
        self._ours = bool(card) and not instance
        if self._chosen and not self._ours:
            raise BenchError(
                f"--set needs bench to load '{self._name}' itself. Eject it in LM Studio (0.4 or "
                "later), then try again."
            )
        self._describe()

    def _card(self) -> tuple[Entry, Entry]:
        for card in objects_at(self._server.probe("/api/v1/models"), "models"):
            instances = objects_at(card, "loaded_instances")
            named = [instance for instance in instances if instance.get("id") == self._name]
            if named or card.get("key") == self._name:
                return card, next(iter(named), {})
        return {}, {}

    def _describe(self) -> None:
        card, instance = self._card()
        held = dig(instance, "config") or {}
        settings = {
            row.name: shown(held[row.native[0]])
            for row in LM_STUDIO_SETTINGS
            if row.native[0] in held and (row.name != "context" or row.name in self._chosen)
        }
        model = {
            "quantisation": text_at(card, "quantization", "name"),
            "context_tokens": count(card.get("max_context_length")),
            "can_think": bool(dig(card, "capabilities", "reasoning")) if card else None,
        }
        facts = Facts(None, count(held.get("context_length")), model, settings)
        self._learn(self._dialect, text_at(self._runtime, "version"), facts)

    def refresh(self) -> None:
        self._describe()

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        wanted = int(self._chosen.get("context", context_tokens))
        context = min(wanted, self.model.context_tokens or wanted)
        took = None
        if self._ours and (context != self._context or not self._held):
            self._context = context
            took = self._reload()
        elif self._runtime is None:
            self._inspect()
        runtime = re.search("|".join(_RUNTIMES), text_at(self._runtime, "name") or "")
        return replace(self._loaded(took), backend=_RUNTIMES[runtime[0]] if runtime else None)

    def _unload(self) -> None:
        self._server.probe("/api/v1/models/unload", {"instance_id": self._name})

    def _start(self) -> None:
        options = native_values(self._chosen, LM_STUDIO_SETTINGS) | {
            "context_length": self._context
        }
        body = {"model": self._name, **options}
        self._server.ask("/api/v1/models/load", body, wait_s=self._server.load_s)

    def _inspect(self) -> None:
        if self._runtime is None:
            # Only an answer names the runtime, which is what decides the speed.
            hello = [{"role": "user", "content": "Hi"}]
            body = {"model": self._name, "messages": hello, "max_tokens": 1, "stream": False}
            self._runtime = {}
            with suppress(Rejected):
                reply = self._server.ask(_WITH_STATISTICS, body, wait_s=self._server.load_s)
                self._runtime = dig(reply, "runtime") or {}
        self._describe()

    def chat(self, request: Request) -> Exchange:
        # Tools are documented on the OpenAI-compatible path only.
        if self._runtime and not request.tools:
            return self._chat.ask(request, _WITH_STATISTICS)
        return super().chat(request)
