"""What all suites of questions share: repeats, seeds, and what any answer cost."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from bench.catalog import metrics
from bench.records import (
    Case,
    Deduction,
    Exchange,
    Job,
    Key,
    Message,
    Recipe,
    Request,
    Sample,
    Sampling,
    Source,
)
from bench.records.thinking import split_thinking
from bench.suites.base import AnyStep, Batch, Step, Suite
from bench.suites.rates import decode_rate

ANSWER_METRICS = [
    metrics.OUTPUT_TOKENS,
    metrics.THINKING_TOKENS,
    metrics.ANSWER_TIME,
    metrics.ANSWER_DECODE,
    metrics.HIT_LIMIT,
]
# When there are tools, the runner adds those of these that a recipe lacks.
TOOL_METRICS = [metrics.TOOL_CALLS, metrics.TOOL_ERRORS]


@dataclass(frozen=True)
class Score:
    """What a scorer makes of one answer."""

    values: dict[str, float]
    deductions: list[Deduction] = field(default_factory=list)


Scorer = Callable[[Case, Sample], Score]


class QuestionSuite(Suite):
    """Asks each of a recipe's questions `repeats` times, and has `scorer` score the answers."""

    def __init__(self, recipe: Recipe, sampling: Sampling, repeats: int, scorer: Scorer) -> None:
        self.recipe = recipe
        self.sampling = sampling
        self.repeats = repeats
        self.scorer = scorer
        self.cases = {case.id: case for case in recipe.cases}
        longest = max(len(case.question or "") for case in recipe.cases)
        prompt_tokens = room_for(longest + len(recipe.system_prompt or ""))
        self.context_tokens = prompt_tokens + sampling.max_tokens

    def steps(self, done: Mapping[Key, Sample], sampling: Sampling) -> Iterator[AnyStep]:
        yield Batch(self._questions(sampling))

    def _questions(self, sampling: Sampling) -> Iterator[Step]:
        system = []
        if self.recipe.system_prompt:
            system.append(Message(role="system", content=self.recipe.system_prompt))
        for repeat in range(1, self.repeats + 1):
            for case in self.recipe.cases:
                request = Request(
                    messages=[*system, Message(role="user", content=case.question or "")],
                    sampling=sampling,
                    seed=repeat,
                    context_tokens=self.context_tokens,
                )
                yield Step(Key(case.id, repeat), request)

    def remaining(self, done: Mapping[Key, Sample], longest_context: int | None = None) -> float:
        return max(0, len(self.cases) * self.repeats - len(done))

    def complete(self, done: Mapping[Key, Sample]) -> bool:
        return not self.remaining(done) and all(s.status != "failed" for s in done.values())

    def assess(self, sample: Sample, done: Mapping[Key, Sample]) -> Sample:
        values = {"hit_limit": float(sample.status != "ok")}
        sources: dict[str, Source] = {}
        for name, value, source in (*_times(sample.exchanges), *token_counts(sample.exchanges)):
            values[name], sources[name] = value, source
        score = self.scorer(self.cases[sample.case], sample)
        return sample.model_copy(
            update={
                "values": values | score.values,
                "sources": sources | dict.fromkeys(score.values, "scorer"),
                "deductions": score.deductions,
            }
        )


def room_for(characters: int) -> int:
    """Tokens enough for a prompt. Two characters a token leaves room for Turkish and for code."""
    return characters // 2 + 256


def limited(sampling: Sampling, job: Job) -> Sampling:
    """A suite's sampling, with any token limit that was typed."""
    return sampling.model_copy(update={"max_tokens": job.max_tokens or sampling.max_tokens})


def on_target(job: Job) -> bool:
    return bool(job.target or job.target_command)


def final_answer(sample: Sample) -> str:
    """What is scored: the last reply, without any thinking that was left in its text."""
    return split_thinking(sample.answer).answer.strip()


def tool_counts(sample: Sample) -> dict[str, float]:
    """Count calls and failed calls. Both are unknown where a target does not tell of its tools."""
    if any(turn.tools_hidden for turn in sample.exchanges):
        return {}
    calls = [call for turn in sample.exchanges for call in turn.tool_calls]
    failed = [call for call in calls if call.fault is not None]
    return {"tool_calls": float(len(calls)), "tool_errors": float(len(failed))}


def _times(turns: list[Exchange]) -> Iterator[tuple[str, float, Source]]:
    """Yield the name, value and source of the answer's time and speed, where they are known."""
    if all(turn.total_s is not None for turn in turns):
        seconds = 0.0
        for turn in turns:
            seconds += turn.total_s or 0
            seconds += sum((call.seconds or 0) - call.waited_s for call in turn.tool_calls)
        yield "seconds_per_answer", seconds, "client"
    rates = list(filter(None, map(decode_rate, turns)))
    if rates:
        speed = sum(rate.tokens for rate in rates) / sum(rate.seconds for rate in rates)
        yield "decode_tokens_per_s", speed, rates[-1].source


def token_counts(turns: list[Exchange]) -> Iterator[tuple[str, float, Source]]:
    """Yield the name, value and source of the answer's tokens, where they are known."""
    # An engine that gives up on a loop sends no counters, yet its chunks show what it generated.
    if not all(turn.output_tokens is not None or turn.chunks for turn in turns):
        return
    output = thinking = 0
    output_source: Source = "engine"
    thinking_source: Source = "engine"
    for turn in turns:
        tokens = turn.output_tokens or turn.chunks
        output += tokens
        if turn.output_tokens is None:
            output_source = "estimated"
        raw = split_thinking(turn.text)
        thought = len(turn.thinking) + len(raw.thinking)
        if thought and (raw.thinking or turn.thinking_tokens is None):
            thinking += round(tokens * thought / (thought + len(raw.answer)))
            thinking_source = "estimated"
        else:
            thinking += turn.thinking_tokens or 0
    yield "output_tokens", output, output_source
    yield "thinking_tokens", thinking, thinking_source
