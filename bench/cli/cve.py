"""`bench cve`: the CVE suite's frozen answers, its tools, and its target for calivi."""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bench.cli.output import json_option, print_json, print_table, say
from bench.errors import BenchError
from bench.files import Home

if TYPE_CHECKING:
    from bench.cve.truth import FrozenQuestion

CALL_LOG = "cve-calls.jsonl"


@click.group("cve")
def cve_command() -> None:
    """Freeze the CVE suite's answers, or serve its tools."""


@cve_command.command()
@json_option
def freeze(as_json: bool) -> None:
    """Work out the expected answers from the sources, and store them."""
    from bench.config import load_config
    from bench.cve import truth
    from bench.suites.cve.question_files import load_questions

    home = Home.find()
    frozen = truth.freeze(load_questions(home), home, load_config(home).cve, say)
    truth.mark_last(home, frozen)
    if as_json:
        questions = [_as_json(each) for each in frozen.questions]
        print_json({"sha256": frozen.sha256, "frozen_at": frozen.frozen_at, "questions": questions})
    else:
        rows = [(each.question.id, each.answer.kind, each.answer) for each in frozen.questions]
        print_table(("question", "kind", "expected"), rows)


def _as_json(frozen: "FrozenQuestion") -> dict[str, Any]:
    from bench.catalog.deductions import sentence

    shown = frozen.question.model_dump() | frozen.answer.model_dump()
    if frozen.answer.kind == "upgrade":
        # Each reason continues its version, as in "is a pre-release".
        for version, reason in frozen.answer.unfit.items():
            shown["unfit"][version] = sentence(reason).removeprefix(f"{version} ").removesuffix(".")
    return shown | {"evidence": frozen.evidence}


@cve_command.command()
@click.option("--http", is_flag=True, help="Serve HTTP on loopback instead of stdio.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="For --http, which it implies. Default 8765."
)
@click.option(
    "--truth", "which", metavar="last|HASH", help="Replay the replies recorded with this freeze."
)
@click.option("--log", is_flag=True, help=f"Append each call to results/logs/{CALL_LOG}.")
def serve(http: bool, port: int | None, which: str | None, log: bool) -> None:
    """Offer the tools to any MCP client. They only read."""
    from bench.config import load_config
    from bench.cve.recording import ExpiringReplies
    from bench.cve.server import build_server, serve_http
    from bench.cve.sources import Sources
    from bench.cve.truth import find_truth

    home = Home.find()
    truth = find_truth(home, which) if which else None
    replies = truth.recording(home) if truth else ExpiringReplies()
    with closing(Sources(load_config(home).cve, replies)) as sources:
        frozen_on = truth.frozen_at.date() if truth else None
        server = build_server(sources, frozen_on, home.make(home.logs) / CALL_LOG if log else None)
        if http or port is not None:
            serve_http(server, 8765 if port is None else port, say)
        else:
            server.run()


@cve_command.command()
@click.argument("url")
@click.option("--model", required=True, help="The model, as calivi names it.")
@click.option("--user", required=True, help="An account. Its password is $CALIVI_PASSWORD.")
@click.option("--server", help="The model's server in calivi, if several have the model.")
@click.option(
    "--log",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The log of `bench cve serve --log`. Default results/logs/{CALL_LOG}.",
)
def calivi(url: str, model: str, user: str, server: str | None, log: Path | None) -> None:
    """Be a --target-command that asks through calivi at URL."""
    from bench.cve.calivi import Calivi

    password = os.environ.get("CALIVI_PASSWORD")
    if password is None:
        raise BenchError(f"Set $CALIVI_PASSWORD to the password of '{user}'.")
    with closing(Calivi(url, model, log or Home.find().logs / CALL_LOG)) as chat:
        chat.sign_in(user, password, server)
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                request = json.loads(line)
                question, system = request["question"], request.get("system")
            except (ValueError, LookupError, TypeError) as error:
                raise BenchError('Send one {"question": "..."} a line.') from error
            click.echo(json.dumps(chat.answer(question, system)))
