"""From the requests of one level to its samples, one for each round."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median, median_high

from pydantic import JsonValue

from bench.records import Exchange, Sample, Source, Status, now
from bench.suites.base import CrowdLog, CrowdRequest
from bench.suites.concurrency import descriptions
from bench.suites.rates import Rate, decode_rate

# Python reads all streams on one core. Near its limit, the client's pace passes for the engine's.
MOST_CLIENT_CPU_SHARE = 0.75
MOST_CACHED_SHARE = 0.25  # A chat template's opening is the same in every prompt.
MOMENTS = 1000  # At which the requests being served are counted.
SERVED_AT_ONCE = "served_at_once"

_ENERGY = {"wall_watts": descriptions.WALL_ENERGY, "gpu_watts": descriptions.CARD_ENERGY}


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank: the smallest value that has at least this share of all at or below it."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def level_samples(users: int, first_repeat: int, log: CrowdLog) -> list[Sample]:
    def sample(status: Status, detail: str | None = None) -> Sample:
        return Sample(
            case=str(users),
            repeat=first_repeat,
            status=status,
            detail=detail,
            started_at=log.started_at,
            ended_at=now(),
        )

    if log.given_up_after:
        outcome = log.given_up_after.outcome
        status = outcome if outcome in ("beyond_context", "out_of_memory") else "failed"
        return [sample(status, log.given_up_after.error)]
    doubt = _doubt(log)
    if doubt:
        return [sample(*doubt)]

    answers = [request for request in log.requests if request.answered]
    counted = all(answer.exchange.output_tokens is not None for answer in answers)
    samples = []
    for number, (start, end) in enumerate(pairwise(log.edges)):
        tokens = sum(_tokens_between(answer, start, end) for answer in answers)
        values = {descriptions.THROUGHPUT.name: tokens / (end - start)}
        sources: dict[str, Source] = {}
        if not counted:
            sources[descriptions.THROUGHPUT.name] = "estimated"
        rates = [_rate_seen(answer) for answer in _ended_between(answers, start, end)]
        known_rates = [rate for rate in rates if rate]
        if known_rates:
            values[descriptions.USER_SPEED.name] = fmean(rate.per_second for rate in known_rates)
        evidence: dict[str, JsonValue] = {"tokens": tokens, "seconds": end - start}
        found = {"values": values, "sources": sources, "evidence": evidence}
        samples.append(sample("ok").model_copy(update={"repeat": first_repeat + number, **found}))
    samples[-1] = _with_whole_level(samples[-1], log, answers)
    return samples


def _doubt(log: CrowdLog) -> tuple[Status, str] | None:
    """A reason why the level's figures would not be the engine's."""
    start, end = log.edges[0], log.edges[-1]
    requests = _ended_between(log.requests, start, end)
    cpu_share = sum(request.client_cpu_s for request in requests) / (end - start)
    if cpu_share > MOST_CLIENT_CPU_SHARE * log.core_share:
        return "client_bound", (
            f"bench itself used {cpu_share:.0%} of a core to read the streams, and could get "
            f"{log.core_share:.0%}. The engine may be faster than it seemed."
        )
    prompt_tokens = sum(request.exchange.prompt_tokens or 0 for request in requests)
    cached_tokens = sum(request.exchange.cached_tokens or 0 for request in requests)
    if prompt_tokens and cached_tokens > MOST_CACHED_SHARE * prompt_tokens:
        return "cached", f"{cached_tokens} of {prompt_tokens} prompt tokens were cached."
    return None


def _with_whole_level(last: Sample, log: CrowdLog, answers: list[CrowdRequest]) -> Sample:
    """The last round also carries what is taken over all the rounds together."""
    start, end = log.edges[0], log.edges[-1]
    values, sources = dict(last.values), dict(last.sources)
    failed = [request for request in log.requests if not request.answered]
    values[descriptions.FAILED_REQUESTS.name] = len(failed)

    # A request that was sent in a round met the whole queue, even if it was answered in the drain.
    waits_s = []
    for answer in answers:
        first_token_s = answer.exchange.first_token_s
        if first_token_s is not None and start <= _sent(answer.exchange) < end:
            waits_s.append(first_token_s)
    if waits_s:
        values[descriptions.MEDIAN_FIRST_TOKEN.name] = median(waits_s)
        values[descriptions.P95_FIRST_TOKEN.name] = percentile(waits_s, 0.95)

    tokens = sum(_tokens_between(answer, start, end) for answer in answers)
    for sensor, metric in _ENERGY.items():
        if sensor in log.watts and tokens:
            values[metric.name] = log.watts[sensor] * (end - start) / tokens
            sources[metric.name] = "meter"

    evidence = last.evidence | {
        "first_token_s": [round(wait_s, 4) for wait_s in waits_s],
        SERVED_AT_ONCE: _served_at_once(answers, start, end),
    }
    if failed:
        evidence["last_failure"] = failed[-1].exchange.error
    return last.model_copy(update={"values": values, "sources": sources, "evidence": evidence})


def _sent(exchange: Exchange) -> float:
    assert exchange.sent_clock_s is not None  # Every timed request that was answered has it.
    return exchange.sent_clock_s


def _rate_seen(answer: CrowdRequest) -> Rate | None:
    """By the client's clock. An engine's counter need not include the time given to others."""
    return decode_rate(answer.exchange.model_copy(update={"decode_s": None}))


def _ended_between(requests: list[CrowdRequest], start: float, end: float) -> list[CrowdRequest]:
    return [request for request in requests if start < request.ended <= end]


def _tokens_between(answer: CrowdRequest, start: float, end: float) -> float:
    """The engine's count of an answer's tokens, shared out by when its chunks arrived."""
    exchange = answer.exchange
    tokens = exchange.chunks if exchange.output_tokens is None else exchange.output_tokens
    sent = _sent(exchange)
    arrivals_s = exchange.chunk_times_s or [answer.ended - sent]
    inside = bisect_right(arrivals_s, end - sent) - bisect_right(arrivals_s, start - sent)
    return tokens * inside / len(arrivals_s)


def _served_at_once(answers: list[CrowdRequest], start: float, end: float) -> int | None:
    """How many requests the server was usually working on. None where the streams cannot tell.

    Work on a request begins with reading its prompt, and ends at its last token. Where no counter
    gives the time for reading, the shortest wait that any request met stands in for it.
    """
    streams = [answer.exchange for answer in answers if _rate_seen(answer)]
    if not streams:
        return None
    shortest_wait_s = min(answer.exchange.first_token_s or math.inf for answer in answers)
    begins, ends = [], []
    for exchange in streams:
        reading_s = exchange.prefill_s or shortest_wait_s
        begins.append(_sent(exchange) + exchange.chunk_times_s[0] - reading_s)
        ends.append(_sent(exchange) + exchange.chunk_times_s[-1])
    begins.sort()
    ends.sort()
    counts = []
    for step in range(MOMENTS):
        moment = start + (end - start) * step / MOMENTS
        counts.append(bisect_right(begins, moment) - bisect_right(ends, moment))
    return median_high(counts) or None
