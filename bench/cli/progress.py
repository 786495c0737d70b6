"""A run's progress on stderr: a live bar at a terminal, an occasional line in a log."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from queue import Empty, SimpleQueue
from threading import Thread

import click

from bench.cli.output import at_terminal, plain, say
from bench.runner.reporter import Progress, Reporter, ShowProgress
from bench.runner.time_left import duration_words

LOG_EVERY_S = 30
PROMPT_S = 120


def terminal_reporter() -> Reporter:
    ask = _prompt if at_terminal() else None
    return Reporter(say, ask, _bar if sys.stderr.isatty() else _log)


def _prompt(question: str) -> str:
    """Empty if nobody answers in time: the next model must not wait all night."""
    click.echo(f"{plain(question)}: ", nl=False, err=True)
    lines = _typed_lines()
    while not lines.empty():
        lines.get()  # A late answer to an earlier question is about another run.
    try:
        return lines.get(timeout=PROMPT_S).strip()
    except Empty:
        say()
        return ""


@cache
def _typed_lines() -> SimpleQueue[str]:
    lines: SimpleQueue[str] = SimpleQueue()

    def read() -> None:
        while chunk := os.read(sys.stdin.fileno(), 1024):
            lines.put(chunk.decode(errors="replace"))

    Thread(target=read, daemon=True).start()
    return lines


def _time_left_words(progress: Progress) -> str:
    """For the whole command where every run of it can be estimated, and else for this run."""
    if progress.run_left_s is None:
        return ""
    this_run = f"about {duration_words(progress.run_left_s)} left"
    if not progress.later_runs:
        return this_run
    if progress.later_s is None:
        return f"{this_run}, then {progress.later_runs} more of unknown length"
    return f"{this_run}, {duration_words(progress.run_left_s + progress.later_s)} in all"


@contextmanager
def _bar(title: str) -> Iterator[ShowProgress]:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[left]}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
        refresh_per_second=2,  # Drawing must not take the CPU from a model that runs on it.
    )
    task = bar.add_task(plain(title), total=1, left="")

    def show(now: Progress) -> None:
        left = _time_left_words(now)
        bar.update(task, description=plain(now.doing), completed=now.share_done, left=left)

    with bar:
        yield show


@contextmanager
def _log(title: str) -> Iterator[ShowProgress]:
    logged_at = time.monotonic()

    def show(now: Progress) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > LOG_EVERY_S:
            logged_at = time.monotonic()
            line = f"{title}: {now.share_done:.0%}, at {now.doing}"
            left = _time_left_words(now)
            say(f"{line}; {left}" if left else line)

    yield show
