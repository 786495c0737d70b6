"""One model on an OpenAI-compatible server that somebody else started, and that stays as it is."""

import json
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from bench.engines import identity
from bench.engines.answer import call_arguments, count, dig, objects_at, text_at, tool_schemas
from bench.engines.base import Loaded, Process
from bench.engines.dialects import GENERIC, Dialect, Entry, Facts
from bench.engines.events import EventAnswer
from bench.engines.hub import shards
from bench.engines.server import Server
from bench.engines.settings import ALWAYS_LISTED, checked
from bench.errors import BenchError
from bench.records import Exchange, Message, ModelFile, Request

# A reply also ends at "length" when the context is full. Nearly a chunk for each token that was
# allowed shows that it did not.
CHUNKS_AT_THE_LIMIT = 0.9

_NOT_IN_OPENAI = ("top_k", "min_p", "repeat_penalty", "chat_template_kwargs")


def entries(server: Server, path: str = "/v1/models") -> list[Entry]:
    return [entry for entry in objects_at(server.probe(path), "data") if text_at(entry, "id")]


def choose(listed: Sequence[Entry], name: str, server: Server) -> Entry:
    """By its exact name, else by the one name that differs only in folders or case."""
    for same in (str, lambda text: identity.public_name(text).casefold()):
        found = [entry for entry in listed if same(name) in map(same, names_of(entry))]
        if len(found) == 1 or (found and same is str):
            return found[0]
    known = [entry["id"] for entry in listed]
    raise identity.unknown_model(name, server.address, known, "Name one of them with --model.")


def names_of(entry: Entry) -> list[str]:
    aliases = entry.get("aliases")
    more = [name for name in aliases if isinstance(name, str)] if isinstance(aliases, list) else []
    return [entry["id"], *more]


def unapplied(dialect: Dialect, facts: Facts) -> list[str]:
    no_switch = facts.template is not None and "enable_thinking" not in facts.template
    return list(dict.fromkeys([*dialect.not_applied, *["think"] * no_switch]))


class Chat:
    """The one client for all dialects."""

    def __init__(self, server: Server, dialect: Dialect, names: Sequence[str]) -> None:
        """The first name is asked for. The server may answer under any of them."""
        self._server, self._dialect, self._names = server, dialect, names
        self._refused: tuple[str, ...] = ()
        self._counts_unstreamed = True
        self.tokenizer_prefix = ""
        server.reuse_connections = dialect.reuse_connections

    def ask(self, request: Request, path: str = "/v1/chat/completions") -> Exchange:
        answer, exchange = self._server.stream(path, self._body(request), EventAnswer)
        strict = (
            self._dialect is GENERIC and not self._refused and answer.error_status in (400, 422)
        )
        if strict and any(name in (answer.error or "") for name in _NOT_IN_OPENAI):
            self._refused = _NOT_IN_OPENAI
            return self.ask(request, path)
        identity.check_answered_by(answer.model, self._names, self._server.address)
        if exchange.error is not None:
            return exchange
        counts: dict[str, int | None] = {}
        if request.timed and exchange.output_tokens is None and exchange.outcome == "limit":
            limit = request.sampling.max_tokens
            reached = CHUNKS_AT_THE_LIMIT * limit <= exchange.chunks <= limit
            counts["output_tokens"] = limit if reached else None
        if request.timed and exchange.prompt_tokens is None:
            counts["prompt_tokens"] = self._count_prompt(request, path)
        if exchange.thinking and exchange.thinking_tokens is None:
            tokens = self._count_tokens(exchange.thinking)
            counts["thinking_tokens"] = tokens and min(tokens, exchange.output_tokens or tokens)
        return exchange.model_copy(update=counts) if counts else exchange

    def _count_prompt(self, request: Request, path: str) -> int | None:
        """Some servers, such as llama-cpp-python, count only in a reply that is not streamed."""
        if not self._counts_unstreamed:
            return None
        body = self._body(request) | {"stream": False, "max_tokens": 1}
        del body["stream_options"]
        try:
            reply = self._server.ask(path, body, wait_s=self._server.load_s)
        except BenchError:
            return None
        tokens = count(dig(reply, "usage", "prompt_tokens"))
        self._counts_unstreamed = bool(tokens)
        return tokens

    def _count_tokens(self, text: str) -> int | None:
        if self._dialect.tokenizer is None:
            return None
        path, field, options = self._dialect.tokenizer
        body = {"model": self._names[0], field: text, **options}
        try:
            tokens = dig(self._server.ask(self.tokenizer_prefix + path, body), "tokens")
        except BenchError:
            return None
        return len(tokens) if isinstance(tokens, list) else None

    def _body(self, request: Request) -> dict[str, Any]:
        sampling, dialect = request.sampling, self._dialect
        body = {
            "model": self._names[0],
            "messages": [_message(message) for message in request.messages],
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_tokens": sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k if sampling.top_k > 0 else dialect.no_top_k,
            "min_p": sampling.min_p,
            dialect.repeat_penalty: sampling.repeat_penalty,
            "presence_penalty": sampling.presence_penalty,
            "chat_template_kwargs": {"enable_thinking": sampling.think},
            **dialect.always,
        }
        if request.seed is not None:
            body["seed"] = request.seed
        if request.tools:
            body["tools"] = tool_schemas(request.tools)
        if request.timed:
            body |= dialect.timed(request)
        for name in self._refused:
            del body[name]
        return body


def _message(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.thinking:
        sent["reasoning_content"] = message.thinking
    if message.role == "tool" and message.tool_calls:
        sent["tool_call_id"] = message.tool_calls[0].id
    elif message.tool_calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(call_arguments(call), ensure_ascii=False),
                },
            }
            for call in message.tool_calls
        ]
    return sent


class Outside:
    known_unloaded = True

    def __init__(self, server: Server, order: identity.Order, dialect: Dialect, entry: Entry):
        self._server, self._order, self._dialect, self._entry = server, order, dialect, entry
        self._name: str = entry["id"]
        self.process: Process | None = order.host.find_server(server.url)
        self._chat = Chat(server, dialect, names_of(entry))
        self._open()

    def _open(self) -> None:
        self._refuse_settings()
        argv = self.process.argv if self.process else ()
        facts = self._dialect.facts(self._server, self._entry, argv)
        identity.check_answered_by(facts.serving, [self._name], self._server.address)
        self._learn(self._dialect, self._dialect.version(self._server), facts)

    def _refuse_settings(self) -> None:
        advice = "Its settings are fixed by whoever started it. "
        checked(self._order.settings, (), f"the server at {self._server.address}", advice)

    def _learn(self, dialect: Dialect, version: str | None, facts: Facts) -> None:
        self._facts = facts
        self.info = identity.engine_info(dialect.name, version, self._order.table)
        self.not_applied = unapplied(dialect, facts)
        path = self._on_the_rig(facts.path)
        files: list[ModelFile] = self._order.host.hash_weights(path) if path else []
        known = [{"source": identity.hub_source(facts.path)}, facts.model]
        if path and files and path.lower().endswith(".gguf"):
            # The engine has loaded it, so a header that we cannot read is only less to tell.
            with suppress(BenchError):
                known.append(identity.from_gguf(self._order.host, path))
        if not files and facts.path and facts.path.lower().endswith(".gguf"):
            files = [ModelFile(name=name) for name in shards(identity.file_name(facts.path))]
        self.model = identity.identify(self._order, self._name, files, *known)

    def _on_the_rig(self, path: str | None) -> str | None:
        """A file of that name on this machine is the engine's only if the engine runs here."""
        if path is None or not (self.process or self._order.host.remote):
            return None
        if path.startswith("/") or PureWindowsPath(path).is_absolute():
            return path
        return posixpath.join(self.process.cwd, path) if self.process and self.process.cwd else None

    def load(self, context_tokens: int) -> Loaded:
        return self._loaded(None)

    def _loaded(self, seconds: float | None, backend: str | None = None) -> Loaded:
        settings = ALWAYS_LISTED | self._facts.settings
        return Loaded(seconds, self._facts.context_tokens, None, backend, settings)

    def chat(self, request: Request) -> Exchange:
        return self._chat.ask(request)

    def close(self) -> None:
        """Unloading would leave the owner's server with nothing to answer with."""
