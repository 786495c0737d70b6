"""Having a run judged, by the very model that its setup names."""

from contextlib import suppress

from bench.errors import CouldNotFinish, Refused, Say
from bench.files import Home
from bench.judge import AWAITS_JUDGE, judge_context, judge_run
from bench.records import End, ModelInfo, now
from bench.runner.slots import load_for_parallel
from bench.store.journal import Journal, Run
from bench.subjects.model import ModelSubject


def judge_identity(model: ModelInfo) -> str:
    return f"{model.name} (SHA-256 {model.sha256[:12] if model.sha256 else 'unknown'})"


def judge_checked(home: Home, run: Run, judge: ModelSubject, say: Say) -> None:
    """If the judge's weights change meanwhile, the run goes back to how it was."""
    header = run.header
    assert header.job
    expected = judge_identity(judge.engine.model)
    if header.setup.judge != expected:
        raise Refused(
            f"The judge of run {header.id} was {header.setup.judge}, and is now {expected}. "
            "Put it back, or start a new run."
        )
    parallel = 1
    if header.job.parallel:
        parallel = load_for_parallel(judge, judge_context(run), header.job.parallel)
    try:
        judge_run(home, header.id, judge, say, parallel)
    except CouldNotFinish:
        _undo_if_changed(home, run, judge, expected)
        raise
    _undo_if_changed(home, run, judge, expected)


def _undo_if_changed(home: Home, before: Run, judge: ModelSubject, expected: str) -> None:
    with suppress(CouldNotFinish):  # An engine that has gone cannot be asked.
        judge.refresh()
    found = judge_identity(judge.engine.model)
    if found == expected:
        return
    with Journal.reopen(home, before.header.id) as journal:
        waiting = End(at=now(), status="incomplete", detail=AWAITS_JUDGE)
        journal.append(*before.samples.values(), waiting)
    raise Refused(
        f"The judge changed from {expected} to {found} while it graded, so those grades are "
        "struck out. Put it back and resume, or start a new run."
    )
