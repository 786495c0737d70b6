"""Reading a plan: a TOML file with a `[[job]]` table for each command.

A job's keys are the options of `bench run`. Each table is turned into a command line and read by
that command's own parser, so a plan accepts and refuses exactly what the command line does.
"""

import csv
import io
from pathlib import Path
from typing import Any

import click

from bench.cli.run import COMMAND_OPTIONS, job_options, run_command
from bench.config import parse_toml
from bench.errors import BenchError, suggestion
from bench.files import read_text

_PLURALS = {"suites": "suite", "models": "model", "engines": "engine", "labels": "label"}
_EXAMPLE = '[[job]]\nsuite = "speed"\nmodel = "qwen3:8b"'


def read_plan(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The table of what all jobs share, and each job's own table."""
    shared = parse_toml(path, read_text(path))
    jobs = []
    for key in [key for key in shared if key.lower() in ("job", "jobs")]:
        listed = shared.pop(key)
        jobs += listed if isinstance(listed, list) else [listed]
    if not jobs or not all(isinstance(job, dict) for job in jobs):
        raise BenchError(f"{path} lists no jobs. Write a table like this for each:\n{_EXAMPLE}")
    return shared, jobs


def options_in(table: dict[str, Any]) -> dict[str, Any]:
    """A table's options, as `job_options` gives those of a command line."""
    known = {
        option.opts[0].removeprefix("--"): option
        for option in run_command.params
        if isinstance(option, click.Option) and option.name not in COMMAND_OPTIONS
    }
    options: list[str] = []
    suites: list[str] = []
    for typed_key, value in table.items():
        key = typed_key.lower().replace("_", "-")
        key = _PLURALS.get(key, key)
        if key == "suite":
            suites += map(_text, _as_list(value))
        elif key in known:
            options += _arguments(known[key], value)
        else:
            raise BenchError(f"A job has no '{typed_key}'.{suggestion(key, ['suite', *known])}")
    try:
        with run_command.make_context("run", [*options, "--", *suites]) as ctx:
            return job_options(ctx)
    except click.UsageError as error:
        raise BenchError(error.format_message()) from error


def _arguments(option: click.Option, value: object) -> list[str]:
    flag = option.opts[0]
    if option.is_flag:
        if not isinstance(value, bool):
            raise BenchError(f"{flag.removeprefix('--')} is true or false, with no quotes.")
        return [flag] if value else []
    if isinstance(value, dict):
        if "=" not in (option.metavar or ""):
            raise BenchError(f"{flag.removeprefix('--')} takes a value, not a table.")
        return [f"{flag}={key}={_listed(item)}" for key, item in _flattened(value).items()]
    if option.multiple:
        return [f"{flag}={_text(item)}" for item in _as_list(value)]
    if option.name in ("lengths", "users"):
        return [f"{flag}={_listed(value)}"]
    return [f"{flag}={_text(value)}"]


def _flattened(table: dict[str, Any]) -> dict[str, Any]:
    """TOML reads `set.question = "x"` as a table in a table. Here it is one key."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            flat[key] = value
    return flat


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _listed(value: object) -> str:
    """A list as the command line takes it, with commas between its items."""
    if not isinstance(value, list):
        return _text(value)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(_text, value))
    return line.getvalue()


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        raise BenchError(f"{value} stands where a single value belongs.")
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value)
