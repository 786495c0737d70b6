"""Asking a source: within its rate limit, with bounded retries, and only once for a subject."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
from filelock import FileLock
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from bench import __version__, net
from bench.config import CveConfig, reveal
from bench.cve.addresses import DEFAULTS, TITLES, Source, addresses
from bench.cve.recording import Replies
from bench.errors import CouldNotFinish
from bench.files import cache_folder

MAX_SOURCE_BYTES = 64 * 2**20
MAX_PAGES = 50
MAX_RETRY_AFTER_S = 60.0
PAUSES_S = (0.5, 1.0, 2.0)
THROTTLED_PAUSES_S = (3.0, 9.0, 20.0)  # Together longer than NVD's window.
TIMEOUT = httpx2.Timeout(60, connect=net.CONNECT_S)

NVD_WINDOW_S = 31.0  # A second more than NVD counts.
NVD_REQUESTS = 5  # In each window.
NVD_REQUESTS_WITH_KEY = 50

T = TypeVar("T")
Query = dict[str, str]


class SourceError(CouldNotFinish):
    """The look-up failed, which says nothing about whether the thing exists.

    Models read the message, so it holds no address.
    """

    def __init__(self, source: Source, reason: str, status: int | None = None) -> None:
        super().__init__(f"{TITLES[source]} could not be read: {reason}.")
        self.source = source
        self.status = status


class SourceRecord(BaseModel):
    """The part that we use of a source's record."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True
    )


class Sources:
    """The connections to all the sources, and the replies recorded so far."""

    def __init__(self, config: CveConfig, replies: Replies) -> None:
        self.addresses = addresses(config.sources)
        self.replies = replies
        self._nvd_key = reveal(config.nvd_api_key).strip() if config.nvd_api_key else None
        self._clients: dict[Source, httpx2.Client] = {}
        self._locks = {source: threading.Lock() for source in TITLES}
        self._thread = threading.local()

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    @property
    def waited_s(self) -> float:
        """All the time that this thread has spent on getting replies."""
        return float(getattr(self._thread, "waited_s", 0.0))

    def recall(self, source: Source, subject: str, fetch: Callable[[], Any]) -> Any:
        """The recorded reply about a subject. `fetch` is called only if there is none."""
        replies = self.recall_each(source, [subject], lambda missing: [(subject, fetch())])
        return replies[subject]

    def recall_each(
        self,
        source: Source,
        subjects: Sequence[str],
        fetch: Callable[[list[str]], Iterable[tuple[str, Any]]],
    ) -> dict[str, Any]:
        """Replies by subject, fetching those not yet recorded. A failure is never recorded."""
        found = {}
        # Replaying is timed like fetching, or the first model to ask would seem the slowest.
        started = time.perf_counter()
        try:
            with self._locks[source]:
                for subject in subjects:
                    with suppress(KeyError):
                        found[subject] = self.replies[source, subject]
                missing = [subject for subject in dict.fromkeys(subjects) if subject not in found]
                if missing:
                    for subject, reply in fetch(missing):
                        self.replies[source, subject] = reply
                        found[subject] = reply
        finally:
            self._thread.waited_s = self.waited_s + time.perf_counter() - started
        return found

    def request_json(self, source: Source, shape: type[SourceRecord], **sent: Any) -> Any:
        """The whole reply, fit for recording, once it is known to have this shape."""

        def read(body: str) -> Any:
            shape.model_validate_json(body)
            return json.loads(body)

        return self.request(source, read, **sent)

    def request_rows(
        self,
        source: Source,
        shape: type[SourceRecord],
        query: Query,
        *,
        rows: str,
        total: str,
        offset: str,
    ) -> Iterator[Any]:
        """The rows of all pages. `rows`, `total` and `offset` are the source's names for them."""
        seen = 0
        for _ in range(MAX_PAGES):
            params = query | ({offset: str(seen)} if seen else {})
            page = self.request_json(source, shape, params=params)
            yield from page[rows]
            seen += len(page[rows])
            if seen >= int(page.get(total, 0)):
                return
            if not page[rows]:
                break
        raise SourceError(source, "it sent fewer records than it counted")

    def request(self, source: Source, read: Callable[[str], T], path: str = "", **sent: Any) -> T:
        """Try each of the source's addresses, and give what `read` makes of the body.

        `read` raises ValueError for a body that is not what was asked for.
        """
        *likelier, last = self.addresses[source]
        for address in likelier:
            try:
                return self._retried(source, read, address + path, sent)
            except SourceError as error:
                if error.status != 404:
                    raise
        return self._retried(source, read, last + path, sent)

    def _retried(
        self, source: Source, read: Callable[[str], T], address: str, sent: dict[str, Any]
    ) -> T:
        for attempt in range(len(PAUSES_S) + 1):
            status = None
            pauses = PAUSES_S
            asked_s = 0.0  # The pause that the source asks for.
            try:
                response, body = self._send(source, address, sent)
                if response.status_code == 200:
                    return read(body)
                status = response.status_code
                asked_s = net.retry_after_s(response.headers) or 0.0
                reason = f"HTTP {status} {response.headers.get('message', '')[:200]}".strip()
                throttled = status == 429 or (status == 403 and source == "nvd")
                if not (throttled or status == 408 or status >= 500):
                    break
                if throttled and "retry-after" not in response.headers:
                    pauses = THROTTLED_PAUSES_S
            except net.ReplyTooLong as error:
                raise SourceError(source, f"its reply {error}") from error
            except httpx2.HTTPError as error:
                reason = f"no reply ({type(error).__name__})"
            except (ValueError, RecursionError):
                reason = "its reply is not in the expected form"
            if asked_s > MAX_RETRY_AFTER_S:
                reason += f", and it asks for a pause of {asked_s:.0f} s"
                break
            if attempt < len(pauses):
                time.sleep(max(pauses[attempt], asked_s))
        raise SourceError(source, reason, status)

    def _send(
        self, source: Source, address: str, sent: dict[str, Any]
    ) -> tuple[httpx2.Response, str]:
        if source not in self._clients:
            headers = {"User-Agent": f"homelab-bench/{__version__}"}
            if source == "nvd" and self._nvd_key:
                headers["apiKey"] = self._nvd_key
            # A redirect would carry the key to another host.
            redirects = "apiKey" not in headers
            self._clients[source] = net.client(
                address, headers=headers, timeout=TIMEOUT, follow_redirects=redirects
            )
        # A mirror has limits of its own, and tells of them by its replies.
        if source == "nvd" and urlsplit(address).hostname == urlsplit(DEFAULTS["nvd"]).hostname:
            _take_turn(NVD_REQUESTS_WITH_KEY if self._nvd_key else NVD_REQUESTS)
        method = "POST" if "json" in sent else "GET"
        with self._clients[source].stream(method, address, **sent) as response:
            body = net.read_body(response.iter_bytes(), MAX_SOURCE_BYTES)
        return response, body.decode("utf-8-sig", errors="replace")


def _take_turn(allowed: int) -> None:
    """Wait for room in NVD's rolling window, which the runner and the tool server share."""
    ledger = cache_folder() / "nvd-requests"
    with FileLock(ledger.with_suffix(".lock")):  # It also creates the folder.
        times: list[float] = []
        with suppress(OSError, ValueError):
            times = [float(word) for word in ledger.read_text(encoding="utf-8").split()]
        if len(times) >= allowed:
            wait_s = times[-allowed] + NVD_WINDOW_S - time.time()
            time.sleep(min(max(wait_s, 0), NVD_WINDOW_S))  # The clock may have been set back.
        kept = [*times, time.time()][-NVD_REQUESTS_WITH_KEY:]
        ledger.write_text(" ".join(map(str, kept)), encoding="utf-8")
