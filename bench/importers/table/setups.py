"""The setup and the recipe of a run that comes from a plain table."""

import re
from collections.abc import Mapping, Sequence

from bench.analysis.figures import WHOLE_RUN
from bench.catalog import labels
from bench.config import RigConfig
from bench.engines.identity import public_name
from bench.importers.results import TABLE, NamedResult
from bench.importers.table.metrics import known_metric
from bench.records import Case, EngineInfo, Gpu, Hardware, Metric, ModelInfo, Recipe, Setup, digest
from bench.rigs.placement import Account, declared

_ENGINE_WITH_VERSION = re.compile(r"(.+?) v?(b?\d[\w.+-]*)")
_ENGINE_NAMES = {"llamacpp": "llama.cpp", "llama-cpp": "llama.cpp", "llama cpp": "llama.cpp"}
_SEVERAL_CARDS = re.compile(r"([1-9]\d?) ?[x×] ?(.+)", re.IGNORECASE)
_CARD_SERIES = re.compile(r"\b(rtx|gtx|rx) ?(?=\d)", re.IGNORECASE)
_PROCESSOR = re.compile(r"(.*?) ?(?:\(cpu\)|^cpu$)", re.IGNORECASE)


def recorded_setup(recorded: Mapping[str, str], rig: RigConfig | None) -> Setup:
    quantisation = recorded.get("quantisation")
    return Setup(
        hardware=_hardware(recorded.get("gpu"), rig or RigConfig()),
        engine=_engine(recorded.get("engine", "unknown").lower(), recorded.get("version")),
        model=ModelInfo(
            name=public_name(recorded["model"]), quantisation=quantisation and quantisation.upper()
        ),
        # A table tells too little to say that two days had the same setup, so each is its own row.
        labels={"date": recorded["date"]},
        imported_from=TABLE,
        source_link=recorded.get("source"),
    )


def _engine(name: str, version: str | None) -> EngineInfo:
    together = _ENGINE_WITH_VERSION.fullmatch(name)
    if together:
        name, version = together[1], version or together[2]
    return EngineInfo(
        name=_ENGINE_NAMES.get(name, name),
        version=version,
        version_origin="declared" if version else "unknown",
    )


def _hardware(text: str | None, rig: RigConfig) -> Hardware:
    """From "RTX 3090", "2x RTX 3090 + RTX 3060" or "Ryzen 9 7950X (CPU)"."""
    if text is None:
        return declared(rig, Hardware(), Account(None, [], None))
    processor = _PROCESSOR.fullmatch(text)
    if processor:
        return Hardware(origin="declared", cpu=processor[1] or rig.cpu, placement="cpu")
    cards = []
    for part in text.split(" + "):
        several = _SEVERAL_CARDS.fullmatch(part)
        count, name = several.groups() if several else ("1", part)
        name = _CARD_SERIES.sub(lambda series: f"{series[1].upper()} ", name)
        cards += [Gpu(name=name)] * int(count)
    return Hardware(origin="declared", cpu=rig.cpu, gpus=cards, used=cards, placement="declared")


def recipe_of(results: Sequence[NamedResult]) -> Recipe:
    suite = results[0].recorded["suite"]
    names = list(dict.fromkeys(result.case for result in results if result.case != WHOLE_RUN))
    by_metric: dict[str, list[NamedResult]] = {}
    for result in results:
        by_metric.setdefault(result.metric, []).append(result)
    recipe = Recipe(
        suite=suite,
        scorer=TABLE,
        sha256=digest([TABLE, suite]),
        title=labels.TITLES.get(suite),
        cases=[Case(id=name) for name in names],
        metrics=[_metric(its_results) for its_results in by_metric.values()],
    )
    if suite != "speed":
        return recipe
    cases = [labels.speed_case(name) for name in names]
    cases.sort(key=lambda case: (case.place is None, case.place or 0))
    timed = {"kind": "timed", "axes": [labels.PROMPT_LENGTH], "cases": cases}
    return recipe.model_copy(update=timed)


def _metric(results: list[NamedResult]) -> Metric:
    """A typed-in value has no interval, so no row is ever named as ahead of another."""
    name, unit = results[0].metric, results[0].unit
    metric = known_metric(name) or Metric(
        name=name, unit=unit, format="percent" if unit == "share" else "number"
    )
    return metric.model_copy(
        update={
            "interval": "none",
            "about": None,  # That says how bench measures it.
            "overall": any(result.case == WHOLE_RUN for result in results),
            "per_case": any(result.case != WHOLE_RUN for result in results),
        }
    )
