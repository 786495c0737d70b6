"""The comparison that each `bench run --sweep` makes."""

from collections import defaultdict
from collections.abc import Hashable

from bench.analysis import guard
from bench.publish.plan.comparing import group_by_model, plan_comparison, varying
from bench.publish.plan.page import PagePlan
from bench.publish.plan.run_index import RowHistory, RunIndex, SetupKey
from bench.records import Job
from bench.store.database import RunInfo


def sweep_key(run: RunInfo) -> Hashable:
    """Equal for the runs of one suite in one sweep. None for a run that was not swept."""
    job = run.job
    if job is None or not job.swept:
        return None
    # A plan file may hold several sweeps, which all have the command's id.
    fixed = frozenset(item for item in job.settings.items() if item[0] not in job.swept)
    return job.id, run.suite, tuple(job.swept), job.engine, fixed, frozenset(job.labels.items())


def find_sweeps(index: RunIndex) -> dict[Hashable, PagePlan]:
    """A plan for each sweep. One that only repeats an earlier sweep's setups is its rerun."""
    jobs: dict[Hashable, list[tuple[Job, RunInfo]]] = defaultdict(list)
    for run in index.runs.values():
        if run.job and run.job.swept:
            jobs[sweep_key(run)].append((run.job, run))

    plans = {}
    earlier: list[set[SetupKey]] = []
    for key, parts in jobs.items():
        parts.sort(key=lambda part: part[0].part)  # The order in which the values were typed.
        setup_keys = list(dict.fromkeys(_current_key(index, run) for _, run in parts))
        if any(swept.issuperset(setup_keys) for swept in earlier):
            continue
        earlier.append(set(setup_keys))
        usable = [index.setups[setup] for setup in setup_keys if setup in index.setups]
        if not usable:
            continue
        # A model with one value so far has nothing to be compared with.
        models = group_by_model(usable)
        compared = [setup for model in models if len(model) > 1 for setup in model] or models[0]
        first_job, first_run = parts[0]
        varied = varying(first_job.swept, [setup.newest for setup in compared])
        plans[key] = plan_comparison(compared, varied or first_job.swept)
        plans[key].anchors = [first_run.id]
    return plans


def _current_key(index: RunIndex, run: RunInfo) -> SetupKey:
    """A sweep moves on to the runs that took its values again under better conditions."""
    plain_key = guard.setup_key(run)
    return plain_key if plain_key in index.setups else index.keys[run.id]


def is_only_swept(row: RowHistory) -> bool:
    """Such a row stays off the test page, where it would keep the models from being ranked."""
    return all(run.job and run.job.swept for setup in row for run in setup.runs)
