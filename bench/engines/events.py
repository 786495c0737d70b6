"""The event stream of an OpenAI-compatible chat, with the counters that each engine adds to it."""

import json
from typing import Any

from bench.engines.answer import Answer
from bench.engines.fields import count, dig, error_message, seconds, text_at
from bench.records import Outcome, Request

_FINISHES: dict[str, Outcome] = {"length": "limit", "repetition": "loop"}
_BROKEN_OFF = ("error", "abort", "content_filter")


class EventAnswer(Answer):
    def __init__(self, request: Request | None = None) -> None:
        super().__init__(request)
        self._totals: dict[str, Any] = {}
        self._call: object = None

    def read(self, line: bytes, at: float) -> None:
        if line.startswith(b"data:"):
            data = line[5:].strip()
        elif line.startswith(b"{"):
            data = line  # The server ignored `stream`.
        elif line.startswith(b"error:"):
            return self.fail(error_message(json.loads(line[6:])))
        else:
            return None
        self.over = data == b"[DONE]"
        if not data or self.over:
            return None
        record = json.loads(data.decode(errors="replace"))
        if record.get("error") or record.get("object") == "error":
            return self.fail(error_message(record), count(dig(record, "error", "code")))
        if self.model is None:
            self.model = text_at(record, "model")
        if choices := record.get("choices"):
            self._read_choice(choices[0], at)
        if self.outcome is not None or not choices:
            self._totals |= {name: record[name] for name in _READERS if record.get(name)}
        return None

    def _read_choice(self, choice: dict[str, Any], at: float) -> None:
        delta = choice.get("delta")
        if delta is None:
            self.streamed = "message" not in choice and self.streamed
            delta = choice.get("message") or {}
        self.add(delta.get("content"), delta.get("reasoning_content") or delta.get("reasoning"), at)
        for call in delta.get("tool_calls") or ():
            id, name = text_at(call, "id") or "", text_at(call, "function", "name") or ""
            arguments = dig(call, "function", "arguments") or ""
            # Fragments are joined by index. Where that is missing, a name begins a new call.
            index = count(call.get("index"))
            self._call = index if index is not None else object() if name else self._call
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            self.add_call(self._call, id, name, written, at)
        if reason := choice.get("finish_reason"):
            looped = choice.get("eos_reason") == "loop_detected"
            self.outcome = "loop" if looped else _FINISHES.get(reason, "stop")
            if reason in _BROKEN_OFF:
                self.fail(f"The engine broke off the answer ({reason}).")

    def counters(self) -> dict[str, Any]:
        """Read by shape, not by engine, so that a proxy in between changes nothing."""
        found: dict[str, Any] = {}
        for key, reader in _READERS.items():
            if key in self._totals:
                read = reader(self._totals)
                found |= {name: value for name, value in read.items() if value is not None}
        return found


def _usage(totals: dict[str, Any]) -> dict[str, Any]:
    usage = totals["usage"]
    whole = count(dig(usage, "prompt_tokens"))
    cached = count(dig(usage, "prompt_tokens_details", "cached_tokens"))
    thinking = dig(usage, "completion_tokens_details", "reasoning_tokens")
    # TabbyAPI adds times. Its prefill rate leaves cache hits out, which older versions show
    # nowhere else.
    prefill_s = seconds(dig(usage, "prompt_time"))
    rate = seconds(dig(usage, "prompt_tokens_per_sec"))
    if cached is None and prefill_s and rate and whole:
        cached = max(whole - round(rate * prefill_s), 0)
    return {
        "prompt_tokens": whole,
        "cached_tokens": cached,
        "output_tokens": count(dig(usage, "completion_tokens")),
        # An engine with no reasoning parser says 0, however much the model thought.
        "thinking_tokens": count(thinking or dig(usage, "reasoning_tokens")) or None,
        "prefill_s": prefill_s,
        "decode_s": seconds(dig(usage, "completion_time")),
    }


def _llama_cpp(totals: dict[str, Any]) -> dict[str, Any]:
    timings = totals["timings"]
    read, cached = count(dig(timings, "prompt_n")), count(dig(timings, "cache_n"))
    whole = count(dig(totals, "usage", "prompt_tokens"))
    if cached is None and read is not None and whole is not None:
        cached = count(whole - read)
    return {
        "prompt_tokens": None if read is None else read + (cached or 0),
        "cached_tokens": cached,
        "output_tokens": count(dig(timings, "predicted_n")),
        "prefill_s": seconds(dig(timings, "prompt_ms"), 1000),
        "decode_s": seconds(dig(timings, "predicted_ms"), 1000),
        "draft_tokens": count(dig(timings, "draft_n")),
        "draft_accepted": count(dig(timings, "draft_n_accepted")),
    }


def _vllm(totals: dict[str, Any]) -> dict[str, Any]:
    metrics = totals["metrics"]
    return {
        "prefill_s": seconds(dig(metrics, "time_to_first_token_ms"), 1000),  # From scheduling.
        "decode_s": seconds(dig(metrics, "generation_time_ms"), 1000),
        "draft_tokens": count(dig(metrics, "speculative_decoding", "num_draft_tokens")),
        "draft_accepted": count(dig(metrics, "speculative_decoding", "num_accepted_draft_tokens")),
    }


def _sglang(totals: dict[str, Any]) -> dict[str, Any]:
    drafts = dig(totals, "sglext", "spec_tokens_details")
    return {
        "draft_tokens": count(dig(drafts, "spec_num_proposed_drafts")),
        "draft_accepted": count(dig(drafts, "spec_num_correct_drafts")),
    }


def _lm_studio(totals: dict[str, Any]) -> dict[str, Any]:
    stats = totals["stats"]
    decode_s, first_s, rate = (
        seconds(dig(stats, name))
        for name in ("generation_time", "time_to_first_token", "tokens_per_second")
    )
    tokens = count(dig(totals, "usage", "completion_tokens"))
    # Its documentation does not say whether the generation time includes the wait for the first
    # token. Its own rate tells.
    if decode_s and first_s and rate and tokens and decode_s > first_s:
        decode_s = min(decode_s, decode_s - first_s, key=lambda time: abs(time - tokens / rate))
    return {
        "decode_s": decode_s,
        "draft_tokens": count(dig(stats, "total_draft_tokens_count")),
        "draft_accepted": count(dig(stats, "accepted_draft_tokens_count")),
    }


# By the key that holds an engine's totals. A later reader's values win.
_READERS = {
    "usage": _usage,
    "stats": _lm_studio,
    "sglext": _sglang,
    "metrics": _vllm,
    "timings": _llama_cpp,
}
