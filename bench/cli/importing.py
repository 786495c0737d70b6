"""`bench import`: old results, another machine's runs, or a backup."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bench.cli.output import json_option, out, pairs, print_json, print_table, say
from bench.errors import first_few
from bench.files import Home

if TYPE_CHECKING:
    from bench.importers.plan import ImportedRun, ImportPlan
    from bench.importers.table.dates import DateOrder

MOST_FILES_NAMED = 20


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@click.option("--rig", metavar="NAME", help="The rig in bench.toml that it was measured on.")
@click.option("--model-file", metavar="PATH", help="The weights that were measured, to be hashed.")
@click.option(
    "--date",
    "day",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    help="When it was measured, for a file that does not say.",
)
@click.option(
    "--label",
    "labels",
    metavar="KEY=VALUE",
    multiple=True,
    callback=pairs,
    help="Declare a fact that the file does not record.",
)
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"], case_sensitive=False),
    help="Whether a table's 01/02/2025 has the day or the month first.",
)
@json_option
def import_command(
    paths: tuple[Path, ...],
    rig: str | None,
    model_file: str | None,
    day: datetime | None,
    labels: dict[str, str],
    date_order: "DateOrder | None",
    as_json: bool,
) -> None:
    """Add old results, another machine's runs, or a backup.

    PATH is the output of llama-bench or llama-benchy, a table of results (CSV, .xlsx or Markdown),
    a folder of such files, another machine's results folder, or a backup. The id of an imported
    run in its place declares more about that run.
    """
    from bench.importers.importing import import_paths
    from bench.importers.runs import Declared

    declared = Declared(rig=rig, day=day.date() if day else None, labels=labels)
    plan = import_paths(
        Home.find(), paths, declared, say, model_file=model_file, date_order=date_order
    )
    if as_json:
        print_json([_as_data(run) for run in plan.runs.values()])
    elif plan.runs:
        _print_runs(plan)
    _report_files(plan)
    _advise_on_twins(plan)
    _advise_on_setups(plan)
    say("Next: bench pages" if plan.writes else "Nothing new: all of it was here already.")


def _as_data(run: "ImportedRun") -> dict[str, object]:
    return {
        "id": run.header.id,
        "suite": run.header.recipe.suite,
        "outcome": run.outcome,
        "replaces": run.replaces,
        "twins": run.twins,
        **run.header.setup.model_dump(include={"engine", "model", "labels", "imported_from"}),
    }


def _print_runs(plan: "ImportPlan") -> None:
    from bench.analysis.naming import hardware_name, subject_name

    rows = []
    for run_id, run in plan.runs.items():
        header, setup = run.header, run.header.setup
        rows.append(
            [
                run_id,
                f"{header.started_at:%Y-%m-%d %H:%M}",
                header.recipe.suite,
                subject_name(setup),
                hardware_name(setup.hardware),
                setup.engine and setup.engine.backend,
                setup.imported_from or "bench",
                " ".join(f"{key}={value}" for key, value in setup.labels.items()) or None,
                f"replaces {run.replaces}" if run.replaces else run.outcome,
            ]
        )
    headings = ["run", "started", "suite", "model", "hardware", "backend", "from", "labels", ""]
    print_table(headings, rows)
    out()


def _report_files(plan: "ImportPlan") -> None:
    if plan.reviews or plan.truths:
        say(f"New review records: {plan.reviews}. New freezes: {len(plan.truths)}.")
    if plan.restored:
        say(f"Copied, since the site lacked them: {first_few(plan.restored, MOST_FILES_NAMED)}.")
    if plan.differing:
        differing = first_few(plan.differing, MOST_FILES_NAMED)
        say(f"These differ from the site's own, which are kept: {differing}.")


def _advise_on_twins(plan: "ImportPlan") -> None:
    started = {run_id: run.header.started_at.isoformat() for run_id, run in plan.runs.items()}
    groups = set()
    for run_id, run in plan.runs.items():
        if run.twins:
            twins = sorted([run_id, *run.twins], key=lambda twin: (started.get(twin, ""), twin))
            groups.add(", ".join(twins))
    for group in sorted(groups):
        say(f"Runs {group} repeat a test with the same recorded settings.")
    if groups:
        say(
            "They stay off the pages until you say what differed, with `bench import RUN --label "
            "KEY=VALUE` for each, or take the extra ones out with `bench exclude`."
        )


def _advise_on_setups(plan: "ImportPlan") -> None:
    from bench.analysis.naming import UNKNOWN_HARDWARE, hardware_name

    unknown = []
    for run_id, run in plan.runs.items():
        setup = run.header.setup
        if setup.imported_from and hardware_name(setup.hardware) == UNKNOWN_HARDWARE:
            unknown.append(run_id)
    if unknown:
        say(
            f"The hardware is unknown for {', '.join(unknown)}. Give a rig its `gpus` or `cpu` in "
            "bench.toml, then: bench import RUN... --rig NAME"
        )
    if plan.read_otherwise:
        say(
            "Imported today, some of these runs would have a fuller or corrected setup. To "
            f"replace them, repeat the command with their ids: {' '.join(plan.read_otherwise)}"
        )
