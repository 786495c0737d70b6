"""How the runner talks to whoever started it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

Advance = Callable[[str, float], None]  # What is being asked, and the work that is left.


class Watcher(Protocol):
    @property
    def ask(self) -> Callable[[str], str] | None:
        """None when there is nobody to answer."""

    def say(self, text: str) -> None: ...

    def progress(self, title: str, work: float) -> AbstractContextManager[Advance]: ...
