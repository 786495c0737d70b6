"""`bench power`: the range read from a plug meter's display."""

from typing import TYPE_CHECKING

import click

from bench.catalog.metrics import POWER_METRICS
from bench.cli.output import json_option, out, print_json, print_table
from bench.errors import BenchError
from bench.files import Home

if TYPE_CHECKING:
    from bench.store.database import Database, RunInfo


@click.command("power")
@click.argument("run")
@click.argument("watts", nargs=-1, required=True)
@click.option("--idle", metavar="WATTS", help="What the meter showed during the idle stretch.")
@json_option
def power_command(run: str, watts: tuple[str, ...], idle: str | None, as_json: bool) -> None:
    """Type in the watts that a plug meter showed during RUN's load stretch.

    WATTS is the lowest and highest, as in 410-430. Typing them again corrects them.
    """
    from bench.analysis.power import power_figures
    from bench.records import TypedWatts
    from bench.rigs.watts import typed_range
    from bench.store.database import open_database
    from bench.store.reviews import append_reviews

    load = typed_range(" ".join(watts))
    at_rest = None if idle is None else typed_range(idle)
    home = Home.find()
    with open_database(home) as db:
        chosen, values = _run_with_stretch(db, run)
        earlier = [review for review in db.reviews(chosen.id) if isinstance(review, TypedWatts)]
    if not values:
        raise BenchError(
            f"Run {chosen.id} has no sustained stretch for these watts to belong to. Give its rig "
            'meter = { kind = "manual" } in bench.toml, and `bench run speed` will announce one.'
        )
    if at_rest and at_rest[0] > load[1]:
        raise BenchError("The idle watts are above those under load. Swap the two.")
    if at_rest is None and earlier:
        at_rest = earlier[-1].idle
    typed = TypedWatts(load=load, idle=at_rest)
    append_reviews(home, chosen.id, [typed])

    figures = power_figures(values, typed)
    if as_json:
        print_json({"id": chosen.id, "figures": figures})
        return
    units = {metric.name: metric.unit for metric in POWER_METRICS}
    out(f"Run {chosen.id}" + (f", {chosen.setup.model.name}" if chosen.setup.model else ""))
    rows = []
    for figure in figures:
        span = None if figure.low is None else f"{figure.low:.4g} to {figure.high:.4g}"
        rows.append([figure.metric, f"{figure.value:.4g}", span, units[figure.metric]])
    print_table(["metric", "value", "range", "unit"], rows)


def _run_with_stretch(db: "Database", name: str) -> "tuple[RunInfo, dict[str, float]]":
    """The run that is meant, and the values of its power stretch. These are empty without one."""
    named = db.run(name)
    candidates = [named]
    if name == "last" and named.job:
        # `bench run speed thinkbench` ends with a run that has no stretch of its own.
        candidates = db.runs_of_job(named.job.id)[::-1]
    for run in candidates:
        for sample in db.samples(run.id):
            if sample.phase == "power" and sample.status == "ok":
                return run, sample.values
    return named, {}
