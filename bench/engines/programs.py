"""Running a program on a rig, and reading what it prints or was started with."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from bench.rigs import Rig

ANSWER_WAIT_S = 60.0
MAX_LOG_BYTES = 4 * 2**20


def printed_by(argv: Sequence[str], rig: Rig) -> str:
    """The output of a program that ends at once, as with --version."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "output")
        with rig.launch(argv, log) as process:
            deadline = time.monotonic() + ANSWER_WAIT_S
            while process.alive() and time.monotonic() < deadline:
                time.sleep(0.01)
        return end_of_log(log)


def end_of_log(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - MAX_LOG_BYTES, 0))
        return file.read().decode(errors="replace")  # Vocabularies put broken UTF-8 there.


def environment_of(pid: int | str, rig: Rig) -> dict[str, str]:
    """The variables of a process on a Linux rig. Empty where they cannot be read."""
    variables = {}
    for entry in rig.read_file(f"/proc/{pid}/environ").split("\0"):
        name, equals, value = entry.partition("=")
        if equals:
            variables[name] = value
    return variables
