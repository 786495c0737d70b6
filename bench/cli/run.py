"""`bench run` and `bench resume`."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from bench.cli.output import json_option, pairs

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


def _seed(ctx: click.Context, option: click.Parameter, typed: str | None) -> int | str | None:
    if typed is None or typed == "new":
        return typed
    if not re.fullmatch(r"[0-9]{1,18}", typed):
        raise click.BadParameter(f"write a whole number, or new; not {typed!r}")
    return int(typed)


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(seconds := super().convert(value, param, ctx)):
            self.fail("write a number of seconds", param, ctx)
        return seconds


_SECONDS = _Seconds(0, 86_400)
_pairs_option = partial(click.option, multiple=True, callback=pairs, metavar="KEY=VALUE")
_file_option = partial(click.option, type=click.Path(dir_okay=False, path_type=Path))
_junit_option = _file_option("--junit", help="Write a JUnit XML report.")
_save_option = _file_option("--save", help="Write a diffable result, with the commit id.")
_baseline_option = _file_option(
    "--baseline", help="List what got worse or better since this saved result."
)


@click.command("run")
@click.argument("suites", nargs=-1, metavar="SUITE...")
@click.option("--model", "models", multiple=True, metavar="MODEL", help="Repeat for several.")
@click.option("--engine", metavar="NAME|URL", help="By default the one in bench.toml, else Ollama.")
@click.option("--target", metavar="NAME|URL", help="An assistant to test in place of a model.")
@click.option("--target-command", metavar="CMD", help="One that exchanges JSON lines.")
@_pairs_option(
    "--field",
    "target_fields",
    metavar="OURS=THEIRS",
    help="The target's name for question, k, answer or sources.",
)
@click.option("--wait", "wait_s", type=_SECONDS, default=0, help="Seconds for the target to start.")
@click.option("--repeats", type=click.IntRange(1, 10_000), help="Samples of each case.")
@click.option("--lengths", callback=_lengths, metavar="1000,8000", help="Speed prompts, in tokens.")
@click.option("--max-tokens", type=click.IntRange(1), help="In place of the suite's token limit.")
@_pairs_option("--set", "settings", help="Apply a load setting.")
@_pairs_option("--label", "labels", help="Declare a fact about the setup that bench cannot see.")
@click.option(
    "--sampling",
    type=click.Choice(["suite", "recommended"]),
    default="suite",
    help="The suite's values, or each model's from bench.toml.",
)
@click.option("--sustain", "sustain_s", type=_SECONDS, help="Seconds to read power over; 0 skips.")
@click.option("--k", type=click.IntRange(1), default=5, show_default=True, help="The k of Hit@k.")
@_pairs_option(
    "--min",
    "minimums",
    callback=_minimums,
    metavar="METRIC=VALUE",
    help="Exit with 1 below this value.",
)
@click.option("--judge", metavar="MODEL", help="A second model, to judge against the rubrics.")
@click.option("--tools", multiple=True, metavar="NAME", help="An MCP server from bench.toml.")
@click.option(
    "--language",
    type=click.Choice(["tr", "en"]),
    default="tr",
    help="Of the CVE and freshbench questions.",
)
@click.option("--truth", metavar="last|HASH", help="Reuse an earlier CVE freeze.")
@click.option("--seed", callback=_seed, metavar="N|new", help="Fixes the problems of freshbench.")
@click.option(
    "--problems", type=click.IntRange(1, 10_000), help="How many freshbench asks; 100 by default."
)
@click.option("--reference", metavar="FILE", help="The GGUF file that fidelity measures against.")
@click.option("--text", metavar="FILE", help="The text that fidelity reads.")
@click.option(
    "--wait-for-quiet",
    "quiet_wait_s",
    type=_SECONDS,
    help="Seconds to wait for a busy rig; 300 by default, or 0 with --anyway.",
)
@click.option("--anyway", is_flag=True, help="Measure a busy rig. Its pages name no winner.")
@click.option("--like", metavar="RUN", help="Repeat that run's setup, or refuse beforehand.")
@click.option("--dry-run", is_flag=True, help="Show the cards found and the pages it would join.")
@_junit_option
@_save_option
@_baseline_option
@json_option
@click.pass_context
def run_command(
    ctx: click.Context, /, like: str | None, dry_run: bool, as_json: bool, **options: Any
) -> None:
    """Run each SUITE on each model, or on a target.

    SUITE is speed, thinkbench, hardbench, cve, or the path of a .jsonl test set. MODEL is the
    engine's name for it, or a .gguf path or hf:ORG/REPO/FILE.gguf, which bench serves itself.
    """
    from bench.cli.jobs import start

    files = {name: options.pop(name) for name in ("junit", "save", "baseline")}
    typed = {
        name: list(dict.fromkeys(value)) if isinstance(value, tuple) else value
        for name, value in options.items()
        if ctx.get_parameter_source(name) != ParameterSource.DEFAULT and value != ()
    }
    ctx.exit(start(typed, like, files, dry_run=dry_run, as_json=as_json))


@click.command("resume")
@click.argument("run", required=False)
@_junit_option
@_save_option
@_baseline_option
@json_option
@click.pass_context
def resume_command(ctx: click.Context, /, run: str | None, as_json: bool, **files: Any) -> None:
    """Ask for what is missing or failed, across all the models and suites of RUN's command.

    Without RUN, it finishes the newest command that is unfinished.
    """
    from bench.cli.jobs import resume

    ctx.exit(resume(run, files, as_json=as_json))
