"""A run's setup as an edition shows it, and the command that repeats the run."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import PureWindowsPath

from bench import edition
from bench.analysis.naming import hardware_name, subject_name
from bench.records import Gpu, Job, ModelInfo
from bench.store.database import RunInfo

_NO_JOB = Job.model_construct()


def job_of(run: RunInfo) -> Job:
    return run.job or _NO_JOB


def public_setup(run: RunInfo, links: Mapping[str, tuple[int, int]]) -> edition.Setup:
    setup, hardware, engine = run.setup, run.setup.hardware, run.setup.engine
    return edition.Setup(
        hardware=edition.Hardware(
            name=hardware_name(hardware),
            origin=hardware.origin,
            placement=hardware.placement,
            cards=[_card(gpu, links.get(gpu.id or "")) for gpu in hardware.used],
            cpu=hardware.cpu,
            memory_bytes=hardware.memory_bytes,
            os=hardware.os,
        ),
        engine=engine.name if engine else None,
        engine_version=engine.version if engine else None,
        backend=engine.backend if engine else None,
        model=_model(setup.model) if setup.model else None,
        target=setup.target,
        settings=setup.settings,
        sampling=vars(setup.sampling) if setup.sampling else {},
        sampling_policy=setup.sampling_policy,
        not_applied=setup.not_applied,
        labels=setup.labels,
        suite_sha256=run.recipe.sha256,
        judge=setup.judge,
        imported_from=setup.imported_from,
        bench_version=run.bench_version,
    )


def _model(model: ModelInfo) -> edition.Model:
    return edition.Model(**model.model_dump(include={f.name for f in fields(edition.Model)}))


def _card(gpu: Gpu, link: tuple[int, int] | None) -> edition.Card:
    return edition.Card(
        name=gpu.name,
        memory_bytes=gpu.memory_bytes,
        driver=gpu.driver,
        power_limit_w=gpu.power_limit_w,
        pcie_link=f"{link[0]}.0 x{link[1]}" if link else None,
    )


def command(run: RunInfo, suite: str, lengths: Sequence[int]) -> str | None:
    """Names no engine and no folder: the reader has their own."""
    setup, job = run.setup, job_of(run)
    if setup.imported_from:
        return None
    words = ["bench", "run", suite]
    if setup.model:
        words += ["--model", _model_argument(setup.model, run.job_model or "")]
    else:
        words += ["--target", subject_name(setup)]
    if job.lengths and lengths:
        words += ["--lengths", ",".join(map(str, lengths))]
    for name in ("repeats", "max_tokens", "sampling", "language", "k"):
        if (value := getattr(job, name)) and value != getattr(_NO_JOB, name):
            words += [f"--{name.replace('_', '-')}", str(value)]
    settings = {
        key: _without_folder(value) if key.endswith("model") else value
        for key, value in job.settings.items()
    }
    for option, pairs in (("--set", settings), ("--label", setup.labels)):
        words += [word for key, value in pairs.items() for word in (option, f"{key}={value}")]
    return shlex.join(words)


def _model_argument(model: ModelInfo, typed: str) -> str:
    is_file = typed.startswith("hf:") or typed.lower().endswith(".gguf")
    return _without_folder(typed) if is_file else model.name


def _without_folder(typed: str) -> str:
    # A Windows path splits at either kind of slash.
    return typed if typed.startswith("hf:") else PureWindowsPath(typed).name or typed
