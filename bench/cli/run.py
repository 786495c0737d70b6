"""`bench run` and `bench resume`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from bench.cli import run_values
from bench.cli.output import json_option, pairs

# Options of the whole command. All the others describe a job, and can stand in a plan.
COMMAND_OPTIONS = ("plan", "dry_run", "junit", "save", "baseline", "as_json")

_SECONDS = run_values.Seconds(0, 86_400)
_pairs_option = partial(click.option, multiple=True, callback=pairs, metavar="KEY=VALUE")
_file_option = partial(click.option, type=click.Path(dir_okay=False, path_type=Path))
_junit_option = _file_option("--junit", help="Write a JUnit XML report.")
_save_option = _file_option("--save", help="Write a diffable result, with the commit id.")
_baseline_option = _file_option(
    "--baseline", help="List what got worse or better since this saved result."
)


class _NoSilentRepeats(click.Command):
    """Refuses an option that takes one value and is given twice. click would keep the last."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and count > 1 and not ctx.resilient_parsing:
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)


@click.command("run", cls=_NoSilentRepeats)
@click.argument("suites", nargs=-1, metavar="SUITE...")
@click.option("--model", "models", multiple=True, metavar="MODEL", help="Repeat for several.")
@click.option(
    "--engine",
    "engines",
    multiple=True,
    metavar="NAME|URL",
    help="By default the one in bench.toml, else Ollama. Repeat for several.",
)
@click.option("--target", metavar="NAME|URL", help="An assistant to test in place of a model.")
@click.option("--target-command", metavar="CMD", help="One that exchanges JSON lines.")
@_pairs_option(
    "--field",
    "target_fields",
    metavar="OURS=THEIRS",
    help="The target's name for question, k, answer or sources; or set.question=COLUMN.",
)
@click.option("--wait", "wait_s", type=_SECONDS, default=0, help="Seconds for the target to start.")
@click.option("--repeats", type=click.IntRange(1, 10_000), help="Samples of each case.")
@click.option(
    "--lengths", callback=run_values.lengths, metavar="1000,8000", help="Speed prompts, in tokens."
)
@click.option(
    "--users",
    callback=run_values.users,
    metavar="1,2,4,8",
    help="The levels of concurrency. By default they double until throughput stops rising.",
)
@click.option(
    "--parallel",
    callback=run_values.parallel,
    metavar="N|auto",
    help="Questions to ask at once. Their times are then not recorded.",
)
@click.option("--max-tokens", type=click.IntRange(1), help="In place of the suite's token limit.")
@_pairs_option("--set", "settings", help="Apply a load setting.")
@_pairs_option(
    "--sweep",
    callback=run_values.sweep,
    metavar="KEY=A,B,C",
    help="Run each value of a load setting, or of think. Repeat for a grid.",
)
@click.option(
    "--think",
    type=click.Choice(run_values.THINK_VALUES, case_sensitive=False),
    help="In place of the suite's choice.",
)
@_pairs_option("--label", "labels", help="Declare a fact about the setup that bench cannot see.")
@click.option(
    "--sampling",
    type=click.Choice(["suite", "recommended"]),
    default="suite",
    help="The suite's values, or each model's from bench.toml.",
)
@click.option("--sustain", "sustain_s", type=_SECONDS, help="Seconds to read power over; 0 skips.")
@click.option(
    "--wait-for-quiet",
    "quiet_wait_s",
    type=_SECONDS,
    help="Seconds to wait for a busy rig; 300 by default, or 0 with --anyway.",
)
@click.option("--anyway", is_flag=True, help="Measure a busy rig. Its pages name no winner.")
@click.option("--k", type=click.IntRange(1), default=5, show_default=True, help="The k of Hit@k.")
@_pairs_option(
    "--min",
    "minimums",
    callback=run_values.minimums,
    metavar="METRIC=VALUE",
    help="Exit with 1 below this value.",
)
@click.option("--judge", metavar="MODEL", help="A second model, to judge against the rubrics.")
@click.option("--tools", multiple=True, metavar="NAME", help="An MCP server from bench.toml.")
@click.option(
    "--language",
    type=click.Choice(["tr", "en"], case_sensitive=False),
    default="tr",
    help="Of the CVE and freshbench questions.",
)
@click.option("--truth", metavar="last|HASH", help="Reuse an earlier CVE freeze.")
@click.option(
    "--seed", callback=run_values.seed, metavar="N|new", help="Fixes the problems of freshbench."
)
@click.option(
    "--problems", type=click.IntRange(1, 10_000), help="How many freshbench asks; 100 by default."
)
@click.option("--reference", metavar="FILE", help="The GGUF file that fidelity measures against.")
@click.option("--text", metavar="FILE", help="The text that fidelity reads.")
@click.option(
    "--like",
    multiple=True,
    metavar="RUN|PAGE",
    help="Repeat a run, or all those of a page or article, or refuse beforehand.",
)
@click.option(
    "--varies", metavar="WHAT", help="What --like lets differ: engine, say, or a setting."
)
@_file_option("--plan", help="Run the jobs in a TOML file.")
@click.option("--dry-run", is_flag=True, help="Show the requests, the time, the cards and pages.")
@_junit_option
@_save_option
@_baseline_option
@json_option
@click.pass_context
def run_command(ctx: click.Context, /, plan: Path | None, dry_run: bool, **options: Any) -> None:
    """Run each SUITE on each model, or on a target.

    SUITE is speed, concurrency, thinkbench, hardbench, freshbench, fidelity, cve, or the path of a
    test set (.jsonl, .json, .csv or .xlsx). MODEL is the engine's name for it, or a .gguf path or
    hf:ORG/REPO/FILE.gguf, which bench serves itself.
    """
    from bench.cli.jobs import start

    files = {name: options[name] for name in ("junit", "save", "baseline")}
    ctx.exit(start(job_options(ctx), plan, files, dry_run=dry_run, as_json=options["as_json"]))


def job_options(ctx: click.Context) -> dict[str, Any]:
    """The options that were typed and describe a job."""
    typed = {}
    for name, value in ctx.params.items():
        is_default = ctx.get_parameter_source(name) == ParameterSource.DEFAULT or value == ()
        if is_default or name in COMMAND_OPTIONS:
            continue
        typed[name] = list(dict.fromkeys(value)) if isinstance(value, tuple) else value
    return typed


@click.command("resume", cls=_NoSilentRepeats)
@click.argument("run", required=False)
@_junit_option
@_save_option
@_baseline_option
@json_option
@click.pass_context
def resume_command(ctx: click.Context, /, run: str | None, as_json: bool, **files: Any) -> None:
    """Ask for what is missing or failed, across all the jobs, models and suites of RUN's command.

    Without RUN, it finishes the newest command that is unfinished.
    """
    from bench.cli.jobs import resume

    ctx.exit(resume(run, files, as_json=as_json))
