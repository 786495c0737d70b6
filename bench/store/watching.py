"""Noticing that a run has ended, without waking at each sample that its journal gains."""

from collections.abc import Callable
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler

_TAIL_BYTES = 2**14  # An end record holds no answer, so it is short.


class RunEnds(FileSystemEventHandler):
    """Watches the folder of journals, and calls back when one has ended or was removed."""

    def __init__(self, ended: Callable[[], object]) -> None:
        self._ended = ended

    def on_any_event(self, event: FileSystemEvent) -> None:
        if not event.is_directory and _is_over(Path(str(event.dest_path or event.src_path))):
            self._ended()


def _is_over(journal: Path) -> bool:
    try:
        with journal.open("rb") as file:
            file.seek(max(0, journal.stat().st_size - _TAIL_BYTES))
            tail = file.read()
    except OSError:  # It was removed.
        return True
    last_line = tail.rstrip().split(b"\n")[-1]
    return last_line.startswith(b'{"record":"end"')
