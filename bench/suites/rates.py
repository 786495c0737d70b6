"""Prefill and decode rates from one exchange: the engine's counters, else the stream's clock."""

from collections.abc import Sequence
from math import hypot, log
from statistics import median
from typing import NamedTuple

from bench.records import Exchange, Source

MIN_TIMED_TOKENS = 8
MIN_TIMED_CHUNKS = 3
# No model writes one stream this fast: it is the pace of reading a reply that has all arrived.
BURST_CHUNKS_PER_S = 5000
# A long prompt must take clearly longer than a short one, or their difference is only noise.
CLEARLY_LONGER = 1.25
# Text runs to about four bytes a token. With under half of that, some tokens were not sent.
LEAST_BYTES_PER_TOKEN = 2
# The usual errors in judging a chunk's tokens by its length (as a logarithm) and by its time (as a
# share of a full chunk), and how many such errors a likely shape of the stream may be off by.
LENGTH_ERROR = 0.5
TIME_ERROR = 0.08
MOST_MISFIT = 4


class Rate(NamedTuple):
    tokens: float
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
    tokens = exchange.output_tokens - unsent_thinking(exchange)
    span = streamed_s(exchange)
    if tokens < MIN_TIMED_TOKENS or exchange.chunks < MIN_TIMED_CHUNKS or not span:
        return None
    if came_in_a_burst(exchange) or counts_unsent_tokens(exchange):
        return None
    # The clock starts when the first chunk comes, so the tokens in that chunk are not timed.
    return Rate(tokens - _first_chunk_tokens(exchange, tokens), span, "stream")


def unsent_thinking(exchange: Exchange) -> int:
    """Tokens of reasoning that the server counted and did not send."""
    if exchange.thinking:
        return 0
    return exchange.thinking_tokens or 0


def counts_unsent_tokens(exchange: Exchange) -> bool:
    """The count is too large for what came, and the server does not say what else it holds."""
    tokens = (exchange.output_tokens or 0) - unsent_thinking(exchange)
    if exchange.chunks >= 0.9 * tokens:
        return False
    calls = "".join(call.name + call.arguments for call in exchange.tool_calls)
    sent = exchange.thinking + exchange.text + calls
    return len(sent.encode()) < LEAST_BYTES_PER_TOKEN * tokens


def _first_chunk_tokens(exchange: Exchange, tokens: int) -> float:
    """No server says this, so it is worked out from the chunks' number, times and lengths."""
    chunks = exchange.chunks
    if chunks >= tokens:
        return 1
    times, lengths = exchange.chunk_times_s, exchange.chunk_characters
    usual_gap_s = (times[-2] - times[0]) / (chunks - 2) if times else 0
    if not usual_gap_s:
        return tokens / chunks
    first_by_length = tokens * lengths[0] / sum(lengths)
    last_share = (times[-1] - times[-2]) / usual_gap_s

    def misfit(shape: _Shape) -> float:
        # Tokens differ in length far more than in time, so the time is the better witness.
        by_length = log(shape.first / first_by_length) / LENGTH_ERROR
        by_time = (shape.last / shape.usual - last_share) / TIME_ERROR
        return hypot(by_length, by_time)

    likeliest = min(_even_shapes(tokens, chunks), key=misfit)
    if misfit(likeliest) < MOST_MISFIT:
        return likeliest.first
    # An uneven stream, as from speculation, most often begins with one token.
    return 1 if first_by_length < 2 else first_by_length


class _Shape(NamedTuple):
    """The tokens in a stream's first chunk, in each that follows, and in the last."""

    first: int
    usual: int
    last: int


def _even_shapes(tokens: int, chunks: int) -> list[_Shape]:
    """The ways in which a server that sends chunks of one size could have sent this many."""
    shapes = []
    for usual in range(2, tokens // (chunks - 2) + 1):
        for first in (1, usual):
            last = tokens - first - usual * (chunks - 2)
            if 1 <= last <= usual:
                shapes.append(_Shape(first, usual, last))
    shapes.append(_Shape(tokens - (chunks - 1), 1, 1))  # It held the first tokens back.
    return shapes


def prefill_rate(exchange: Exchange, short: Sequence[Exchange] = ()) -> Rate | None:
    """Without counters, it is timed to the first token, less the wait that `short` ones met."""
    if not exchange.prompt_tokens:
        return None
    uncached = exchange.prompt_tokens - (exchange.cached_tokens or 0)
    if exchange.prefill_s:
        return Rate(uncached, exchange.prefill_s, "engine")
    first_s = _first_made_s(exchange)
    if first_s is None:
        return None
    return Rate(uncached, first_s - waiting_s(exchange, short), "stream")


def _first_made_s(exchange: Exchange) -> float | None:
    """When the first token was made. More may have been made before the first chunk came."""
    first_s, rate = exchange.first_token_s, decode_rate(exchange)
    if first_s is None or rate is None or exchange.output_tokens is None:
        return first_s
    held_back = exchange.output_tokens - rate.tokens - 1
    made_s = first_s - held_back / rate.per_second
    # What is left of a much larger subtraction is mostly that subtraction's error.
    return made_s if made_s > first_s / 4 else None


def waiting_s(long: Exchange, short: Sequence[Exchange]) -> float:
    """Queueing and the network: what short prompts waited, less what their own work explains."""
    first_times, prompt_sizes, decode_steps = [], [], []
    for exchange in short:
        first_s, rate = _first_made_s(exchange), decode_rate(exchange)
        if first_s and rate and exchange.prompt_tokens:
            first_times.append(first_s)
            prompt_sizes.append(exchange.prompt_tokens)
            decode_steps.append(1 / rate.per_second)
    long_s = _first_made_s(long)
    if not first_times or long_s is None or long.prompt_tokens is None:
        return 0.0
    short_s, short_tokens = median(first_times), median(prompt_sizes)
    if long_s < CLEARLY_LONGER * short_s or long.prompt_tokens <= short_tokens:
        return 0.0
    token_s = (long_s - short_s) / (long.prompt_tokens - short_tokens)
    # However short the prompt, reading it takes one pass through the model.
    return max(0.0, short_s - max(short_tokens * token_s, median(decode_steps)))


def streamed_s(exchange: Exchange) -> float | None:
    if exchange.first_token_s is None or exchange.last_token_s is None:
        return None
    return exchange.last_token_s - exchange.first_token_s


def came_in_a_burst(exchange: Exchange) -> bool:
    """A long wait and then every token at once, as from a proxy that buffers."""
    span = streamed_s(exchange)
    if span is None or exchange.chunks < MIN_TIMED_CHUNKS:
        return False
    return span < min(exchange.chunks / BURST_CHUNKS_PER_S, (exchange.first_token_s or 0) / 4)
