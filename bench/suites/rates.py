"""Prefill and decode rates from one exchange: the engine's counters, else the stream's clock."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from bench.records import Exchange, Source

MIN_TIMED_TOKENS = 8
# No model writes one stream this fast: it is the pace of reading a reply that has all arrived.
BURST_CHUNKS_PER_S = 5000
# A long prompt must take clearly longer than a short one, or their difference is only noise.
CLEARLY_LONGER = 1.25


class Rate(NamedTuple):
    tokens: int
    seconds: float
    source: Source

    @property
    def per_second(self) -> float:
        return self.tokens / self.seconds


def decode_rate(exchange: Exchange) -> Rate | None:
    """Tokens after the first, which belongs to prefill. None where too few can be timed."""
    if exchange.output_tokens is None or exchange.output_tokens < MIN_TIMED_TOKENS:
        return None
    if exchange.decode_s:
        return Rate(exchange.output_tokens - 1, exchange.decode_s, "engine")
    span = streamed_s(exchange)
    if exchange.chunks < MIN_TIMED_TOKENS or not span or came_in_a_burst(exchange):
        return None
    return Rate(exchange.output_tokens - 1, span, "stream")


def prefill_rate(exchange: Exchange, short: Sequence[Exchange] = ()) -> Rate | None:
    """Without counters, it is timed to the first token, less the wait that `short` ones met."""
    if not exchange.prompt_tokens:
        return None
    uncached = exchange.prompt_tokens - (exchange.cached_tokens or 0)
    if exchange.prefill_s:
        return Rate(uncached, exchange.prefill_s, "engine")
    first_s = exchange.first_token_s
    return Rate(uncached, first_s - waiting_s(exchange, short), "stream") if first_s else None


def waiting_s(long: Exchange, short: Sequence[Exchange]) -> float:
    """Queueing and the network: what short prompts waited, less what their own work explains."""
    timed = [
        (exchange.first_token_s, exchange.prompt_tokens, 1 / rate.per_second)
        for exchange in short
        if exchange.first_token_s and exchange.prompt_tokens and (rate := decode_rate(exchange))
    ]
    if not timed or long.first_token_s is None or long.prompt_tokens is None:
        return 0.0
    short_s, short_tokens, decode_step_s = map(median, zip(*timed, strict=True))
    if long.first_token_s < CLEARLY_LONGER * short_s or long.prompt_tokens <= short_tokens:
        return 0.0
    token_s = (long.first_token_s - short_s) / (long.prompt_tokens - short_tokens)
    # However short the prompt, reading it takes one pass through the model.
    return float(max(0.0, short_s - max(short_tokens * token_s, decode_step_s)))


def streamed_s(exchange: Exchange) -> float | None:
    if exchange.first_token_s is None or exchange.last_token_s is None:
        return None
    return exchange.last_token_s - exchange.first_token_s


def came_in_a_burst(exchange: Exchange) -> bool:
    """A long wait and then every token at once, as from a proxy that buffers."""
    span = streamed_s(exchange)
    if span is None or exchange.chunks < MIN_TIMED_TOKENS:
        return False
    return span < min(exchange.chunks / BURST_CHUNKS_PER_S, (exchange.first_token_s or 0) / 4)
