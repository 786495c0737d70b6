"""How the runner talks to whoever started it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from bench.errors import Say


@dataclass(frozen=True)
class Progress:
    """Where a run stands. A time is None until it can be told."""

    doing: str
    share_done: float
    run_left_s: float | None
    later_runs: int = 0  # Of the same command, on the same rig.
    later_s: float | None = 0.0  # What those will take.


ShowProgress = Callable[[Progress], None]


@dataclass(frozen=True)
class Reporter:
    say: Say
    ask: Callable[[str], str] | None  # None when there is nobody to answer.
    progress: Callable[[str], AbstractContextManager[ShowProgress]]  # Takes a run's title.
