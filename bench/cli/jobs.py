"""Carrying out a job at the command line: its signals, its results and its exit status."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.analysis.figures import Measured, measure
from bench.analysis.naming import engine_name, hardware_name, subject_name
from bench.cli.gate import gate_report
from bench.cli.output import out, print_json, say
from bench.cli.progress import watcher
from bench.cli.results import as_data, print_run
from bench.errors import CouldNotFinish, Refused
from bench.files import Home
from bench.gate.files import GateFiles
from bench.gate.results import gate_result
from bench.runner.job import JobRunner
from bench.runner.options import job_to_resume, new_job
from bench.store.database import RunInfo, open_database


def start(
    typed: dict[str, Any], like: str | None, files: dict[str, Any], *, dry_run: bool, as_json: bool
) -> int:
    home, earlier = Home.find(), None
    if like:
        with open_database(home) as db:
            earlier = db.run(like)
    runner = JobRunner(new_job(typed, earlier), home, watcher(), like=earlier)
    if dry_run:
        _print_plan(runner, as_json)
        return 0
    return _carry_out(runner, GateFiles(**files), as_json)


def resume(run: str | None, files: dict[str, Any], *, as_json: bool) -> int:
    home = Home.find()
    with open_database(home) as db:
        found = job_to_resume(home, db, run)
    if found is None:
        say("Nothing to resume: every command has finished.")
        if as_json:
            print_json([])
        return 0
    job, run_ids = found
    return _carry_out(JobRunner(job, home, watcher(), resumed=run_ids), GateFiles(**files), as_json)


def _carry_out(runner: JobRunner, files: GateFiles, as_json: bool) -> int:
    """Run the job, print its results, and return the exit status."""
    baseline = files.read_baseline()
    files.check_writable()
    try:
        with _signals_as_ctrl_c():
            runner.run()
    except KeyboardInterrupt:
        runner.failures.append(CouldNotFinish("Interrupted. Every finished sample is kept."))
    if not runner.run_ids:
        raise runner.failures[0]

    home = runner.home
    with open_database(home, only=runner.run_ids) as db:
        runs = db.runs("id IN ?", [runner.run_ids])
        measured = measure(db, runs)
        results = [gate_result(db, r, measured[r.id], runner.job.minimums) for r in runs]
    if as_json:
        print_json([as_data(home, run, measured[run.id]) for run in runs])
    else:
        for run in runs:
            print_run(home, run, measured[run.id])
    if report := gate_report(results, baseline):
        (say if as_json else out)(report)
    files.write(results, say)

    for error in runner.failures:
        say(f"error: {error}")
    statuses = {error.exit_status for error in runner.failures}
    if Refused.exit_status not in statuses and any(run.status != "complete" for run in runs):
        statuses.add(CouldNotFinish.exit_status)
    if CouldNotFinish.exit_status in statuses:
        answered = any(f.case != "load" for run in measured.values() for f in run.figures)
        otherwise = "" if answered else "    (or, if an option was wrong, a new run)"
        say(f"\nNext: bench resume {runs[-1].id}{otherwise}")
    elif not statuses and not as_json:
        say(f"\nNext: {_next_command(home, runs, measured)}")
    return max(statuses, default=0 if all(r.passed for r in results) else Refused.exit_status)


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


def _next_command(home: Home, runs: list[RunInfo], measured: dict[str, Measured]) -> str:
    for run in runs:
        if any(score < 1 for score in measured[run.id].scores.values()):
            return f"bench review {run.id}"
    if runs[-1].recipe.confidential:
        return f"bench show {runs[-1].id}"
    if not (home.root / "mkdocs.yml").exists():
        return "bench init    (makes this folder a site, to publish from)"
    return "bench approve --all    (or `mkdocs serve` first, to read the draft)"


def _print_plan(runner: JobRunner, as_json: bool) -> None:
    from bench.publish.plan.all_pages import pages_joined

    rows = [
        (setup, recipe.suite, pages_joined(runner.home, setup, recipe, runner.job))
        for setup, recipe in runner.plan()
    ]
    if as_json:
        print_json(
            [{"suite": suite, **vars(setup), "pages": pages} for setup, suite, pages in rows]
        )
        return
    for setup, suite, pages in rows:
        out(f"{suite}, {subject_name(setup)}")
        if setup.engine and setup.model:
            cards = ", ".join(gpu.name for gpu in setup.hardware.gpus) or "none"
            out(f"  cards:     {cards} ({setup.hardware.origin})")
            out(f"  hardware:  {hardware_name(setup.hardware)}")
            out(f"  engine:    {engine_name(setup.engine)}")
            out(f"  weights:   {setup.model.sha256 or 'hash unknown'}")
        out(f"  pages:     {', '.join(pages) or 'none'}")
    say("Nothing was loaded or measured, so every card is taken to be used.")
