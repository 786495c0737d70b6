"""A scored answer as a reviewer reads it: a card of labelled texts, or data for `--json`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from bench.analysis.answers import ScoredAnswer
from bench.analysis.naming import subject_name
from bench.catalog.deductions import sentence
from bench.cli.output import out, say
from bench.records import Case, Verdict
from bench.store.database import RunInfo

MARGIN = 10


def card_data(run: RunInfo, answer: ScoredAnswer) -> dict[str, object]:
    sample = answer.sample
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
    }


def print_cards(found: Iterable[tuple[RunInfo, ScoredAnswer]]) -> None:
    for run, answer in found:
        for label, text in card(run, answer):
            out(f"{label}:".ljust(MARGIN) + text.replace("\n", "\n" + " " * MARGIN))
        out()
    say("Settle each with: bench verdict SAMPLE --uphold, or --overrule --reason TEXT")


def card(run: RunInfo, answer: ScoredAnswer) -> Iterator[tuple[str, str]]:
    sample = answer.sample
    yield "Sample", f"{answer.name}  {run.suite} on {subject_name(run.setup)}"
    yield "Question", answer.case.question or ""
    yield "Answer", sample.answer.strip() or "(empty)"
    if sample.exchanges and sample.exchanges[-1].sources:
        yield "Sources", ", ".join(sample.exchanges[-1].sources)
    if calls := [call.name for exchange in sample.exchanges for call in exchange.tool_calls]:
        yield "Tools", ", ".join(calls)
    yield "Expected", _expected(answer.case)
    if answer.deductions:
        yield "Why", "\n".join(answer.reasons)
    yield "Scorer", f"{answer.scorer_score:g}"
    judge: Any = sample.evidence.get("judge")
    if "judge_score" in sample.values:
        yield "Judge", f"{sample.values['judge_score']:g} by {judge['by']}. {judge['reason']}"
    if verdict := answer.verdict:
        yield "Verdict", f"{verdict.score:g} by {signature(verdict)}. {verdict.reason}"
        if answer.stale:
            said = " ".join(map(sentence, verdict.scorer_deductions))
            yield "Changed", f"At that verdict the scorer gave {verdict.scorer_score:g}. {said}"


def signature(verdict: Verdict) -> str:
    """Who gave it, as in "Ayşe (person)". An agent that gave no name is "an agent"."""
    if verdict.by == verdict.reviewer == "agent":
        return "an agent"
    return f"{verdict.by} ({verdict.reviewer})"


def _expected(case: Case) -> str:
    """A suite whose checks are hard to read puts them `in_words` as well."""
    if words := case.expected.get("in_words"):
        return str(words)
    checks = {key: value for key, value in case.expected.items() if key not in ("k", "rubric")}
    return "\n".join(f"{key}: {_readable(value)}" for key, value in checks.items())


def _readable(value: object, joint: str = ", ") -> str:
    if isinstance(value, list):
        return joint.join(_readable(item, " or ") for item in value)
    return json.dumps(value, ensure_ascii=False)
