"""One `bench run` or `bench resume`: check all its jobs, then run them rig by rig."""

from collections.abc import Mapping

from bench.config import Config, load_config
from bench.errors import BenchError
from bench.records import Job
from bench.runner.job import JobRunner
from bench.runner.ledger import Ledger, job_words
from bench.runner.reporter import Reporter
from bench.runner.turns import rig_names


def check_command(ledger: Ledger, reporter: Reporter) -> None:
    """Note the runs to expect, and every fault that shows without a load, in the ledger."""
    for job in filter(ledger.unfinished_models, ledger.jobs):
        try:
            JobRunner(job, ledger, reporter).check()
        except BenchError as error:
            ledger.fail(job, error)


def run_command(ledger: Ledger, reporter: Reporter) -> None:
    """Separate rigs work side by side. Targets come last, since any rig may be serving them."""
    if len(ledger.jobs) == 1:
        JobRunner(ledger.jobs[0], ledger, reporter).run()
        return
    on_models = [job for job in ledger.jobs if job.models]
    lanes = _by_rig(on_models, load_config(ledger.home))
    if len(lanes) > 1:
        from bench.runner.lanes import run_side_by_side

        run_side_by_side(lanes, run_jobs, ledger, reporter)
        for job in on_models:  # Each lane kept its own account of what was left.
            for model in job.models:
                ledger.forget_expected(job, model)
    else:
        run_jobs(on_models, ledger, reporter)
    run_jobs([job for job in ledger.jobs if not job.models], ledger, reporter)


def run_jobs(jobs: list[Job], ledger: Ledger, reporter: Reporter) -> None:
    """One after another. A job's failure does not stop the rest."""
    for job in jobs:
        if not ledger.has_work(job):
            continue
        reporter.say(f"Job {job.part + 1} of {job.parts}: {job_words(job)}")
        try:
            JobRunner(job, ledger, reporter).run()
        except BenchError as error:
            ledger.fail(job, error)
            reporter.say(f"Job {job.part + 1} is passed over: {error}")
        for model in job.models or (None,):
            ledger.forget_expected(job, model)


def command_seconds(ledger: Ledger, seconds_by_part: Mapping[int, float]) -> float:
    """How long the whole command takes, from each job's time."""

    def in_turn(jobs: list[Job]) -> float:
        return sum(seconds_by_part.get(job.part, 0.0) for job in jobs)

    lanes = _by_rig([job for job in ledger.jobs if job.models], load_config(ledger.home))
    slowest_s = max(map(in_turn, lanes), default=0.0)
    return slowest_s + in_turn([job for job in ledger.jobs if not job.models])


def _by_rig(jobs: list[Job], config: Config) -> list[list[Job]]:
    """Group the jobs so that no two groups share a rig. Each keeps the command's order."""
    groups: list[tuple[set[str], list[Job]]] = []
    for job in jobs:
        models = [*job.models, job.judge] if job.judge else job.models
        try:
            names = rig_names(job.engine, models, config)
        except BenchError:
            return [jobs]  # The job's own turn reports it.
        members = [job]
        apart = []
        for other_names, other_jobs in groups:
            if names & other_names:
                names |= other_names
                members += other_jobs
            else:
                apart.append((other_names, other_jobs))
        groups = [*apart, (names, members)]
    return [sorted(members, key=lambda job: job.part) for _, members in groups]
