"""`bench sql`."""

import csv
import sys

import click

from bench.cli.output import json_option, plain, print_json, print_table
from bench.files import Home, spreadsheet_text


@click.command("sql")
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV on stdout.")
@json_option
def sql_command(query: str, as_csv: bool, as_json: bool) -> None:
    """Run one read-only QUERY. `SHOW TABLES` lists the tables; `figures` is what pages show."""
    from bench.analysis.figures import figure_source
    from bench.store.query import read_only_query

    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    columns, rows = read_only_query(Home.find(), query, figure_source())
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        for row in (columns, *rows):
            writer.writerow(map(_csv_cell, row))
    else:
        print_table(columns, rows)


def _csv_cell(value: object) -> object:
    return spreadsheet_text(plain(value)) if isinstance(value, str) else value
