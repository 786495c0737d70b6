"""The chart that a comparison opens with: bars that run either way from 1.00×."""

from collections.abc import Mapping, Sequence
from math import log

from bench.edition import Series
from bench.site.charts.bars import MAX_COLUMNS, Bar, BarChart, BarColumn, BarRow
from bench.site.results.ratios import ShownRatio
from bench.site.results.result_set import Measure, ResultSet
from bench.site.results.rows import model_tag
from bench.site.tables.table import Heading
from bench.site.text import labels
from bench.site.text.wording import Wording

_LEAST_RATIO_SPAN = log(1.25)  # So that a difference of 1% never fills the chart.


def ratio_bars(
    wording: Wording,
    results: ResultSet,
    shown: Sequence[ShownRatio],
    colours: Mapping[str, int],
    links: Mapping[str, str],
) -> BarChart | None:
    """A comparison at a glance: each model's ratios, for a short and a long prompt.

    `links` lead from a model's name to its own tables.
    """
    # By row and metric, then by case.
    ratios: dict[tuple[str, str], dict[str | None, ShownRatio]] = {}
    baselines = {}
    for ratio in shown:
        ratios.setdefault((ratio.series, ratio.metric), {})[ratio.case] = ratio
        baselines[ratio.series] = results.series[ratio.baseline]
    rated = {metric for _, metric in ratios}
    if not results.key_measures or results.key_measures[0].metric.name not in rated:
        return None
    measures = [m for m in results.key_measures if m.metric.name in rated][:MAX_COLUMNS]
    charted = {measure.metric.name for measure in measures}
    scale = _RatioScale([ratio.ratio for ratio in shown if ratio.metric in charted])

    rows = []
    sides = {results.series[key].label for key in baselines}
    for group, members in results.groups.items():
        rated_rows = [series for series in members if series.key in baselines]
        for series in rated_rows or members[:1]:
            cells = []
            for measure in measures:
                by_case = ratios.get((series.key, measure.metric.name), {})
                cells.append(_ratio_cell(wording, results, by_case, measure, scale, colours))
            name, under = group or series.label, None
            if len(sides) > 1 and rated_rows:
                name, under = series.label, group
            heading = Heading(name, under, links.get(group or ""), model=model_tag(series))
            note = _misfits(wording, results, members)
            if not note and not any(cells):
                note = wording.say("not measured")
            rows.append(BarRow(heading, cells if any(cells) else [], note))

    columns = [BarColumn(wording.metric(m), wording.direction(m)) for m, _ in measures]
    legend = _ratio_legend(wording, results, rows, colours)
    return BarChart(columns, rows, legend, "ratios", origin=scale.at(1))


class _RatioScale:
    """It is logarithmic, so that twice and half are equally far from 1."""

    def __init__(self, ratios: Sequence[float]) -> None:
        logs = [log(ratio) for ratio in (1, *ratios) if ratio > 0]
        self.lowest = min(logs)
        self.span = max(max(logs) - self.lowest, _LEAST_RATIO_SPAN)

    def at(self, ratio: float) -> float:
        """As a percentage of the column's width."""
        return round(100 * (log(ratio) - self.lowest) / self.span, 1) if ratio > 0 else 0


def _ratio_cell(
    wording: Wording,
    results: ResultSet,
    by_case: Mapping[str | None, ShownRatio],
    measure: Measure,
    scale: _RatioScale,
    colours: Mapping[str, int],
) -> list[Bar]:
    """A bar for each case. Two are shown at first: the finding's own, and the furthest."""
    known = results.cases.get(measure.case or "")
    cases: list[str | None] = [measure.case]
    if known and known.axis:
        cases = [case.id for case in results.edition.cases if case.axis == known.axis]
    cases = [case for case in cases if case in by_case]
    if not cases:
        return []
    nearer = measure.case if measure.case in cases[:-1] else cases[0]
    shown = {nearer, cases[-1]}

    bars, level = [], scale.at(1)
    for case in cases:
        ratio = by_case[case]
        is_ahead = (ratio.ratio > 1) == (measure.metric.better != "lower")
        leader = results.series[ratio.series if is_ahead else ratio.baseline]
        start, end = sorted((level, scale.at(ratio.ratio)))
        is_length = case is not None and results.cases[case].tokens is not None
        bar = Bar(
            wording.language.times(ratio.ratio),
            start,
            round(end - start, 1),
            tip=_ratio_tip(wording, results, ratio),
            look=f"colour-{colours[leader.label]}" if ratio.separated else "unsure",
            name=wording.place(results, case),
            at=case if case and is_length else "",
            hidden=case not in shown,
        )
        bars.append(bar)
    return bars


def _ratio_tip(wording: Wording, results: ResultSet, ratio: ShownRatio) -> str:
    parts = []
    for key in (ratio.series, ratio.baseline):
        found = results.find(results.series[key], results.metrics[ratio.metric], ratio.case)
        if found:
            parts.append(f"{found.series.label}: {wording.amount(found)}")
    if not ratio.separated:
        parts.append(wording.say("not separated"))
    return "; ".join(parts)


def _misfits(wording: Wording, results: ResultSet, rows: Sequence[Series]) -> str:
    notes = []
    for series in rows:
        gap = results.first_misfit(series)
        if gap:
            reason = wording.label(labels.GAPS, gap.status)
            length = wording.place(results, gap.case)
            where = wording.say("%(reason)s at %(length)s", reason=reason, length=length)
            notes.append(f"{series.label}: {where}")
    return "; ".join(notes)


def _ratio_legend(
    wording: Wording, results: ResultSet, rows: Sequence[BarRow], colours: Mapping[str, int]
) -> list[tuple[str, str]]:
    used = {bar.look for row in rows for cell in row.cells for bar in cell}
    legend = []
    for label in dict.fromkeys(series.label for series in results.edition.series):
        if f"colour-{colours[label]}" in used:
            legend.append((f"colour-{colours[label]}", wording.say("%(name)s ahead", name=label)))
    if "unsure" in used:
        legend.append(("unsure", wording.say("not separated")))
    return legend
