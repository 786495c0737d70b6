"""A setup in public words: its parts, its label among others, and the command that repeats it."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

from bench import edition
from bench.analysis import guard
from bench.analysis.naming import hardware_name, subject_name
from bench.publish.lab import Stage
from bench.records import Gpu, Job, ModelInfo
from bench.store.database import RunInfo

# What tells two rows of one name apart where no setting does, the plainest first.
_TELLING = ("power_limit", "engine_version", "backend", "cpu", "driver", "model_sha256")
_SHORT_HASH = 8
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


def _card(gpu: Gpu, link: tuple[int, int] | None) -> edition.Card:
    return edition.Card(
        name=gpu.name,
        memory_bytes=gpu.memory_bytes,
        driver=gpu.driver,
        power_limit_w=gpu.power_limit_w,
        pcie_link=f"{link[0]}.0 x{link[1]}" if link else None,
    )


def _model(model: ModelInfo) -> edition.Model:
    return edition.Model(
        name=model.name,
        files=[
            edition.File(name=file.name, size_bytes=file.size_bytes, sha256=file.sha256)
            for file in model.files
        ],
        sha256=model.sha256,
        sha256_origin=model.sha256_origin,
        quantisation=model.quantisation,
        source=model.source,
        can_think=model.can_think,
    )


def subject_labels(stages: Sequence[Stage]) -> list[str]:
    """Each setup's model or target, with just enough to tell namesakes apart."""
    namesakes: dict[str, list[Stage]] = defaultdict(list)
    for stage in stages:
        namesakes[subject_name(stage.newest.setup)].append(stage)
    labels = {}
    for name, alike in namesakes.items():
        telling = _telling(alike) if len(alike) > 1 else []
        for stage in alike:
            parts = [_part(facet, value) for facet in telling if (value := stage.facets.get(facet))]
            labels[stage] = f"{name} ({', '.join(parts)})" if parts else name
    return [labels[stage] for stage in stages]


def _telling(alike: list[Stage]) -> list[str]:
    def kinds(names: list[str]) -> int:
        return len({tuple(stage.facets.get(name) for name in names) for stage in alike})

    asked = {f"label.{key}" for stage in alike for key in stage.newest.setup.labels}
    asked |= {f"setting.{key}" for s in alike for key in job_of(s.newest).settings}
    found = [name for name in sorted(asked) if kinds([name]) > 1]
    facets = sorted({name for stage in alike for name in stage.facets})
    settings = [name for name in facets if name.startswith("setting.")]
    for name in ("quantisation", "engine", *settings, *_TELLING, *facets):
        if kinds([*found, name]) > kinds(found):
            found.append(name)
    return found


def _part(facet: str, value: str) -> str:
    if "." in facet:
        return f"{facet.partition('.')[2]}={value}"
    if facet == "model_sha256":
        return value[:_SHORT_HASH]
    return value if facet in ("quantisation", "engine", *_TELLING) else f"{facet}={value}"


def variable_label(run: RunInfo, varies: str) -> str:
    value = guard.value_of(run, varies)
    if varies in run.setup.settings or varies in run.setup.labels:
        return f"{varies}={value}"
    return value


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
    options: dict[str, object] = {
        "lengths": ",".join(map(str, lengths)) if job.lengths else None,
        "repeats": job.repeats,
        "max-tokens": job.max_tokens,
    }
    for name in ("sampling", "language", "k"):
        if getattr(job, name) != getattr(_NO_JOB, name):
            options[name] = getattr(job, name)
    words += [
        word for name, value in options.items() if value for word in (f"--{name}", str(value))
    ]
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
