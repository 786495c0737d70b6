"""The stream of Ollama's native API: a JSON object on each line."""

import json
import re
from typing import Any

from bench.engines.answer import StreamedAnswer
from bench.engines.fields import count, dig, error_message, seconds, text_at

# Ollama gives up on the 32nd equal token. Its thinking parser may hold back the last few.
LOOP_CHUNKS = 25

_QUOTED_CALL = re.compile(r"error parsing tool call: raw='(.*)'", re.DOTALL)
# Its parser for each model family has its own words, or passes on those of Go's JSON and XML.
_BAD_CALL = re.compile(
    r"failed to parse (JSON|XML|.*tool call)|invalid tool call|empty function name"
    r"|invalid character .{3,8} (looking for|after|in) |unexpected end of JSON input"
    r"|json: cannot unmarshal|XML syntax error"
)


class OllamaAnswer(StreamedAnswer):
    _closing: Any = None  # The last record, which has the counters.

    def read(self, line: bytes, at: float) -> None:
        record = json.loads(line.decode(errors="replace"))
        if "error" in record:
            self.fail(error_message(record))
            return
        message = record.get("message")
        if message:
            self.add(message.get("content"), message.get("thinking"), at)
            for call in message.get("tool_calls") or ():
                self._read_call(call, at)
        if record.get("done"):
            self._closing = record
            self.over = True
            self.model = text_at(record, "model")
            self.outcome = "limit" if record.get("done_reason") == "length" else "stop"
            if record.get("done_reason") in ("load", "unload"):
                self.fail("Ollama did not take the request for a question.")

    def _read_call(self, call: dict[str, Any], at: float) -> None:
        arguments = call["function"].get("arguments") or {}
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        name = text_at(call, "function", "name") or ""
        started = self.start_call(text_at(call, "id") or "", name)
        self.add_to_call(started, arguments, at)

    def malformed_call(self, error: str) -> str | None:
        quoted = _QUOTED_CALL.search(error)
        if quoted:
            return quoted[1]
        if self.request.tools and _BAD_CALL.search(error):
            return ""
        return None

    def ended(self) -> None:
        tail = (self.text or self.thinking)[-LOOP_CHUNKS:]
        repeated = len(tail) == LOOP_CHUNKS and len({piece.strip() for piece in tail}) == 1
        if self.outcome is None and repeated:
            self.outcome = "loop"

    def queued_s(self) -> float:
        """The part of Ollama's time that went on neither loading, reading nor writing."""
        counters = self.counters()
        working_s = sum(counters[name] or 0.0 for name in ("load_s", "prefill_s", "decode_s"))
        total_s = seconds(dig(self._closing, "total_duration"), 1e9)
        return (total_s or working_s) - working_s

    def counters(self) -> dict[str, Any]:
        closing = self._closing or {}
        return {
            "prompt_tokens": count(closing.get("prompt_eval_count")),
            "cached_tokens": count(closing.get("prompt_eval_cached_count")),
            "output_tokens": count(closing.get("eval_count")),
            "prefill_s": seconds(closing.get("prompt_eval_duration"), 1e9),
            "decode_s": seconds(closing.get("eval_duration"), 1e9),
            "load_s": seconds(closing.get("load_duration"), 1e9),
        }
