"""Whole processes against the clock, and the lines of the table."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

BENCH = Path(sys.executable).with_name("bench")
MKDOCS = Path(sys.executable).with_name("mkdocs")
SAMPLE_S = 0.25  # Each look at the processes costs a few milliseconds, on the cores being timed.

# A child's peak memory starts from its parent's, so the parent must be a bare interpreter.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w", encoding="utf-8") as file:
    print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class NotDone(Exception):
    """A contestant did not do the work, so its time means nothing."""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self):
        return f"{self.wall_s:.2f} s, {self.cpu_s:.2f} s CPU, {self.peak_mb:.0f} MB"


@dataclass
class Contestant:
    words: list
    folder: Path
    check: Callable[[str], object]  # Is given stdout, and raises NotDone.
    prepare: Callable[[], object] = lambda: None  # Untimed, before every run.
    environment: dict = field(default_factory=dict)

    def __call__(self):
        self.prepare()
        os.sync()  # Writing back what was prepared is no part of the work.
        cost, output = timed(self.words, self.folder, self.environment)
        self.check(output)
        return cost


def say(text):
    print(text, file=sys.stderr, flush=True)


def expect(what, found, lowest, highest=None):
    highest = lowest if highest is None else highest
    if not lowest <= found <= highest:
        wanted = lowest if lowest == highest else f"{lowest} to {highest}"
        raise NotDone(f"{what}: {found}, where {wanted} was expected")


def tree_mb(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 2**20


def timed(words, folder, environment=None):
    """The cost and the stdout. Memory is the kernel's peak, or the tree's sampled sum if higher."""
    words = [str(word) for word in words]
    with tempfile.TemporaryDirectory() as scratch:
        figures, out, err = (Path(scratch, name) for name in ("figures", "out", "err"))
        with out.open("wb") as stdout, err.open("wb") as stderr:
            watch = psutil.Popen(
                [sys.executable, "-I", "-S", "-c", _STOPWATCH, figures, *words],
                cwd=folder,
                env=os.environ | {key: str(value) for key, value in (environment or {}).items()},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        peak_mb = 0
        while watch.poll() is None:
            time.sleep(SAMPLE_S)
            with suppress(psutil.NoSuchProcess):
                peak_mb = max(peak_mb, tree_mb(watch.children(recursive=True)))
        output, errors = (path.read_text("utf-8", "replace") for path in (out, err))
        if watch.returncode:
            raise NotDone(
                f"`{shlex.join(words)[:200]}` exited with {watch.returncode}:\n"
                f"{output[-1500:]}\n{errors[-1500:]}"
            )
        wall_s, cpu_s, largest = map(float, figures.read_text("utf-8").split())
    largest_mb = largest / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(wall_s, cpu_s, max(peak_mb, largest_mb)), output


def race(contestants, rounds, warm_up=None):
    """Medians by name, of interleaved rounds. A long job gives a small one as its `warm_up`."""
    for contestant in (warm_up or contestants).values():
        contestant()
    costs = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            costs[name].append(contestant())
            say(f"  {name}: {costs[name][-1]}")
    return {name: Cost(*map(median, zip(*runs, strict=True))) for name, runs in costs.items()}


class Line(NamedTuple):
    work: str
    ours: str = ""
    reference: str = ""
    ratio: str = ""
    target: str = ""
    result: str = ""


def verdict(holds):
    return "met" if holds else "MISSED"


def against(work, ours, name, theirs, most=None, by="wall_s"):
    """Without `most`, the line only informs."""
    ratio = getattr(ours, by) / getattr(theirs, by)
    what = {"wall_s": "time", "cpu_s": "CPU", "peak_mb": "memory"}[by]
    judged = () if most is None else (f"≤ {most:g}x", verdict(ratio <= most))
    return Line(work, str(ours), f"{name}: {theirs}", f"{ratio:.2f}x {what}", *judged)
