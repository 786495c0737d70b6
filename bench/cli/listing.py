"""The table of `bench list`, and the words that tell its runs apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bench.analysis import guard
from bench.analysis.naming import engine_name, hardware_name, subject_name
from bench.cli.output import print_table
from bench.cli.results import heading, headline_words, print_legend, run_status
from bench.files import Home
from bench.records import Figure
from bench.store.database import RunInfo

HASH_CHARACTERS = 8

# Parts of a setup that come with another one, or that would make most rows longer for little.
_NOT_TOLD = ("model_bytes", "parameters", "driver", "cpu", "measured_by")


def print_runs(
    home: Home,
    runs: Sequence[RunInfo],
    scores: Mapping[str, list[Figure]] | None = None,
    *,
    settings: bool = False,
    labels: bool = False,
) -> None:
    """Runs that would look alike get a column that says how they differ."""
    columns: dict[str, Sequence[object]] = {
        "run": [run.id for run in runs],
        "started (UTC)": [f"{run.started_at:%Y-%m-%d %H:%M}" for run in runs],
        "suite": [run.suite for run in runs],
        "model or target": [subject_name(run.setup) for run in runs],
        "hardware": [hardware_name(run.setup.hardware) or None for run in runs],
        "engine": [run.setup.engine and engine_name(run.setup.engine) for run in runs],
        "status": [_status(home, run) for run in runs],
    }
    if settings:
        columns["settings"] = [_pairs(run.setup.settings) for run in runs]
    if labels:
        columns["labels"] = [_pairs(run.setup.labels) for run in runs]
    in_other_columns = ["setting."] if settings else []
    if labels:
        in_other_columns.append("label.")
    differences = _differences(runs, tuple(in_other_columns))
    if any(differences.values()):
        columns["differs in"] = [_pairs(differences[run.id]) for run in runs]
    if scores is not None:
        columns["scores"] = [_scores(run, scores[run.id]) for run in runs]
    print_table(list(columns), zip(*columns.values(), strict=True))
    if scores is not None:
        print_legend([figure for figures in scores.values() for figure in figures])


def _status(home: Home, run: RunInfo) -> str:
    words = [run_status(home, run)]
    origin, engine = run.setup.imported_from, run.setup.engine
    if origin and engine and origin != engine.name:
        words.append(f"from {origin}")
    if run.excluded is not None:
        words.append("excluded")
    return ", ".join(words)


def _pairs(values: Mapping[str, str | None]) -> str | None:
    return " ".join(f"{name}={value}" for name, value in values.items() if value) or None


def _differences(runs: Sequence[RunInfo], left_out: tuple[str, ...]) -> dict[str, dict[str, str]]:
    """By run, its own values of whatever differs among the runs that look the same as it."""
    alike: dict[object, list[RunInfo]] = defaultdict(list)
    for run in runs:
        setup = run.setup
        engine = setup.engine and engine_name(setup.engine)
        alike[run.suite, subject_name(setup), hardware_name(setup.hardware), engine].append(run)

    found: dict[str, dict[str, str]] = {run.id: {} for run in runs}
    for group in alike.values():
        for facet, values in guard.differences(group).items():
            if facet in _NOT_TOLD or facet.startswith(left_out):
                continue
            if facet == "sampling":
                values_by_name = _sampling_differences(group)
            else:
                values_by_name = {guard.without_prefix(facet): _shortened(facet, values)}
            for name, its_values in values_by_name.items():
                for run, value in zip(group, its_values, strict=True):
                    found[run.id][name] = value
    return found


def _sampling_differences(runs: list[RunInfo]) -> dict[str, list[str]]:
    """The guard treats all of sampling as one value. Here only the parts that differ are told."""
    samplings = [vars(run.setup.sampling) if run.setup.sampling else {} for run in runs]
    found = {}
    for name in max(samplings, key=len):
        values = [str(sampling.get(name, "")) for sampling in samplings]
        if name != "think" and len(set(values)) > 1:  # Thinking is a facet of its own.
            found[name] = values
    return found


def _shortened(facet: str, values: list[str]) -> list[str]:
    if facet.endswith("sha256") or facet == "tools":
        return [value[:HASH_CHARACTERS] for value in values]
    return values


def _scores(run: RunInfo, figures: list[Figure]) -> str | None:
    metrics = {metric.name: metric for metric in run.recipe.metrics}
    parts = []
    for figure in figures:
        metric = metrics[figure.metric]
        parts.append(f"{heading(metric)} {headline_words(figure, metric)}")
    return "; ".join(parts) or None
