"""Writes docs/commands.md from the commands themselves."""

from pathlib import Path

import click

from bench.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """\
# Commands

This page is generated from `--help`. RUN is any unique prefix of a run's id, or `last`. Exit
statuses and JSON are in [For scripts and agents](agents.md).
"""


def sections(context):
    for name in context.command.list_commands(context):
        command = context.command.get_command(context, name)
        inner = click.Context(command, context, name, terminal_width=100, help_option_names=[])
        if isinstance(command, click.Group):
            yield from sections(inner)
        else:
            yield f"\n## {inner.command_path}\n\n```text\n{command.get_help(inner)}\n```\n"


def reference():
    return OPENING + "".join(sections(click.Context(main, info_name="bench")))


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
