"""The arithmetic of a level, on streams whose every moment is known."""

import pytest

from bench.records import Exchange, now
from bench.suites.base import CrowdLog, CrowdRequest
from bench.suites.concurrency.levels import level_samples, percentile


def answer(sent, wait_s=1.0, tokens=20, chunks=20, cpu_s=0.0, **counters):
    """Its chunks come evenly, over one second."""
    times = [wait_s + (number + 1) / chunks - 1e-6 for number in range(chunks)]
    exchange = Exchange(
        outcome="limit",
        text=" the" * tokens,
        output_tokens=tokens,
        decode_s=0.5,  # As from an engine that counts only its own share of the time.
        chunks=chunks,
        chunk_times_s=times,
        chunk_characters=[4 * tokens // chunks] * chunks,
        first_token_s=times[0],
        last_token_s=times[-1],
        sent_clock_s=sent,
        **counters,
    )
    return CrowdRequest(exchange, sent + wait_s + 1, cpu_s)


def level(requests, **more):
    return level_samples(2, 1, CrowdLog(now(), requests, edges=[2, 4, 6], **more))


def two_users(offset, **options):
    """Each asks every two seconds. The first answers lie in the ramp, and the last in the drain."""
    return [answer(sent + shift, **options) for sent in (0, 2, 4, 6) for shift in (0, offset)]


@pytest.mark.parametrize("chunks", [20, 10])
def test_only_the_tokens_that_arrive_in_a_round_count(chunks):
    samples = level([*two_users(-0.5, chunks=chunks), answer(-5, tokens=9000)])
    assert [sample.values["throughput_tokens_per_s"] for sample in samples] == [20, 20]
    assert [sample.values["user_tokens_per_s"] for sample in samples] == pytest.approx([20, 20])


def test_first_tokens_failures_and_energy_are_of_the_whole_level():
    requests = [answer(0, wait_s=50), answer(2.5, wait_s=3), *two_users(-0.5)]
    refused = CrowdRequest(Exchange(outcome="failed", error="HTTP 429"), 3, 0)
    first, last = level([*requests, refused], watts={"wall_watts": 450})
    assert "p95_first_token_s" not in first.values
    assert last.values["median_first_token_s"] == pytest.approx(1.05, abs=1e-4)
    assert last.values["p95_first_token_s"] == pytest.approx(3.05, abs=1e-4)
    assert last.values["failed_requests"] == 1
    assert last.values["wall_joules_per_token"] == 450 * 4 / 90
    assert "card_joules_per_token" not in last.values


@pytest.mark.parametrize(("prefill_s", "at_once"), [(0.05, 1), (1.0, 2), (None, 2)])
def test_time_in_a_queue_is_told_from_time_spent_on_the_prompt(prefill_s, at_once):
    """The two users' tokens never overlap, and each waits a second for its first."""
    last = level(two_users(-1, prefill_s=prefill_s))[-1]
    assert last.evidence["served_at_once"] == at_once


@pytest.mark.parametrize(
    ("options", "status"),
    [({"cpu_s": 0.9}, "client_bound"), ({"prompt_tokens": 200, "cached_tokens": 150}, "cached")],
)
def test_a_level_that_is_not_the_engines_has_no_values(options, status):
    [sample] = level(two_users(-0.5, **options))
    assert (sample.status, sample.values) == (status, {})


def test_less_of_a_core_is_too_much_where_other_programs_take_the_rest():
    requests = two_users(-0.5, cpu_s=0.3)
    assert level(requests)[0].status == "ok"
    assert level(requests, core_share=0.33)[0].status == "client_bound"


def test_a_percentile_is_by_nearest_rank():
    assert [percentile(range(1, n + 1), 0.95) for n in (1, 19, 20, 100)] == [1, 19, 19, 95]
