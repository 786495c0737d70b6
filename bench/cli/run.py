"""`bench run` and `bench resume`."""

import math
import re
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from bench.cli.gate import gate_options
from bench.cli.output import json_option, pairs, say

SHORTEST_LENGTH, LONGEST_LENGTH = 100, 2_000_000


def _lengths(ctx: click.Context, option: click.Parameter, typed: str | None) -> list[int] | None:
    if typed is None:
        return None
    lengths = []
    for word in typed.replace(",", " ").split() or [typed]:
        found = re.fullmatch(r"([1-9][0-9]{0,6})(k?)", word.lower())
        length = int(found[1]) * (1000 if found[2] else 1) if found else 0
        if not SHORTEST_LENGTH <= length <= LONGEST_LENGTH:
            raise click.BadParameter(
                f"write token counts from {SHORTEST_LENGTH} to {LONGEST_LENGTH} with no "
                f"thousands separator, such as 1000,8000 or 1k,8k; not {word!r}"
            )
        lengths.append(length)
    return lengths


def _minimums(ctx: click.Context, option: click.Parameter, typed: list[str]) -> dict[str, float]:
    minimums = {}
    for name, value in pairs(ctx, option, typed).items():
        try:
            minimums[name] = float(value.replace(",", ".", value.startswith("0,")).rstrip("%"))
        except ValueError:
            minimums[name] = math.nan
        if not 0 <= minimums[name] < math.inf:
            raise click.BadParameter(f"{value!r} is no number; write it as in score=0.8")
        minimums[name] /= 100 if value.endswith("%") else 1
    return minimums


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(seconds := super().convert(value, param, ctx)):
            self.fail("write a number of seconds", param, ctx)
        return seconds


_SECONDS = _Seconds(0, 86_400)


@click.command("run")
@click.argument("suites", nargs=-1, metavar="SUITE...")
@click.option("--model", "models", multiple=True, metavar="MODEL", help="Repeat for several.")
@click.option("--engine", metavar="NAME|URL", help="By default the one in bench.toml, else Ollama.")
@click.option("--target", metavar="NAME|URL", help="An assistant to test in place of a model.")
@click.option("--target-command", metavar="CMD", help="One that exchanges JSON lines.")
@click.option(
    "--field",
    "target_fields",
    multiple=True,
    callback=pairs,
    metavar="OURS=THEIRS",
    help="The target's name for question, k, answer or sources.",
)
@click.option("--wait", "wait_s", type=_SECONDS, default=0, help="Seconds for the target to start.")
@click.option("--repeats", type=click.IntRange(1, 10_000), help="Samples of each case.")
@click.option("--lengths", callback=_lengths, metavar="1000,8000", help="Speed prompts, in tokens.")
@click.option("--max-tokens", type=click.IntRange(1), help="In place of the suite's token limit.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=pairs,
    metavar="KEY=VALUE",
    help="Apply a load setting.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    callback=pairs,
    metavar="KEY=VALUE",
    help="Declare a fact about the setup that bench cannot see.",
)
@click.option(
    "--sampling",
    type=click.Choice(["suite", "recommended"]),
    default="suite",
    help="The suite's values, or each model's from bench.toml.",
)
@click.option("--sustain", "sustain_s", type=_SECONDS, help="Seconds to read power over; 0 skips.")
@click.option("--k", type=click.IntRange(1), default=5, show_default=True, help="The k of Hit@k.")
@click.option(
    "--min",
    "minimums",
    multiple=True,
    callback=_minimums,
    metavar="METRIC=VALUE",
    help="Exit with 1 below this value.",
)
@click.option("--judge", metavar="MODEL", help="A second model, to judge against the rubrics.")
@click.option("--tools", multiple=True, metavar="NAME", help="An MCP server from bench.toml.")
@click.option(
    "--language", type=click.Choice(["tr", "en"]), default="tr", help="Of the CVE questions."
)
@click.option("--truth", metavar="last|HASH", help="Reuse an earlier CVE freeze.")
@click.option("--like", metavar="RUN", help="Repeat that run's setup, or refuse beforehand.")
@click.option("--dry-run", is_flag=True, help="Show the cards found and the pages it would join.")
@gate_options
@json_option
@click.pass_context
def run_command(
    ctx: click.Context, /, like: str | None, dry_run: bool, as_json: bool, **options: Any
) -> None:
    """Run each SUITE on each model, or on a target.

    SUITE is speed, thinkbench, hardbench, cve, or the path of a .jsonl test set. MODEL is the
    engine's name for it, or a .gguf path or hf:ORG/REPO/FILE.gguf, which bench serves itself.
    """
    from bench.cli.jobs import carry_out, check_job, new_runner, print_plan
    from bench.files import Home
    from bench.records import Job
    from bench.runner.earlier import job_like
    from bench.store.database import open_database

    fields = {name: options.pop(name) for name in list(options) if name in Job.model_fields}
    typed = {
        name: list(dict.fromkeys(value)) if isinstance(value, tuple) else value
        for name, value in fields.items()
        if ctx.get_parameter_source(name) != ParameterSource.DEFAULT and value != ()
    }
    home, model_run = Home.find(), None
    if like:
        with open_database(home) as db:
            model_run = db.run(like)
        job = job_like(model_run, typed)
        if typed.keys() & {"suites", "models"}:
            job = job.model_copy(update={"folder": str(Path.cwd())})
    else:
        job = Job(folder=str(Path.cwd()), **typed)
    check_job(job)
    runner = new_runner(job, home, like=model_run)
    if dry_run:
        print_plan(runner, as_json)
    else:
        ctx.exit(carry_out(runner, as_json, options))


@click.command("resume")
@click.argument("run", required=False)
@gate_options
@json_option
@click.pass_context
def resume_command(ctx: click.Context, /, run: str | None, as_json: bool, **options: Any) -> None:
    """Ask for what is missing or failed, across all the models and suites of RUN's command.

    Without RUN, it finishes the newest command that is unfinished.
    """
    from bench.cli.jobs import carry_out, new_runner
    from bench.cli.output import print_json
    from bench.files import Home
    from bench.runner.earlier import job_to_resume
    from bench.store.database import open_database

    home = Home.find()
    with open_database(home) as db:
        found = job_to_resume(home, db, run)
    if found is None:
        say("Nothing to resume: every command has finished.")
        if as_json:
            print_json([])
        return
    ctx.exit(carry_out(new_runner(found[0], home, runs=found[1]), as_json, options))
