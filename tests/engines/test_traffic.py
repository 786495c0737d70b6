"""Telling a queue at Ollama from its other uncounted time."""

import pytest

from bench.engines.traffic import OllamaTrafficWatch
from bench.records import Exchange


@pytest.mark.parametrize(
    ("prompt_tokens", "first_token_s", "uncounted_s", "queued_s"),
    [
        pytest.param(100, 1.5, 0.5, 0.49, id="behind another request"),
        pytest.param(100, 1.0, 0.5, 0, id="slow sampling"),
        pytest.param(100, 1.5, 0.0, 0, id="first tokens held back"),
        pytest.param(30_000, 1.5, 0.5, 0, id="tokenizing a long prompt"),
    ],
)
def test_only_a_queue_counts_as_one(prompt_tokens, first_token_s, uncounted_s, queued_s):
    watch = OllamaTrafficWatch(None, "tiny")
    exchange = Exchange(
        outcome="limit", prompt_tokens=prompt_tokens, prefill_s=1.0, first_token_s=first_token_s
    )
    watch.note_timed(exchange, uncounted_s)
    assert watch.queued_s == pytest.approx(queued_s)
