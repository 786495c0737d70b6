"""Work spread over the processor's cores, for approving and building a large site."""

import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

MAX_WORKERS = 4  # With more, the work that cannot be shared is all that one waits for.

Item = TypeVar("Item")
Result = TypeVar("Result")


def workers(items: int, least: int) -> int:
    """How many processes should share a job. With fewer items than `least`, one is quicker."""
    return _free_cores() if items >= least else 1


def _free_cores() -> int:
    """Only a process with a single thread forks safely."""
    if sys.platform != "linux" or len(list(Path("/proc/self/task").glob("*"))) != 1:
        return 1
    return min(MAX_WORKERS, len(os.sched_getaffinity(0)))


def in_background(fill_cache: Callable[[], object]) -> None:
    """On another core, if there is one. Nothing waits for it, and a failure is only a miss."""
    with suppress(OSError):
        if _free_cores() > 1 and os.fork() == 0:
            try:
                fill_cache()
            finally:
                os._exit(0)


def forked_map(
    work: Callable[[Item], Result], items: Sequence[Item], processes: int
) -> Generator[Result, None, None]:
    """`map`, with forked processes working a few items ahead. Closing it ends them.

    What a worker fails to deliver is done again here, where any error is raised as usual.
    """
    if processes < 2:
        yield from map(work, items)
        return
    import multiprocessing

    context = multiprocessing.get_context("fork")
    pipes, started = [], []
    try:
        for first in range(processes):
            ours, theirs = context.Pipe()
            share = items[first::processes]
            worker = context.Process(target=_serve, args=(work, share, theirs, ours), daemon=True)
            with theirs, suppress(OSError):  # The system may refuse another process.
                pipes.append(ours)
                worker.start()
                started.append(worker)
        for index, item in enumerate(items):
            try:
                result = pipes[index % processes].recv()
            except (EOFError, OSError):
                result = work(item)
            yield result
    finally:
        for worker in started:
            worker.kill()
        for worker in started:
            worker.join()


def _serve(
    work: Callable[[Item], Result], items: Sequence[Item], pipe: "Connection", other: "Connection"
) -> None:
    other.close()  # So that a send fails, and ends this process, if the parent was killed.
    try:
        for item in items:
            pipe.send(work(item))
    finally:
        os._exit(0)  # With no traceback, and none of the parent's exit handlers.
