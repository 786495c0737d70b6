"""The counts and times that each OpenAI-compatible engine adds to the end of its stream."""

from typing import Any

from bench.engines.fields import count, dig, seconds


def read_counters(totals: dict[str, Any]) -> dict[str, Any]:
    """Fields of `Exchange`. They are read by shape, so that a proxy in between changes nothing."""
    counters = {}
    for key, reader in READERS.items():
        if key in totals:
            for name, value in reader(totals).items():
                if value is not None:
                    counters[name] = value
    return counters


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
    read = count(dig(timings, "prompt_n"))
    cached = count(dig(timings, "cache_n"))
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
    decode_s = seconds(dig(stats, "generation_time"))
    first_s = seconds(dig(stats, "time_to_first_token"))
    rate = seconds(dig(stats, "tokens_per_second"))
    tokens = count(dig(totals, "usage", "completion_tokens"))
    # Its documentation does not say whether the generation time includes the wait for the first
    # token. Its own rate tells.
    if decode_s and first_s and rate and tokens and decode_s > first_s:
        expected_s = tokens / rate
        if abs(decode_s - first_s - expected_s) < abs(decode_s - expected_s):
            decode_s -= first_s
    return {
        "decode_s": decode_s,
        "draft_tokens": count(dig(stats, "total_draft_tokens_count")),
        "draft_accepted": count(dig(stats, "accepted_draft_tokens_count")),
    }


# By the key that holds an engine's totals. A later reader's values win.
READERS = {
    "usage": _usage,
    "stats": _lm_studio,
    "sglext": _sglang,
    "metrics": _vllm,
    "timings": _llama_cpp,
}
