"""An article's scorecard: its models by speed, memory, energy and each suite's leading figure."""

from collections.abc import Sequence

from bench.edition import Edition, Finding, Scorecard, ScorecardColumn, Series


def scorecard(results: Sequence[Edition]) -> Scorecard | None:
    """From the tables that compare models or quantisations. None without two such rows.

    One weights file is one model, whatever each table's engine calls it.
    """
    tables = [table for table in results if _compares_models(table)]
    labels: dict[str, str] = {}
    for table in tables:
        for series in table.series:
            labels.setdefault(_identity(series, tables), _label(series))
    if len(labels) < 2:
        return None

    columns = []
    for table in tables:
        keys = {_identity(series, tables): series.key for series in table.series}
        rows = [keys.get(model) for model in labels]
        findings = [finding for finding in table.findings if not finding.among_alike]
        if table.suite_kind != "timed":
            findings = findings[:1]
        for finding in findings:
            columns.append(
                ScorecardColumn(
                    section=table.section,
                    metric=finding.metric,
                    case=finding.case,
                    series=rows,
                    leaders=_leaders(finding),
                )
            )
        columns += _memory_columns(table, rows, findings[0].case if findings else None)
    return Scorecard(models=list(labels.values()), columns=columns)


def _compares_models(table: Edition) -> bool:
    """Imported figures are left out, since they are never set against measured ones."""
    is_imported = any(series.setup.imported_from for series in table.series)
    groups = {series.group for series in table.series}
    return table.varies in ("model", "quantisation") and len(groups) == 1 and not is_imported


def _name(series: Series) -> str:
    return series.setup.model.name if series.setup.model else series.label


def _identity(series: Series, tables: Sequence[Edition]) -> str:
    """The hash of the weights. Without one, that of a namesake, or else the name."""
    namesakes = [row for table in tables for row in table.series if _name(row) == _name(series)]
    for row in (series, *namesakes):
        if row.setup.model and row.setup.model.sha256:
            return row.setup.model.sha256
    return _name(series)


def _label(series: Series) -> str:
    return f"{series.group} {series.label}" if series.group else series.label


def _leaders(finding: Finding) -> list[str]:
    if finding.key == "ahead":
        return [finding.series]
    if finding.key == "not_separated":
        return [finding.series, *finding.others]
    return []


def _memory_columns(
    table: Edition, rows: list[str | None], case: str | None
) -> list[ScorecardColumn]:
    """The memory that was held in the case that the table leads with. It is not ranked."""
    measured = {figure.metric for figure in table.figures if figure.case == case and figure.value}
    with_finding = {finding.metric for finding in table.findings}
    return [
        ScorecardColumn(section=table.section, metric=metric.name, case=case, series=rows)
        for metric in table.metrics
        if metric.topic == "memory" and metric.name in measured - with_finding
    ]
