"""`bench list`, `bench show` and `bench exclude`."""

import click

from bench.cli.output import json_option, out, print_json, print_table, say
from bench.files import Home


@click.command("list")
@click.option("--suite", help="Only this suite's runs.")
@click.option("--model", help="Only models whose name holds this text.")
@click.option("--scores", is_flag=True, help="Also show each run's leading figures.")
@click.option("--settings", is_flag=True, help="Also show each run's load settings.")
@click.option("--labels", is_flag=True, help="Also show each run's labels.")
@json_option
def list_command(
    suite: str | None, model: str | None, scores: bool, settings: bool, labels: bool, as_json: bool
) -> None:
    """List the runs, oldest first. Those that look alike show how they differ."""
    from bench.analysis.figures import measure_each
    from bench.cli.listing import print_runs
    from bench.cli.results import as_data, headline_figures
    from bench.store.database import open_database

    home = Home.find()
    headlines = None
    with open_database(home) as db:
        runs = db.runs_matching(suite, model)
        if scores:
            headlines = {run.id: headline_figures(run, its) for run, its in measure_each(db, runs)}
    if as_json:
        items = [as_data(home, run) for run in runs]
        if headlines is not None:
            for item, run in zip(items, runs, strict=True):
                item["scores"] = headlines[run.id]
        print_json(items)
    elif not runs and (suite or model):
        say("No run fits. `bench list` shows them all.")
    elif not runs:
        say("No runs. Try `bench run speed --model MODEL`; `bench doctor` lists the models.")
    else:
        print_runs(home, runs, headlines, settings=settings, labels=labels)


@click.command("show")
@click.argument("run", default="last")
@click.option("--samples", "with_samples", is_flag=True, help="Also list every sample.")
@json_option
def show_command(run: str, with_samples: bool, as_json: bool) -> None:
    """Show the setup and figures of RUN: a unique prefix of its id, or `last`.

    `last` is the run that was last made or imported here.
    """
    from bench.analysis.figures import measure
    from bench.cli.results import as_data, print_run, print_setup
    from bench.store.database import open_database

    home = Home.find()
    with open_database(home) as db:
        found = db.run(run)
        measured = measure(db, [found])[found.id]
        samples = db.samples(found.id) if with_samples else []
    if as_json:
        data = as_data(home, found, measured)
        if with_samples:
            data["samples"] = samples
        print_json(data)
        return
    print_setup(found)
    print_run(home, found, measured)
    if with_samples:
        out()
        print_table(
            ["case", "phase", "repeat", "status", "detail"],
            ([s.case, s.phase, s.repeat, s.status, s.detail or ""] for s in samples),
        )


@click.command("exclude")
@click.argument("run")
@click.option("--reason", required=True, help="Why the run is bad, or why it is back.")
@click.option("--undo", is_flag=True, help="Let an excluded run count again.")
@json_option
def exclude_command(run: str, reason: str, undo: bool, as_json: bool) -> None:
    """Take RUN off the pages. Nothing is deleted, and the site changes only on approval."""
    from bench.records import Exclusion
    from bench.store.database import open_database
    from bench.store.reviews import append_reviews

    if not reason.strip():
        raise click.BadParameter("say why", param_hint="--reason")
    home = Home.find()
    with open_database(home) as db:
        run_id = db.run(run).id
    append_reviews(home, run_id, [Exclusion(reason=reason, undone=undo)])
    if as_json:
        print_json({"id": run_id, "excluded": None if undo else reason})
    else:
        out(f"Run {run_id} {'counts again' if undo else 'is excluded'}. Next: bench pages")
