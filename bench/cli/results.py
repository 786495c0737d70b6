"""A run as it is printed, in JSON and as a table."""

from collections.abc import Sequence
from math import ceil, floor, log10

from bench.analysis.figures import GROUP, Measured
from bench.analysis.guard import NONE, facets
from bench.analysis.naming import engine_name, hardware_name, subject_name
from bench.cli.output import out, print_table
from bench.files import Home
from bench.records import Figure, Metric
from bench.store.database import RunInfo
from bench.store.journal import is_running

MOST_CASE_ROWS = 200
MOST_CAVEATS = 20

_MARKS = {"stream": "*", "estimated": "~"}
_LEGEND = {"stream": "by the stream's clock: the engine has no counter", "estimated": "estimated"}


def _status(home: Home, run: RunInfo) -> str:
    return "running" if run.status != "complete" and is_running(home, run.id) else run.status


def as_data(home: Home, run: RunInfo, measured: Measured | None = None) -> dict[str, object]:
    data: dict[str, object] = {
        "id": run.id,
        "suite": run.suite,
        "status": _status(home, run),
        "detail": run.detail,
        "excluded": run.excluded,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        **vars(run.setup),
        "hardware_name": hardware_name(run.setup.hardware) or None,
        "suite_sha256": run.recipe.sha256,
        "bench_version": run.bench_version,
    }
    if measured:
        data |= {
            "figures": measured.figures,
            "not_averaged": [g._asdict() | {"detail": measured.reasons[g]} for g in measured.gaps],
            "retries": measured.retries,
            "short_context": measured.short_context,
        }
    return data


def _decimals(value: float) -> int:
    """Enough for three significant digits."""
    return min(4, max(0, 2 - floor(log10(abs(value))))) if value else 0


def _number(value: float, metric: Metric) -> str:
    if metric.unit == "share":
        return f"{value:.1%}".replace(".0%", "%")
    return f"{value:,.{0 if metric.interval == 'count' else _decimals(value)}f}"


def cell(figure: Figure | None, metric: Metric) -> str | None:
    if figure is None:
        return None
    text = _number(figure.value, metric) + _MARKS.get(figure.source, "")
    if metric.interval == "t" and metric.unit != "share" and figure.high is not None:
        decimals = _decimals(figure.value)
        # Rounded up, so that a narrow interval does not read as none.
        margin = ceil(round((figure.high - figure.value) * 10**decimals, 6)) / 10**decimals
        text += f" ±{margin:,.{decimals}f}"
    elif figure.low is not None and figure.high is not None:
        text += f" ({_number(figure.low, metric)}-{_number(figure.high, metric)})"
    return f"{text} in {figure.n} answers" if metric.interval == "count" else text


def print_legend(figures: Sequence[Figure]) -> None:
    for source, mark in _MARKS.items():
        if any(figure.source == source for figure in figures):
            out(f"{mark} {_LEGEND[source]}")


def print_runs(home: Home, runs: Sequence[RunInfo]) -> None:
    print_table(
        ["run", "started (UTC)", "suite", "model or target", "hardware", "engine", "status"],
        (
            [
                run.id,
                f"{run.started_at:%Y-%m-%d %H:%M}",
                run.suite,
                subject_name(run.setup),
                hardware_name(run.setup.hardware) or None,
                run.setup.engine and engine_name(run.setup.engine),
                _status(home, run) + (", excluded" if run.excluded is not None else ""),
            ]
            for run in runs
        ),
    )


def print_setup(run: RunInfo) -> None:
    hardware, model = run.setup.hardware, run.setup.model
    rows: dict[str, object] = {
        "started": f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC",
        "ended": run.ended_at and f"{run.ended_at:%Y-%m-%d %H:%M:%S} UTC",
        "bench": run.bench_version,
    }
    if model:
        rows["hardware"] = f"{hardware.origin}; placement: {hardware.placement}"
        rows["memory"] = hardware.memory_bytes and f"{hardware.memory_bytes / 2**30:.1f} GiB"
        rows["os"] = hardware.os
    rows |= {name: value for name, value in facets(run).items() if value != NONE}
    if "gpu" in rows and not hardware.used:
        rows["gpu"] = "none used" if hardware.placement == "cpu" else None
    if model:
        rows["source"] = model.source
        for n, file in enumerate(model.files, start=1):
            rows[f"file {n}"] = f"{file.name}  {file.sha256 if model.files[1:] else ''}"
        rows["not_applied"] = ", ".join(run.setup.not_applied) or "none"
    print_table(["setup", ""], ((k, "unknown" if v is None else v) for k, v in rows.items()))


def print_run(home: Home, run: RunInfo, measured: Measured) -> None:
    hardware = hardware_name(run.setup.hardware)
    where = f" on {hardware}" if hardware else ""
    out(f"\n{run.id}  {run.suite}, {subject_name(run.setup)}{where}: {_status(home, run)}")
    if run.status != "complete" and run.detail:
        out(run.detail)
    if run.excluded is not None:
        out(f"Excluded: {run.excluded}")
    _print_figures(run, measured)
    print_legend(measured.figures)
    _print_caveats(measured)


def _print_figures(run: RunInfo, measured: Measured) -> None:
    metrics = {metric.name: metric for metric in run.recipe.metrics}
    by_case: dict[str | None, dict[str, Figure]] = {}
    for figure in measured.figures:
        whole_run = figure.case in (None, "load")
        by_case.setdefault(None if whole_run else figure.case, {})[figure.metric] = figure
    overall = by_case.pop(None, {})
    groups = {case: row for case, row in by_case.items() if str(case).startswith(GROUP)}
    if overall.keys() & {"score", "hit_at_k"} or len(by_case) > MOST_CASE_ROWS:
        by_case = groups  # The failures are printed by the gate, and read in `bench review`.

    if by_case:
        shown = [m for m in metrics.values() if any(m.name in row for row in by_case.values())]
        print_table(
            ["case", "n", *(_heading(metric) for metric in shown)],
            (
                [case, max(f.n or 0 for f in row.values()) or None]
                + [cell(row.get(metric.name), metric) for metric in shown]
                for case, row in by_case.items()
            ),
        )
    if by_case and overall:
        out()
    if overall:
        print_table(
            ["overall", "value"],
            ([name, cell(figure, metrics[name])] for name, figure in overall.items()),
        )


def _heading(metric: Metric) -> str:
    short = metric.name.replace("_tokens_per_s", " tok/s").replace("seconds_per_", "s/")
    return short.replace("_", " ")


def _print_caveats(measured: Measured) -> None:
    for gap in measured.gaps[:MOST_CAVEATS]:
        line = f"Not averaged, case {gap.case}: {gap.samples} {gap.status.replace('_', ' ')}"
        out(f"{line}. {measured.reasons[gap]}".rstrip())
    if len(measured.gaps) > MOST_CAVEATS:
        out(f"Not averaged: {len(measured.gaps) - MOST_CAVEATS} more cases")
    offloaded = {
        figure.case: f"{figure.case or 'overall'} {figure.gpu_share:.0%}"
        for figure in measured.figures
        if figure.gpu_share and figure.gpu_share < 1
    }
    if offloaded:
        out(f"Only partly on the GPU: {', '.join(list(offloaded.values())[:MOST_CAVEATS])}")
    if measured.retries:
        out(f"Requests tried again: {measured.retries}")
    if measured.short_context:
        out("The context was too small for the token limit.")
