"""From the options of `bench run` to jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from bench.catalog.options import SUITE_OPTIONS
from bench.engines import setting_name
from bench.errors import BenchError
from bench.records import Job, new_id
from bench.store.database import RunInfo

THINK = "think"
MOST_JOBS = 500
_ASK_NO_QUESTIONS = {"speed", "concurrency", "fidelity"}


@dataclass
class TypedJob:
    """One command line, or one entry of a plan. It may stand for several jobs."""

    fields: dict[str, Any]  # Those of `Job` that were given.
    own: dict[str, Any]  # Those that were given for this job alone, and not for a whole plan.
    engines: list[str] = field(default_factory=list)
    sweep: dict[str, list[str]] = field(default_factory=dict)
    like: list[RunInfo] = field(default_factory=list)


def as_one_command(jobs: Sequence[Job]) -> list[Job]:
    """Give the jobs one id, and number them."""
    command = new_id()
    return [
        job.model_copy(update={"id": command, "part": part, "parts": len(jobs)})
        for part, job in enumerate(jobs)
    ]


def jobs_of(typed: TypedJob) -> list[Job]:
    jobs = [Job(**fields) for fields in _expand(typed)]
    for job in jobs:
        _check(job)
        if len(typed.like) < 2:  # With several runs to repeat, an option is for those it suits.
            _refuse_unused(job, typed.own)
    return jobs


def _expand(typed: TypedJob) -> list[dict[str, Any]]:
    """A job for each run to repeat, each engine, and each point of the sweep's grid."""
    starts = [laid_over(_fields_of(run, typed), typed.fields) for run in typed.like]
    starts = starts or [typed.fields]
    count = len(starts) * max(len(typed.engines), 1)
    for values in typed.sweep.values():
        count *= len(values)
    if count > MOST_JOBS:
        raise BenchError(f"That makes {count:,} jobs, and the limit is {MOST_JOBS}. Sweep less.")

    expanded = []
    for start, engine, point in product(starts, typed.engines or [""], _grid(typed)):
        fields = laid_over(start, point)
        if engine:
            fields["engine"] = engine
        if typed.fields.keys() & {"suites", "models"}:
            fields["folder"] = str(Path.cwd())
        expanded.append(fields)
    return _merged(expanded)


def laid_over(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Fields laid over others. Tables such as the settings are merged key by key."""
    fields = under | over
    for name, value in over.items():
        if name == "settings":
            fields[name] = _without_settings(under.get(name, {}), value) | value
        elif isinstance(value, dict):
            fields[name] = under.get(name, {}) | value
    return fields


def _without_settings(settings: dict[str, str], replaced: dict[str, str]) -> dict[str, str]:
    """A setting has several spellings, such as `ngl` and `gpu_layers`."""
    names = set(map(setting_name, replaced))
    return {key: value for key, value in settings.items() if setting_name(key) not in names}


def _fields_of(run: RunInfo, typed: TypedJob) -> dict[str, Any]:
    """What makes that run again: its own suite and model, with its job's options."""
    if run.job is None or run.job_suite is None:
        raise BenchError(f"Run {run.id} was not made by `bench run`, so it cannot be run again.")
    suites = typed.fields.get("suites", [run.job_suite])
    fields = run.job.model_dump(exclude={"id", "part", "parts", "varies", "anyway", "quiet_wait_s"})
    fields["suites"] = suites
    fields["models"] = [run.job_model] if run.job_model else []
    fields["like"] = dict.fromkeys(suites, run.id)
    if len(typed.like) == 1:
        fields["swept"] = []  # One value is no sweep.
    return fields


def _merged(jobs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join the repeats of runs that differ only in their suite, so that a model is loaded once."""
    by_options: dict[str, dict[str, Any]] = {}
    for fields in jobs:
        options = Job(**fields).model_dump_json(exclude={"id", "suites", "like"})
        first = by_options.setdefault(options, fields)
        if first is not fields:
            first["suites"] = list(dict.fromkeys(first["suites"] + fields["suites"]))
            first["like"] = fields.get("like", {}) | first.get("like", {})
    return list(by_options.values())


def _grid(typed: TypedJob) -> list[dict[str, Any]]:
    """The fields that each combination of swept values sets. One empty point without a sweep."""
    if not typed.sweep:
        return [{}]
    fixed = set(map(setting_name, typed.own.get("settings", {})))
    if THINK in typed.own:
        fixed.add(THINK)
    keys = []
    for typed_key in typed.sweep:
        key = THINK if typed_key == THINK else setting_name(typed_key)
        if key in fixed or key in keys:
            raise BenchError(f"{key} is swept and also given another value. Leave one out.")
        keys.append(key)

    points = []
    for values in product(*typed.sweep.values()):
        settings = dict(zip(keys, values, strict=True))
        point: dict[str, Any] = {"swept": keys}
        if THINK in settings:
            point[THINK] = settings.pop(THINK)
        points.append(point | {"settings": settings})
    return points


def _check(job: Job) -> None:
    if not job.suites:
        raise BenchError("Name a suite, as in `bench run speed --model qwen3:8b`.")
    subjects = [given for given in (job.models, job.target, job.target_command) if given]
    if len(subjects) != 1:
        raise BenchError(
            "Give one of --model, --target and --target-command. `bench doctor` lists the models."
        )
    for_models_only = {
        "--sweep": job.swept,
        "--set": job.settings,
        "--think": job.think,
        "--tools": job.tools,
        "--sampling": job.sampling != "suite",
        "--max-tokens": job.max_tokens,
    }
    for option, given in for_models_only.items():
        if given and not job.models:
            raise BenchError(f"{option} cannot be applied to a target. Declare it with --label.")
    if job.varies and not job.like:
        raise BenchError("--varies says what may differ from the runs of --like. Give that too.")


def _refuse_unused(job: Job, own: dict[str, Any]) -> None:
    """An option that a job only inherits, from a plan or a run, may be meant for other suites."""
    for option, suite in SUITE_OPTIONS.items():
        if option in own and suite not in job.suites:
            raise BenchError(
                f"--{option} is for the {suite} suite, not for '{', '.join(job.suites)}'. "
                "Leave it out."
            )
    if "parallel" in own and _ASK_NO_QUESTIONS.issuperset(job.suites):
        raise BenchError(
            "--parallel is for suites of questions. To time many users at once, run the "
            "concurrency suite."
        )
