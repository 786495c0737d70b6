"""Starting a server that cannot outlive us."""

from __future__ import annotations

import os
import socket
import sys
import time
from contextlib import suppress

from .system import LINUX, emit

STOP_GRACE_S = 5


def free_port() -> int:
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])


def keep(argv: list[str]) -> None:
    """Run a server until it ends or our input closes, which it does however bench ends."""
    import ctypes
    import signal
    import subprocess
    import threading

    def die_with_the_keeper() -> None:
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG

    def end(*, by_force: bool) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                server.kill()
            else:
                os.killpg(server.pid, signal.SIGKILL if by_force else signal.SIGTERM)

    def watch() -> None:
        while os.read(0, 4096):
            pass
        end(by_force=False)
        time.sleep(STOP_GRACE_S)
        end(by_force=True)

    server = subprocess.Popen(
        [os.path.expanduser(word) for word in argv],
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        start_new_session=True,
        preexec_fn=die_with_the_keeper if LINUX else None,
    )
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        threading.Thread(target=watch, daemon=True).start()
        emit(answer={"pid": server.pid, "cwd": os.getcwd()})
        server.wait()
    finally:
        end(by_force=True)
    sys.exit()
