"""A script that stops a command target and its children once its own standard input closes.

That happens however `bench` ends, `kill -9` included. Its argument is the target's process id.
"""

import os
import signal
import sys
import time

GRACE_S = 3.0


def stop_group(leader: int) -> None:
    if sys.platform == "win32":
        os.system(f"taskkill /F /T /PID {leader} >NUL 2>&1")
        return
    deadline = time.monotonic() + GRACE_S
    try:
        os.killpg(leader, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.02)
            os.killpg(leader, 0)
        os.killpg(leader, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return


if __name__ == "__main__":
    sys.stdin.buffer.read()
    stop_group(int(sys.argv[1]))
