"""A conversation with the probe, on this machine or through the system's ssh."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from bench.errors import CouldNotFinish
from bench.files import read_text

PROBE = Path(__file__).with_name("probe")
SILENCE_S = 60.0
CLOSE_S = 8.0  # Longer than the probe gives a server to stop.
MAX_LINE_BYTES = 16 * 2**20

# For ssh the first value wins. Host keys are checked as the owner's own configuration says.
_SSH = ["ssh", "-T", "-o", "BatchMode=yes"]
_SSH_DEFAULTS = ["ConnectTimeout=10", "ServerAliveInterval=15", "LogLevel=ERROR"]
# Each after those that it imports.
_MODULES = "system processes cards machine servers weights headers keeper files watch jobs"
_LOADER = """
sys.modules["probe"] = type(sys)("probe")
for name, source in {sources!a}:
    module = sys.modules["probe." + name] = type(sys)(name)
    module.__package__ = "probe"
    exec(compile(source, name, "exec"), vars(module))
module.main()
"""


def script() -> bytes:
    """The probe's files as one program."""
    sources = [(name, read_text(PROBE / f"{name}.py")) for name in _MODULES.split()]
    return _LOADER.format(sources=sources).encode()


def _command(script_bytes: int, ssh: Sequence[str] | None, forward: str | None) -> list[str]:
    """Starts a Python that reads the probe from its input, and runs it."""
    start = f"import sys;exec(sys.stdin.buffer.read({script_bytes}))"
    if not ssh:
        return [sys.executable, "-P", "-c", start]
    *owners_options, destination = ssh
    options = []
    for option in _SSH_DEFAULTS:
        options += ["-o", option]
    options += ["-L", forward] if forward else ["-o", "ClearAllForwardings=yes"]
    # Double quotes and no special character: every login shell reads this alike.
    return [*_SSH, *owners_options, *options, "--", destination, f'python3 -I -c "{start}"']


class ProbeError(CouldNotFinish):
    """The probe ran, and could not do what it was asked."""

    def __init__(self, job: str, cause: str) -> None:
        super().__init__(f"The rig's probe failed at '{job}': {cause}.")
        self.cause = cause


class Channel:
    """One running probe. `ssh` is a destination with its options; `log` takes what it prints."""

    def __init__(
        self, ssh: Sequence[str] | None, *, forward: str | None = None, log: Path | None = None
    ) -> None:
        self._ssh = ssh
        self.used = False  # Whether anything has been asked.
        self._waiting = False
        self._replies: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._unsent = script()  # It goes ahead of the first question.
        command = _command(len(self._unsent), ssh, forward)
        self._errors: IO[bytes] = log.open("a+b") if log else tempfile.TemporaryFile()  # noqa: SIM115
        self._errors_from = self._errors.tell()
        try:
            # In a session of its own, Ctrl-C reaches us first, and we end things in order.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
            )
        except OSError as error:
            self._errors.close()
            raise CouldNotFinish(
                f"Cannot start {command[0]}: {error.strerror}. Install it, or put it on PATH."
            ) from error
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()

    def _listen(self, output: IO[bytes]) -> None:
        with output:
            while line := output.readline(MAX_LINE_BYTES):
                # A login script may print anything before the probe starts.
                if line.startswith((b'{"answer":', b'{"error":', b'{"progress":')):
                    with suppress(ValueError):
                        self._replies.put(json.loads(line))
        self._replies.put(None)

    def _send(self, request: bytes) -> None:
        with suppress(OSError, ValueError):  # The listener reports a probe that has gone.
            self._requests.write(request)
            self._requests.flush()

    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: str, progress: Callable[[int], None] | None = None, **given: object) -> Any:
        """Call one of the probe's jobs with these arguments, and give its answer."""
        request = self._unsent + json.dumps([job, given]).encode() + b"\n"
        self._unsent = b""
        self.used = True
        self._waiting = True
        if len(request) > 4096:  # More than a pipe is sure to take while ssh is still dialling.
            threading.Thread(target=self._send, args=[request], daemon=True).start()
        else:
            self._send(request)
        try:
            reply = self._replies.get(timeout=SILENCE_S)
            while reply and "progress" in reply:
                if progress:
                    progress(reply["progress"])
                reply = self._replies.get(timeout=SILENCE_S)
        except BaseException as error:
            # Its late answer would be taken for the answer to the next question.
            self._process.kill()
            self._process.wait()
            if not isinstance(error, queue.Empty):
                raise
            raise self._lost(f"no answer in {SILENCE_S:.0f} s") from None
        self._waiting = False
        if reply is None:
            self._process.wait()
            raise self._lost(self._last_words())
        if "error" in reply:
            raise ProbeError(job, reply["error"])
        return reply["answer"]

    def _last_words(self) -> str:
        """The last lines that the probe, or ssh, printed."""
        end = self._errors.seek(0, os.SEEK_END)
        self._errors.seek(max(self._errors_from, end - 2000))
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return " ".join(lines[-2:]).rstrip(".") or f"exit status {self._process.returncode}"

    def _lost(self, why: str) -> CouldNotFinish:
        if not self._ssh:
            return CouldNotFinish(f"Cannot probe this machine: {why}.")
        return CouldNotFinish(
            f"Cannot probe the rig through ssh: {why}. `ssh {' '.join(self._ssh)} python3 -V` must "
            "work without a question (a known host key, and a key or an agent in place of a "
            "password), and say 3.7 or later."
        )

    def close(self) -> None:
        if self._waiting:
            self._process.kill()
        with suppress(OSError):
            self._requests.close()
        # Popen.wait polls when given a timeout, which would add to every short command.
        overdue = threading.Timer(CLOSE_S, self._process.kill)
        overdue.daemon = True
        overdue.start()
        self._process.wait()
        overdue.cancel()
        self._errors.close()
