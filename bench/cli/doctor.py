"""`bench doctor`."""

import click

from bench.cli.output import json_option, out, print_json, say
from bench.errors import Refused


@click.command("doctor")
@json_option
@click.pass_context
def doctor_command(ctx: click.Context, as_json: bool) -> None:
    """Say what can be reached, hashed and measured, and how to fix the rest.

    Exits with 1 when something that you configured does not work. No model is loaded.
    """
    from bench.doctor import examine
    from bench.files import Home

    checks = []
    for check in examine(Home.find(), say):
        checks.append(check)
        if not as_json:
            out(f"{check.state:<8}{check.about}: {check.text}")
    if as_json:
        print_json([check._asdict() for check in checks])
    if any(check.state == "problem" for check in checks):
        ctx.exit(Refused.exit_status)
