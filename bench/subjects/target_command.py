"""A target that is a program. For each question it reads one JSON line and prints one."""

import json
import os
import sys
import time
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, Queue, SimpleQueue
from subprocess import PIPE, Popen, TimeoutExpired
from threading import Thread
from typing import IO, Any

from bench.errors import BenchError, Say
from bench.subjects import target_keeper
from bench.subjects.target_fields import MAX_REPLY_BYTES, Fields, Send, decode, excerpt, failure

# How long to wait for a true reply after a stray: a JSON line that is neither a reply nor a log.
STRAY_PATIENCE_S = 10.0
HINT_AFTER_S = 30.0
EXIT_PATIENCE_S = 2.0

# Keys that tell what a JSON line without the answer's field is.
_LOG_KEYS = {"level", "levelname", "loglevel", "severity", "@l", "@t", "log.level"}
_STATUS_KEYS = {"status", "event", "ready", "progress", "msg", "log"}
_ANSWER_KEYS = {"response", "reply", "output", "cevap", "yanit", "yanıt"}


@dataclass(frozen=True)
class Program:
    argv: list[str]
    folder: Path
    environment: Mapping[str, str]  # Added to our own.


class _Stopped(Exception):
    """Why the program cannot be asked any more."""


class Conversation:
    """Questions to one running program.

    Each of its three pipes has a thread, so that a program which neglects one cannot block us.
    """

    def __init__(
        self, process: Popen[bytes], fields: Fields, silence_s: float, wait_s: float, say: Say
    ) -> None:
        self._process = process
        self._fields = fields
        self._silence_s = silence_s
        self._wait_s = wait_s
        self._say = say
        self._questions: SimpleQueue[bytes | None] = SimpleQueue()
        self._messages: Queue[object] = Queue(maxsize=4)
        self._other_output: deque[bytes] = deque(maxlen=5)
        self._stopped: str | None = None
        self._answered = False
        self._hinted = False
        self._errors = Thread(target=self._read_errors, args=[process.stderr], daemon=True)
        self._errors.start()
        Thread(target=self._write, args=[process.stdin], daemon=True).start()
        Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def send(self, payload: dict[str, Any]) -> object:
        if self._stopped is None:
            try:
                self._refuse_second_reply()
                self._questions.put(json.dumps(payload).encode() + b"\n")
                return self._reply()
            except _Stopped as reason:
                # A late reply would be taken for the next question's, so nothing more is asked.
                self.close()
                self._errors.join(timeout=0.5)
                self._stopped = f"{reason}{self._last_output()}"
        return failure(self._stopped, fault="down")

    def close(self) -> None:
        self._questions.put(None)
        with suppress(TimeoutExpired):
            self._process.wait(EXIT_PATIENCE_S)

    def _refuse_second_reply(self) -> None:
        while not self._messages.empty():
            message = self._messages.get()
            if isinstance(message, _Stopped):
                raise message
            if self._answered and self._fields.has_answer(message):
                raise _Stopped("The target sent two replies to one question. Send one line.")

    def _reply(self) -> object:
        started = time.monotonic()
        deadline = started + self._silence_s + self._wait_s
        stray = None
        while (left := deadline - time.monotonic()) > 0:
            try:
                message = self._messages.get(timeout=min(left, HINT_AFTER_S))
            except Empty:
                if time.monotonic() - started >= HINT_AFTER_S:
                    self._hint_once()
                continue
            if isinstance(message, _Stopped):
                raise message
            if self._fields.has_answer(message) or self._fields.error(message):
                self._answered = True
                self._wait_s = 0.0  # It has started.
                return message
            stray = message
            deadline = min(deadline, time.monotonic() + STRAY_PATIENCE_S + self._wait_s)
        if stray is None:
            raise _Stopped(f"The target sent no reply for {self._silence_s:g} s.")
        if stray == {}:
            raise _Stopped("The target's reply is not one line of UTF-8 JSON.")
        raise _Stopped(self._fields.exchange(stray, 0).error)

    def _hint_once(self) -> None:
        if not self._hinted:
            self._hinted = True
            self._say(
                "Waiting for a JSON line with an answer; --field answer=PATH says where "
                f"that is.{self._last_output()}"
            )

    def _last_output(self) -> str:
        lines = [excerpt(line) for line in self._other_output.copy()]
        return f" It last printed: {' | '.join(lines)}" if lines else ""

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while line := self._questions.get():
                pipe.write(line)
                pipe.flush()

    def _read_errors(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(2**16):
                self._remember(line)

    def _remember(self, line: bytes) -> None:
        if line.strip():
            self._other_output.append(line[:300])

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(MAX_REPLY_BYTES + 1):
                if len(line) > MAX_REPLY_BYTES:
                    too_long = f"The target printed a line of over {MAX_REPLY_BYTES >> 20} MB."
                    self._messages.put(_Stopped(too_long))
                    return
                self._classify(line)
        with suppress(TimeoutExpired):
            self._process.wait(EXIT_PATIENCE_S)
        status = self._process.returncode
        ending = "closed its output" if status is None else f"exited with status {status}"
        self._messages.put(_Stopped(f"The target {ending} before it had answered everything."))

    def _classify(self, line: bytes) -> None:
        """Pass on replies and strays. A line that is not a JSON object counts as an empty one."""
        start = line.removeprefix(BOM_UTF8).lstrip()[:2]
        message: Any = {}
        if start[:1] == b"{":
            with suppress(ValueError):
                message = decode(line)
        keys = {key.lower() for key in message}
        is_log = bool(keys & _LOG_KEYS)
        if self._fields.has_answer(message) or (self._fields.error(message) and not is_log):
            self._messages.put(message)
            return
        self._remember(line)
        is_broken = start == b'{"' and not message
        is_status = keys & _STATUS_KEYS and not keys & _ANSWER_KEYS
        # Once one reply has been read, the mapping is right, and other objects are chatter.
        is_unmapped = start[:1] == b"{" and not (is_log or is_status or self._answered)
        if is_broken or is_unmapped:
            self._messages.put(message)


@contextmanager
def open_command(
    program: Program, fields: Fields, silence_s: float, wait_s: float, say: Say
) -> Iterator[Send]:
    with _started(program) as process:
        conversation = Conversation(process, fields, silence_s, wait_s, say)
        yield conversation.send
        # Only after a run that ended in good order is the program given time to end by itself.
        conversation.close()


@contextmanager
def _started(program: Program) -> Iterator[Popen[bytes]]:
    """On the way out, or if `bench` is killed, the keeper stops it and its children."""
    # Without these, a Python program holds its replies back, or writes them in a legacy encoding.
    python = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
    try:
        process = Popen(
            program.argv,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=program.folder,
            env={**os.environ, **python, **program.environment},
            start_new_session=True,
        )
    except OSError as error:
        raise BenchError(
            f"Cannot start the target `{program.argv[0]}`: {error.strerror}. "
            "It is not run by a shell."
        ) from error
    keeper = [sys.executable, "-I", "-S", target_keeper.__file__, str(process.pid)]
    with Popen(keeper, stdin=PIPE, start_new_session=True):
        try:
            yield process
        finally:
            # Until the program is reaped, the keeper takes it for alive.
            Thread(target=process.wait, daemon=True).start()
