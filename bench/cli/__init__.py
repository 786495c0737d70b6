"""The `bench` command. `COMMANDS` names each subcommand's module, and `output.py` prints.

Those modules import their heavy parts inside the command, which keeps `--help` quick.
"""

import atexit
import errno
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from bench import __version__
from bench.errors import BenchError, CouldNotFinish, suggestion

# Name: the module of this package that defines NAME_command, and its line in `bench --help`.
COMMANDS = {
    "demo": ("demo", "Measure a small real model and build a site from it."),
    "init": ("init", "Start a new, empty site."),
    "doctor": ("doctor", "Say what can be reached, hashed and measured."),
    "run": ("run", "Run suites or a test set on models or a target."),
    "resume": ("run", "Finish an interrupted command."),
    "list": ("runs", "List the runs."),
    "show": ("runs", "Show a run's setup and figures."),
    "compare": ("compare", "Compare runs that differ in one thing."),
    "sql": ("sql", "Query the database, read-only."),
    "import": ("importing", "Add old results, another machine's runs or a backup."),
    "backup": ("backup", "Copy the runs, reviews and notes to a backup folder."),
    "power": ("power", "Type in the watts read from a plug meter."),
    "review": ("review", "Read the answers that lost points."),
    "verdict": ("review", "Uphold or overrule the scorer on one answer."),
    "rescore": ("review", "Apply today's scorer to stored answers."),
    "exclude": ("runs", "Take a bad run off the pages."),
    "pages": ("pages", "List each page's state, and what blocks it."),
    "article": ("article", "Start a dated article from chosen runs."),
    "approve": ("approve", "Read what would become public, and publish it."),
    "withdraw": ("approve", "Replace a page with a dated notice."),
    "rename": ("approve", "Give a published page a new address."),
    "mend": ("approve", "Put back a correction that a merge or revert undid."),
    "cve": ("cve", "Freeze the CVE suite's answers, or serve its tools."),
}
_CANNOT_WRITE = (errno.ENOSPC, errno.EROFS)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, COMMANDS)}")
        module = import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for word in args:
            try:
                os.fsencode(word).decode()
            except UnicodeError:
                ctx.fail(f"{word!a} is not UTF-8 text. Set the terminal's encoding to UTF-8.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(20_000)  # Records are many and have no cycles, so sweep less often.
        atexit.register(gc.freeze)  # Nor is there any point in a last sweep.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # A pipe on Windows has no Turkish letters.
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (BenchError, OSError) as error:
            from bench.cli.output import plain

            click.echo(f"error: {plain(error)}", err=True)
            if isinstance(error, OSError) and error.errno in _CANNOT_WRITE:
                click.echo("Make room on the disk, or allow writing, and try again.", err=True)
            ctx.exit(getattr(error, "exit_status", CouldNotFinish.exit_status))
        except (KeyboardInterrupt, RuntimeError) as error:
            in_duckdb = str(error) == "Query interrupted"
            if not (in_duckdb or isinstance(error, KeyboardInterrupt | click.Abort)):
                raise
            click.echo("Stopped.", err=True)
            ctx.exit(CouldNotFinish.exit_status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bench")
def main() -> None:
    """Measure local LLMs and GPUs, and publish numbers that people can trust."""
