"""`bench compare`."""

import click

from bench.cli.output import json_option, out, print_json, print_table
from bench.files import Home


@click.command("compare")
@click.argument("runs", nargs=-1, required=True, metavar="RUN RUN...")
@click.option(
    "--varies",
    metavar="WHAT",
    help="gpu, model, quantisation, engine, or one setting or label. Inferred when omitted.",
)
@json_option
def compare_command(runs: tuple[str, ...], varies: str | None, as_json: bool) -> None:
    """Set runs side by side, against the first. A second difference is refused."""
    from bench.analysis.comparison import compare
    from bench.cli.results import cell, print_legend
    from bench.store.database import open_database

    with open_database(Home.find()) as db:
        found = compare(db, [db.run(name) for name in runs], varies)
    fairness = found.fairness
    if as_json:
        print_json(
            {
                "varies": found.varies,
                "runs": [{"id": run, "label": label} for run, label in found.labels.items()],
                "unverified": fairness.unverified,
                "held_equal": fairness.held_equal,
                "figures": [row._asdict() | {"metric": row.metric.name} for row in found.rows],
            }
        )
        return

    if fairness.unverified:
        out(f"Not verified: {', '.join(fairness.unverified)} is not known for every run.")
    out(f"Varies: {found.varies or 'nothing'}. Ratios are to the first run.")
    table = []
    for row in found.rows:
        cells = []
        for run in found.labels:
            text, ratio = cell(row.figures.get(run), row.metric), row.ratios.get(run)
            cells.append(text if ratio is None else f"{text}  x{ratio:.2f}")
        leaders = " and ".join(found.labels[run] for run in row.leaders)
        verdict = f"{leaders} is ahead" if row.ahead else f"{leaders}: not separated"
        if len(row.leaders) == len(row.figures):
            verdict = "not separated"
        table.append([row.metric.name, row.case or "", *cells, verdict if leaders else ""])
    print_table(["metric", "case", *found.labels.values(), ""], table)
    print_legend([figure for row in found.rows for figure in row.figures.values()])
    if unknown := [name for name, value in fairness.held_equal.items() if value is None]:
        out(f"Unknown: {', '.join(unknown)}")
