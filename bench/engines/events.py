"""The event stream of an OpenAI-compatible chat."""

import json
import re
from typing import Any

from bench.engines.answer import StreamedAnswer, StreamedCall
from bench.engines.counters import READERS, read_counters
from bench.engines.fields import count, dig, error_message, objects_at, text_at
from bench.records import Request

_BROKEN_OFF = ("error", "abort", "content_filter")
# llama.cpp's words for output that its parser of tool calls cannot read, now and in build 9222.
_BAD_CALL = re.compile(
    r"does not match the expected .* format|Failed to parse input at pos \d+:? ?(?P<written>.*)",
    re.DOTALL,
)


class EventAnswer(StreamedAnswer):
    def __init__(self, request: Request | None = None) -> None:
        super().__init__(request)
        self._totals: dict[str, Any] = {}
        self._calls_by_index: dict[int | None, StreamedCall] = {}

    def read(self, line: bytes, at: float) -> None:
        if line.startswith(b"data:"):
            data = line[5:].strip()
            if data == b"[DONE]":
                self.over = True
            elif data:
                self._read_record(data, at)
        elif line.startswith(b"{"):  # The server ignored `stream`.
            self._read_record(line, at)
        elif line.startswith(b"error:"):
            self.fail(error_message(json.loads(line[6:])))

    def counters(self) -> dict[str, Any]:
        return read_counters(self._totals)

    def malformed_call(self, error: str) -> str | None:
        found = _BAD_CALL.search(error)
        if found is None or not self.request.tools:
            return None
        return found["written"] or ""

    def _read_record(self, data: bytes, at: float) -> None:
        record = json.loads(data.decode(errors="replace"))
        if record.get("error") or record.get("object") == "error":
            self.fail(error_message(record), count(dig(record, "error", "code")))
            return
        if self.model is None:
            self.model = text_at(record, "model")
        choices = record.get("choices")
        if choices:
            self._read_choice(choices[0], at)
        if self.outcome is not None or not choices:
            for key in READERS:
                if record.get(key):
                    self._totals[key] = record[key]

    def _read_choice(self, choice: dict[str, Any], at: float) -> None:
        delta = choice.get("delta")
        if delta is None:
            if "message" in choice:
                self.streamed = False
            delta = choice.get("message") or {}
        text = delta.get("content")
        thinking = delta.get("reasoning_content") or delta.get("reasoning")
        if isinstance(text, list):
            thinking = thinking or _thinking_in(text)
            text = _text_in(text)
        self.add(text, thinking, at)
        for call in delta.get("tool_calls") or ():
            self._read_call(call, at)

        reason = choice.get("finish_reason")
        if not reason:
            return
        if reason in _BROKEN_OFF:
            self.fail(f"The engine broke off the answer ({reason}).")
        elif reason == "repetition" or choice.get("eos_reason") == "loop_detected":
            self.outcome = "loop"
        elif reason == "length":
            self.outcome = "limit"
        else:
            self.outcome = "stop"

    def _read_call(self, fragment: dict[str, Any], at: float) -> None:
        """Fragments are joined by their index, but some servers give none, or always 0."""
        index = count(fragment.get("index"))
        id = text_at(fragment, "id") or ""
        name = text_at(fragment, "function", "name") or ""
        call = self._calls_by_index.get(index)
        if index is None and self.calls:
            call = self.calls[-1]
        has_another_id = call is not None and call.id and id not in ("", call.id)
        if call is None or (name and (index is None or has_another_id)):
            call = self.start_call(id, name)
        self._calls_by_index[index] = call
        call.id = call.id or id
        call.name = call.name or name

        arguments = dig(fragment, "function", "arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        self.add_to_call(call, arguments, at)


def _text_in(parts: list[Any]) -> str:
    """From content that comes as a list of parts."""
    texts = []
    for part in objects_at(parts):
        if part.get("type") not in ("thinking", "reasoning"):
            texts.append(part.get("text") or "")
    return "".join(texts)


def _thinking_in(parts: list[Any]) -> str:
    """A part of thinking holds text, or further parts."""
    texts = []
    for part in objects_at(parts):
        if part.get("type") in ("thinking", "reasoning"):
            inner = part.get("thinking") or part.get("text") or ""
            texts.append(_text_in(inner) if isinstance(inner, list) else inner)
    return "".join(texts)
