"""The order of runs, which must survive a clock that steps back.

Each run and each review has a sequence number: the time in microseconds, or one more than the
highest number so far if that is larger. So a later record always has a higher number, and the
records of two machines still merge by time. This is a hybrid logical clock (Kulkarni and others,
"Logical Physical Clocks", 2014).
"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic_core import from_json

from bench.files import Home, write_whole
from bench.records import Header, sequence_at

# A header starts with its time and sequence. Its cases, which may be megabytes, come later.
_HEADER_START_BYTES = 256


def sequence_of(header: Header) -> int:
    """The run's number. One that was not given a number is placed by its date."""
    if header.sequence is None:
        return sequence_at(header.started_at)
    return header.sequence


def next_sequence(home: Home, at: datetime) -> int:
    """The number for a run that starts when the clock shows `at`."""
    return max(sequence_at(at), highest_sequence(home) + 1)


def highest_sequence(home: Home) -> int:
    """The number of the newest run, or 0 if there is no run."""
    highest = 0
    for path in home.runs.glob("[!.]*.jsonl"):
        # A damaged journal must not stop a new run. Loading the database reports it.
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            highest = max(highest, _stored_sequence(path))
    return highest


def _stored_sequence(journal: Path) -> int:
    with journal.open("rb") as file:
        start = from_json(file.read(_HEADER_START_BYTES), allow_partial=True)
    if start.get("sequence") is None:
        return sequence_at(datetime.fromisoformat(start["started_at"]))
    return int(start["sequence"])


def remember_last(home: Home, run_id: str) -> None:
    """Make this the run that `last` names."""
    write_whole(home.last_run, run_id)


def last_run_id(home: Home) -> str | None:
    """The run last made or imported here, if that is known."""
    try:
        return home.last_run.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return None
