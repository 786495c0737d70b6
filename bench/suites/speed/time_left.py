"""How long the rest of a speed run will take."""

from collections.abc import Mapping
from typing import NamedTuple

from bench.records import Exchange
from bench.suites.speed.prompts import SHORT_PROMPTS
from bench.suites.speed.rounds import loads_are_cheap
from bench.suites.speed.tally import Done, Tally, load_s

LEAST_PREFILL_TOKENS = 100  # A shorter prompt's time is mostly fixed cost.


class TokenTime(NamedTuple):
    """The seconds that one token took, at some prompt length."""

    length: int
    token_s: float


def seconds_left(tallies: Mapping[str, Tally], done: Done, reply_tokens: int) -> float | None:
    """None before the first sample."""
    reading, writing = _costs(done)
    if not reading or not writing:
        return None
    total_s = round_s = 0.0
    first_loads = later_rounds = 0
    for case, tally in tallies.items():
        wanted = tally.wanted()
        if not wanted:
            continue
        length = LEAST_PREFILL_TOKENS if case in SHORT_PROMPTS else int(case)
        sample_s = tally.sample_s
        if sample_s is None:
            sample_s = length * _at(reading, length) + reply_tokens * _at(writing, length)
        total_s += wanted * sample_s
        round_s += sample_s
        if tally.good:
            later_rounds = max(later_rounds, wanted)
        else:
            first_loads += 1
            later_rounds = max(later_rounds, wanted - 1)
    loads = first_loads
    if loads_are_cheap(done, round_s):
        loads += later_rounds
    return total_s + loads * (load_s(done) or 0)


def _costs(done: Done) -> tuple[list[TokenTime], list[TokenTime]]:
    """Of reading a prompt and of writing a reply, from the shortest prompt to the longest."""
    reading, writing = [], []
    for sample in done.values():
        if sample.status != "ok" or not sample.exchanges:
            continue
        exchange = sample.exchanges[-1]
        length = exchange.prompt_tokens or 0
        read_s = _read_s(exchange)
        if read_s and length >= LEAST_PREFILL_TOKENS:
            reading.append(TokenTime(length, read_s / length))
        if "decode_tokens_per_s" in sample.values:
            writing.append(TokenTime(length, 1 / sample.values["decode_tokens_per_s"]))
    return sorted(reading), sorted(writing)


def _read_s(exchange: Exchange) -> float | None:
    return exchange.prefill_s or exchange.first_token_s


def _at(costs: list[TokenTime], length: int) -> float:
    """Each token attends to all before it, so its cost grows along a straight line.

    The line goes through the longest prompt so far and the longest that is at most half as long.
    """
    longest = costs[-1]
    shorter = [cost for cost in costs if 2 * cost.length < longest.length]
    if not shorter or length <= longest.length:
        return longest.token_s
    slope = (longest.token_s - shorter[-1].token_s) / (longest.length - shorter[-1].length)
    return longest.token_s + max(slope, 0) * (length - longest.length)
