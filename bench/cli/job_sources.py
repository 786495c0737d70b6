"""The jobs of a `bench run`, from its options, its plan, and the runs that it repeats.

This is where `--like PAGE` joins publishing to measuring, which never import each other.
"""

from pathlib import Path
from typing import Any

from bench.cli.output import say
from bench.errors import BenchError
from bench.files import Home
from bench.records import Job
from bench.runner.options import TypedJob, as_one_command, jobs_of, laid_over
from bench.store.database import RunInfo, open_database
from bench.suites import folder_name


def command_jobs(home: Home, typed: dict[str, Any], plan: Path | None) -> list[Job]:
    for suite in typed.get("suites", []):
        folder_name(suite)  # Refuses a mistyped one, before its options can get the blame.
    if plan is None:
        return as_one_command(_jobs(home, typed, own=typed))
    from bench.cli.plan_file import options_in, read_plan

    shared_table, tables = read_plan(plan)
    try:
        shared = options_in(shared_table)
    except BenchError as error:
        raise BenchError(f"{plan}, above the first job: {error}") from error
    jobs, faults = [], []
    for number, table in enumerate(tables, start=1):
        try:
            own = options_in(table)
            jobs += _jobs(home, laid_over(laid_over(shared, own), typed), own)
        except BenchError as error:
            faults.append(f"{plan}, job {number}: {error}")
    if faults:
        raise BenchError("\n".join(faults))
    return as_one_command(jobs)


def _jobs(home: Home, options: dict[str, Any], own: dict[str, Any]) -> list[Job]:
    fields = dict(options)
    engines = fields.pop("engines", [])
    sweep = fields.pop("sweep", {})
    like: dict[str, RunInfo] = {}
    for name in fields.pop("like", []):
        like |= {run.id: run for run in _runs_named(home, name)}
    return jobs_of(TypedJob(fields, own, engines, sweep, list(like.values())))


def _runs_named(home: Home, name: str) -> list[RunInfo]:
    """One run by its id, or the runs behind a page or an article."""
    with open_database(home) as db:
        try:
            return [db.run(name)]
        except BenchError as error:
            no_such_run = error
    from bench.publish.plan.lookup import runs_on_page

    run_ids = runs_on_page(home, name)
    if run_ids is None:
        raise BenchError(f"{no_such_run} No page has that name either: see `bench pages`.")
    with open_database(home) as db:
        runs = db.runs_by_id(run_ids)
    if len(runs) < len(set(run_ids)):
        raise BenchError(f"Some runs of '{name}' are not here. `bench import` restores a backup.")
    repeatable = [run for run in runs if run.job]
    if not repeatable:
        raise BenchError(f"'{name}' has no run that `bench run` made, so nothing can be repeated.")
    if len(repeatable) < len(runs):
        say(f"{len(runs) - len(repeatable)} imported runs of '{name}' cannot be repeated.")
    return repeatable
