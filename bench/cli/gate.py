"""The end of `run` and `resume`: failures, thresholds, and the files that CI asked for."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bench.cli.output import out, say
from bench.errors import BenchError

if TYPE_CHECKING:
    from bench.analysis.figures import Measured
    from bench.runner.gate import Result
    from bench.runner.gate_saved import Saved
    from bench.store.database import Database, RunInfo

SHOWN_CHARACTERS = 1000

Command = TypeVar("Command", bound=Callable[..., Any])


def gate_options(command: Command) -> Command:
    file = click.Path(dir_okay=False, path_type=Path)
    for name, purpose in (
        ("--baseline", "List what got worse or better since this saved result."),
        ("--save", "Write a diffable result, with the commit id."),
        ("--junit", "Write a JUnit XML report."),
    ):
        command = click.option(name, type=file, help=purpose)(command)
    return command


def check_gate_files(*, junit: Path | None, save: Path | None, baseline: Path | None) -> None:
    """Find a bad path before the run, and never write over a file of another kind."""
    if not (junit or save or baseline):
        return
    from bench.runner.gate_saved import read_baseline

    _baseline(baseline, save)
    if save and save.is_file() and save.stat().st_size:
        try:
            read_baseline(save)
        except BenchError as error:
            raise BenchError(
                f"--save would replace {save}, which is not a saved result. "
                "Name another file, or delete it."
            ) from error
    if junit and junit.is_file():
        with junit.open("rb") as file:
            if file.read(64).lstrip(b"\xef\xbb\xbf \r\n")[:1] not in (b"", b"<"):
                raise BenchError(f"--junit would replace {junit}, which is not XML. Name another.")
    if junit and save and junit.resolve() == save.resolve():
        raise BenchError("--junit and --save name the same file. Give each its own.")
    for path in filter(None, (junit, save)):
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        is_special = path.exists() and not path.is_file()
        if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise BenchError(f"Cannot write {path}. Name a file in a folder that you can write to.")


def _baseline(baseline: Path | None, save: Path | None) -> "Saved | None":
    from bench.runner.gate_saved import read_baseline

    if baseline is None:
        return None
    is_first = save is not None and save.resolve() == baseline.resolve() and not save.exists()
    return None if is_first else read_baseline(baseline)


def apply_gate(
    db: "Database",
    runs: Sequence["RunInfo"],
    minimums: Mapping[str, float],
    *,
    as_json: bool,
    measured: Mapping[str, "Measured"],
    junit: Path | None,
    save: Path | None,
    baseline: Path | None,
) -> bool:
    """Print failures, write the files, and say whether every threshold holds."""
    from bench.runner import gate, gate_saved

    results = [gate.result(db, run, measured[run.id].figures, minimums) for run in runs]
    before = _baseline(baseline, save)
    for result in results:
        lines = [
            *_failures(result),
            *_flaky(result),
            *(_changes(result, before) if before else ()),
            *_thresholds(result),
        ]
        if lines:
            heading = [f"\n{result.run.suite} on {result.subject}"] if len(results) > 1 else []
            (say if as_json else out)("\n".join(heading + lines))
    if junit:
        from bench.runner.gate_junit import write_junit

        write_junit(junit, results)
    if save and results and all(run.status == "complete" for run in runs):
        gate_saved.save(save, results)
    elif save:
        say(f"{save} was not written, because the run is incomplete.")
    return all(result.passed for result in results)


def _clipped(text: str) -> str:
    """Both ends of a long text, since an answer's conclusion is at its end."""
    half, cut = SHOWN_CHARACTERS // 2, len(text) - SHOWN_CHARACTERS
    return f"{text[:half]} [... {cut:,} characters ...] {text[-half:]}" if cut > 0 else text


def _hanging(text: str, first: str) -> str:
    """Indented throughout, so that an answer's line cannot pass for one of ours."""
    return first + indent(text.strip(), " " * len(first)).lstrip()


def _failures(result: "Result") -> Iterator[str]:
    # A built-in suite's wrong answers are results rather than faults, and are read in `review`.
    if not (result.thresholds or result.run.recipe.confidential):
        return
    for question in result.questions:
        if failures := question.failures:
            asked = _clipped(question.case.question or "")
            yield "\n" + _hanging(asked, f"FAIL {question.case.id}: ")
            if len(question.attempts) > 1:
                yield f"  In {len(failures)} of {len(question.attempts)} repeats. The first:"
            yield from (_hanging(fault, "  ") for fault in failures[0].faults)
            yield _hanging(_clipped(failures[0].sample.answer) or "(empty)", "  Answer: ")


def _flaky(result: "Result") -> Iterator[str]:
    if flaky := [question for question in result.questions if question.flaky]:
        yield "\nFlaky, with repeats that disagree:"
        for question in flaky:
            passes = f"{len(question.attempts) - len(question.failures)}/{len(question.attempts)}"
            yield f"  {question.case.id}: {_line(question.case.question)} (passed {passes})"


def _changes(result: "Result", baseline: "Saved") -> Iterator[str]:
    from bench.runner.gate_saved import difference, saved_run

    found = difference(baseline, saved_run(result))
    if found is None:
        yield "\nThe baseline shares no question with this run."
        return
    commit = f" at commit {baseline.commit[:12]}" if baseline.commit else ""
    yield (
        f"\nAgainst the baseline ({found.against.subject}{commit}), "
        f"on {found.shared} shared questions of {len(result.questions)}:"
    )
    yield from (f"  {c.metric} {c.before:.3g} -> {c.after:.3g}" for c in found.totals)
    for title, changes in (("Worse", found.worse), ("Better", found.better)):
        for c in changes:
            yield f"  {title}: {_line(c.question)} ({c.metric} {c.before:.3g} -> {c.after:.3g})"
    if not found.worse and not found.better:
        yield "  No question changed."


def _thresholds(result: "Result") -> Iterator[str]:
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
    text = " ".join((question or "").split())
    return text if len(text) <= 120 else f"{text[:119]}…"
