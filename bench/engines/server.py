"""Talking to a model server: small JSON questions, and streams that only silence can time out."""

import json
import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from time import perf_counter
from typing import Any

import httpx

from bench import net
from bench.config import EngineConfig, reveal
from bench.engines.answer import Answer, Unreadable, error_message, outcome_of
from bench.engines.base import DoesNotFit
from bench.errors import BenchError, CouldNotFinish
from bench.records import Exchange

MAX_LINE_BYTES = 8 * 2**20
MAX_LINES = 2_000_000
MAX_JSON_BYTES = 32 * 2**20
MAX_ERROR_BYTES = 2**20

SILENCE_S = 300.0
CONNECT_S = 10.0
QUESTION_S = 60.0
LONGEST_WAIT_S = 2_000_000.0  # A socket takes no longer timeout.
PAUSES_S = (0.5, 2.0, 6.0)

_RUNNER_DIED = re.compile(r"unexpected EOF|runner.{0,30}(stopped|terminated)|connection reset")
_CANNOT_CONNECT = (httpx.ConnectError, httpx.ConnectTimeout)
_NOT_THE_PROTOCOL = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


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
        self.silence_s = min((table and table.silence_s) or SILENCE_S, LONGEST_WAIT_S)
        self.load_s = 6 * self.silence_s
        self.reuse_connections = True
        self._key = reveal(table.api_key).strip() if table and table.api_key else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise BenchError("The engine's api_key holds characters that no key has. Retype it.")
        # The limits count bytes as they arrive, so nothing may be compressed.
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
        # Servers drop an idle connection after five seconds; never race them to it.
        self._client = net.client(url, limits=httpx.Limits(keepalive_expiry=2))
        self._urls: dict[str, httpx.URL] = {}
        self._watchdog = _Watchdog(self.silence_s)

    def close(self) -> None:
        self._watchdog.stop()
        self._client.close()

    def ask(self, path: str, body: Any = None, *, wait_s: float = QUESTION_S) -> Any:
        """The JSON that a GET, or a POST of `body`, is answered with."""
        pauses = list(PAUSES_S)
        loading_until = time.monotonic() + self.load_s
        while True:
            try:
                response = self._send(path, body, wait_s)
                data = _parsed(response, MAX_JSON_BYTES)
            except httpx.HTTPError as error:
                if not pauses or isinstance(error, (*_CANNOT_CONNECT, httpx.TimeoutException)):
                    raise CouldNotFinish(self._unreachable(error)) from error
                time.sleep(pauses.pop(0))
                continue
            if response.is_success:
                return data
            status, message = response.status_code, self._redacted(error_message(data))[:300]
            if outcome_of(message) == "out_of_memory":
                raise DoesNotFit(message)
            if status == 503 and "Loading model" in message and time.monotonic() < loading_until:
                time.sleep(0.25)
            elif status in net.PASSING_STATUSES and pauses:
                time.sleep(pauses.pop(0))
            elif status in net.PASSING_STATUSES:
                raise CouldNotFinish(f"{self.address} stays busy ({status}: {message}). Try later.")
            elif status == 401:
                raise WantsKey(
                    f"{self.address} {'refused the' if self._key else 'wants an'} API key. Set "
                    'api_key = { env = "NAME" } in its [engines.NAME] table in bench.toml.'
                )
            else:
                if response.has_redirect_location:
                    message = f"go to {response.headers['location'].partition('?')[0][:300]}"
                raise Rejected(f"{self.address}{path} answered {status}: {message}", status)

    def probe(self, path: str, body: Any = None) -> Any:
        """As `ask`, but None where this server has no such thing."""
        try:
            return self.ask(path, body)
        except Rejected:
            return None

    def stream(self, path: str, body: Any, begin: Callable[[], Answer]) -> tuple[Answer, Exchange]:
        content = json.dumps(body).encode()
        # Time to load a model, and to read the prompt at about five tokens a second.
        patience_s = self.silence_s * (3 + len(content) / 6000)
        request = self._request(path, content, patience_s)
        answer = begin()
        fault: dict[str, Any] = {}
        try:
            response = self._client.send(request, stream=True)
            try:
                if response.is_success:
                    self._watchdog.watch(response, answer, patience_s)
                    _read_response(response, answer)
                else:
                    message = error_message(_parsed(response, MAX_ERROR_BYTES))
                    answer.fail(f"HTTP {response.status_code}: {message}", response.status_code)
                    fault["retry_after_s"] = net.retry_after_s(response)
            finally:
                self._watchdog.rest()
                response.close()
        except _CANNOT_CONNECT as error:
            answer.fail(self._unreachable(error))
            fault["fault"] = "down"
        except httpx.TimeoutException:
            answer.fail(self._silent(answer))
        except httpx.HTTPError as error:
            answer.fail(f"The connection broke: {error}")
            fault["fault"] = "passing"
        if self._watchdog.take_alarm() and not answer.over:
            answer.fail(self._silent(answer))
            fault = {}
        if answer.error is not None:
            answer.error = self._redacted(answer.error)
            passing = answer.error_status in net.PASSING_STATUSES or _RUNNER_DIED.search(
                answer.error
            )
            if passing and answer.outcome == "failed":
                fault.setdefault("fault", "passing")
        return answer, answer.exchange(perf_counter(), **fault)

    def _request(self, path: str, content: bytes | None, wait_s: float) -> httpx.Request:
        if path not in self._urls:
            self._urls[path] = httpx.URL(self.url + path)
        wait_s = min(wait_s, LONGEST_WAIT_S)
        waits = {"connect": CONNECT_S, "read": wait_s, "write": wait_s, "pool": wait_s}
        return httpx.Request(
            "GET" if content is None else "POST",
            self._urls[path],
            content=content,
            headers=self._headers | ({} if self.reuse_connections else {"Connection": "close"}),
            extensions={"timeout": waits},
        )

    def _send(self, path: str, body: Any, wait_s: float) -> httpx.Response:
        content = None if body is None else json.dumps(body).encode()
        return self._client.send(self._request(path, content, wait_s), stream=True)

    def _redacted(self, text: str) -> str:
        """Some servers quote the key in their errors, and errors are stored."""
        return text.replace(self._key, "[api_key]") if len(self._key) >= 8 else text

    def _unreachable(self, error: Exception) -> str:
        return (
            f"No engine answers at {self.address} ({error}). Start it, or give its address with "
            "--engine URL."
        )

    def _silent(self, answer: Answer) -> str:
        waited = perf_counter() - (answer.last_token_at or answer.started)
        return f"The engine was silent for {waited:.0f} s. If it is that slow, raise its silence_s."


def _read_response(response: httpx.Response, answer: Answer) -> None:
    chunks = response.iter_raw()
    read_stream(chunks, answer)
    # Only a body that is read to its end leaves the connection fit for the next request. One with
    # no framing has no end to wait for.
    if answer.over and response.headers.keys() & {"transfer-encoding", "content-length"}:
        with suppress(httpx.HTTPError):
            next(chunks, None)


def read_stream(chunks: Iterable[bytes], answer: Answer) -> None:
    """Feed `answer` its lines, however the bytes are cut, up to its last or its first error."""
    try:
        for line, at in _lines(chunks):
            answer.read(line, at)
            if answer.over or answer.error is not None:
                break
    except _NOT_THE_PROTOCOL as error:
        answer.fail(f"The engine's reply cannot be read: {error}.")
    answer.ended()
    if answer.outcome is None:
        answer.fail("The stream ended before its closing record.")


def _lines(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, float]]:
    """Each line, with the moment when its end arrived."""
    # Not httpx-sse: it bounds no line, and Ollama's stream is no event stream.
    pending = bytearray()
    lines = 0
    for chunk in chunks:
        at = perf_counter()
        *complete, rest = chunk.split(b"\n")
        if pending and complete:
            complete[0] = bytes(pending) + complete[0]
            pending.clear()
        pending += rest
        lines += len(complete)
        if len(pending) > MAX_LINE_BYTES:
            raise Unreadable(f"a line is over the limit of {MAX_LINE_BYTES >> 20} MB")
        if lines > MAX_LINES:
            raise Unreadable(f"it is over the limit of {MAX_LINES:,} lines")
        for line in complete:
            if len(line) > 1:
                yield line, at
    if pending.strip():
        yield bytes(pending), perf_counter()


def _parsed(response: httpx.Response, limit: int) -> Any:
    """The body as JSON, else as text."""
    content = bytearray()
    try:
        for chunk in response.iter_raw():
            content += chunk
            if len(content) > limit:
                return f"a reply over the limit of {limit >> 20} MB"
    finally:
        response.close()
    text = content.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text.strip() or response.reason_phrase


class _Watchdog:
    """Cuts a stream that brings no token for too long.

    A read timeout cannot do this: it is the same before the first token as after it, and a hung
    server's keep-alive comments would satisfy it for ever.
    """

    def __init__(self, silence_s: float) -> None:
        self._silence_s = silence_s
        self._watched: tuple[httpx.Response, Answer, float] | None = None
        self._alarm = False
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._run, name="engine watchdog", daemon=True).start()

    def watch(self, response: httpx.Response, answer: Answer, patience_s: float) -> None:
        self._watched = (response, answer, patience_s)

    def rest(self) -> None:
        with self._lock:
            self._watched = None

    def take_alarm(self) -> bool:
        alarm, self._alarm = self._alarm, False
        return alarm

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.wait(self._silence_s / 10):
            with self._lock:
                if self._watched is None:
                    continue
                response, answer, patience_s = self._watched
                last = answer.last_token_at
                if perf_counter() > (
                    last + self._silence_s if last else answer.started + patience_s
                ):
                    self._alarm = True
                    connection = response.extensions["network_stream"].get_extra_info("socket")
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)
