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
    help="Repeat for a note in each. By default, the site's first.",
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
    from bench.publish.drafts import open_drafter
    from bench.publish.notes.front_matter import ChosenRuns, split_variables
    from bench.publish.site_settings import site_languages

    home = Home.find()
    built = site_languages(home)
    distinct = list(dict.fromkeys(languages)) or built[:1]
    with open_drafter(home) as drafter:
        for sentence in drafter.recovered:
            say(sentence)
        ids = []
        for run in map(drafter.db.run, runs):
            if whole_jobs and run.job:
                ids += [sibling.id for sibling in drafter.db.runs_of_job(run.job.id)]
            else:
                ids.append(run.id)
        chosen = ChosenRuns("", tuple(dict.fromkeys(ids)), split_variables(varies or ""))
        today = datetime.now().astimezone().date()
        paths = start_article(home, drafter, name, chosen, title, distinct, today)

    page = paths[0].stem
    if unbuilt := [language for language in distinct if language not in built]:
        wanted = ", ".join(built + unbuilt)
        say(f"To build every language, write `languages: [{wanted}]` in mkdocs.yml.")
    if as_json:
        print_json({"page": page, "files": [str(path) for path in paths], "runs": chosen.runs})
        return
    for path in paths:
        out(f"Wrote {path.relative_to(home.root)}")
    say(f"Add your own words, read it with `{PREVIEW_COMMAND}`, then: bench approve {page}")
