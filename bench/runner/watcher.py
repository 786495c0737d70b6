"""How the runner talks to whoever started it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

WorkLeft = Callable[[], float]
Advance = Callable[[str], None]  # Told what is about to be asked.


@dataclass(frozen=True)
class Watcher:
    say: Callable[[str], None]
    ask: Callable[[str], str] | None  # None when there is nobody to answer.
    progress: Callable[[str, WorkLeft], AbstractContextManager[Advance]]  # Takes a title.
