"""The one-variable guard, which serves `bench compare` and every page.

`facets` flattens a setup into named values, and `check` compares those of several runs.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from bench.analysis.naming import UNKNOWN_HARDWARE, hardware_name, model_family
from bench.errors import BenchError, suggestion
from bench.records import Recipe, Setup, digest

Facets = dict[str, str | None]  # A part of the setup, and its value; None where unknown.

NONE = "(none)"

# What is expected to differ along with each variable. A setting or label frees only itself.
FOLLOWS = {
    "gpu": {"gpu", "gpu_memory", "cpu", "driver", "backend", "power_limit"},
    "model": {"model", "model_sha256", "model_bytes", "parameters", "quantisation"},
    "quantisation": {"model", "model_sha256", "model_bytes", "quantisation"},
    "engine": {"engine", "engine_version", "backend"},
}
# What the rows of any one table share. On a test page the rest may differ, and is shown.
TABLE = ("suite", "suite_sha256", "gpu", "sampling", "tools", "judge", "measured_by")
# Not knowing these makes a comparison "not verified".
_VERIFIED = ("model_sha256", "engine_version", "gpu")
# Stand in for the hash, and only where it is unknown.
_INSTEAD_OF_HASH = ("model", "model_bytes", "quantisation")


class Described(Protocol):
    @property
    def setup(self) -> Setup: ...

    @property
    def recipe(self) -> Recipe: ...


class Planned(NamedTuple):
    """A run that has not been made."""

    setup: Setup
    recipe: Recipe


class Mismatch(NamedTuple):
    name: str
    first: str
    second: str

    def __str__(self) -> str:
        return f"{self.name} differs: {self.first} and {self.second}"


@dataclass
class Fairness:
    mismatches: list[Mismatch] = field(default_factory=list)  # Any one refuses the comparison.
    unverified: list[str] = field(default_factory=list)
    held_equal: Facets = field(default_factory=dict)  # None: not revealed by every run.


def facets(run: Described) -> Facets:
    """Every part of a setup that may explain a difference, in one flat table."""
    setup, hardware = run.setup, run.setup.hardware
    found: Facets = {
        "suite": run.recipe.suite,
        "suite_sha256": run.recipe.sha256,
        "measured_by": setup.imported_from or "bench",
        "tools": setup.tools_sha256 or NONE,
        "judge": setup.judge or NONE,
    }
    if hardware.origin != "not_applicable":
        name = hardware_name(hardware)
        limits = [gpu.power_limit_w for gpu in hardware.used]
        found["gpu"] = None if name == UNKNOWN_HARDWARE else name
        found["cpu"] = hardware.cpu
        if hardware.used:
            found["driver"] = hardware.used[0].driver
            known = sorted(limit for limit in limits if limit)
            found["power_limit"] = " + ".join(f"{limit:g} W" for limit in known) or None
        # Some cards are sold under one name with two sizes of memory.
        if hardware.used and all(gpu.memory_bytes for gpu in hardware.used):
            sizes = sorted(round((gpu.memory_bytes or 0) / 2**30) for gpu in hardware.used)
            found["gpu_memory"] = " + ".join(f"{size} GiB" for size in sizes)
    if engine := setup.engine:
        found |= {"engine": engine.name, "engine_version": engine.version}
        found["backend"] = engine.backend
    if model := setup.model:
        size = sum(file.size_bytes or 0 for file in model.files)
        found |= {"model": model.name, "model_sha256": model.sha256}
        found["quantisation"] = model.quantisation
        found["model_bytes"] = str(size) if size else None
        found["parameters"] = str(model.parameters) if model.parameters else None
    else:
        found["model"] = setup.target
    if sampling := setup.sampling:
        values = vars(sampling)
        if setup.sampling_policy == "recommended":
            values = {"policy": "recommended", "think": sampling.think}
            values["max_tokens"] = sampling.max_tokens
        found["sampling"] = " ".join(f"{key}={value}" for key, value in values.items())
    else:
        found["sampling"] = NONE
    found |= {f"setting.{key}": value for key, value in setup.settings.items()}
    return found | {f"label.{key}": value for key, value in setup.labels.items()}


def setup_key(run: Described) -> str:
    """Equal for two runs when one is a rerun of the other."""
    sampling = run.setup.sampling
    return digest([facets(run), sampling and vars(sampling)])[:16]


def table_key(found: Facets) -> tuple[str | None, ...]:
    """Equal for runs that may stand side by side on a test page."""
    return tuple(found.get(name) for name in TABLE)


def changes(before: Described, after: Described) -> list[Mismatch]:
    """Every part that differs, also one that is known on one side only."""
    old, new = facets(before), facets(after)
    return [
        Mismatch(name, old.get(name) or "unknown", new.get(name) or "unknown")
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _columns(runs: Sequence[Described]) -> dict[str, list[str | None]]:
    """By facet, its value in each run."""
    rows = [facets(run) for run in runs]
    columns = {
        name: [row.get(name, NONE if name.startswith("label.") else None) for row in rows]
        for name in {name: None for row in rows for name in row}
    }
    if None not in columns.get("model_sha256", [None]):
        return {name: values for name, values in columns.items() if name not in _INSTEAD_OF_HASH}
    return columns


def _known(values: list[str | None]) -> list[str]:
    return list(dict.fromkeys(value for value in values if value is not None))


def _spelled(varies: str) -> str:
    key = varies.strip().lower().replace("-", "_")
    return {"quantization": "quantisation", "hardware": "gpu", "target": "model"}.get(key, key)


def _named(key: str, names: Collection[str]) -> list[str]:
    """A setting or label goes by its name with or without the prefix."""
    return [name for name in names if key in map(_spelled, (name, name.partition(".")[2]))]


def _variables(names: Collection[str]) -> list[str]:
    """The facets that an owner may vary by name."""
    return [name for name in names if name not in TABLE or name == "sampling"]


def freed(varies: str | None, names: Collection[str]) -> set[str]:
    """The parts that may differ, for a variable as the owner types it."""
    if varies is None:
        return set()
    key = _spelled(varies)
    if key in FOLLOWS:
        return FOLLOWS[key]
    own = _variables(names)
    if found := set(_named(key, own)):
        return found
    known = {*FOLLOWS, *(name.rpartition(".")[2] for name in own)}
    raise BenchError(f"These runs have no '{varies}' to vary.{suggestion(key, known)}")


def check(runs: Sequence[Described], varies: str | None) -> Fairness:
    """Whether the runs differ in nothing but `varies`."""
    columns = _columns(runs)
    free = freed(varies, columns)
    if "engine" in free:
        free = free | {"model"}  # Each engine has its own name for a model.
    if free == FOLLOWS["quantisation"] and not _may_be_one_model(runs):
        free = free - {"model", "model_sha256"}
    fairness = Fairness()
    for name, values in columns.items():
        if name in free:
            continue
        known = _known(values)
        if len(known) > 1:
            fairness.mismatches.append(Mismatch(name, known[0], known[1]))
        elif known != [NONE]:
            fairness.held_equal[name] = None if None in values else known[0]
            if None in values and name in _VERIFIED:
                fairness.unverified.append(name)
    return fairness


def _may_be_one_model(runs: Sequence[Described]) -> bool:
    """Two files under two names are two models, unless both show their sizes and quantisations."""
    models = [run.setup.model for run in runs if run.setup.model]
    if len({model_family(model).lower() for model in models}) < 2:
        return True
    files = {(model.sha256 or model.name, model.quantisation) for model in models}
    requantised = len({quantisation for _, quantisation in files}) == len(files)
    return requantised and all(model.parameters for model in models)


def variable(runs: Sequence[Described]) -> str | None:
    """What these runs most plausibly set out to vary; None for reruns of one setup."""
    differing = [name for name, values in _columns(runs).items() if len(_known(values)) > 1]
    if {"gpu", "gpu_memory"} & {*differing}:
        return "gpu"
    if "engine" not in differing and {"model", "model_sha256"} & {*differing}:
        models = [run.setup.model for run in runs if run.setup.model]
        families = {model_family(model).lower() for model in models}
        quantisations = {model.quantisation for model in models}
        return "quantisation" if len(families) == 1 < len(quantisations) else "model"
    if {"engine", "engine_version"} & {*differing}:
        return "engine"
    named = _variables(differing)
    return (named[0].partition(".")[2] or named[0]) if named else None


def value_of(run: Described, varies: str) -> str:
    """A run's own value of the variable, which labels its row."""
    found, key = facets(run), _spelled(varies)
    if key == "engine":
        return " ".join(filter(None, (found.get("engine"), found.get("engine_version"))))
    return next((value for name in _named(key, found) if (value := found[name])), "unknown")
