"""Run as a script between an MCP server and the SDK, which would buffer a line of any length.

Its arguments are the limit in bytes, then the server's command.
"""

import subprocess
import sys


def relay(limit: int, command: list[str]) -> None:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        while line := server.stdout.readline(limit + 1):
            if len(line) > limit:
                server.kill()
                sys.exit(f"The server sent a message of over {limit} bytes, and was stopped.")
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    relay(int(sys.argv[1]), sys.argv[2:])
