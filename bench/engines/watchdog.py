"""Cutting a stream that brings no token for too long.

A read timeout cannot do this: it is the same before the first token as after it, and a hung
server's keep-alive comments would satisfy it for ever.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

from bench.engines.answer import StreamedAnswer


class StreamCut(Exception):
    """The watchdog cut this stream."""


@dataclass(eq=False)
class _Stream:
    response: BaseHTTPResponse
    answer: StreamedAnswer
    first_token_wait_s: float
    was_cut: bool = False

    def deadline(self, silence_s: float) -> float:
        if self.answer.last_token_at is None:
            return self.answer.started + self.first_token_wait_s
        return self.answer.last_token_at + silence_s

    def cut(self) -> None:
        self.was_cut = True
        with suppress(OSError, RuntimeError, ValueError):  # It has just ended.
            self.response.shutdown()


class Watchdog:
    """One thread that watches any number of streams, each with its own deadline."""

    def __init__(self, silence_s: float) -> None:
        self._silence_s = silence_s
        self._streams: set[_Stream] = set()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="engine watchdog", daemon=True).start()

    @contextmanager
    def watching(
        self, response: BaseHTTPResponse, answer: StreamedAnswer, first_token_wait_s: float
    ) -> Iterator[None]:
        """Raises `StreamCut` in place of whatever error cutting the stream led to."""
        stream = _Stream(response, answer, first_token_wait_s)
        with self._lock:
            self._streams.add(stream)
        try:
            yield
        except HTTPError:
            if not stream.was_cut:
                raise
        finally:
            with self._lock:
                self._streams.remove(stream)
        if stream.was_cut and not answer.over:
            raise StreamCut

    def cut_all(self) -> None:
        with self._lock:
            for stream in self._streams:
                stream.cut()

    def stop(self) -> None:
        self._stopped.set()
        self.cut_all()

    def _run(self) -> None:
        while not self._stopped.wait(self._silence_s / 10):
            with self._lock:
                for stream in self._streams:
                    if perf_counter() > stream.deadline(self._silence_s):
                        stream.cut()
