"""Editions in format 1, which named their suite and metrics without describing them."""

from collections import defaultdict
from typing import Any

from bench import edition as public
from bench.catalog import explanations, labels
from bench.edition import EDITION_FORMAT, field_names
from bench.records import Case, Metric
from bench.upgrade.descriptions import coded_deduction, described_metric

Stored = dict[str, Any]  # An edition or a part of one, as JSON. Default values are left out.

_NO_LABEL = "(none)"
_UNKNOWN_HARDWARE = "Unknown hardware"
# Each set counts as one variable.
_ENGINE_PARTS = {"engine", "engine_version", "backend"}
_HARDWARE_PARTS = {"gpu_memory", "cpu", "driver", "backend", "power_limit"}


def convert(stored: Stored) -> Stored:
    stored["format"] = EDITION_FORMAT
    stored["converted_from"] = 1
    _describe_suite(stored)
    for metric in stored.get("metrics", []):
        _describe_metric(metric, stored)
    for correction in stored.get("corrections", []):
        for change in correction.get("changes", []):
            _describe_metric(change["metric"], stored)
    for case in stored.get("cases", []):
        _describe_case(case, stored)
    for answer in stored.get("answers", []):
        coded = [coded_deduction(text) for text in answer.get("deductions", [])]
        answer["coded_deductions"] = [deduction.model_dump() for deduction in coded]

    rows = stored.get("series", [])
    if rows and not stored.get("anchors"):  # A note chose its runs.
        stored["dated"] = max(row["measured_on"] for row in rows)
    if any(metric["name"] == "thinking_tokens" for metric in stored.get("metrics", [])):
        for row in rows:
            if row["setup"].get("model", {}).get("can_think") is False:
                row["conditions"] = ["cannot_think"]
    if stored["kind"] == "test":
        _retract_unfair_winners(stored)
    return stored


def _describe_suite(stored: Stored) -> None:
    suite = stored["suite"]
    title = labels.TITLES.get(suite)
    if suite == "speed":
        stored["suite_kind"] = "timed"
        stored["axes"] = [labels.PROMPT_LENGTH.model_dump()]
    elif suite == "cve":
        stored["groups"] = {name: text.model_dump() for name, text in labels.CVE_GROUPS.items()}
    elif suite == labels.OWN_SET:
        stored["suite_kind"] = "own_set"
        title = labels.OWN_SET_TITLE
    elif suite.startswith("set-"):
        stored["suite_kind"] = "own_set"
    if title:
        stored["suite_title"] = title.model_dump()

    rows = stored.get("series", [])
    imported_from = rows[0]["setup"].get("imported_from") if rows else None
    scorer = labels.OWN_SET if stored.get("suite_kind") == "own_set" else suite
    about = explanations.of_suite(scorer, imported_from)
    if about:
        stored["suite_about"] = about.model_dump()


def _describe_metric(metric: Stored, stored: Stored) -> None:
    described = described_metric(Metric(**metric), stored["suite"])
    metric.update(described.model_dump(include=field_names(public.PublicMetric)))
    if metric["name"] == "hit_at_k" and stored.get("k"):
        metric["label"] = {"en": f"Hit@{stored['k']}"}


def _describe_case(case: Stored, stored: Stored) -> None:
    described = Case(id=case["id"])
    if stored["suite"] == "speed":
        described = labels.speed_case(case["id"])
    elif stored["suite"] == "thinkbench":
        described = Case(id=case["id"], label=labels.THINKBENCH_QUESTIONS.get(case["id"]))
    case.update(described.model_dump(include={"label", "axis", "place"}))


def _retract_unfair_winners(stored: Stored) -> None:
    """Format 1 ranked all the rows of a test page, whatever their engines and settings.

    The figures stay. Where `bench compare` would refuse the rows, the page names no winner any
    longer, and says that it once did.
    """
    rows = {row["key"]: row for row in stored.get("series", [])}
    differing = _unfair_differences(list(rows.values()))
    for row in rows.values():
        parts = _setup_parts(row["setup"])
        row["differs"] = {name: parts.get(name) or _absent(name) for name in differing}

    for finding in stored.get("findings", []):
        if finding["key"] not in ("ahead", "not_separated"):
            continue
        ranked = [
            figure["series"]
            for figure in stored["figures"]
            if (figure["metric"], figure.get("case")) == (finding["metric"], finding.get("case"))
        ]
        if _unfair_differences([rows[key] for key in ranked]):
            finding["retracted"] = finding["key"] == "ahead"
            finding["key"] = "unlike"
            finding["others"] = [key for key in ranked if key != finding["series"]]


def _unfair_differences(rows: list[Stored]) -> list[str]:
    """The parts of the rows' setups that differ, unless they amount to a single variable."""
    if any(_is_from_unknown_machine(row["setup"]) for row in rows[1:]):
        return ["gpu"]
    known: dict[str, set[str]] = defaultdict(set)
    all_parts = [_setup_parts(row["setup"]) for row in rows]
    for name in dict.fromkeys(name for parts in all_parts for name in parts):
        for parts in all_parts:
            value = parts.get(name) or _absent(name)
            if value != "unknown":
                known[name].add(value)
    differing = [name for name, values in known.items() if len(values) > 1]

    models = [row["setup"].get("model") or {"name": row["setup"].get("target")} for row in rows]
    identity = "sha256" if all("sha256" in model for model in models) else "name"
    if len({model[identity] for model in models}) > 1:
        return differing
    only_engine = _ENGINE_PARTS.issuperset(differing)
    only_hardware = "gpu_memory" in differing and _HARDWARE_PARTS.issuperset(differing)
    return [] if only_engine or only_hardware or len(differing) == 1 else differing


def _is_from_unknown_machine(setup: Stored) -> bool:
    return bool(setup.get("imported_from")) and setup["hardware"]["name"] == _UNKNOWN_HARDWARE


def _setup_parts(setup: Stored) -> dict[str, str | None]:
    """The parts that format 1 let differ on a test page, besides the model."""
    hardware = setup["hardware"]
    cards = hardware.get("cards", [])
    parts = {"cpu": hardware.get("cpu")}
    if cards:
        limits = sorted(card["power_limit_w"] for card in cards if card.get("power_limit_w"))
        parts["driver"] = cards[0].get("driver")
        parts["power_limit"] = " + ".join(f"{limit:g} W" for limit in limits)
    if cards and all(card.get("memory_bytes") for card in cards):
        sizes = sorted(round(card["memory_bytes"] / 2**30) for card in cards)
        parts["gpu_memory"] = " + ".join(f"{size} GiB" for size in sizes)
    for name in ("engine", "engine_version", "backend"):
        parts[name] = setup.get(name)
    for name, value in setup.get("settings", {}).items():
        parts[f"setting.{name}"] = value
    for name, value in setup.get("labels", {}).items():
        parts[f"label.{name}"] = value
    return parts


def _absent(name: str) -> str:
    """A label that a row lacks is known to be absent. Anything else is unknown."""
    return _NO_LABEL if name.startswith("label.") else "unknown"
