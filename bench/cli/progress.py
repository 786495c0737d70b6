"""A run's progress on stderr: a live bar at a terminal, an occasional line in a log."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from queue import Empty, SimpleQueue
from threading import Thread

import click

from bench.cli.output import at_terminal, plain, say
from bench.runner.watcher import Advance

LOG_EVERY_S = 30
PROMPT_S = 120


class Console:
    """The runner's `Watcher`."""

    @property
    def ask(self) -> Callable[[str], str] | None:
        return _prompt if at_terminal() else None

    def say(self, text: str) -> None:
        say(text)

    @contextmanager
    def progress(self, title: str, work: float) -> Iterator[Advance]:
        pace = _Pace(work)
        with (_bar if sys.stderr.isatty() else _log)(plain(title), pace) as advance:
            yield advance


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
    def __init__(self, work: float) -> None:
        self.work = work
        self.started = time.monotonic()

    def share(self, left: float) -> float:
        return 1 - left / self.work if self.work else 1.0

    def time_left(self, left: float) -> str:
        if left >= self.work:
            return ""
        seconds = (time.monotonic() - self.started) * left / (self.work - left)
        return f"about {timedelta(seconds=round(seconds))} left"


@contextmanager
def _bar(title: str, pace: _Pace) -> Iterator[Advance]:
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[left]}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
        refresh_per_second=2,  # Drawing must not take the CPU from a model that runs on it.
    ) as bar:
        task = bar.add_task(title, total=1, left="")
        yield lambda doing, left: bar.update(
            task, description=plain(doing), completed=pace.share(left), left=pace.time_left(left)
        )


@contextmanager
def _log(title: str, pace: _Pace) -> Iterator[Advance]:
    last = time.monotonic()

    def advance(doing: str, left: float) -> None:
        nonlocal last
        if time.monotonic() - last > LOG_EVERY_S:
            last = time.monotonic()
            say(f"{title}: {pace.share(left):.0%}, at {doing}; {pace.time_left(left)}".rstrip("; "))

    yield advance
