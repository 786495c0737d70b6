"""Run as a script between an MCP server and the SDK, which would buffer a line of any length.

It also ends a server that outlives its input, as a busy one does when bench is killed. Its
arguments are the limit in bytes, then the server's command.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_S = 5.0  # Longer than the SDK's orderly shutdown, which comes first while bench lives.


def relay(limit: int, command: list[str]) -> None:
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdout is not None
    threading.Thread(target=_feed, args=(server,), daemon=True).start()
    with suppress(OSError):
        while line := server.stdout.readline(limit + 1):
            if len(line) > limit:
                print(f"The server sent a message of over {limit} bytes.", file=sys.stderr)
                break
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
        else:
            with suppress(subprocess.TimeoutExpired):
                server.wait(GRACE_S)
                return
    _kill(server)


def _feed(server: "subprocess.Popen[bytes]") -> None:
    assert server.stdin is not None
    with suppress(OSError), server.stdin:
        while chunk := os.read(sys.stdin.fileno(), 65_536):
            server.stdin.write(chunk)
            server.stdin.flush()
    time.sleep(GRACE_S)
    _kill(server)


def _kill(server: "subprocess.Popen[bytes]") -> None:
    # The SDK gives us a process group, which also holds whatever a launcher such as npx started.
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    server.kill()


if __name__ == "__main__":
    relay(int(sys.argv[1]), sys.argv[2:])
