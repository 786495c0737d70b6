"""Noting which files are read while a site is built.

An extension, a plugin or a template can copy any file into a page. Python's audit events name
every file that is opened, whichever of them opens it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_watchers: list[set[str]] = []


@contextmanager
def watch_reads() -> Iterator[set[str]]:
    """Give a set, which collects the full path of each file that the block opens for reading."""
    _install_hook()
    paths: set[str] = set()
    _watchers.append(paths)
    try:
        yield paths
    finally:
        _watchers.pop()


@cache  # A hook cannot be removed, so there is only ever one.
def _install_hook() -> None:
    sys.addaudithook(_note_read)


def _note_read(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watchers:
        path, _, flags = arguments
        is_read = not flags & (os.O_WRONLY | os.O_RDWR)
        if is_read and not isinstance(path, int):
            _watchers[-1].add(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 (Path is slow)
