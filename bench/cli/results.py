"""A run as it is printed, in JSON and as a table."""

from collections.abc import Sequence
from math import ceil, floor, log10

from bench.analysis.figures import GROUP, PLACE, Measured, is_single_case
from bench.analysis.guard import NONE, facets
from bench.analysis.naming import hardware_name, subject_name
from bench.analysis.ranking import headline_cases
from bench.cli.output import out, print_table
from bench.files import Home
from bench.records import Figure, Metric
from bench.store.database import RunInfo
from bench.store.journal import is_running

MOST_CASE_ROWS = 200
MOST_CAVEATS = 20
MOST_HEADLINES = 3

# By a figure's source or conditions: the mark after its value, and what the mark means.
_MARKS = {
    "stream": ("*", "by the stream's clock: the engine has no counter"),
    "estimated": ("~", "estimated"),
    "transcribed": ("^", "transcribed from a table"),
    "busy": ("!", "measured on a busy rig: no winner is named from these figures"),
}


def run_status(home: Home, run: RunInfo) -> str:
    if run.status != "complete" and is_running(home, run.id):
        return "running"
    return run.status


def as_data(home: Home, run: RunInfo, measured: Measured | None = None) -> dict[str, object]:
    data: dict[str, object] = {
        "id": run.id,
        "suite": run.suite,
        "status": run_status(home, run),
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
        gaps = [gap._asdict() | {"detail": measured.reasons[gap]} for gap in measured.gaps]
        data |= {
            "figures": measured.figures,
            "not_averaged": gaps,
            "retries": measured.retries,
            "short_context": measured.short_context,
        }
    return data


def _decimals(value: float, metric: Metric) -> int:
    """Enough for three significant digits, up to six. A ratio near 1 needs more than that."""
    if metric.format == "ratio":
        return 4
    if value == 0:
        return 0
    return min(6, max(0, 2 - floor(log10(abs(value)))))


def _number(value: float, metric: Metric) -> str:
    if metric.unit == "share":
        return f"{value:.1%}".replace(".0%", "%")
    if metric.format == "bytes":
        return f"{value / 2**30:,.2f} GiB"
    is_plain_number = metric.interval == "none" and not metric.unit and metric.format == "number"
    if metric.interval == "count" or (is_plain_number and value == int(value)):
        return f"{value:,.0f}"
    return f"{value:,.{_decimals(value, metric)}f}"


def _marks(figure: Figure) -> list[tuple[str, str]]:
    return [mark for about, mark in _MARKS.items() if about in (figure.source, figure.conditions)]


def cell(figure: Figure | None, metric: Metric) -> str | None:
    """A figure's value with its interval, such as "68.0 ±0.5" or "80% (49%-94.3%)"."""
    if figure is None:
        return None
    text = _number(figure.value, metric) + "".join(sign for sign, _ in _marks(figure))
    if metric.interval == "count":
        return f"{text} in {figure.n} answers"
    if figure.low is None or figure.high is None:
        return text
    if metric.interval == "t" and metric.unit != "share" and metric.format != "bytes":
        decimals = _decimals(figure.value, metric)
        # Rounded up, so that a narrow interval does not read as none.
        margin = ceil(round((figure.high - figure.value) * 10**decimals, 6)) / 10**decimals
        return f"{text} ±{margin:,.{decimals}f}"
    return f"{text} ({_number(figure.low, metric)}-{_number(figure.high, metric)})"


def headline_figures(run: RunInfo, measured: Measured) -> list[Figure]:
    """The figures that sum a run up, the most telling first."""
    headlines = [metric for metric in run.recipe.metrics if metric.headline is not None]
    headlines.sort(key=lambda metric: metric.headline or 0)
    found = [_leading_figure(metric, measured) for metric in headlines or run.recipe.metrics]
    return [figure for figure in found if figure][:MOST_HEADLINES]


def _leading_figure(metric: Metric, measured: Measured) -> Figure | None:
    """The one that a page leads with: the whole run's, or else that of one length or level."""
    by_case = {figure.case: figure for figure in measured.figures if figure.metric == metric.name}
    cases = [case for case in by_case if case and is_single_case(case)]
    cases.sort(key=lambda case: int(case) if case.isdecimal() else 0)
    places = {case: int(case) if case.isdecimal() else None for case in cases}
    for case in headline_cases(metric, places):
        if case in by_case:
            return by_case[case]
    return None


def headline_words(figure: Figure, metric: Metric, unit: str = "") -> str:
    """Such as "152 ±10 tok/s at 500"."""
    words = f"{cell(figure, metric)} {unit}".strip()
    return f"{words} at {figure.case}" if figure.case else words


def heading(metric: Metric) -> str:
    """The metric's name, shortened for a column."""
    short = metric.name.replace("_tokens_per_s", " tok/s").replace("seconds_per_", "s/")
    return short.removesuffix("_bytes").replace("_", " ")


def print_legend(figures: Sequence[Figure]) -> None:
    """Explain the marks that these figures have."""
    used = {mark for figure in figures for mark in _marks(figure)}
    for sign, meaning in _MARKS.values():
        if (sign, meaning) in used:
            out(f"{sign} {meaning}")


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
        for number, file in enumerate(model.files, start=1):
            # A single file's hash is the model's, which has a row already.
            own_hash = file.sha256 if len(model.files) > 1 else ""
            rows[f"file {number}"] = f"{file.name}  {own_hash}"
        rows["not_applied"] = ", ".join(run.setup.not_applied) or "none"
    if run.setup.source_link:
        rows["source_link"] = run.setup.source_link
    for name, value in rows.items():
        if value is None:
            rows[name] = "unknown"
    print_table(["setup", ""], rows.items())


def print_run(home: Home, run: RunInfo, measured: Measured) -> None:
    hardware = hardware_name(run.setup.hardware)
    where = f" on {hardware}" if hardware else ""
    out(f"\n{run.id}  {run.suite}, {subject_name(run.setup)}{where}: {run_status(home, run)}")
    if run.status != "complete" and run.detail:
        out(run.detail)
    if run.excluded is not None:
        out(f"Excluded: {run.excluded}")
    _print_figures(run, measured)
    print_legend(measured.figures)
    _print_caveats(measured)


def _print_figures(run: RunInfo, measured: Measured) -> None:
    metrics = {metric.name: metric for metric in run.recipe.metrics}
    overall: dict[str, Figure] = {}
    by_case: dict[str, dict[str, Figure]] = {}
    for figure in measured.figures:
        if figure.case is None or figure.case == "load":
            overall[figure.metric] = figure
        else:
            by_case.setdefault(figure.case, {})[figure.metric] = figure
    # Single questions are left out of a scored run. The gate and `bench review` show those.
    is_scored = any(metrics[name].interval == "wilson" for name in overall)
    if is_scored or len(by_case) > MOST_CASE_ROWS:
        by_case = {case: row for case, row in by_case.items() if not is_single_case(case)}

    if by_case:
        _print_by_case(by_case, run.recipe.metrics)
    if by_case and overall:
        out()
    if overall:
        rows = [[name, cell(figure, metrics[name])] for name, figure in overall.items()]
        print_table(["overall", "value"], rows)


def _print_by_case(by_case: dict[str, dict[str, Figure]], metrics: list[Metric]) -> None:
    present = {name for figures in by_case.values() for name in figures}
    shown = [metric for metric in metrics if metric.name in present]
    rows = []
    for case, figures in by_case.items():
        count = max(figure.n or 0 for figure in figures.values())
        cells = [cell(figures.get(metric.name), metric) for metric in shown]
        rows.append([case.removeprefix(GROUP).removeprefix(PLACE), count or None, *cells])
    print_table(["case", "n", *map(heading, shown)], rows)


def _print_caveats(measured: Measured) -> None:
    for gap in measured.gaps[:MOST_CAVEATS]:
        line = f"Not averaged, case {gap.case}: {gap.samples} {gap.status.replace('_', ' ')}"
        out(f"{line}. {measured.reasons[gap]}".rstrip())
    if len(measured.gaps) > MOST_CAVEATS:
        out(f"Not averaged: {len(measured.gaps) - MOST_CAVEATS} more cases")
    offloaded = {}
    for figure in measured.figures:
        if figure.gpu_share and figure.gpu_share < 1:
            offloaded[figure.case] = f"{figure.case or 'overall'} {figure.gpu_share:.0%}"
    if offloaded:
        out(f"Only partly on the GPU: {', '.join(list(offloaded.values())[:MOST_CAVEATS])}")
    if measured.retries:
        out(f"Requests tried again: {measured.retries}")
    if measured.short_context:
        out("The context was too small for the token limit.")
