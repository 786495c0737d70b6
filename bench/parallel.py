"""Work spread over the processor's cores, for approving and building a large site."""

import os
import sys
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

MAX_WORKERS = 4  # With more, the work that cannot be shared is all that one waits for.

Item = TypeVar("Item")
Result = TypeVar("Result")


def workers() -> int:
    """How many processes may share a job. Only a process with a single thread forks safely."""
    if sys.platform != "linux" or len(list(Path("/proc/self/task").glob("*"))) != 1:
        return 1
    return min(MAX_WORKERS, len(os.sched_getaffinity(0)))


def forked_map(
    work: Callable[[Item], Result], items: Sequence[Item], processes: int
) -> Generator[Result, None, None]:
    """`map`, with forked processes working a few items ahead. Closing it ends them.

    An item that a worker fails on is done again here, where its error is raised as usual.
    """
    if processes < 2:
        yield from map(work, items)
        return
    import multiprocessing

    context = multiprocessing.get_context("fork")
    started = []
    try:
        for first in range(processes):
            ours, theirs = context.Pipe()
            share = items[first::processes]
            worker = context.Process(target=_serve, args=(work, share, theirs, ours), daemon=True)
            worker.start()
            theirs.close()
            started.append((worker, ours))
        for index, item in enumerate(items):
            try:
                result = started[index % processes][1].recv()
            except (EOFError, OSError):
                result = work(item)
            yield result
    finally:
        for worker, ours in started:
            worker.kill()
            worker.join()
            ours.close()


def _serve(
    work: Callable[[Item], Result], items: Sequence[Item], pipe: "Connection", other: "Connection"
) -> None:
    other.close()  # So that a send fails, and ends this process, if the parent was killed.
    try:
        for item in items:
            pipe.send(work(item))
    finally:
        os._exit(0)  # With no traceback, and none of the parent's exit handlers.
