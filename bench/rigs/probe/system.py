"""Reading what may not be there, and answering."""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import suppress
from typing import Any, Dict

Facts = Dict[str, Any]

LINUX = sys.platform == "linux"
SYSFS = os.environ.get("BENCH_SYSFS", "/sys")


def emit(**facts: Any) -> None:
    # The first newline ends whatever a login script left unfinished.
    sys.stdout.write("\n" + json.dumps(facts) + "\n")
    sys.stdout.flush()


def read(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read().strip()
    return ""


def listing(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def link(path: str) -> str:
    with suppress(OSError):
        return os.readlink(path)
    return ""


def first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE)
    return found.group(1).strip() if found else None


def scaled(value: str | float | None, factor: float = 1) -> float | None:
    with suppress(ValueError):
        return None if value is None else round(float(value) * factor, 3)
    return None
