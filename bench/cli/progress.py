"""A run's progress on stderr: a live bar at a terminal, an occasional line in a log."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from queue import Empty, SimpleQueue
from threading import Thread

import click

from bench.cli.output import at_terminal, plain, say
from bench.runner.watcher import Advance, Watcher, WorkLeft

LOG_EVERY_S = 30
PROMPT_S = 120


def watcher() -> Watcher:
    return Watcher(say, _prompt if at_terminal() else None, _bar if sys.stderr.isatty() else _log)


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


class _Pace:
    def __init__(self, work_left: WorkLeft) -> None:
        self.work_left = work_left
        self.work = work_left()
        self.started = time.monotonic()

    def now(self) -> tuple[float, str]:
        """The share that is done, and the time left in words, once that can be told."""
        left = self.work_left()
        share = 1 - left / self.work if self.work else 1.0
        if left >= self.work:
            return share, ""
        seconds = (time.monotonic() - self.started) * left / (self.work - left)
        return share, f"about {timedelta(seconds=round(seconds))} left"


@contextmanager
def _bar(title: str, work_left: WorkLeft) -> Iterator[Advance]:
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
    pace, task = _Pace(work_left), bar.add_task(plain(title), total=1, left="")

    def advance(doing: str) -> None:
        share, left = pace.now()
        bar.update(task, description=plain(doing), completed=share, left=left)

    with bar:
        yield advance


@contextmanager
def _log(title: str, work_left: WorkLeft) -> Iterator[Advance]:
    pace, last = _Pace(work_left), time.monotonic()

    def advance(doing: str) -> None:
        nonlocal last
        if time.monotonic() - last > LOG_EVERY_S:
            last = time.monotonic()
            share, left = pace.now()
            say(f"{title}: {share:.0%}, at {doing}; {left}".rstrip("; "))

    yield advance
