"""The command that repeats a row's run. It names no engine and no folder: readers have theirs."""

import shlex
from collections.abc import Sequence
from pathlib import PureWindowsPath

from bench.analysis.naming import subject_name
from bench.catalog.labels import PROMPT_LENGTH
from bench.records import Job
from bench.store.database import RunInfo

_DEFAULTS = Job.model_construct()

# The fields of a job that shape its results, each with its option. Those that say where a run is
# made, or what becomes of it, are left out.
_OPTIONS = {
    "repeats": "--repeats",
    "max_tokens": "--max-tokens",
    "sampling": "--sampling",
    "think": "--think",
    "language": "--language",
    "k": "--k",
    "sustain_s": "--sustain",
}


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
    # A job's options are for all of its suites. Each row gets those that its recipe can use.
    axes = {axis.name for axis in run.recipe.axes}
    if job.lengths and places and PROMPT_LENGTH.name in axes:
        words += ["--lengths", _typed(places)]
    if job.users and "users" in axes:
        words += ["--users", _typed(places or job.users)]
    for field, option in _OPTIONS.items():
        value = getattr(job, field)
        if value != getattr(_DEFAULTS, field):
            words += [option, _typed(value)]
    if run.recipe.seed is not None:
        if job.problems:
            words += ["--problems", str(job.problems)]
        words += ["--seed", str(run.recipe.seed)]
    if run.parallel > 1:
        words += ["--parallel", str(run.parallel)]
    if job.judge and run.setup.judge:
        words += ["--judge", _model_argument(job.judge, job.judge)]
    if job.reference:
        words += ["--reference", _without_folder(job.reference)]
    if job.text:
        words += ["--text", _without_folder(job.text)]
    for server in job.tools:
        words += ["--tools", server]
    for key, value in job.settings.items():
        shown = _without_folder(value) if key.endswith("model") else value
        words += ["--set", f"{key}={shown}"]
    for key, value in run.setup.labels.items():
        words += ["--label", f"{key}={value}"]
    if job.anyway:
        words.append("--anyway")
    return shlex.join(words)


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
