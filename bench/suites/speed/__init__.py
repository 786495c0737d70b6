"""The speed suite: prefill and decode at fixed prompt lengths, and decode for code and prose.

`rounds.py` orders the steps, and `tally.py` says when a case has enough samples. `text.py` writes
the long prompt, `calibration.py` cuts it to length, and `checks.py` says which samples may be
averaged.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from bench.catalog import labels, metrics
from bench.errors import BenchError
from bench.records import Job, Key, Metric, Recipe, Request, Sample, Sampling, Source, digest
from bench.suites.base import Step, Suite, SuiteContext
from bench.suites.rates import MIN_TIMED_TOKENS, decode_rate, prefill_rate
from bench.suites.speed import time_left
from bench.suites.speed.calibration import Ruler, cut_of
from bench.suites.speed.checks import find_doubt
from bench.suites.speed.memory import GPU_MEMORY, MAIN_MEMORY, memory_values
from bench.suites.speed.prompts import (
    CONTINUE,
    SHORT_PROMPT_TOKENS,
    SHORT_PROMPTS,
    SYSTEM_PROMPT,
    timed_request,
)
from bench.suites.speed.rounds import Rounds
from bench.suites.speed.tally import Done, Tally
from bench.suites.speed.text import SENTENCES, WORDS

LENGTHS = (1000, 7500, 8000, 20_000, 31_000, 168_000)
OUTPUT_TOKENS = 128
MOST_MISSES = 5  # Tries at cutting the text to one length.
DRIFT = 0.02  # How far a rerun on a quiet rig moves a figure, beyond what one run's samples show.
WRITING_COST = 20  # A token is written about this many times as slowly as one is read.
# A request of the power stretch takes about this long, within these numbers of tokens.
SUSTAINED_REQUEST_S = 10
SUSTAINED_FEWEST_TOKENS = 32
SUSTAINED_MOST_TOKENS = 512


def _drifting(metric: Metric) -> Metric:
    return metric.model_copy(update={"drift": DRIFT})


METRICS = [
    _drifting(metrics.DECODE),
    _drifting(metrics.PREFILL),
    _drifting(metrics.FIRST_TOKEN),
    _drifting(metrics.FIRST_ANSWER),
    _drifting(metrics.REQUEST_TIME),
    metrics.DRAFT_ACCEPTANCE,
    metrics.LOAD_TIME,
    GPU_MEMORY,
    MAIN_MEMORY,
]


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    if (context.job.max_tokens or OUTPUT_TOKENS) < MIN_TIMED_TOKENS:
        raise BenchError(f"Decode cannot be timed in under {MIN_TIMED_TOKENS} tokens.")
    return nullcontext(Speed(context.job))


class Speed(Suite):
    needs_engine = True

    def __init__(self, job: Job) -> None:
        self.repeats = job.repeats
        self.sampling = Sampling(think=False, max_tokens=job.max_tokens or OUTPUT_TOKENS)
        self.context_tokens = SHORT_PROMPT_TOKENS + self.sampling.max_tokens
        cases = [labels.speed_case(name, prompt) for name, prompt in SHORT_PROMPTS.items()]
        for length in sorted(set(job.lengths or LENGTHS)):
            cases.append(labels.speed_case(str(length)))
        self.recipe = Recipe(
            suite="speed",
            scorer="speed",
            title=labels.TITLES["speed"],
            kind="timed",
            axes=[labels.PROMPT_LENGTH],
            sha256=digest([SENTENCES, WORDS, SYSTEM_PROMPT, CONTINUE, SHORT_PROMPTS]),
            cases=cases,
            metrics=METRICS,
            system_prompt=SYSTEM_PROMPT,
        )

    def steps(self, done: Done, sampling: Sampling) -> Iterator[Step]:
        cases = [case.id for case in self.recipe.cases]
        return Rounds(cases, self.repeats, done, sampling).steps()

    def _tallies(self, done: Done, longest_context: int | None) -> dict[str, Tally]:
        """By case, without the lengths that are beyond the model's context."""
        tallies = {}
        for case in self.recipe.cases:
            if longest_context is None or _length(case.id) < longest_context:
                tallies[case.id] = Tally(done, case.id, self.repeats)
        return tallies

    def remaining(self, done: Done, longest_context: int | None = None) -> float:
        reply = WRITING_COST * self.sampling.max_tokens
        tallies = self._tallies(done, longest_context)
        return sum(tally.wanted() * (reply + _length(case)) for case, tally in tallies.items())

    def requests_left(self, done: Done, longest_context: int | None = None) -> int:
        return sum(tally.wanted() for tally in self._tallies(done, longest_context).values())

    def seconds_left(self, done: Done, longest_context: int | None = None) -> float | None:
        tallies = self._tallies(done, longest_context)
        return time_left.seconds_left(tallies, done, self.sampling.max_tokens)

    def complete(self, done: Done) -> bool:
        return not self.remaining(done)

    def sustained(self, done: Done, sampling: Sampling) -> Request:
        """Shorter for a slow model, since a stretch is made of whole requests."""
        rates = [sample.values["decode_tokens_per_s"] for sample in Tally(done, "prose").good]
        tokens = round(max(rates, default=0) * SUSTAINED_REQUEST_S)
        tokens = min(SUSTAINED_MOST_TOKENS, max(SUSTAINED_FEWEST_TOKENS, tokens))
        long = sampling.model_copy(update={"max_tokens": tokens})
        key = Key("power", 1, "power")
        return timed_request(SHORT_PROMPTS["prose"], SHORT_PROMPT_TOKENS, long, key)

    def assess(self, sample: Sample, done: Done) -> Sample:
        ruler = Ruler(done.values()) if "characters" in sample.evidence else None
        doubt = find_doubt(sample, ruler)
        if doubt:
            doubted = sample.model_copy(update={"status": doubt.status, "detail": doubt.detail})
            return _as_calibration_if_a_miss(doubted, done)
        if sample.phase != "measure":
            return sample.model_copy(update={"status": "ok"})
        values, sources = _values(sample, done)
        return sample.model_copy(update={"status": "ok", "values": values, "sources": sources})


def _length(case: str) -> int:
    return 0 if case in SHORT_PROMPTS else int(case)


def _as_calibration_if_a_miss(sample: Sample, done: Done) -> Sample:
    """The first try at a length is a sample if it hits that length, and calibration if not."""
    if sample.status != "off_length" or cut_of(sample) is None:
        return sample
    tally = Tally(done, sample.case)
    if tally.good or len(tally.misses) >= MOST_MISSES:
        return sample
    return sample.model_copy(update={"phase": "calibration", "repeat": len(tally.misses) + 1})


def _values(sample: Sample, done: Done) -> tuple[dict[str, float], dict[str, Source]]:
    """A good sample's values by metric, and the source of those that the client did not time."""
    exchange = sample.exchanges[-1]
    values: dict[str, float] = {}
    sources: dict[str, Source] = {}
    if exchange.first_token_s is not None:
        values["first_token_s"] = exchange.first_token_s
    if exchange.thinking and exchange.first_answer_s is not None:
        values["first_answer_s"] = exchange.first_answer_s
    if exchange.total_s is not None:
        values["seconds_per_answer"] = exchange.total_s

    rates = {"decode_tokens_per_s": decode_rate(exchange)}
    # A short prompt's prefill is mostly fixed cost, and says nothing about the rate.
    if sample.case not in SHORT_PROMPTS:
        short = [s.exchanges[-1] for case in SHORT_PROMPTS for s in Tally(done, case).good]
        rates["prefill_tokens_per_s"] = prefill_rate(exchange, short)
        # Only a length's first sample is sure to run in that length's own context.
        if not Tally(done, sample.case).good:
            values |= memory_values(sample)
    for name, rate in rates.items():
        if rate:
            values[name] = rate.per_second
            sources[name] = rate.source

    if exchange.draft_tokens and exchange.draft_accepted is not None:
        values["draft_acceptance"] = exchange.draft_accepted / exchange.draft_tokens
        sources["draft_acceptance"] = "engine"
    return values, sources
