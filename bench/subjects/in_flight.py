"""Keeping several requests in flight."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")


def in_flight(
    items: Iterable[Item], work: Callable[[Item], Done], most: int
) -> Iterator[list[Done]]:
    """Call `work` on each item, `most` at a time, and yield the results as they come.

    Results that are ready together come in one list, so that the caller can journal them in one
    write. Their places are filled only when the caller asks for more, so a kill never costs more
    than `most` answers. An exception from `work` is raised here, after the results beside it.

    Leaving the loop abandons what is in flight. The standard thread pool is no use for that: it
    waits for its threads at exit, so Ctrl-C would wait for the longest answer.
    """
    if most == 1:
        for item in items:
            yield [work(item)]
        return

    finished: SimpleQueue[Done | Exception] = SimpleQueue()

    def run(item: Item) -> None:
        try:
            finished.put(work(item))
        except Exception as error:
            finished.put(error)

    waiting = iter(items)
    running = 0
    while True:
        for item in islice(waiting, most - running):
            Thread(target=run, args=(item,), name="request", daemon=True).start()
            running += 1
        if not running:
            return
        ready = [finished.get()]
        while not finished.empty():
            ready.append(finished.get())
        running -= len(ready)
        yield [result for result in ready if not isinstance(result, Exception)]
        for result in ready:
            if isinstance(result, Exception):
                raise result
