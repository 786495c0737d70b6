"""Whether a speed sample may be averaged."""

from typing import NamedTuple

from bench.records import Exchange, Sample, Status
from bench.suites.rates import (
    MIN_TIMED_TOKENS,
    came_in_a_burst,
    counts_unsent_tokens,
    decode_rate,
    streamed_s,
)
from bench.suites.speed.calibration import Ruler, cut_of, on_length

# A chat template's opening is the same in every prompt. Where that is reported, it is subtracted.
MOST_CACHED_SHARE = 0.25
# Time that the client sees and no counter does: queueing, tokenizing, the network.
OVERHEAD_S = 1.0


class Rejection(NamedTuple):
    status: Status
    detail: str


def find_doubt(sample: Sample, ruler: Ruler | None) -> Rejection | None:
    """The first reason not to average it. Only a prompt that was cut to length has a ruler."""
    exchange = sample.exchanges[-1]
    wrong_length = _wrong_length(sample, ruler) if ruler else None
    if sample.phase != "measure":
        return wrong_length
    if exchange.outcome == "loop":
        return Rejection("too_short", "The engine ended a repeating reply, and sent no counters.")
    cached = _cached(exchange) if ruler else None
    return cached or wrong_length or _untimeable(exchange) or _contradicted(exchange)


def _wrong_length(sample: Sample, ruler: Ruler) -> Rejection | None:
    cut = cut_of(sample)
    if cut and ruler.truncated(cut):
        return Rejection(
            "truncated", f"The engine read {cut.tokens} tokens of {cut.characters} characters."
        )
    if sample.phase != "measure":
        return None
    # An engine may leave the count out of one reply. The same cut was perhaps counted before.
    tokens = cut.tokens if cut else ruler.tokens(int(str(sample.evidence["characters"])))
    if tokens is None:
        return Rejection(
            "off_length", "The engine does not count prompt tokens, so the length is unknown."
        )
    if not on_length(tokens, int(sample.case)):
        return Rejection("off_length", f"The prompt came to {tokens} tokens.")
    return None


def _cached(exchange: Exchange) -> Rejection | None:
    cached, tokens = exchange.cached_tokens, exchange.prompt_tokens
    if cached and tokens and cached > MOST_CACHED_SHARE * tokens:
        return Rejection("cached", f"{cached} of {tokens} tokens were cached.")
    return None


def _untimeable(exchange: Exchange) -> Rejection | None:
    if decode_rate(exchange):
        return None
    if exchange.output_tokens is None or exchange.output_tokens < MIN_TIMED_TOKENS:
        return _too_short(exchange)
    if came_in_a_burst(exchange):
        return Rejection(
            "suspect", "The whole reply came at once. Turn off buffering in any proxy between."
        )
    if counts_unsent_tokens(exchange):
        return Rejection(
            "suspect", "The server counted more tokens than it sent, as of hidden thinking."
        )
    return _too_short(exchange)


def _too_short(exchange: Exchange) -> Rejection:
    count = "an unknown number of" if exchange.output_tokens is None else exchange.output_tokens
    return Rejection("too_short", f"The reply had {count} tokens in {exchange.chunks} chunks.")


def _contradicted(exchange: Exchange) -> Rejection | None:
    """Counters that the client's clock rules out."""
    prefill_s, decode_s = exchange.prefill_s, exchange.decode_s
    first_s, total_s, streamed = exchange.first_token_s, exchange.total_s, streamed_s(exchange)
    if (exchange.load_s or 0) > OVERHEAD_S:
        return Rejection(
            "suspect", f"The model was loaded again, which took {exchange.load_s:.1f} s."
        )
    claimed_s = (prefill_s or 0) + (decode_s or 0)
    if total_s is not None and claimed_s > 1.05 * total_s + 0.05:
        return Rejection(
            "suspect", f"The counters say {claimed_s:.2f} s of a request of {total_s:.2f} s."
        )
    if prefill_s and first_s is not None:
        # An engine may hold back the first few tokens while it looks for a thinking tag.
        held_back_s = 8 * (decode_s or 0) / (exchange.output_tokens or 1)
        if not 0.95 * prefill_s - 0.05 <= first_s <= 1.5 * prefill_s + held_back_s + OVERHEAD_S:
            return Rejection(
                "suspect", f"Prefill {prefill_s:.2f} s, but a first token at {first_s:.2f} s."
            )
    if decode_s and streamed is not None and streamed > 1.5 * decode_s + OVERHEAD_S / 2:
        return Rejection(
            "suspect", f"Decode {decode_s:.2f} s, but the tokens took {streamed:.2f} s to come."
        )
    return None
