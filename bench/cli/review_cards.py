"""Answers as a reviewer reads them: a card of labelled texts, or data for `--json`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from bench.analysis.naming import subject_name
from bench.catalog.deductions import sentences
from bench.cli.output import out, say
from bench.records import Case, Verdict
from bench.review import LikeAnswers, QueuedAnswer

MARGIN = 10  # The width of a card's labels.


def cards_as_data(groups: Iterable[LikeAnswers]) -> Iterator[dict[str, object]]:
    """One object for each answer. Like answers follow each other, and share a `group` number."""
    for number, group in enumerate(groups, start=1):
        for queued in group:
            yield _card_data(queued) | {"group": number}


def _card_data(queued: QueuedAnswer) -> dict[str, object]:
    run, answer, sample = queued.run, queued.answer, queued.answer.sample
    return {
        "sample": answer.name,
        "run": run.id,
        "suite": run.suite,
        "subject": subject_name(run.setup),
        "case": answer.case.id,
        "repeat": sample.repeat,
        "status": sample.status,
        "question": answer.case.question,
        "answer": sample.answer,
        "sources": sample.exchanges[-1].sources if sample.exchanges else None,
        "expected": answer.case.expected,
        "deductions": answer.reasons,
        "scorer_score": answer.scorer_score,
        "score": answer.score,
        "judge": sample.evidence.get("judge"),
        "verdict": answer.verdict,
        "stale": answer.stale,
        "queued_for": queued.queued_for,
    }


def print_cards(groups: Iterable[LikeAnswers]) -> None:
    for group in groups:
        for label, text in card(group):
            out(f"{label}:".ljust(MARGIN) + text.replace("\n", "\n" + " " * MARGIN))
        out()
    say("Settle each card with: bench verdict SAMPLE... --uphold, or --overrule --reason TEXT")


def card(group: LikeAnswers) -> Iterator[tuple[str, str]]:
    """Yield the labels and texts that show the first of these answers, and name the others."""
    first, *others = group
    answer, sample = first.answer, first.answer.sample
    yield "Sample", _named(first)
    if others:
        yield "Also", "\n".join(map(_named, others))
    yield "Question", answer.case.question or ""
    yield "Answer", sample.answer.strip() or "(empty)"
    if sample.exchanges and sample.exchanges[-1].sources:
        yield "Sources", ", ".join(sample.exchanges[-1].sources)
    if calls := [call.name for exchange in sample.exchanges for call in exchange.tool_calls]:
        yield "Tools", ", ".join(calls)
    yield "Expected", _expected(answer.case)
    if answer.deductions:
        yield "Why", "\n".join(answer.reasons)
    if first.queued_for == "spot_check":
        yield "Check", "It passed, and was drawn at random. Is it really right?"
    if fabricated := _fabricated_ids(sample.evidence):
        yield "Check", f"It names ids that do not exist: {', '.join(fabricated)}."
    yield "Scorer", f"{answer.scorer_score:g}"
    if "judge_score" in sample.values:
        judge: Any = sample.evidence["judge"]
        yield "Judge", f"{sample.values['judge_score']:g} by {judge['by']}. {judge['reason']}"
    if verdict := answer.verdict:
        yield "Verdict", f"{verdict.score:g} by {signature(verdict)}. {verdict.reason}"
        if answer.stale:
            said = " ".join(sentences(verdict.scorer_deductions))
            yield "Changed", f"At that verdict the scorer gave {verdict.scorer_score:g}. {said}"


def _named(queued: QueuedAnswer) -> str:
    return f"{queued.answer.name}  {queued.run.suite} on {subject_name(queued.run.setup)}"


def _fabricated_ids(evidence: dict[str, Any]) -> list[str]:
    return [name for name, found in evidence.get("cve_ids", {}).items() if found == "absent"]


def signature(verdict: Verdict) -> str:
    """Who gave it, as in "Ayşe (person)". An agent that gave no name is "an agent"."""
    if verdict.by == verdict.reviewer == "agent":
        return "an agent"
    return f"{verdict.by} ({verdict.reviewer})"


def _expected(case: Case) -> str:
    """The checks. A suite whose checks are hard to read puts them `in_words` as well."""
    if "in_words" in case.expected:
        return str(case.expected["in_words"])
    lines = []
    for key, value in case.expected.items():
        if key not in ("k", "rubric", "options"):
            lines.append(f"{key}: {_readable(value)}")
    return "\n".join(lines)


def _readable(value: object, between: str = ", ") -> str:
    if isinstance(value, list):
        return between.join(_readable(item, " or ") for item in value)
    return json.dumps(value, ensure_ascii=False)
