"""Talking to a model server: small JSON questions, and streams that only silence can time out."""

import json
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any, TypeVar

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError, ProtocolError, ReadTimeoutError

from bench import net
from bench.config import EngineConfig, reveal
from bench.engines.answer import StreamedAnswer, outcome_of
from bench.engines.base import DoesNotFit
from bench.engines.fields import error_message
from bench.engines.watchdog import StreamCut, Watchdog
from bench.engines.wire import CANNOT_CONNECT, LONGEST_WAIT_S, Wire, chunks_of, reason
from bench.errors import BenchError, CouldNotFinish
from bench.records import Exchange

MAX_JSON_BYTES = 32 * 2**20
MAX_ERROR_BYTES = 2**20

SILENCE_S = 300.0
QUESTION_S = 60.0

_RUNNER_DIED = re.compile(r"unexpected EOF|runner.{0,30}(stopped|terminated)|connection reset")


AnswerType = TypeVar("AnswerType", bound=StreamedAnswer)


class Rejected(CouldNotFinish):
    """The server is there, and refused one question."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class WantsKey(BenchError):
    """The server did not let us in."""


class Server:
    def __init__(self, url: str, table: EngineConfig | None) -> None:
        self.url = url
        self.address = net.without_secrets(url)
        table = table or EngineConfig(url=url)
        self.silence_s = min(table.silence_s or SILENCE_S, LONGEST_WAIT_S)
        self.load_s = 6 * self.silence_s
        self._key = reveal(table.api_key).strip() if table.api_key else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise BenchError("The engine's api_key holds characters that no key has. Retype it.")
        # Compression would hold tokens back.
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        self.wire = Wire(url, headers)
        self._watchdog = Watchdog(self.silence_s)
        self.requests_sent = 0  # Those that ask the model to write.
        self._count_lock = threading.Lock()

    def close(self) -> None:
        self._watchdog.stop()
        self.wire.close()

    def cut_streams(self) -> None:
        """End the requests in flight, which a server finishes before it unloads a model."""
        self._watchdog.cut_all()

    def ask(self, path: str, body: Any = None, *, wait_s: float = QUESTION_S) -> Any:
        """The JSON reply to a GET, or to a POST of `body`. Passing faults are tried again."""
        content = None if body is None else json.dumps(body).encode()
        pauses = list(net.RETRY_PAUSES_S)
        loading_until = time.monotonic() + self.load_s
        while True:
            try:
                with self.wire.send(path, content, wait_s) as response:
                    data = _parsed(response, MAX_JSON_BYTES)
            except HTTPError as error:
                if not pauses or not isinstance(error, ProtocolError):
                    raise CouldNotFinish(self._unreachable(error)) from error
                time.sleep(pauses.pop(0))
                continue
            if response.status < 300:
                return data
            status = response.status
            message = self._redacted(error_message(data))[:300]
            if outcome_of(message) == "out_of_memory":
                raise DoesNotFit(message)
            if status == 503 and "Loading model" in message and time.monotonic() < loading_until:
                time.sleep(0.25)
            elif status in net.PASSING_STATUSES and pauses:
                time.sleep(pauses.pop(0))
            else:
                raise self._refusal(path, response, message)

    def probe(self, path: str, body: Any = None) -> Any:
        """As `ask`, but None where this server has no such thing."""
        try:
            return self.ask(path, body)
        except Rejected:
            return None

    def count_request(self) -> None:
        with self._count_lock:
            self.requests_sent += 1

    def stream(
        self, path: str, body: Any, begin: Callable[[], AnswerType]
    ) -> tuple[AnswerType, Exchange]:
        """One try. `begin` makes the answer, whose clock starts just before the request is sent."""
        content = json.dumps(body).encode()
        # Time to load a model, and to read the prompt at about five tokens a second.
        patience_s = self.silence_s * (3 + len(content) / 6000)
        self.count_request()
        answer = begin()
        try:
            with self.wire.send(path, content, patience_s) as response:
                if response.status < 300:
                    with self._watchdog.watching(response, answer, patience_s):
                        _read_answer(response, answer)
                else:
                    message = error_message(_parsed(response, MAX_ERROR_BYTES))
                    answer.fail(f"HTTP {response.status}: {message}", response.status)
                    answer.retry_after_s = net.retry_after_s(response.headers)
        except CANNOT_CONNECT as error:
            answer.fail(self._unreachable(error))
            answer.fault = "down"
        except (ReadTimeoutError, StreamCut):
            waited = perf_counter() - (answer.last_token_at or answer.started)
            answer.fail(
                f"The engine was silent for {waited:.0f} s. "
                "If it is that slow, raise its silence_s."
            )
        except HTTPError as error:
            answer.fail(f"The connection broke: {reason(error)}")
            answer.fault = "passing"
        if answer.error is not None:
            answer.error = self._redacted(answer.error)
            busy = answer.error_status in net.PASSING_STATUSES
            if answer.outcome == "failed" and (busy or _RUNNER_DIED.search(answer.error)):
                answer.fault = answer.fault or "passing"
        return answer, answer.exchange(perf_counter())

    def _refusal(self, path: str, response: BaseHTTPResponse, message: str) -> BenchError:
        status = response.status
        if status in net.PASSING_STATUSES:
            return CouldNotFinish(f"{self.address} stays busy ({status}: {message}). Try later.")
        if status == 401:
            return WantsKey(
                f"{self.address} {'refused the' if self._key else 'wants an'} API key. Set "
                'api_key = { env = "NAME" } in its [engines.NAME] table in bench.toml.'
            )
        elsewhere = response.get_redirect_location()
        if elsewhere:
            message = f"go to {elsewhere.partition('?')[0][:300]}"
        return Rejected(f"{self.address}{path} answered {status}: {message}", status)

    def _redacted(self, text: str) -> str:
        """Some servers quote the key in their errors, and errors are stored."""
        return text.replace(self._key, "[api_key]") if len(self._key) >= 8 else text

    def _unreachable(self, error: Exception) -> str:
        return (
            f"No engine answers at {self.address} ({reason(error)}). Start it, or give its "
            "address with --engine URL."
        )


def _read_answer(response: BaseHTTPResponse, answer: StreamedAnswer) -> None:
    chunks = chunks_of(response)
    answer.read_stream(chunks)
    # Only a body that is read to its end leaves the connection fit for the next request. One with
    # no framing has no end to wait for.
    if answer.over and (response.chunked or "content-length" in response.headers):
        with suppress(HTTPError):
            next(chunks, None)


def _parsed(response: BaseHTTPResponse, limit: int) -> Any:
    """The body as JSON, else as text."""
    try:
        text = net.read_body(chunks_of(response), limit).decode(errors="replace")
    except net.ReplyTooLong as error:
        return f"a reply that {error}"
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text.strip() or response.reason
