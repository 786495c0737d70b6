"""Carrying out a job at the command line: its signals, its results and its exit status."""

import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from bench.analysis.figures import Measured, measure
from bench.analysis.naming import hardware_name, subject_name
from bench.cli.gate import apply_gate, check_gate_files
from bench.cli.output import out, print_json, say
from bench.cli.progress import Console
from bench.cli.results import as_data, print_run
from bench.config import load_config
from bench.errors import BenchError, CouldNotFinish, Refused
from bench.files import Home
from bench.records import Job
from bench.runner.job import JobRunner
from bench.store.among import AMONG, listed
from bench.store.database import RunInfo, open_database


def check_job(job: Job) -> None:
    if not job.suites:
        raise BenchError("Name a suite, as in `bench run speed --model qwen3:8b`.")
    if sum(map(bool, (job.models, job.target, job.target_command))) != 1:
        raise BenchError(
            "Give one of --model, --target and --target-command. `bench doctor` lists the models."
        )
    unused = {"--set": job.settings, "--tools": job.tools}
    unused_too = {"--sampling": job.sampling != "suite", "--max-tokens": job.max_tokens}
    for option, given in (unused | unused_too).items():
        if given and not job.models:
            raise BenchError(f"{option} cannot be applied to a target. Declare it with --label.")
    if job.lengths and "speed" not in job.suites:
        raise BenchError("--lengths is for the speed suite. Leave it out.")


def new_runner(job: Job, home: Home, **earlier: Any) -> JobRunner:
    return JobRunner(job, home, load_config(home), Console(), **earlier)


def _where_typed(job: Job) -> AbstractContextManager[object]:
    return chdir(job.folder) if job.folder and Path(job.folder).is_dir() else nullcontext()


@contextmanager
def _stopping_in_order() -> Iterator[None]:
    """Treat `kill` and a closed terminal like Ctrl-C, unless nohup has said to ignore that."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    ours = threading.current_thread() is threading.main_thread()
    taken = [number for number in numbers if ours and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def carry_out(runner: JobRunner, as_json: bool, gate: dict[str, Any]) -> int:
    check_gate_files(**gate)
    try:
        with _stopping_in_order(), _where_typed(runner.job):
            runner.run()
    except KeyboardInterrupt:
        runner.failures.append(CouldNotFinish("Interrupted. Every finished sample is kept."))
    if not runner.runs:
        raise runner.failures[0]

    home, ids = runner.home, list(runner.runs.values())
    with open_database(home, only=ids) as db:
        runs = db.runs(f"id {AMONG}", [listed(ids)])
        measured = measure(db, runs)
        if as_json:
            print_json([as_data(home, run, measured[run.id]) for run in runs])
        else:
            for run in runs:
                print_run(home, run, measured[run.id])
        passed = apply_gate(
            db, runs, runner.job.minimums, as_json=as_json, measured=measured, **gate
        )

    for error in runner.failures:
        say(f"error: {error}")
    statuses = [error.exit_status for error in runner.failures]
    refused = Refused.exit_status in statuses
    if not refused and any(run.status != "complete" for run in runs):
        statuses.append(CouldNotFinish.exit_status)
    if CouldNotFinish.exit_status in statuses:
        answered = any(measured[run.id].figures for run in runs)
        otherwise = "" if answered else "    (or, if an option was wrong, a new run)"
        say(f"\nNext: bench resume {runs[-1].id}{otherwise}")
    elif not statuses and not as_json:
        say(f"\nNext: {_next_command(home, runs, measured)}")
    return max(statuses, default=0 if passed else Refused.exit_status)


def _next_command(home: Home, runs: list[RunInfo], measured: dict[str, Measured]) -> str:
    for run in runs:
        if all(figure.case == "load" for figure in measured[run.id].figures):
            return f"bench show {run.id} --samples    (none of them could be averaged)"
        if any(score < 1 for score in measured[run.id].scores.values()):
            return f"bench review {run.id}"
    if runs[-1].recipe.confidential:
        return f"bench show {runs[-1].id}"
    if not (home.root / "mkdocs.yml").exists():
        return "bench init    (makes this folder a site, to publish from)"
    return "bench approve --all    (or `mkdocs serve` first, to read the draft)"


def print_plan(runner: JobRunner, as_json: bool) -> None:
    from bench.publish.plans import pages_joined

    with _where_typed(runner.job):
        plans = runner.plan()
    rows = [
        (plan, pages_joined(runner.home, plan.setup, plan.recipe, runner.job)) for plan in plans
    ]
    if as_json:
        print_json(
            [{"suite": p.recipe.suite, **vars(p.setup), "pages": pages} for p, pages in rows]
        )
        return
    for (setup, recipe), pages in rows:
        out(f"{recipe.suite}, {subject_name(setup)}")
        if setup.engine and setup.model:
            cards = ", ".join(gpu.name for gpu in setup.hardware.gpus) or "none"
            out(f"  cards:     {cards} ({setup.hardware.origin})")
            out(f"  hardware:  {hardware_name(setup.hardware)}")
            out(f"  engine:    {setup.engine.name} {setup.engine.version or '(version unknown)'}")
            out(f"  weights:   {setup.model.sha256 or 'hash unknown'}")
        out(f"  pages:     {', '.join(pages) or 'none'}")
    say("Nothing was loaded or measured, so every card is taken to be used.")
