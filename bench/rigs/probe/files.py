"""Reading a rig's files, and lending a folder on it."""

from __future__ import annotations

import os
import sys

from .system import emit, read


def read_file(path: str) -> str:
    return read(os.path.expanduser(path))


def scratch(files: dict[str, str]) -> None:
    """Keep a folder with these texts until our input closes, which it does however bench ends."""
    import shutil
    import signal
    import tempfile

    # Not the system's temporary folder, which is often in memory.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    parent = os.path.join(cache, "homelab-bench", "scratch")
    os.makedirs(parent, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        for name, text in files.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(text.encode())
        emit(answer={"path": folder, "free_bytes": shutil.disk_usage(folder).free})
        while os.read(0, 4096):
            pass
    sys.exit()
