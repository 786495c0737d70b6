"""`bench import`: llama-bench's results, or another machine's runs."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bench.cli.output import json_option, out, pairs, print_json, print_table, say
from bench.errors import first_few
from bench.files import Home

if TYPE_CHECKING:
    from bench.importers.plan import ImportPlan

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
    help="Declare a fact that llama-bench does not record.",
)
@json_option
def import_command(
    paths: tuple[Path, ...],
    rig: str | None,
    model_file: str | None,
    day: datetime | None,
    labels: dict[str, str],
    as_json: bool,
) -> None:
    """Add llama-bench results, or another machine's runs.

    PATH is llama-bench's JSON, JSON Lines, CSV or pasted Markdown, or another machine's results
    folder. The id of an imported run in its place declares more about that run.
    """
    from bench.importers.importing import import_paths
    from bench.importers.runs import Declared

    declared = Declared(rig=rig, day=day.date() if day else None, labels=labels)
    plan = import_paths(Home.find(), paths, declared, model_file, say)
    if as_json:
        print_json(
            [
                {"id": run_id, "suite": run.header.recipe.suite}
                | {"outcome": run.outcome, "replaces": run.replaces, "twins": run.twins}
                | run.header.setup.model_dump(include={"engine", "model", "labels"})
                for run_id, run in plan.runs.items()
            ]
        )
    elif plan.runs:
        _print_runs(plan)
    _advise(plan)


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
                " ".join(f"{key}={value}" for key, value in setup.labels.items()) or None,
                f"replaces {run.replaces}" if run.replaces else run.outcome,
            ]
        )
    print_table(["run", "started", "suite", "model", "hardware", "backend", "labels", ""], rows)
    out()


def _advise(plan: "ImportPlan") -> None:
    from bench.analysis.naming import UNKNOWN_HARDWARE, hardware_name

    if plan.reviews or plan.truths:
        say(f"New review records: {plan.reviews}. New freezes: {len(plan.truths)}.")
    if plan.restored:
        say(f"Copied, since the site lacked them: {first_few(plan.restored, MOST_FILES_NAMED)}.")
    if plan.differing:
        differing = first_few(plan.differing, MOST_FILES_NAMED)
        say(f"These differ from the site's own, which are kept: {differing}.")
    order = {run_id: run.header.started_at.isoformat() for run_id, run in plan.runs.items()}
    twins = {frozenset([run_id, *run.twins]) for run_id, run in plan.runs.items() if run.twins}
    for group in sorted(
        sorted(group, key=lambda run: (order.get(run, ""), run)) for group in twins
    ):
        say(f"Runs {', '.join(group)} repeat a test with the same recorded settings.")
    if twins:
        say(
            "They stay off the pages until you say what differed, with `bench import RUN --label "
            "KEY=VALUE` for each, or take the extra ones out with `bench exclude`."
        )
    unknown = [
        run_id
        for run_id, run in plan.runs.items()
        if run.header.setup.imported_from
        and hardware_name(run.header.setup.hardware) == UNKNOWN_HARDWARE
    ]
    if unknown:
        say(
            f"The hardware is unknown for {', '.join(unknown)}. Give a rig its `gpus` or `cpu` in "
            "bench.toml, then: bench import RUN... --rig NAME"
        )
    say("Next: bench pages" if plan.writes else "Nothing new: all of it was here already.")
