"""The command that repeats a row's run. It names no engine and no folder: readers have theirs."""

import shlex
from collections.abc import Sequence
from pathlib import PureWindowsPath

from bench.analysis.naming import subject_name
from bench.catalog.options import SUITE_OPTIONS
from bench.records import Job
from bench.store.database import RunInfo

_DEFAULTS = Job.model_construct()


def job_of(run: RunInfo) -> Job:
    return run.job or _DEFAULTS


def command(run: RunInfo, suite: str, places: Sequence[float]) -> str | None:
    """`places` are those on the suite's axis that the row has, over all of its runs."""
    if run.setup.imported_from:
        return None
    job = job_of(run)
    words = ["bench", "run", "SET.jsonl" if run.recipe.kind == "own_set" else suite]
    if run.setup.model:
        words += ["--model", _model_argument(run.job_model or "", run.setup.model.name)]
    else:
        words += ["--target", subject_name(run.setup)]
    for name, value in _options(run, places).items():
        is_for_another_suite = name in SUITE_OPTIONS and SUITE_OPTIONS[name] != run.recipe.scorer
        if value is not None and not is_for_another_suite:
            words += [f"--{name}", _typed(value)]
    for server in job.tools:
        words += ["--tools", server]
    for key, setting in job.settings.items():
        shown = _without_folder(setting) if key.endswith("model") else setting
        words += ["--set", f"{key}={shown}"]
    for key, label in run.setup.labels.items():
        words += ["--label", f"{key}={label}"]
    if job.anyway:
        words.append("--anyway")
    return shlex.join(words)


def _options(run: RunInfo, places: Sequence[float]) -> dict[str, object]:
    """The options that shape a run's results. Each is None where it has its default."""
    job = job_of(run)
    return {
        "lengths": job.lengths and (places or job.lengths),
        "users": job.users and (places or job.users),
        "repeats": job.repeats,
        "max-tokens": job.max_tokens,
        "sampling": _unless_default(job, "sampling"),
        "think": job.think,
        "language": _unless_default(job, "language"),
        "k": _unless_default(job, "k"),
        "sustain": job.sustain_s,
        "problems": job.problems,
        "seed": run.recipe.seed,  # The job may say only that one was drawn.
        "parallel": run.parallel if run.parallel > 1 else None,
        "judge": job.judge and run.setup.judge and _model_argument(job.judge, job.judge),
        "reference": job.reference and _without_folder(job.reference),
        "text": job.text and _without_folder(job.text),
    }


def _unless_default(job: Job, field: str) -> object:
    value = getattr(job, field)
    return None if value == getattr(_DEFAULTS, field) else value


def _typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(_typed(item) for item in value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def _model_argument(typed: str, name: str) -> str:
    """A file goes by what was typed for it, and a model that an engine serves by its `name`."""
    is_file = typed.startswith("hf:") or typed.lower().endswith(".gguf")
    return _without_folder(typed) if is_file else name


def _without_folder(path: str) -> str:
    if path.startswith("hf:"):
        return path
    return PureWindowsPath(path).name or path  # It splits at either kind of slash.
