"""Errors that reach the user as a message and an exit status, with no traceback."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

Say = Callable[[str], None]  # Tells the user of progress, or of a fault that stops nothing.


class BenchError(Exception):
    """Bad usage or input. The message says what happened, then what to do."""

    exit_status = 2


class Refused(BenchError):
    """A threshold was missed or a gate refused."""

    exit_status = 1


class CouldNotFinish(BenchError):
    """Something that the work depends on failed: an engine, a source, the disk."""

    exit_status = 3


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name; empty when no name is known."""
    names = sorted(known)
    if close := get_close_matches(word.lower(), names, n=1):
        return f" Did you mean '{close[0]}'?"
    return f" Known: {', '.join(names)}." if names else ""


def first_few(names: Sequence[str], limit: int, rest: str = "more") -> str:
    """A list for a message, such as "a, b and 3 more"."""
    more = f" and {len(names) - limit} {rest}" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
