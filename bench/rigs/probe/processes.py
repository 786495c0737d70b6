"""What runs on the rig."""

from __future__ import annotations

import os
import re
from collections import namedtuple
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .system import LINUX, listing, read

ProcessEntry = namedtuple("ProcessEntry", "parent uid argv")


def processes() -> dict[int, ProcessEntry]:
    table = {}
    for pid in filter(str.isdigit, listing("/proc") if LINUX else []):
        found = re.search(
            r"^PPid:\s*(\d+).*?^Uid:\s*(\d+)", read(f"/proc/{pid}/status"), re.M | re.S
        )
        if found:
            argv = read(f"/proc/{pid}/cmdline").rstrip("\0").split("\0")
            table[int(pid)] = ProcessEntry(int(found.group(1)), int(found.group(2)), argv)
    if not LINUX:
        with suppress(ImportError):
            import psutil

            for task in psutil.process_iter(["ppid", "cmdline"]):
                table[task.pid] = ProcessEntry(
                    task.info["ppid"], None, task.info["cmdline"] or [""]
                )
    return table


def family(pid: int, table: Mapping[int, Any]) -> set[int]:
    """A process and all its descendants. Each entry of the table has a `parent`."""
    members, born = set(), {pid}
    while born:
        members |= born
        born = {child for child, task in table.items() if task.parent in born} - members
    return members


def program(task: ProcessEntry) -> str:
    """What a process runs: its executable, or an interpreter's script or module."""
    words = [os.path.basename(word).lower() for word in task.argv if not word.startswith("-")]
    if len(words) > 1 and words[0].startswith(("python", "node")):
        words = words[1:]
    return str(words[0].split(".")[0]) if words else ""
