"""Ollama, through its native API: its OpenAI-compatible one has no timings and drops settings."""

import secrets
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bench.engines import identity
from bench.engines.base import Loaded
from bench.engines.chat import call_arguments, tool_schemas
from bench.engines.fields import count, objects_at, text_at
from bench.engines.ollama_model import SETTINGS, OllamaModel
from bench.engines.ollama_stream import OllamaAnswer
from bench.engines.programs import environment_of
from bench.engines.server import Rejected, Server
from bench.engines.settings import ALWAYS_LISTED, checked, native_values
from bench.engines.traffic import OllamaTrafficWatch
from bench.errors import BenchError, CouldNotFinish
from bench.records import Exchange, Message, Request, Sampling

# Longer than any pause in a run, yet the card is freed if bench is killed.
KEEP_ALIVE = "30m"
UNLOAD_WAIT_S = 10.0

_NOT_OFFERED = (403, 404, 405, 501)  # What a gateway says of a path that it does not pass on.
_SERVER_WIDE = (
    "Ollama reads flash attention and the cache type from OLLAMA_FLASH_ATTENTION and "
    "OLLAMA_KV_CACHE_TYPE when it starts. "
)


def model_names(server: Server) -> list[str]:
    names = [text_at(model, "name") for model in _models(server, "/api/tags")]
    return [name for name in names if name]


def version(server: Server) -> str | None:
    found = text_at(server.probe("/api/version"), "version")
    return None if found == "0.0.0" else found  # A build from source does not know its own.


class Ollama:
    """A gateway in front of it may pass on only the list and the chat. The rest is then unknown."""

    known_unloaded = True
    sets_slots = False

    def __init__(self, server: Server, choice: identity.EngineChoice) -> None:
        self._server = server
        self._choice = choice
        self._chosen = checked(choice.settings, SETTINGS, "Ollama", _SERVER_WIDE)
        self._options = native_values(self._chosen, SETTINGS)
        self._fixed_context = self._options.get("num_ctx")
        self._loaded: Loaded | None = None
        self._we_loaded_it = False
        self.refresh()
        self._traffic = OllamaTrafficWatch(server, self._name)

    def ignores(self, sampling: Sampling) -> list[str]:
        return self._controls.ignores(sampling)

    def refresh(self) -> None:
        server = self._server
        choice = self._choice
        listed = self._find("/api/tags", choice.model)
        if listed is None:
            known = [name.removesuffix(":latest") for name in model_names(server)]
            fix = f"Name one of them, or run `ollama pull {choice.model}`."
            raise identity.unknown_model(choice.model, f"Ollama at {server.address}", known, fix)
        self._name: str = listed["name"].removesuffix(":latest")
        self.info = identity.engine_info("ollama", version(server), choice.table)
        shown = server.probe("/api/show", {"model": self._name})
        model = OllamaModel(self._name, shown, self.info.version)
        model.refuse_if_unusable()

        files = model.weights(count(listed.get("size")))
        self.model = identity.identify(choice, listed["name"], files, model.facts())
        self.process = choice.rig.find_server(server.url)
        self._controls = model.controls()
        self._runs_on_mlx = model.runs_on_mlx
        automatic = {"gpu_layers": "auto", "threads": "auto"}
        self._settings = ALWAYS_LISTED | automatic | model.settings() | self._chosen

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        wanted = self._fixed_context or context_tokens
        context = min(wanted, self.model.context_tokens or wanted)
        if self._loaded and self._options["num_ctx"] == context:
            return replace(self._loaded, seconds=None, settings=self._settings)
        # A new context reloads the model by itself. Before the first load it may be there already.
        from_cold = self._we_loaded_it or self._unload()
        self._we_loaded_it = True
        self._loaded = None
        self._options["num_ctx"] = context
        started = time.perf_counter()
        try:
            self._server.ask("/api/generate", self._body(stream=False), wait_s=self._server.load_s)
        except Rejected as error:
            if error.status not in _NOT_OFFERED:
                raise CouldNotFinish(
                    f"Ollama could not load '{self._name}': {error}. Its own log has the cause."
                ) from error
            from_cold = False
        took = time.perf_counter() - started

        running = self._find("/api/ps", self._name) or {}
        gpu_share = _gpu_share(running)
        self._loaded = Loaded(
            seconds=took if from_cold else None,
            context_tokens=count(running.get("context_length")) or context,
            gpu_share=gpu_share,
            backend="CPU" if gpu_share == 0 else None,
            settings=self._settings,
            slots=self._slots(),
        )
        return self._loaded

    def chat(self, request: Request) -> Exchange:
        if request.timed:
            eviction = self._evict_cache()
            if eviction.fault:  # Whatever else went wrong, the question itself will meet it too.
                return eviction
        body = self._chat_body(request)
        answer, exchange = self._server.stream("/api/chat", body, lambda: OllamaAnswer(request))
        identity.check_answered_by(answer.model, [self._name], self._server.address)
        if request.timed:
            self._traffic.note_timed(exchange, answer.queued_s())
        if self._runs_on_mlx and exchange.decode_s and exchange.output_tokens:
            # Its time includes the first token, which every other engine counts as prefill.
            decode_s = exchange.decode_s * (exchange.output_tokens - 1) / exchange.output_tokens
            return exchange.model_copy(update={"decode_s": decode_s or None})
        return exchange

    def other_clients(self) -> bool | None:
        return self._traffic.other_clients()

    def close(self) -> None:
        self._server.cut_streams()
        if self._we_loaded_it:
            self._we_loaded_it = False
            self._loaded = None
            with suppress(BenchError):
                self._unload()

    def _chat_body(self, request: Request) -> dict[str, Any]:
        sampling = request.sampling
        options = sampling.model_dump(exclude={"think", "max_tokens"})
        options["num_predict"] = sampling.max_tokens
        if request.seed is not None:
            options["seed"] = request.seed
        messages = [_message(message) for message in request.messages]
        body = self._body(options, stream=True, messages=messages)
        if self.model.can_think:
            # Older versions refuse a level for a model that has none.
            body["think"] = sampling.think if self._controls.has_levels else bool(sampling.think)
        if request.json_schema is not None:
            body["format"] = request.json_schema
        if request.tools:
            body["tools"] = tool_schemas(request.tools)
        return body

    def _body(self, options: dict[str, Any] | None = None, **fields: Any) -> dict[str, Any]:
        """Every request repeats the load settings, since a change in any of them reloads."""
        return {
            "model": self._name,
            "options": self._options | (options or {}),
            "keep_alive": KEEP_ALIVE,
            "truncate": False,
            "shift": False,
            **fields,
        }

    def _evict_cache(self) -> Exchange:
        """Ollama has no cache switch, and would count a template's cached preamble as read."""
        body = self._body({"num_predict": 1}, raw=True, stream=False, prompt=secrets.token_hex(3))
        answer, exchange = self._server.stream("/api/generate", body, OllamaAnswer)
        self._traffic.queued_s = answer.queued_s()
        return exchange

    def _slots(self) -> int | None:
        """Its API does not tell, so they are known only where its environment sets them."""
        if self.process is None:
            return None
        environment = environment_of(self.process.pid, self._choice.rig)
        slots = environment.get("OLLAMA_NUM_PARALLEL", "")
        if not slots.isdecimal():
            return None
        return int(slots) or None

    def _find(self, listing: str, name: str) -> dict[str, Any] | None:
        for model in _models(self._server, listing):
            if _plain_name(text_at(model, "name") or "") == _plain_name(name):
                return model
        return None

    def _unload(self) -> bool:
        """Whether the model is seen to be gone. It stays while someone else is using it."""
        self._server.probe("/api/generate", {"model": self._name, "keep_alive": 0})
        deadline = time.monotonic() + UNLOAD_WAIT_S
        while self._find("/api/ps", self._name):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return self._server.probe("/api/ps") is not None


def _models(server: Server, listing: str) -> list[dict[str, Any]]:
    return objects_at(server.probe(listing), "models")


def _plain_name(name: str) -> str:
    return name.lower().removesuffix(":latest")


def _gpu_share(running: dict[str, Any]) -> float | None:
    size = count(running.get("size"))
    on_gpu = count(running.get("size_vram"))
    if not size or on_gpu is None:
        return None
    return min(on_gpu / size, 1.0)


def _message(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.thinking:
        sent["thinking"] = message.thinking
    if message.role == "tool" and message.tool_calls:
        sent["tool_name"] = message.tool_calls[0].name
        sent["tool_call_id"] = message.tool_calls[0].id
    elif message.tool_calls:
        sent["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call_arguments(call)}}
            for call in message.tool_calls
        ]
    return sent
