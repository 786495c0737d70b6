"""One writer to a file. The system drops a lock when its process dies, so none goes stale."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bench.errors import BenchError
from bench.files import Home

PATIENCE_S = 5


@contextmanager
def writing(home: Home, name: str) -> Iterator[None]:
    """Hold the lock of that name, after waiting a little for it if need be."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(home.make(home.logs) / f"{name}.lock").acquire(timeout=PATIENCE_S)
    except Timeout as error:
        raise BenchError(f"Another bench is writing {name}. Wait for it to finish.") from error
    with held:
        yield


def is_held(home: Home, name: str) -> bool:
    """Whether some process holds the lock of that name now."""
    path = home.logs / f"{name}.lock"
    if not path.exists():
        return False
    from filelock import FileLock, Timeout

    with suppress(Timeout), FileLock(path).acquire(blocking=False):
        return False
    return True
