"""A real sshd on loopback, with keys of its own, that logs in as whoever runs the tests."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.loopback import free_port

SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH')}:/usr/sbin")


def eventually(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def listening(port):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def sshd(folder, environment=None, before=None):
    """Gives the words of a rig's `ssh`. `before` is a shell command that each login runs first."""
    folder.mkdir(parents=True, exist_ok=True)
    for key in ("host", "user"):
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
        subprocess.run(command, check=True)
    port = free_port()
    settings = [
        f"ListenAddress 127.0.0.1:{port}",
        f'HostKey "{folder / "host"}"',
        f'AuthorizedKeysFile "{folder / "user.pub"}"',
        "PidFile none",
        "StrictModes no",
        "PasswordAuthentication no",
    ]
    if environment:
        settings.append("SetEnv " + " ".join(f'"{k}={v}"' for k, v in environment.items()))
    if before:
        settings.append(f'ForceCommand {before}; eval "$SSH_ORIGINAL_COMMAND"')
    (folder / "config").write_text("\n".join(settings) + "\n", encoding="utf-8")
    host_key = (folder / "host.pub").read_text(encoding="utf-8")
    (folder / "known").write_text(f"[127.0.0.1]:{port} {host_key}", encoding="utf-8")
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root, sshd insists on its empty jail.
    server = subprocess.Popen([SSHD, "-D", "-f", folder / "config", "-E", folder / "log"])
    try:
        eventually(lambda: listening(port))
        yield [
            *("-F", "none", "-p", str(port), "-i", str(folder / "user")),
            *("-o", f'UserKnownHostsFile="{folder / "known"}"', "-o", "IdentitiesOnly=yes"),
            f"{getpass.getuser()}@127.0.0.1",
        ]
    finally:
        server.terminate()
        server.wait()
