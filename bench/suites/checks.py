"""Scoring an answer, and the sources that came with it, by the checks of its question."""

from collections.abc import Iterator
from typing import Any

from bench.catalog import metrics
from bench.catalog.deductions import deduction
from bench.records import Case, Deduction, Sample
from bench.suites.choices import chosen_letter
from bench.suites.matching import contains, source_rank
from bench.suites.questions import Score, final_answer

ANSWER_CHECKS = ("must_contain", "must_not_contain", "answer", "choice")
SCORED_METRICS = [metrics.SCORE, metrics.RIGHT, metrics.WRONG]
MAX_QUOTED_CHARACTERS = 80


def checks_answer(case: Case) -> bool:
    return any(check in case.expected for check in ANSWER_CHECKS)


def score(case: Case, sample: Sample) -> Score:
    """Score one answer. A value that the question has no check for is left out."""
    values = _retrieval(case.expected, sample.exchanges[-1].sources)
    if not checks_answer(case):
        return Score(values)
    if sample.status in ("hit_limit", "looped"):
        unfinished = {"score": 0.0, "right": 0.0, "wrong": 0.0}
        return Score(values | unfinished, [deduction(sample.status)])
    faults = list(_faults(case, final_answer(sample)))
    right = 0.0 if faults else 1.0
    return Score(values | {"score": right, "right": right, "wrong": 1 - right}, faults)


def _retrieval(expected: dict[str, Any], returned: list[str] | None) -> dict[str, float]:
    if "sources" not in expected or returned is None:
        return {}
    rank = source_rank(returned, expected["sources"])
    if rank is None:
        return {"hit_at_k": 0.0, "mrr": 0.0}
    return {"hit_at_k": float(rank <= expected["k"]), "mrr": 1 / rank}


def _faults(case: Case, answer: str) -> Iterator[Deduction]:
    expected: dict[str, Any] = case.expected
    if not answer:
        # Saying nothing would otherwise pass every `must_not_contain`.
        yield deduction("empty")
    for alternatives in expected.get("must_contain", ()):
        if not any(contains(answer, phrase) for phrase in alternatives):
            yield deduction("missing", phrases=alternatives)
    for phrase in expected.get("must_not_contain", ()):
        if contains(answer, phrase):
            yield deduction("forbidden", phrase=phrase)
    if "answer" in expected:
        yield from _number_faults(expected["answer"], case.question or "", answer)
    if "choice" in expected:
        yield from _choice_faults(expected["choice"], expected.get("options", ()), answer)


def _number_faults(wanted: int, question: str, answer: str) -> Iterator[Deduction]:
    from bench.suites.integers import final_number, is_right  # Its patterns are slow to compile.

    given = final_number(answer)
    if given is None:
        yield deduction("no_number", expected=str(wanted))
    elif not is_right(given, wanted, question=question, answer=answer):
        yield deduction("wrong_number", given=given[:MAX_QUOTED_CHARACTERS], expected=str(wanted))


def _choice_faults(wanted: str, options: list[str], answer: str) -> Iterator[Deduction]:
    given = chosen_letter(answer, options)
    if given is None:
        yield deduction("no_choice", expected=wanted)
    elif given != wanted:
        yield deduction("wrong_choice", given=given, expected=wanted)
