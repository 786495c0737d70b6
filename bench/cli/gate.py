"""The gate's results in words: failures, flaky questions, changes and thresholds."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from bench.gate.results import GateResult
from bench.gate.saved import GradeChange, SavedResults, difference, saved_run

SHOWN_CHARACTERS = 1000


def gate_report(results: Sequence[GateResult], baseline: SavedResults | None) -> str:
    report = []
    for result in results:
        lines = [*_failures(result), *_flaky(result)]
        if baseline:
            lines += _changes(result, baseline)
        lines += _thresholds(result)
        if lines and len(results) > 1:
            report.append(f"\n{result.run.suite} on {result.subject}")
        report += lines
    return "\n".join(report)


def _clipped(text: str) -> str:
    """Both ends of a long text, since an answer's conclusion is at its end."""
    cut = len(text) - SHOWN_CHARACTERS
    if cut <= 0:
        return text
    half = SHOWN_CHARACTERS // 2
    return f"{text[:half]} [... {cut:,} characters ...] {text[-half:]}"


def _hanging(text: str, label: str) -> str:
    """Indent a text after its label, so that an answer's line cannot pass for one of ours."""
    return label + indent(text.strip(), " " * len(label)).lstrip()


def _failures(result: GateResult) -> Iterator[str]:
    # A built-in suite's wrong answers are results rather than faults, and are read in `review`.
    if not (result.thresholds or result.run.recipe.confidential):
        return
    for question in result.questions:
        if failures := question.failures:
            asked = _clipped(question.case.question or "")
            yield "\n" + _hanging(asked, f"FAIL {question.case.id}: ")
            if len(question.attempts) > 1:
                yield f"  In {len(failures)} of {len(question.attempts)} repeats. The first:"
            yield from (_hanging(fault, "  ") for fault in failures[0].reasons)
            yield _hanging(_clipped(failures[0].answer) or "(empty)", "  Answer: ")


def _flaky(result: GateResult) -> Iterator[str]:
    if flaky := [question for question in result.questions if question.flaky]:
        yield "\nFlaky, with repeats that disagree:"
        for question in flaky:
            passes = f"{len(question.attempts) - len(question.failures)}/{len(question.attempts)}"
            yield f"  {question.case.id}: {_line(question.case.question)} (passed {passes})"


def _changes(result: GateResult, baseline: SavedResults) -> Iterator[str]:
    found = difference(baseline, saved_run(result))
    if found is None:
        yield "\nThe baseline shares no question with this run."
        return
    commit = f" at commit {baseline.commit[:12]}" if baseline.commit else ""
    yield (
        f"\nAgainst the baseline ({found.against.subject}{commit}), "
        f"on {found.shared} shared questions of {len(result.questions)}:"
    )
    for total in found.totals:
        yield f"  {_moved(total)}"
    for change in found.by_question:
        if change.after < change.before:
            yield f"  Worse: {_line(change.question)} ({_moved(change)})"
    for change in found.by_question:
        if change.after > change.before:
            yield f"  Better: {_line(change.question)} ({_moved(change)})"
    if not found.by_question:
        yield "  No question changed."


def _moved(change: GradeChange) -> str:
    return f"{change.metric} {change.before:.3g} -> {change.after:.3g}"


def _thresholds(result: GateResult) -> Iterator[str]:
    if result.thresholds and result.run.status == "complete":
        yield "\nThe gate passed:" if result.passed else "\nThe gate failed:"
        yield from (f"  {threshold}" for threshold in result.thresholds)
        if any(t.metric == "score" and t.value is None for t in result.thresholds):
            yield (
                "Nothing was checked. Add checks to the questions, or hold a judge to "
                "--min judge_score=VALUE. With --min score=0 the answers are only collected."
            )
    elif result.thresholds:
        yield "\nThe gate cannot pass, because the run is incomplete."


def _line(question: str | None) -> str:
    """A question on one short line."""
    text = " ".join((question or "").split())
    return text if len(text) <= 120 else f"{text[:119]}…"
