"""`bench article`."""

from datetime import datetime

import click

from bench.cli.output import json_option, out, print_json, say
from bench.files import PREVIEW_COMMAND, Home


@click.command("article")
@click.argument("name")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--job", "whole_jobs", is_flag=True, help="Take all the runs of each RUN's command.")
@click.option("--title", metavar="TEXT", help="By default, the name.")
@click.option("--varies", metavar="WHAT", help="What the runs compare. Inferred if omitted.")
@click.option(
    "--language",
    "languages",
    type=click.Choice(["en", "tr"]),
    multiple=True,
    default=["en"],
    help="Repeat for a note in each. By default, English.",
)
@json_option
def article_command(
    name: str,
    runs: tuple[str, ...],
    whole_jobs: bool,
    title: str | None,
    varies: str | None,
    languages: tuple[str, ...],
    as_json: bool,
) -> None:
    """Start a dated article from chosen runs, with their figures already quoted.

    It writes results/notes/NAME.md. In each suite, the first run is the baseline.
    """
    from bench.publish.article import start_article
    from bench.publish.notes.front_matter import ChosenRuns, split_variables
    from bench.store.database import open_database

    home = Home.find()
    with open_database(home) as db:
        ids = []
        for run in map(db.run, runs):
            if whole_jobs and run.job:
                ids += [sibling.id for sibling in db.runs_of_job(run.job.id)]
            else:
                ids.append(run.id)
        chosen = ChosenRuns("", tuple(dict.fromkeys(ids)), split_variables(varies or ""))
        today = datetime.now().astimezone().date()
        paths = start_article(home, db, name, chosen, title, list(dict.fromkeys(languages)), today)

    page = paths[0].stem
    if as_json:
        print_json({"page": page, "files": [str(path) for path in paths], "runs": chosen.runs})
        return
    for path in paths:
        out(f"Wrote {path.relative_to(home.root)}")
    say(f"Add your own words, read it with `{PREVIEW_COMMAND}`, then: bench approve {page}")
