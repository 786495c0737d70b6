"""The speed suite: prefill and decode at fixed prompt lengths, and decode for code and prose.

`text.py` writes the long prompt, `calibration.py` cuts it to length, and `checks.py` says which
samples may be averaged.
"""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext

from bench.catalog import labels, metrics
from bench.errors import BenchError
from bench.records import (
    Job,
    Key,
    Message,
    Phase,
    Recipe,
    Request,
    Sample,
    Sampling,
    Source,
    digest,
)
from bench.suites.base import Step, Suite, SuiteContext
from bench.suites.rates import MIN_TIMED_TOKENS, decode_rate, prefill_rate
from bench.suites.speed.calibration import PROBE_CHARACTERS, Ruler, cut_of
from bench.suites.speed.checks import find_doubt
from bench.suites.speed.text import SENTENCES, WORDS, text

LENGTHS = (1000, 7500, 8000, 20_000, 31_000, 168_000)
SAMPLES = 5
SLOW_SAMPLES, SLOW_S = 3, 30.0
SPARE_SAMPLES = 2  # Taken in place of samples that cannot be averaged.
MOST_WARMUPS = 6
OUTPUT_TOKENS = 128
SUSTAINED_OUTPUT_TOKENS, SUSTAINED_REQUEST_S = (32, 512), 10
SHORT_PROMPT_TOKENS = 256

SYSTEM_PROMPT = "Write at length."
CONTINUE = "\n\nGo on with this story for ten more pages."
PROMPTS = {
    "code": "Write a complete Python module for a least-recently-used cache with expiry times. "
    "Give the class, all its methods, and ten unit tests. Reply with code only.",
    "prose": "Write a long story about a lighthouse keeper who finds a stranger's diary, "
    "and about what changes in the village afterwards. Use at least ten paragraphs.",
}
METRICS = [
    metrics.DECODE,
    metrics.PREFILL,
    metrics.FIRST_TOKEN,
    metrics.FIRST_ANSWER,
    metrics.REQUEST_TIME,
    metrics.DRAFT_ACCEPTANCE,
    metrics.LOAD_TIME,
]

Done = Mapping[Key, Sample]


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    if (context.job.max_tokens or OUTPUT_TOKENS) < MIN_TIMED_TOKENS:
        raise BenchError(f"Decode cannot be timed in under {MIN_TIMED_TOKENS} tokens.")
    return nullcontext(Speed(context.job))


def _of(done: Done, case: str, phase: Phase) -> list[Sample]:
    return [sample for key, sample in done.items() if (key.case, key.phase) == (case, phase)]


class Speed(Suite):
    needs_engine = True

    def __init__(self, job: Job) -> None:
        self.repeats = job.repeats
        self.sampling = Sampling(think=False, max_tokens=job.max_tokens or OUTPUT_TOKENS)
        self.context_tokens = SHORT_PROMPT_TOKENS + self.sampling.max_tokens
        self.recipe = Recipe(
            suite="speed",
            scorer="speed",
            title=labels.TITLES["speed"],
            kind="timed",
            axes=[labels.PROMPT_LENGTH],
            sha256=digest([SENTENCES, WORDS, SYSTEM_PROMPT, CONTINUE, PROMPTS]),
            cases=[labels.speed_case(name, prompt) for name, prompt in PROMPTS.items()]
            + [labels.speed_case(str(length)) for length in sorted(set(job.lengths or LENGTHS))],
            metrics=METRICS,
            system_prompt=SYSTEM_PROMPT,
        )

    def steps(self, done: Done, sampling: Sampling) -> Iterator[Step]:
        for case in (case.id for case in self.recipe.cases):
            if not self._wanted(done, case):
                continue
            if case not in PROMPTS:
                for number, characters in enumerate(PROBE_CHARACTERS, start=1):
                    key = Key("probe", number, "calibration")
                    yield _cut_step(key, characters, SHORT_PROMPT_TOKENS, sampling)
            # Warm-ups are not taken over from before an interruption: the engine is cold again.
            for _ in range(MOST_WARMUPS):
                yield (step := _next_step(done, case, "warmup", sampling))
                if done[step.key].status != "off_length" or cut_of(done[step.key]) is None:
                    break
            failures = 0
            while self._wanted(done, case) and failures <= SPARE_SAMPLES:
                yield (step := _next_step(done, case, "measure", sampling))
                failures += done[step.key].status == "failed"

    def _wanted(self, done: Done, case: str) -> int:
        """How many more samples the case needs."""
        measured = _of(done, case, "measure")
        warmups = {sample.status for sample in _of(done, case, "warmup")}
        ends = {sample.status for sample in measured} | warmups
        if "truncated" in warmups or ends & {"beyond_context", "out_of_memory"}:
            return 0
        if any(sample.status == "off_length" and not cut_of(sample) for sample in measured):
            return 0  # The engine counts no prompt, so no further sample could be averaged.
        good = [sample for sample in measured if sample.status == "ok"]
        slow = any(sample.values.get("seconds_per_answer", 0) > SLOW_S for sample in good)
        quota = self.repeats or (SLOW_SAMPLES if slow else SAMPLES)
        answered = sum(sample.status != "failed" for sample in measured)
        return max(0, min(quota - len(good), quota + SPARE_SAMPLES - answered))

    def remaining(self, done: Done, longest_context: int | None = None) -> float:
        reply = 20 * self.sampling.max_tokens  # A token is written far more slowly than read.
        lengths = {case.id: 0 if case.id in PROMPTS else int(case.id) for case in self.recipe.cases}
        return sum(
            self._wanted(done, case) * (reply + length)
            for case, length in lengths.items()
            if longest_context is None or length < longest_context
        )

    def complete(self, done: Done) -> bool:
        return not self.remaining(done)

    def sustained(self, done: Done, sampling: Sampling) -> Request:
        """Shorter for a slow model, since a stretch is made of whole requests."""
        rates = [s.values.get("decode_tokens_per_s", 0) for s in _of(done, "prose", "measure")]
        fewest, most = SUSTAINED_OUTPUT_TOKENS
        tokens = min(most, max(fewest, round(max(rates, default=0) * SUSTAINED_REQUEST_S)))
        long = sampling.model_copy(update={"max_tokens": tokens})
        return _request(PROMPTS["prose"], SHORT_PROMPT_TOKENS, long, Key("power", 1, "power"))

    def assess(self, sample: Sample, done: Done) -> Sample:
        if doubt := find_doubt(sample, None if sample.case in PROMPTS else Ruler(done.values())):
            return sample.model_copy(update={"status": doubt[0], "detail": doubt[1]})
        values, sources = _values(sample, done) if sample.phase == "measure" else ({}, {})
        return sample.model_copy(update={"status": "ok", "values": values, "sources": sources})


def _next_step(done: Done, case: str, phase: Phase, sampling: Sampling) -> Step:
    key = Key(case, len(_of(done, case, phase)) + 1, phase)
    if case in PROMPTS:
        return Step(key, _request(PROMPTS[case], SHORT_PROMPT_TOKENS, sampling, key))
    return _cut_step(key, Ruler(done.values()).characters(int(case)), int(case), sampling)


def _cut_step(key: Key, characters: int, tokens: int, sampling: Sampling) -> Step:
    request = _request(text(characters) + CONTINUE, tokens, sampling, key)
    return Step(key, request, {"characters": characters})


def _request(prompt: str, prompt_tokens: int, sampling: Sampling, key: Key) -> Request:
    # First in each message, since a cache serves all that comes before it and a chat template may
    # drop or move the system prompt. Any nine digits make about the same number of tokens.
    nonce = 10**8 + secrets.randbelow(9 * 10**8)
    brief = key.phase in ("warmup", "calibration")
    return Request(
        messages=[
            Message(role="system", content=f"{nonce}. {SYSTEM_PROMPT}"),
            Message(role="user", content=f"{nonce}. {prompt}"),
        ],
        sampling=sampling.model_copy(update={"max_tokens": MIN_TIMED_TOKENS} if brief else {}),
        seed=key.repeat,
        # A warm-up asks for the samples' context, or they would start on a reloaded model.
        context_tokens=prompt_tokens + sampling.max_tokens,
        timed=True,
    )


def _values(sample: Sample, done: Done) -> tuple[dict[str, float], dict[str, Source]]:
    case, exchange = sample.case, sample.exchanges[-1]
    short = [s.exchanges[-1] for name in PROMPTS for s in _of(done, name, "measure") if s.values]
    # A short prompt's prefill is mostly fixed cost, and says nothing about the rate.
    rates = {
        "decode_tokens_per_s": decode_rate(exchange),
        "prefill_tokens_per_s": None if case in PROMPTS else prefill_rate(exchange, short),
    }
    values: dict[str, float | None] = {
        "first_token_s": exchange.first_token_s,
        "first_answer_s": exchange.first_answer_s if exchange.thinking else None,
        "seconds_per_answer": exchange.total_s,
    }
    values |= {name: rate.per_second for name, rate in rates.items() if rate}
    sources: dict[str, Source] = {name: rate.source for name, rate in rates.items() if rate}
    if exchange.draft_tokens and exchange.draft_accepted is not None:
        values["draft_acceptance"] = exchange.draft_accepted / exchange.draft_tokens
        sources["draft_acceptance"] = "engine"
    return {name: value for name, value in values.items() if value is not None}, sources
