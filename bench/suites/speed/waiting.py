"""The part of a first token's time that is not prefill, for an engine that has no counters."""

from statistics import median

from bench.records import Exchange
from bench.suites.rates import decode_rate

# A long prompt must take clearly longer than a short one, or their difference is only noise.
CLEARLY_LONGER = 1.25


def waiting_s(long: Exchange, short: list[Exchange]) -> float:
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
