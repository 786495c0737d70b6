"""Rates from the stream's clock, for servers that have no counters."""

import random

import pytest

from bench.records import Exchange
from bench.suites.rates import decode_rate, prefill_rate

DECODE, PREFILL_S = 400, 0.5


def stream(chunk_tokens, hidden=0, told=True):
    """A reply at the true rates, in words of uneven length. `hidden` tokens are never sent."""
    chance = random.Random(1)
    made, times, lengths = hidden, [], []
    for tokens in chunk_tokens:
        made += tokens
        times.append(PREFILL_S + (made - 1) / DECODE)
        lengths.append(sum(chance.randint(2, 7) for _ in range(tokens)))
    return Exchange(
        outcome="limit",
        text="x" * sum(lengths),
        prompt_tokens=1000,
        output_tokens=made,
        thinking_tokens=hidden if told else 0,
        chunks=len(times),
        chunk_times_s=times,
        chunk_characters=lengths,
        first_token_s=times[0],
        last_token_s=times[-1],
    )


@pytest.mark.parametrize(
    "chunk_tokens",
    [
        [1] * 128,
        [2] * 64,
        [16] * 8,
        [5] * 25 + [3],
        [30] * 4 + [8],
        [1] + [8] * 15 + [7],
        [1] + [1, 4, 2, 3] * 12,
        [12] + [1] * 116,
        [3, 1, 5, 2, 4, 1] * 8,
    ],
    ids=lambda tokens: "-".join(map(str, tokens[:3])),
)
def test_several_tokens_in_a_chunk_give_the_true_rates(chunk_tokens):
    exchange = stream(chunk_tokens)
    assert decode_rate(exchange).per_second == pytest.approx(DECODE, rel=0.01)
    assert prefill_rate(exchange).per_second == pytest.approx(1000 / PREFILL_S, rel=0.01)


def test_reasoning_that_is_counted_and_never_sent_is_in_neither_rate():
    exchange = stream([1] * 31, hidden=97)
    assert decode_rate(exchange).per_second == pytest.approx(DECODE)
    assert prefill_rate(exchange).per_second == pytest.approx(1000 / PREFILL_S)


def test_a_count_that_the_text_cannot_explain_gives_no_rate():
    assert decode_rate(stream([1] * 31, hidden=97, told=False)) is None


def test_two_chunks_give_no_rate():
    assert decode_rate(stream([64, 64])) is None
