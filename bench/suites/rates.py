"""Prefill and decode rates from one exchange: the engine's counters, else the stream's clock."""

from typing import NamedTuple

from bench.records import Exchange, Source

MIN_TIMED_TOKENS = 8
# No model writes one stream this fast: it is the pace of reading a reply that has all arrived.
BURST_CHUNKS_PER_S = 5000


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


def prefill_rate(exchange: Exchange, waiting_s: float = 0.0) -> Rate | None:
    if not exchange.prompt_tokens:
        return None
    uncached = exchange.prompt_tokens - (exchange.cached_tokens or 0)
    if exchange.prefill_s:
        return Rate(uncached, exchange.prefill_s, "engine")
    first_s = exchange.first_token_s
    return Rate(uncached, first_s - waiting_s, "stream") if first_s else None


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
