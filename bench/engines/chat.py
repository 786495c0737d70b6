"""Asking a question in OpenAI's protocol, in any of its dialects."""

import json
from collections.abc import Sequence
from typing import Any

from bench.engines import identity
from bench.engines.answer import StreamedAnswer
from bench.engines.dialects import GENERIC, Dialect
from bench.engines.events import EventAnswer
from bench.engines.fields import count, dig
from bench.engines.server import Server
from bench.engines.traffic import TrafficWatch
from bench.errors import BenchError
from bench.records import Exchange, Message, Request, ToolCall, ToolSpec

# A reply also ends at "length" when the context is full. Nearly a chunk for each token that was
# allowed shows that it did not.
CHUNKS_AT_THE_LIMIT = 0.9

# Fields that a strict server may refuse. Where it names one, its whole group is left out.
_NOT_IN_OPENAI = ("top_k", "min_p", "repeat_penalty", "chat_template_kwargs")
_STRUCTURED_OUTPUT = ("response_format", "json_schema")


class Chat:
    def __init__(
        self, server: Server, dialect: Dialect, names: Sequence[str], prefix: str = ""
    ) -> None:
        """The first name is asked for, and the server may answer under any of them.

        `prefix` is the path at which a proxy offers the engine's own endpoints.
        """
        self._server = server
        self._dialect = dialect
        self._names = names
        self._prefix = prefix
        self._refused: frozenset[str] = frozenset()
        self._counts_unstreamed = True
        self.traffic = TrafficWatch(server, dialect.traffic, prefix, names[0])
        server.wire.reuse_connections = dialect.reuse_connections

    def ask(self, request: Request, path: str = "/v1/chat/completions") -> Exchange:
        body = self._body(request)
        answer, exchange = self._server.stream(path, body, lambda: EventAnswer(request))
        refused = self._refused_fields(answer)
        if refused & body.keys():
            self._refused |= refused
            return self.ask(request, path)
        identity.check_answered_by(answer.model, self._names, self._server.address)
        if exchange.error is not None:
            return exchange
        return exchange.model_copy(update=self._missing_counts(request, exchange, path))

    def _refused_fields(self, answer: StreamedAnswer) -> set[str]:
        """The fields that the server would not take, and that a request can do without."""
        if answer.error_status not in (400, 422, 500, 501):
            return set()
        groups: list[Sequence[str]] = [_STRUCTURED_OUTPUT]
        if self._dialect is GENERIC:
            groups += [_NOT_IN_OPENAI, ["reasoning_effort"]]
        refused: set[str] = set()
        for group in groups:
            if any(name in (answer.error or "") for name in group):
                refused.update(group)
        return refused

    def _missing_counts(
        self, request: Request, exchange: Exchange, path: str
    ) -> dict[str, int | None]:
        """Token counts that the stream lacked, found in other ways."""
        counts: dict[str, int | None] = {}
        limit = request.sampling.max_tokens
        if request.timed and exchange.output_tokens is None and exchange.outcome == "limit":
            reached = CHUNKS_AT_THE_LIMIT * limit <= exchange.chunks <= limit
            counts["output_tokens"] = limit if reached else None
        if request.timed and exchange.prompt_tokens is None:
            counts["prompt_tokens"] = self._count_prompt(request, path)
        if exchange.thinking and exchange.thinking_tokens is None:
            tokens = self._count_tokens(exchange.thinking)
            if tokens and exchange.output_tokens:
                tokens = min(tokens, exchange.output_tokens)
            counts["thinking_tokens"] = tokens
        return counts

    def _count_prompt(self, request: Request, path: str) -> int | None:
        """Some servers, such as llama-cpp-python, count only in a reply that is not streamed."""
        if not self._counts_unstreamed:
            return None
        body = self._body(request) | {"stream": False, "max_tokens": 1}
        del body["stream_options"]
        self._server.count_request()
        try:
            reply = self._server.ask(path, body, wait_s=self._server.load_s)
        except BenchError:
            return None
        tokens = count(dig(reply, "usage", "prompt_tokens"))
        self._counts_unstreamed = bool(tokens)
        return tokens

    def _count_tokens(self, text: str) -> int | None:
        tokenizer = self._dialect.tokenizer
        if tokenizer is None:
            return None
        body = {"model": self._names[0], tokenizer.text_field: text, **tokenizer.options}
        try:
            tokens = dig(self._server.ask(self._prefix + tokenizer.path, body), "tokens")
        except BenchError:
            return None
        return len(tokens) if isinstance(tokens, list) else None

    def _body(self, request: Request) -> dict[str, Any]:
        sampling = request.sampling
        dialect = self._dialect
        body: dict[str, Any] = {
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
            "chat_template_kwargs": {"enable_thinking": bool(sampling.think)},
            **dialect.always,
        }
        if isinstance(sampling.think, str):
            # Older servers pass it on to the template only in the second form.
            body["reasoning_effort"] = sampling.think
            body["chat_template_kwargs"]["reasoning_effort"] = sampling.think
        if request.json_schema is not None:
            shape = {"name": "answer", "schema": request.json_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        if request.seed is not None:
            body["seed"] = request.seed
        if request.tools:
            body["tools"] = tool_schemas(request.tools)
        if request.timed:
            body |= dialect.timed(request)
        for name in self._refused:
            body.pop(name, None)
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


def tool_schemas(tools: list[ToolSpec]) -> list[dict[str, Any]]:
    return [{"type": "function", "function": tool.model_dump()} for tool in tools]


def call_arguments(call: ToolCall) -> dict[str, Any]:
    """For the history. Engines refuse a whole conversation over one malformed call in it."""
    try:
        parsed = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
