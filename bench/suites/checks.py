"""Scoring an answer, and the sources that came with it, by the checks of its question."""

from collections.abc import Iterator
from typing import Any

from bench.catalog import metrics
from bench.catalog.deductions import deduction
from bench.records import Case, Deduction, Sample
from bench.suites.integers import final_number
from bench.suites.matching import contains, final_answer, source_rank
from bench.suites.questions import Score

ANSWER_CHECKS = ("must_contain", "must_not_contain", "answer")
SCORED_METRICS = [metrics.SCORE, metrics.RIGHT, metrics.WRONG]
RETRIEVAL_METRICS = [metrics.HIT_AT_K, metrics.MRR]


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
    if sample.status in ("hit_limit", "looped"):
        unfinished = {"score": 0.0, "right": 0.0, "wrong": 0.0}
        return Score(values | unfinished, [deduction(sample.status)])
    faults = list(_faults(expected, final_answer(sample.answer)))
    right = float(not faults)
    return Score(values | {"score": right, "right": right, "wrong": 1 - right}, faults)


def _faults(expected: dict[str, Any], answer: str) -> Iterator[Deduction]:
    if not answer:
        # Saying nothing would otherwise pass every `must_not_contain`.
        yield deduction("empty")
    for choices in expected.get("must_contain", ()):
        if not any(contains(answer, phrase) for phrase in choices):
            yield deduction("missing", phrases=choices)
    for phrase in expected.get("must_not_contain", ()):
        if contains(answer, phrase):
            yield deduction("forbidden", phrase=phrase)
    if "answer" in expected:
        given, wanted = final_number(answer), str(expected["answer"])
        if given is None:
            yield deduction("no_number", expected=wanted)
        elif given != wanted:
            yield deduction("wrong_number", given=given[:80], expected=wanted)
