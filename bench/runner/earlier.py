"""Jobs that start from a stored run: finishing its command, or repeating its setup."""

from collections import defaultdict

from bench.errors import BenchError
from bench.files import Home
from bench.records import Job, new_id
from bench.runner.job import Entry
from bench.store.database import Database, RunInfo
from bench.store.journal import is_running


def _job_of(run: RunInfo) -> Job:
    if run.job is None:
        raise BenchError(f"Run {run.id} was not made by `bench run`, so it cannot be run again.")
    return run.job


def job_to_resume(
    home: Home, db: Database, name: str | None
) -> tuple[Job, dict[Entry, str]] | None:
    """The named run's command, else the newest that is unfinished, with the runs that it made."""
    named = _job_of(db.run(name)).id if name else None
    by_job: dict[str, list[RunInfo]] = defaultdict(list)
    for run in db.runs("job_id = coalesce(?, job_id)", [named])[::-1]:
        by_job[_job_of(run).id].insert(0, run)
    for runs in by_job.values():
        job = _job_of(runs[0])
        settled = sum(run.status == "complete" or run.excluded is not None for run in runs)
        if named or settled < len(job.suites) * (len(job.models) or 1):
            if going := next((run.id for run in runs if is_running(home, run.id)), None):
                raise BenchError(
                    f"Run {going} is still going. Wait for it, or name another run to resume."
                )
            return job, {(run.job_suite, run.job_model): run.id for run in runs}
    return None


def job_like(run: RunInfo, typed: dict[str, object]) -> Job:
    """That run's suite, model and options, under whatever was typed beside `--like`."""
    job = _job_of(run)
    own = {"suites": [run.job_suite], "models": [run.job_model] if run.job_model else []}
    merged = {
        name: getattr(job, name) | value for name, value in typed.items() if isinstance(value, dict)
    }
    return job.model_copy(update=own | typed | merged | {"id": new_id()})
