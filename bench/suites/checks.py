"""Scoring an answer, and the sources that came with it, by the checks of its question."""

from collections.abc import Iterator
from typing import Any

from bench.records import Case, Metric, Sample
from bench.suites.integers import final_number
from bench.suites.matching import contains, final_answer, source_rank
from bench.suites.questions import SCORE, Score, count_metric

ANSWER_CHECKS = ("must_contain", "must_not_contain", "answer")
SCORED_METRICS = [SCORE, count_metric("right"), count_metric("wrong")]
RETRIEVAL_METRICS = [
    Metric(name="hit_at_k", unit="share", better="higher", interval="wilson", overall=True),
    Metric(name="mrr", unit="", better="higher", interval="wilson", overall=True),
]
_UNFINISHED = {
    "hit_limit": "Ran into the token limit before it finished.",
    "looped": "Repeated itself until the engine gave up.",
}


def checks_answer(case: Case) -> bool:
    return any(check in case.expected for check in ANSWER_CHECKS)


def score(case: Case, sample: Sample) -> Score:
    """A value that the question has no check for is absent."""
    expected: dict[str, Any] = case.expected
    values = {}
    if "sources" in expected and (returned := sample.exchanges[-1].sources) is not None:
        rank = source_rank(returned, expected["sources"])
        values["hit_at_k"] = float(rank is not None and rank <= expected["k"])
        values["mrr"] = 1 / rank if rank else 0.0
    if not checks_answer(case):
        return Score(values)
    if sample.status in _UNFINISHED:
        unfinished = {"score": 0.0, "right": 0.0, "wrong": 0.0}
        return Score(values | unfinished, [_UNFINISHED[sample.status]])
    faults = list(_faults(expected, final_answer(sample.answer)))
    right = float(not faults)
    return Score(values | {"score": right, "right": right, "wrong": 1 - right}, faults)


def _faults(expected: dict[str, Any], answer: str) -> Iterator[str]:
    if not answer:
        # Saying nothing would otherwise pass every `must_not_contain`.
        yield "The answer is empty."
    for choices in expected.get("must_contain", ()):
        if not any(contains(answer, phrase) for phrase in choices):
            yield "Missing " + " or ".join(f'"{phrase}"' for phrase in choices) + "."
    for phrase in expected.get("must_not_contain", ()):
        if contains(answer, phrase):
            yield f'Contains "{phrase}", which it must not.'
    if "answer" in expected and (given := final_number(answer)) != str(expected["answer"]):
        said = "Gave no number" if given is None else f"Answered {given[:80]}"
        yield f"{said}; expected {expected['answer']}."
