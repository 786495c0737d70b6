"""Carrying out a command's jobs at the command line: signals, results and the exit status."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.analysis.figures import Measured, measure
from bench.cli.gate import gate_report
from bench.cli.job_reports import print_dry_run, print_summary
from bench.cli.job_sources import command_jobs
from bench.cli.output import out, print_json, say
from bench.cli.progress import terminal_reporter
from bench.cli.results import as_data, print_run
from bench.errors import CouldNotFinish, Refused
from bench.files import PREVIEW_COMMAND, SITE_SETTINGS, Home
from bench.gate.files import GateFiles
from bench.gate.results import gate_result
from bench.records import Job
from bench.runner.command import check_command, run_command
from bench.runner.ledger import Ledger
from bench.runner.resuming import command_to_resume
from bench.store.database import RunInfo, open_database


def start(
    typed: dict[str, Any], plan: Path | None, files: dict[str, Any], *, dry_run: bool, as_json: bool
) -> int:
    home = Home.find()
    ledger = Ledger(home, command_jobs(home, typed, plan))
    if dry_run or plan or len(ledger.jobs) > 1:
        check_command(ledger, terminal_reporter())
        if ledger.failures:
            status = _report_failures(ledger)
            say("Nothing was started.")
            return status
    if dry_run:
        print_dry_run(ledger, as_json)
        return 0
    return _carry_out(ledger, GateFiles(**files), as_json)


def resume(run: str | None, files: dict[str, Any], *, as_json: bool) -> int:
    home = Home.find()
    with open_database(home) as db:
        ledger = command_to_resume(home, db, run)
    if ledger is None:
        say("Nothing to resume: every command has finished.")
        if as_json:
            print_json([])
        return 0
    if len(ledger.jobs) > 1:
        # For the time left. What is at fault now is tried again, and reported, in its turn.
        check_command(ledger, terminal_reporter())
        ledger.failures.clear()
    return _carry_out(ledger, GateFiles(**files), as_json)


def _carry_out(ledger: Ledger, files: GateFiles, as_json: bool) -> int:
    """Run the jobs, print their results, and return the exit status."""
    baseline = files.read_baseline()
    files.check_writable()
    try:
        with _signals_as_ctrl_c():
            run_command(ledger, terminal_reporter())
    except KeyboardInterrupt:
        ledger.failures.append(CouldNotFinish("Interrupted. Every finished sample is kept."))
    if not ledger.run_ids:
        return _report_failures(ledger)

    home = ledger.home
    with open_database(home, only=ledger.run_ids) as db:
        runs = sorted(db.runs_by_id(ledger.run_ids), key=lambda run: _job_of(run).part)
        measured = measure(db, runs)
        results = [gate_result(db, run, measured[run.id], _job_of(run).minimums) for run in runs]
    is_summarised = len(ledger.jobs) > 1
    if as_json:
        print_json([as_data(home, run, measured[run.id]) for run in runs])
    elif is_summarised:
        print_summary(ledger, runs, measured)
    else:
        for run in runs:
            print_run(home, run, measured[run.id])
    # A summary keeps to one screen, unless the owner has asked for a gate.
    is_gated = baseline is not None or any(job.minimums for job in ledger.jobs)
    report = gate_report(results, baseline) if is_gated or not is_summarised else None
    if report and as_json:
        say(report)
    elif report:
        out(report)
    files.write(results, say, finished=not ledger.failures)

    status = _report_failures(ledger)
    was_refused = any(error.exit_status == Refused.exit_status for error in ledger.failures)
    if not was_refused and any(run.status != "complete" for run in runs):
        status = CouldNotFinish.exit_status
    if status == CouldNotFinish.exit_status:
        say(f"\nNext: {_resume_advice(runs, measured)}")
    elif status == 0 and not as_json:
        say(f"\nNext: {_next_command(home, runs, measured)}")
    if status == 0 and not all(result.passed for result in results):
        return Refused.exit_status
    return status


def _job_of(run: RunInfo) -> Job:
    assert run.job
    return run.job


def _report_failures(ledger: Ledger) -> int:
    """Print them, and return the gravest exit status."""
    for error in ledger.failures:
        say(f"error: {error}")
    return max((error.exit_status for error in ledger.failures), default=0)


@contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    """Treat `kill` and a closed terminal like Ctrl-C, unless nohup has said to ignore that."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _resume_advice(runs: list[RunInfo], measured: dict[str, Measured]) -> str:
    advice = f"bench resume {runs[-1].id}"
    for run in measured.values():
        if any(figure.case != "load" for figure in run.figures):
            return advice
    return f"{advice}    (or, if an option was wrong, a new run)"


def _next_command(home: Home, runs: list[RunInfo], measured: dict[str, Measured]) -> str:
    for run in runs:
        if any(score < 1 for score in measured[run.id].scores.values()):
            return f"bench review {run.id}"
    if runs[-1].recipe.confidential:
        return f"bench show {runs[-1].id}"
    if not (home.root / SITE_SETTINGS).exists():
        return "bench init    (makes this folder a site, to publish from)"
    return f"bench approve --all    (or `{PREVIEW_COMMAND}` first, to read the draft)"
