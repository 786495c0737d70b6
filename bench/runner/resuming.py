"""Finding the command that `bench resume` is to finish."""

from collections import defaultdict

from bench.errors import BenchError
from bench.files import Home
from bench.records import Job
from bench.runner.ledger import Ledger, runs_in
from bench.store.database import Database, RunInfo
from bench.store.journal import is_running, journal_path, read_journal


def command_to_resume(home: Home, db: Database, name: str | None) -> Ledger | None:
    """The named run's command, or else the newest that is unfinished."""
    named = _job_of(db.run(name)).id if name else None
    commands: dict[str, list[RunInfo]] = defaultdict(list)  # The newest command first.
    for run in reversed(db.runs_of_job(named)):
        commands[_job_of(run).id].insert(0, run)

    for runs in commands.values():
        jobs = _jobs_of(home, runs)
        wanted = runs_in(jobs)
        settled = sum(run.status == "complete" or run.excluded is not None for run in runs)
        if not named and settled >= wanted:
            continue
        for run in runs:
            if is_running(home, run.id):
                raise BenchError(
                    f"Run {run.id} is still going. Wait for it, or name another run to resume."
                )
        return Ledger(home, jobs, [run.id for run in runs])
    return None


def _job_of(run: RunInfo) -> Job:
    if run.job is None:
        raise BenchError(f"Run {run.id} was not made by `bench run`, so it cannot be run again.")
    return run.job


def _jobs_of(home: Home, runs: list[RunInfo]) -> list[Job]:
    """All the jobs of the command that made these runs, also those that it never reached."""
    begun = {_job_of(run).part: _job_of(run) for run in runs}
    if len(begun) < _job_of(runs[0]).parts:
        for run in runs:
            plan = read_journal(journal_path(home, run.id)).header.plan
            if plan:
                return plan
    return [begun[part] for part in sorted(begun)]
