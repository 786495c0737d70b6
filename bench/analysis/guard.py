"""The one-variable guard, which serves `bench compare` and every page.

A winner may be named only between runs that differ in one thing. `facets` flattens a run's setup
into named parts, and `check` reports each part that differs although it should not.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from bench.analysis.naming import UNKNOWN_HARDWARE, hardware_name
from bench.catalog.model_names import model_family
from bench.errors import BenchError, suggestion
from bench.records import Hardware, ModelInfo, Recipe, Sampling, Setup, digest

# Each part of a setup, such as "engine_version" or "setting.threads", and its value. None: unknown.
Facets = dict[str, str | None]

NONE = "(none)"  # Known to be absent.
UNKNOWN = "unknown"

# For each variable, the facets that are expected to change with it.
FOLLOWS = {
    "gpu": {"gpu", "gpu_memory", "cpu", "driver", "backend", "power_limit"},
    "model": {"model", "model_sha256", "model_bytes", "parameters", "quantisation"},
    "quantisation": {"model", "model_sha256", "model_bytes", "quantisation"},
    "engine": {"engine", "engine_version", "backend"},
}
# The same for the few settings that bring others with them. Any other changes alone.
_BRINGS = {
    "setting.draft_model": {"setting.speculation", "setting.draft_tokens"},
    "setting.speculation": {"setting.draft_model", "setting.draft_tokens"},
    "setting.threads": {"setting.batch_threads"},
    "sampling": {"think"},
}
# What the rows of any one table share. On a test page the rest may differ, and is shown.
TABLE = ("suite", "suite_sha256", "gpu", "sampling", "think", "tools", "judge", "measured_by")

# A comparison in which one of these is unknown is "not verified".
_MUST_BE_KNOWN = ("model_sha256", "engine_version", "gpu")
# These identify the weights only where the hash is unknown.
_INSTEAD_OF_HASH = ("model", "model_bytes", "quantisation")
_FLASH_ATTENTION = "setting.flash_attention"
_OTHER_SPELLINGS = {
    "quantization": "quantisation",
    "hardware": "gpu",
    "target": "model",
    "thinking": "think",
}


class Described(Protocol):
    """A run, stored or planned."""

    @property
    def setup(self) -> Setup: ...

    @property
    def recipe(self) -> Recipe: ...


class Planned(NamedTuple):
    """A run that has not been made."""

    setup: Setup
    recipe: Recipe


class Mismatch(NamedTuple):
    """A facet, with two values that it has."""

    name: str
    first: str
    second: str

    def __str__(self) -> str:
        return f"{self.name} differs: {self.first} and {self.second}"


@dataclass
class Fairness:
    """What `check` found."""

    mismatches: list[Mismatch] = field(default_factory=list)  # Any one refuses the comparison.
    unverified: list[str] = field(default_factory=list)
    held_equal: Facets = field(default_factory=dict)  # None: not revealed by every run.


def facets(run: Described) -> Facets:
    """Every part of a setup that may explain a difference, in one flat table."""
    setup = run.setup
    found: Facets = {
        "suite": run.recipe.suite,
        "suite_sha256": run.recipe.sha256,
        "measured_by": setup.imported_from or "bench",
        "tools": setup.tools_sha256 or NONE,
        "judge": setup.judge or NONE,
    }
    if setup.hardware.origin != "not_applicable":
        found |= _hardware_facets(setup.hardware)
    if setup.engine:
        found["engine"] = setup.engine.name
        found["engine_version"] = setup.engine.version
        found["backend"] = setup.engine.backend
    if setup.model:
        found |= _model_facets(setup.model)
    else:
        found["model"] = setup.target
    if setup.sampling:
        found |= _sampling_facets(setup.sampling, setup.sampling_policy)
    else:
        found["sampling"] = NONE
    for key, value in setup.settings.items():
        found[f"setting.{key}"] = value
    for key, value in setup.labels.items():
        found[f"label.{key}"] = value
    return found


def _hardware_facets(hardware: Hardware) -> Facets:
    name = hardware_name(hardware)
    found: Facets = {"gpu": None if name == UNKNOWN_HARDWARE else name, "cpu": hardware.cpu}
    cards = hardware.used
    if not cards:
        return found
    limits = sorted(card.power_limit_w for card in cards if card.power_limit_w)
    found["driver"] = cards[0].driver
    found["power_limit"] = " + ".join(f"{limit:g} W" for limit in limits) or None
    # Some cards are sold under one name with two sizes of memory.
    sizes = sorted(round(card.memory_bytes / 2**30) for card in cards if card.memory_bytes)
    if len(sizes) == len(cards):
        found["gpu_memory"] = " + ".join(f"{size} GiB" for size in sizes)
    return found


def _model_facets(model: ModelInfo) -> Facets:
    size = sum(file.size_bytes or 0 for file in model.files)
    return {
        "model": model.name,
        "model_sha256": model.sha256,
        "quantisation": model.quantisation,
        "model_bytes": str(size) if size else None,
        "parameters": str(model.parameters) if model.parameters else None,
    }


def _sampling_facets(sampling: Sampling, policy: str) -> Facets:
    """Thinking is a facet of its own. Each model's recommended values count as one policy."""
    values = dict(vars(sampling))
    think = values.pop("think")
    if isinstance(think, bool):
        think = "on" if think else "off"
    if policy == "recommended":
        values = {"policy": policy, "max_tokens": sampling.max_tokens}
    return {"sampling": " ".join(f"{key}={value}" for key, value in values.items()), "think": think}


def setup_key(run: Described) -> str:
    """Equal for two runs when one is a rerun of the other."""
    sampling = run.setup.sampling
    return digest([facets(run), sampling and vars(sampling)])[:16]


def table_key(found: Facets) -> tuple[str | None, ...]:
    """Equal for runs that may stand side by side on a test page."""
    return tuple(found.get(name) for name in TABLE)


def changes(before: Described, after: Described) -> list[Mismatch]:
    """Every facet that differs, also one that is known on one side only."""
    old, new = facets(before), facets(after)
    found = []
    for name in old | new:
        if old.get(name) != new.get(name):
            found.append(Mismatch(name, old.get(name) or UNKNOWN, new.get(name) or UNKNOWN))
    return found


def differences(runs: Sequence[Described]) -> dict[str, list[str]]:
    """The facets that are known to differ among the runs, each with its value in every run."""
    found = {}
    for name, values in _values_by_facet(runs).items():
        if len(_distinct(values)) > 1:
            found[name] = [value or UNKNOWN for value in values]
    return found


def check(runs: Sequence[Described], *variables: str | None) -> Fairness:
    """Whether the runs differ in nothing but the variable. Only a grid has more than one."""
    by_facet = _values_by_facet(runs)
    free: set[str] = set()
    for varies in variables:
        free |= freed(varies, by_facet)
    if "engine" in free:
        free.add("model")  # Each engine has its own name for a model.
    if free == FOLLOWS["quantisation"] and not _may_be_one_model(runs):
        free -= {"model", "model_sha256"}
    if "setting.gpu_layers" in free and _differ_only_by_leaving_the_gpu(runs):
        free |= {"gpu", "backend"}

    fairness = Fairness()
    for name, values in by_facet.items():
        known = _distinct(values)
        if name in free or known == [NONE]:
            continue
        if len(known) > 1:
            fairness.mismatches.append(Mismatch(name, known[0], known[1]))
        elif None in values:
            fairness.held_equal[name] = None
            if name in _MUST_BE_KNOWN:
                fairness.unverified.append(name)
        else:
            fairness.held_equal[name] = known[0]
    return fairness


def may_rank(runs: Sequence[Described], varies: str | None = None) -> bool:
    """Whether a winner may be named among the runs. Without `varies`, it is inferred."""
    if from_unknown_machines(runs):
        return False
    return not check(runs, varies or variable(runs)).mismatches


def from_unknown_machines(runs: Sequence[Described]) -> bool:
    """Imported results that do not name their hardware may come from any machines."""
    return any(
        run.setup.imported_from and hardware_name(run.setup.hardware) == UNKNOWN_HARDWARE
        for run in runs
    )


def _values_by_facet(runs: Sequence[Described]) -> dict[str, list[str | None]]:
    """For each facet that any of the runs has, its value in each run."""
    all_facets = [facets(run) for run in runs]
    if any(run.setup.settings_complete for run in runs):
        # A server that we start tells what "auto" came to. Where another did not, it is unknown.
        for run, own in zip(runs, all_facets, strict=True):
            if own.get(_FLASH_ATTENTION) == "auto" and not run.setup.settings_complete:
                own[_FLASH_ATTENTION] = None
    by_facet: dict[str, list[str | None]] = {}
    for own in all_facets:
        for name in own:
            if name not in by_facet:
                pairs = zip(runs, all_facets, strict=True)
                by_facet[name] = [its.get(name, _unlisted(run, name)) for run, its in pairs]
    if all(own.get("model_sha256") for own in all_facets):
        for name in _INSTEAD_OF_HASH:
            by_facet.pop(name, None)
    return by_facet


def _unlisted(run: Described, facet: str) -> str | None:
    """The value of a facet that another run has, and this one does not list."""
    if facet.startswith("label."):
        return NONE
    if facet.startswith("setting."):
        return run.setup.setting(without_prefix(facet))
    return None


def _distinct(values: list[str | None]) -> list[str]:
    """The known values, each once."""
    return list(dict.fromkeys(value for value in values if value is not None))


def _models(runs: Sequence[Described]) -> list[ModelInfo]:
    return [run.setup.model for run in runs if run.setup.model]


def _families(models: list[ModelInfo]) -> set[str]:
    return {model_family(model.name).lower() for model in models}


def _may_be_one_model(runs: Sequence[Described]) -> bool:
    """Files under two names count as one model only if parameters and quantisations bear it out."""
    models = _models(runs)
    if len(_families(models)) < 2:
        return True
    files = {(model.sha256 or model.name, model.quantisation) for model in models}
    quantisations = {quantisation for _, quantisation in files}
    return len(quantisations) == len(files) and all(model.parameters for model in models)


def _differ_only_by_leaving_the_gpu(runs: Sequence[Described]) -> bool:
    """With no layers on the GPU, a run's hardware goes by the name of the same machine's CPU."""
    on_gpu = [run for run in runs if run.setup.hardware.placement != "cpu"]
    return len(on_gpu) < len(runs) and not {"gpu", "backend"} & differences(on_gpu).keys()


def _normal_spelling(varies: str) -> str:
    key = varies.strip().lower().replace("-", "_")
    return _OTHER_SPELLINGS.get(key, key)


def without_prefix(facet: str) -> str:
    """A setting's or label's name without the prefix. Any other facet's is its own."""
    return facet.partition(".")[2] or facet


def _may_vary(facet: str) -> bool:
    return facet not in TABLE or facet in ("sampling", "think")


def _facets_called(varies: str, names: Collection[str]) -> list[str]:
    """The facets that the owner may mean. A setting or label needs no prefix."""
    key = _normal_spelling(varies)
    return [
        name
        for name in names
        if key in (_normal_spelling(name), _normal_spelling(without_prefix(name)))
    ]


def freed(varies: str | None, names: Collection[str]) -> set[str]:
    """The facets that may differ, for a variable as the owner types it."""
    if varies is None:
        return set()
    key = _normal_spelling(varies)
    if key in FOLLOWS:
        return set(FOLLOWS[key])
    candidates = [name for name in names if _may_vary(name)]
    found = set()
    for name in _facets_called(varies, candidates):
        found |= {name, *_BRINGS.get(name, ())}
    if not found:
        known = {*FOLLOWS, *map(without_prefix, candidates)}
        raise BenchError(f"These runs have no '{varies}' to vary.{suggestion(key, known)}")
    return found


def facet_of(varies: str, runs: Sequence[Described]) -> str:
    """The facet that a variable stands for, such as "setting.flash_attn" for "Flash-Attn"."""
    key = _normal_spelling(varies)
    if key in FOLLOWS:
        return key
    by_facet = _values_by_facet(runs)
    freed(varies, by_facet)  # Refuses a variable that the runs do not have.
    called = _facets_called(varies, by_facet)
    return max(called, key=lambda name: len(_distinct(by_facet[name])))


def variable(runs: Sequence[Described]) -> str | None:
    """What these runs most plausibly set out to vary. None for reruns of one setup."""
    differing = differences(runs)
    if "setting.gpu_layers" in differing and _differ_only_by_leaving_the_gpu(runs):
        return "gpu_layers"
    if "gpu" in differing or "gpu_memory" in differing:
        return "gpu"
    if "engine" not in differing and ("model" in differing or "model_sha256" in differing):
        models = _models(runs)
        quantisations = {model.quantisation for model in models}
        if len(_families(models)) == 1 and len(quantisations) > 1:
            return "quantisation"
        return "model"
    if "engine" in differing or "engine_version" in differing:
        return "engine"
    # A setting that brings others with it is the likelier cause of their differences.
    for name in (*_BRINGS, *differing):
        if name in differing and _may_vary(name):
            return without_prefix(name)
    return None


def value_of(run: Described, varies: str) -> str:
    """A run's own value of the variable, which labels its row."""
    found = facets(run)
    if _normal_spelling(varies) == "engine":
        return " ".join(filter(None, (found.get("engine"), found.get("engine_version"))))
    for name in _facets_called(varies, found):
        value = found[name]
        if value:
            return value
    key = _normal_spelling(without_prefix(varies))
    if key in FOLLOWS or key in found:
        return UNKNOWN
    return run.setup.setting(key) or UNKNOWN
