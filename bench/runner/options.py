"""Where a `Job` comes from: typed options, a run to repeat, or a command to finish."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.files import Home
from bench.records import Job, new_id
from bench.store.database import Database, RunInfo
from bench.store.journal import is_running


def new_job(typed: dict[str, Any], like: RunInfo | None) -> Job:
    """With `like`: that run's suite, model and options, under whatever was typed beside it."""
    fields: dict[str, Any] = {}
    if like:
        fields = vars(_job_of(like)) | {"id": new_id(), "suites": [like.job_suite]}
        fields["models"] = [like.job_model] if like.job_model else []
    for name, value in typed.items():
        fields[name] = fields.get(name, {}) | value if isinstance(value, dict) else value
    if typed.keys() & {"suites", "models"}:
        fields["folder"] = str(Path.cwd())
    job = Job(**fields)
    _check(job)
    return job


def _check(job: Job) -> None:
    if not job.suites:
        raise BenchError("Name a suite, as in `bench run speed --model qwen3:8b`.")
    if sum(map(bool, (job.models, job.target, job.target_command))) != 1:
        raise BenchError(
            "Give one of --model, --target and --target-command. `bench doctor` lists the models."
        )
    for_models_only = {
        "--set": job.settings,
        "--tools": job.tools,
        "--sampling": job.sampling != "suite",
        "--max-tokens": job.max_tokens,
    }
    for option, given in for_models_only.items():
        if given and not job.models:
            raise BenchError(f"{option} cannot be applied to a target. Declare it with --label.")
    if job.lengths and "speed" not in job.suites:
        raise BenchError("--lengths is for the speed suite. Leave it out.")


def job_to_resume(home: Home, db: Database, name: str | None) -> tuple[Job, list[str]] | None:
    """The named run's command, else the newest that is unfinished, with the ids of its runs."""
    named = _job_of(db.run(name)).id if name else None
    by_job: dict[str, list[RunInfo]] = defaultdict(list)
    for run in reversed(db.runs("job_id = coalesce(?, job_id)", [named])):
        by_job[_job_of(run).id].insert(0, run)
    for runs in by_job.values():
        job = _job_of(runs[0])
        settled = sum(run.status == "complete" or run.excluded is not None for run in runs)
        if named or settled < len(job.suites) * (len(job.models) or 1):
            if going := next((run.id for run in runs if is_running(home, run.id)), None):
                raise BenchError(
                    f"Run {going} is still going. Wait for it, or name another run to resume."
                )
            return job, [run.id for run in runs]
    return None


def _job_of(run: RunInfo) -> Job:
    if run.job is None:
        raise BenchError(f"Run {run.id} was not made by `bench run`, so it cannot be run again.")
    return run.job
