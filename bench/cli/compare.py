"""`bench compare`."""

from typing import TYPE_CHECKING

import click

from bench.cli.output import json_option, out, print_json, print_table
from bench.files import Home

if TYPE_CHECKING:
    from bench.analysis.comparison import ComparedFigure, Comparison


@click.command("compare")
@click.argument("runs", nargs=-1, required=True, metavar="RUN RUN...")
@click.option(
    "--varies",
    metavar="WHAT",
    help="gpu, model, quantisation, engine, think, or one setting or label. Inferred if omitted.",
)
@json_option
def compare_command(runs: tuple[str, ...], varies: str | None, as_json: bool) -> None:
    """Set runs side by side, against the first. A second difference is refused."""
    from bench.analysis.comparison import compare
    from bench.store.database import open_database

    with open_database(Home.find()) as db:
        comparison = compare(db, [db.run(name) for name in runs], varies)
    if as_json:
        print_json(_as_json(comparison))
    else:
        _print_comparison(comparison)


def _as_json(comparison: "Comparison") -> dict[str, object]:
    return {
        "varies": comparison.varies,
        "runs": [{"id": run, "label": label} for run, label in comparison.labels.items()],
        "unverified": comparison.fairness.unverified,
        "held_equal": comparison.fairness.held_equal,
        "figures": [row._asdict() | {"metric": row.metric.name} for row in comparison.rows],
    }


def _print_comparison(comparison: "Comparison") -> None:
    from bench.cli.results import cell, print_legend

    fairness = comparison.fairness
    if fairness.unverified:
        out(f"Not verified: {', '.join(fairness.unverified)} is not known for every run.")
    out(f"Varies: {comparison.varies or 'nothing'}. Ratios are to the first run.")
    table = []
    for row in comparison.rows:
        cells = []
        for run in comparison.labels:
            text = cell(row.figures.get(run), row.metric)
            if run in row.ratios:
                text = f"{text}  x{row.ratios[run]:.2f}"
            cells.append(text)
        table.append([row.metric.name, row.case or "", *cells, _verdict(row, comparison.labels)])
    print_table(["metric", "case", *comparison.labels.values(), ""], table)
    print_legend([figure for row in comparison.rows for figure in row.figures.values()])
    unknown = [name for name, value in fairness.held_equal.items() if value is None]
    if unknown:
        out(f"Unknown: {', '.join(unknown)}")


def _verdict(row: "ComparedFigure", labels: dict[str, str]) -> str:
    if not row.leaders:
        return ""
    if row.ahead:
        return f"{labels[row.ahead]} is ahead"
    if any(figure.conditions == "busy" for figure in row.figures.values()):
        return "timed on a busy rig: no winner"
    if len(row.leaders) == len(row.figures):
        return "not separated"
    return " and ".join(labels[run] for run in row.leaders) + ": not separated"
