"""The questions that the probe answers."""

from __future__ import annotations

import json
import sys
from typing import Any

from .cards import holdings, sample
from .files import read_file, scratch
from .headers import gguf_header
from .keeper import free_port, keep
from .machine import inventory
from .servers import find
from .system import emit
from .watch import end_watch, start_watch
from .weights import sha256, weights

JOBS: list[Any] = [
    inventory,
    sample,
    holdings,
    find,
    weights,
    gguf_header,
    sha256,
    free_port,
    keep,
    read_file,
    scratch,
    start_watch,
    end_watch,
]


def main() -> None:
    by_name = {job.__name__: job for job in JOBS}
    for line in sys.stdin.buffer:
        name, arguments = json.loads(line)
        try:
            emit(answer=by_name[name](**arguments))
        except BrokenPipeError:
            return
        except Exception as error:
            emit(error=getattr(error, "strerror", None) or repr(error))
