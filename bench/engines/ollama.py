"""Ollama, through its native API: its OpenAI-compatible one has no timings and drops settings."""

import json
import re
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.engines import identity
from bench.engines.answer import Answer
from bench.engines.base import Loaded
from bench.engines.chat import call_arguments, tool_schemas
from bench.engines.controls import Controls
from bench.engines.fields import count, dig, error_message, objects_at, seconds, text_at
from bench.engines.server import Rejected, Server
from bench.engines.settings import (
    ALWAYS_LISTED,
    POSITIVE,
    SWITCH,
    WHOLE,
    Setting,
    checked,
    native_values,
)
from bench.errors import BenchError, CouldNotFinish
from bench.records import Exchange, Message, ModelFile, Request, Sampling

SETTINGS = (
    Setting("context", ("num_ctx",), POSITIVE),
    Setting("gpu_layers", ("num_gpu",), WHOLE),
    Setting("main_gpu", ("main_gpu",), WHOLE),
    Setting("threads", ("num_thread",), POSITIVE),
    Setting("batch", ("num_batch",), POSITIVE),
    Setting("mmap", ("use_mmap",), SWITCH),
)
_SERVER_WIDE = (
    "Ollama reads flash attention and the cache type from OLLAMA_FLASH_ATTENTION and "
    "OLLAMA_KV_CACHE_TYPE when it starts. "
)
# Longer than any pause in a run, yet the card is freed if bench is killed.
KEEP_ALIVE = "30m"
UNLOAD_WAIT_S = 10.0
IDLE_WAIT_S = 1.0
_NOT_OFFERED = (403, 404, 405, 501)
# Ollama gives up on the 32nd equal token. Its thinking parser may hold back the last few.
LOOP_CHUNKS = 25

# Before 0.30 these ran on Ollama's own engine, whose sampler had penalties only in late 0.17.
_OWN_ENGINE = re.compile(
    r"deepseek(2|ocr)|gemma[34]|gpt-?oss|laguna|llama4|mistral3|mllama|nemotron_h|olmo3|qwen25vl"
    r"|qwen3|glm(4moelite|ocr)|lfm2"
)
_WITHOUT_PENALTIES = re.compile(r"0\.(?!17\.[5-7]\b)([0-9]|[12][0-9])\.")
# Signs, in a Modelfile, that the model takes a level of thinking.
_USES_LEVELS = re.compile(r"ThinkLevel|reasoning_effort|^RENDERER (glimmer|qwen3\.8)", re.MULTILINE)
_BLOB = re.compile(r"^(FROM|ADAPTER) (.*sha256[-:]([0-9a-f]{64}))\s*$", re.MULTILINE)
_BAD_CALL = re.compile(r"error parsing tool call: raw='(.*)'", re.DOTALL)


class OllamaAnswer(Answer):
    closing: Any = None

    def read(self, line: bytes, at: float) -> None:
        record = json.loads(line.decode(errors="replace"))
        if "error" in record:
            return self.fail(error_message(record))
        if message := record.get("message"):
            self.add(message.get("content"), message.get("thinking"), at)
            for call in message.get("tool_calls") or ():
                arguments = call["function"].get("arguments") or {}
                if not isinstance(arguments, str):
                    arguments = json.dumps(arguments, ensure_ascii=False)
                name = text_at(call, "function", "name") or ""
                self.add_call(object(), text_at(call, "id") or "", name, arguments, at)
        if record.get("done"):
            self.closing, self.over = record, True
            self.model = text_at(record, "model")
            self.outcome = "limit" if record.get("done_reason") == "length" else "stop"
            if record.get("done_reason") in ("load", "unload"):
                self.fail("Ollama did not take the request for a question.")
        return None

    def fail(self, error: str, status: int | None = None) -> None:
        # Ollama reports the model's malformed call as its own error. It is the model's doing.
        if call := _BAD_CALL.search(error):
            self.add_call(object(), "", "", call[1], time.perf_counter())
            self.outcome = "stop"
        else:
            super().fail(error, status)

    def ended(self) -> None:
        tail = (self.text or self.thinking)[-LOOP_CHUNKS:]
        repeated = len(tail) == LOOP_CHUNKS and len({piece.strip() for piece in tail}) == 1
        if self.outcome is None and repeated:
            self.outcome = "loop"

    def counters(self) -> dict[str, Any]:
        closing = self.closing or {}
        return {
            "prompt_tokens": count(closing.get("prompt_eval_count")),
            "cached_tokens": count(closing.get("prompt_eval_cached_count")),
            "output_tokens": count(closing.get("eval_count")),
            "prefill_s": seconds(closing.get("prompt_eval_duration"), 1e9),
            "decode_s": seconds(closing.get("eval_duration"), 1e9),
            "load_s": seconds(closing.get("load_duration"), 1e9),
        }


def model_names(server: Server) -> list[str]:
    return [name for entry in _listed(server, "/api/tags") if (name := text_at(entry, "name"))]


def version(server: Server) -> str | None:
    found = text_at(server.probe("/api/version"), "version")
    return None if found == "0.0.0" else found  # A build from source does not know its own.


def _listed(server: Server, path: str) -> list[dict[str, Any]]:
    return objects_at(server.probe(path), "models")


def _same(name: str, other: str | None) -> bool:
    return name.lower().removesuffix(":latest") == (other or "").lower().removesuffix(":latest")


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
        self._touched = False
        self._expiries: dict[str, str] | None = None
        self._sent = 0
        self.refresh()

    def refresh(self) -> None:
        server, choice = self._server, self._choice
        entry = self._entry("/api/tags", choice.model)
        if entry is None:
            known = [name.removesuffix(":latest") for name in model_names(server)]
            fix = f"Name one of them, or run `ollama pull {choice.model}`."
            raise identity.unknown_model(choice.model, f"Ollama at {server.address}", known, fix)
        self._name: str = entry["name"].removesuffix(":latest")
        shown = server.probe("/api/show", {"model": self._name})
        able = dig(shown, "capabilities")
        if dig(shown, "remote_host"):
            raise BenchError(f"'{self._name}' runs in Ollama's cloud. Name a local model.")
        if able and "completion" not in able:
            raise BenchError(f"'{self._name}' cannot chat. Name a model that writes text.")

        metadata = dig(shown, "model_info")
        facts = {
            "quantisation": text_at(shown, "details", "quantization_level"),
            "parameters": count(dig(metadata, "general.parameter_count")),
            "context_tokens": identity.trained_context(metadata),
            "can_think": "thinking" in able if able else None,
            "can_use_tools": "tools" in able if able else None,
            "source": identity.hub_source(self._name, text_at(metadata, "general.repo_url")),
        }
        self.info = identity.engine_info("ollama", version(server), choice.table)
        self.model = identity.identify(choice, entry["name"], _weights(shown, entry), facts)
        self.process = choice.rig.find_server(server.url)
        self._controls = _controls(shown, self.info.version)
        automatic = {"gpu_layers": "auto", "threads": "auto"}
        self._settings = ALWAYS_LISTED | automatic | _modelfile_settings(shown) | self._chosen

    @property
    def not_applied(self) -> list[str]:
        return self.ignores(Sampling())

    def ignores(self, sampling: Sampling) -> list[str]:
        return self._controls.ignores(sampling)

    def other_clients(self) -> bool | None:
        """Ollama counts no requests, but puts off a model's expiry whenever it falls idle."""
        before = self._expiries
        we_asked = self._server.requests_sent != self._sent
        self._sent = self._server.requests_sent
        deadline = time.monotonic() + IDLE_WAIT_S
        while True:
            try:
                now = self._expiries = _expiries(self._server)
            except BenchError:
                return None
            if self._name not in now:
                return None
            if before is None:
                return False
            changed = {name for name in now if now[name] != before.get(name)}
            if changed - {self._name}:
                return True  # Another model was used.
            if changed or not we_asked:
                return False
            if time.monotonic() > deadline:
                return True  # Our request is over, yet the model has not fallen idle.
            time.sleep(0.02)

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        wanted = self._fixed_context or context_tokens
        context = min(wanted, self.model.context_tokens or wanted)
        if self._loaded and self._options["num_ctx"] == context:
            return replace(self._loaded, seconds=None, settings=self._settings)
        cold = self._touched or self._unload()
        self._touched, self._loaded = True, None
        self._options["num_ctx"] = context
        started = time.perf_counter()
        try:
            self._server.ask("/api/generate", self._body(stream=False), wait_s=self._server.load_s)
        except Rejected as error:
            if error.status not in _NOT_OFFERED:
                raise CouldNotFinish(
                    f"Ollama could not load '{self._name}': {error}. Its own log has the cause."
                ) from error
            cold = False
        took = time.perf_counter() - started
        held = self._entry("/api/ps", self._name) or {}
        size, on_gpu = count(held.get("size")), count(held.get("size_vram"))
        share = min(on_gpu / size, 1.0) if size and on_gpu is not None else None
        self._loaded = Loaded(
            seconds=took if cold else None,
            context_tokens=count(held.get("context_length")) or context,
            gpu_share=share,
            backend="CPU" if share == 0 else None,
            settings=self._settings,
        )
        return self._loaded

    def chat(self, request: Request) -> Exchange:
        if request.timed and (failure := self._evict_cache()):
            return failure
        sampling = request.sampling
        options = sampling.model_dump(exclude={"think", "max_tokens"})
        options["num_predict"] = sampling.max_tokens
        if request.seed is not None:
            options["seed"] = request.seed
        body = self._body(options, stream=True, messages=[_message(m) for m in request.messages])
        if self.model.can_think:
            # Older versions refuse a level for a model that has none.
            body["think"] = sampling.think if self._controls.has_levels else bool(sampling.think)
        if request.json_schema is not None:
            body["format"] = request.json_schema
        if request.tools:
            body["tools"] = tool_schemas(request.tools)
        answer, exchange = self._server.stream("/api/chat", body, lambda: OllamaAnswer(request))
        identity.check_answered_by(answer.model, [self._name], self._server.address)
        return exchange

    def close(self) -> None:
        self._server.cut_streams()
        if self._touched:
            self._touched = False
            self._loaded = None
            with suppress(BenchError):
                self._unload()

    def _body(self, options: dict[str, Any] | None = None, **fields: Any) -> dict[str, Any]:
        """Every request repeats the load settings, since a change in any of them reloads."""
        return {
            "model": self._name,
            "options": self._options | (options or {}),
            "keep_alive": KEEP_ALIVE,
            "truncate": False,
            "shift": False,
        } | fields

    def _evict_cache(self) -> Exchange | None:
        """Ollama has no cache switch, and would count a template's cached preamble as read."""
        body = self._body({"num_predict": 1}, raw=True, stream=False, prompt=secrets.token_hex(3))
        _, exchange = self._server.stream("/api/generate", body, OllamaAnswer)
        # Whatever else went wrong, the question itself will meet it too.
        return exchange if exchange.fault else None

    def _entry(self, listing: str, name: str) -> dict[str, Any] | None:
        entries = _listed(self._server, listing)
        return next((entry for entry in entries if _same(name, text_at(entry, "name"))), None)

    def _unload(self) -> bool:
        """Whether the model is seen to be gone. It stays while someone else is using it."""
        self._server.probe("/api/generate", {"model": self._name, "keep_alive": 0})
        deadline = time.monotonic() + UNLOAD_WAIT_S
        while self._entry("/api/ps", self._name):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return self._server.probe("/api/ps") is not None


def _message(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.thinking:
        sent["thinking"] = message.thinking
    if message.role == "tool" and message.tool_calls:
        sent |= {"tool_name": message.tool_calls[0].name, "tool_call_id": message.tool_calls[0].id}
    elif message.tool_calls:
        sent["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call_arguments(call)}}
            for call in message.tool_calls
        ]
    return sent


def _expiries(server: Server) -> dict[str, str]:
    """When each loaded model is due to be unloaded."""
    expiries = {}
    for entry in _listed(server, "/api/ps"):
        name = text_at(entry, "name")
        expiry = text_at(entry, "expires_at")
        if name and expiry:
            expiries[name.removesuffix(":latest")] = expiry
    return expiries


def _controls(shown: Any, engine_version: str | None) -> Controls:
    architecture = text_at(shown, "model_info", "general.architecture") or ""
    ignored = []
    if _OWN_ENGINE.match(architecture) and _WITHOUT_PENALTIES.match(engine_version or ""):
        ignored = ["repeat_penalty", "presence_penalty"]
    if architecture in ("gptoss", "gpt-oss"):
        return Controls(ignored, always_thinks=True)
    can_think = "thinking" in (dig(shown, "capabilities") or ())
    uses_levels = _USES_LEVELS.search(text_at(shown, "modelfile") or "") is not None
    return Controls(ignored, has_switch=can_think, has_levels=can_think and uses_levels)


def _weights(shown: Any, entry: dict[str, Any]) -> list[ModelFile]:
    """Blobs are named by their SHA-256. A second FROM is a vision projector, which text skips."""
    blobs = _BLOB.findall(text_at(shown, "modelfile") or "")
    used = blobs[:1] + [blob for blob in blobs[1:] if blob[0] == "ADAPTER"]
    files = []
    for _, path, sha256 in used:
        try:
            size = Path(path).stat().st_size
        except (OSError, ValueError):
            # The listed size also counts the template and the licence: a few kilobytes.
            size = (count(entry.get("size")) or 0) if len(blobs) == 1 else 0
        files.append(ModelFile(name=f"sha256-{sha256}", size_bytes=size or None, sha256=sha256))
    return files


def _modelfile_settings(shown: Any) -> dict[str, str]:
    lines = (text_at(shown, "parameters") or "").splitlines()
    values = {words[0]: words[1] for words in map(str.split, lines) if len(words) == 2}
    return {
        row.name: row.normal(values[row.native[0]])
        for row in SETTINGS
        if row.native[0] in values and row.name != "context"
    }
