"""What all suites of questions share: repeats, seeds, and the values of any answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from bench.catalog import metrics
from bench.records import (
    Case,
    Deduction,
    Key,
    Message,
    Recipe,
    Request,
    Sample,
    Sampling,
    Source,
)
from bench.suites.base import Step, Suite
from bench.suites.rates import decode_rate

ANSWER_METRICS = [
    metrics.OUTPUT_TOKENS,
    metrics.THINKING_TOKENS,
    metrics.ANSWER_TIME,
    metrics.ANSWER_DECODE,
    metrics.HIT_LIMIT,
]
# The runner adds those that a recipe lacks when there are tools.
TOOL_METRICS = [metrics.TOOL_CALLS, metrics.TOOL_ERRORS]


@dataclass(frozen=True)
class Score:
    values: dict[str, float]
    deductions: list[Deduction] = field(default_factory=list)


Scorer = Callable[[Case, Sample], Score]


class QuestionSuite(Suite):
    def __init__(self, recipe: Recipe, sampling: Sampling, repeats: int, scorer: Scorer) -> None:
        self.recipe = recipe
        self.sampling = sampling
        self.repeats = repeats
        self.scorer = scorer
        self.cases = {case.id: case for case in recipe.cases}
        longest = max(len(case.question or "") for case in recipe.cases)
        # Two characters a token leaves room for Turkish and for code.
        prompt_tokens = (longest + len(recipe.system_prompt or "")) // 2 + 256
        self.context_tokens = prompt_tokens + sampling.max_tokens

    def steps(self, done: Mapping[Key, Sample], sampling: Sampling) -> Iterator[Step]:
        prompt = self.recipe.system_prompt
        system = [Message(role="system", content=prompt)] if prompt else []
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
        values, sources = _answer_values(sample)
        score = self.scorer(self.cases[sample.case], sample)
        return sample.model_copy(
            update={
                "values": values | score.values,
                "sources": sources | dict.fromkeys(score.values, "scorer"),
                "deductions": score.deductions,
            }
        )


def tool_counts(sample: Sample) -> dict[str, float]:
    """Nothing for a target that does not tell which tools it called."""
    if any(turn.tools_hidden for turn in sample.exchanges):
        return {}
    failed = [call.fault is not None for turn in sample.exchanges for call in turn.tool_calls]
    return {"tool_calls": float(len(failed)), "tool_errors": float(sum(failed))}


def _answer_values(sample: Sample) -> tuple[dict[str, float], dict[str, Source]]:
    turns = sample.exchanges
    values = {"hit_limit": float(sample.status != "ok")}
    sources: dict[str, Source] = {}

    if all(turn.total_s is not None for turn in turns):
        in_tools = sum((c.seconds or 0) - c.waited_s for turn in turns for c in turn.tool_calls)
        values["seconds_per_answer"] = sum(turn.total_s or 0 for turn in turns) + in_tools

    # An engine that gives up on a loop sends no counters, yet those tokens were generated.
    if all(turn.output_tokens is not None or turn.chunks for turn in turns):
        counts = [turn.output_tokens or turn.chunks for turn in turns]
        counted = all(turn.output_tokens is not None for turn in turns)
        values["output_tokens"] = sum(counts)
        sources["output_tokens"] = "engine" if counted else "estimated"
        values["thinking_tokens"] = sum(
            turn.thinking_tokens
            if turn.thinking_tokens is not None
            else round(count * len(turn.thinking) / (len(turn.thinking + turn.text) or 1))
            for turn, count in zip(turns, counts, strict=True)
        )
        guessed = any(turn.thinking and turn.thinking_tokens is None for turn in turns)
        sources["thinking_tokens"] = "estimated" if guessed else "engine"

    if rates := [rate for turn in turns if (rate := decode_rate(turn))]:
        values["decode_tokens_per_s"] = sum(r.tokens for r in rates) / sum(r.seconds for r in rates)
        sources["decode_tokens_per_s"] = rates[-1].source
    return values, sources
