"""`bench backup`."""

from math import ceil
from pathlib import Path

import click

from bench.cli.output import json_option, out, print_json, say
from bench.errors import first_few
from bench.files import Home

MOST_NAMED = 5


@click.command("backup")
@click.argument("destination", metavar="DEST", type=Path)
@json_option
def backup_command(destination: Path, as_json: bool) -> None:
    """Copy the runs, reviews, notes and other private files to the folder DEST.

    Only what has changed is copied, and nothing in DEST is deleted. `bench import DEST` restores
    it all.
    """
    from bench.store.backup import back_up
    from bench.store.database import open_database

    home = Home.find()
    report = back_up(home, destination)
    if as_json:
        print_json(report)
    else:
        out(
            f"Backed up to {report.folder}: {len(report.copied)} files copied "
            f"({ceil(report.copied_bytes / 1e5) / 10} MB), {report.unchanged} unchanged."
        )
        if report.replaced:
            out(f"Earlier versions are kept there as {first_few(report.replaced, MOST_NAMED)}.")
    with open_database(home, only=[]) as db:
        own_tables = db.own_tables()
    if own_tables:
        say(
            f"Your own tables in {home.database.name} ({first_few(own_tables, MOST_NAMED)}) are "
            "not in the backup. Copy that file too."
        )
