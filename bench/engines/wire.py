"""HTTP to one engine. It goes through urllib3, which reads a token for half of httpx2's CPU."""

import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import BaseHTTPResponse, exceptions
from urllib3.util import parse_url

from bench import net

CANNOT_CONNECT = (exceptions.ConnectTimeoutError, exceptions.SSLError, exceptions.ProxyError)
IDLE_S = 2.0  # Servers drop an idle connection after five seconds; never race them to it.
LONGEST_WAIT_S = 2_000_000.0  # A socket takes no longer timeout.
SLOWEST_UPLOAD = 5_000  # Bytes a second.
CHUNK_BYTES = 2**16


class _IdleConnection(NamedTuple):
    pool: urllib3.PoolManager  # Holds just the one connection.
    since: float


class Wire:
    """Requests from any number of threads, each on a connection of its own."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self.reuse_connections = True
        self._address = net.without_secrets(url)
        self._headers = headers | _login(url, "basic_auth")
        self._new_pool = _pool_maker(url)
        self._idle: list[_IdleConnection] = []
        self._lock = threading.Lock()

    @contextmanager
    def send(self, path: str, content: bytes | None, wait_s: float) -> Iterator[BaseHTTPResponse]:
        """A GET, or a POST of `content`. The body is still to be read, with `chunks_of`."""
        headers = dict(self._headers)
        if not self.reuse_connections:
            headers["Connection"] = "close"
        # urllib3 allows as long for sending a request as for connecting.
        connect_s = net.CONNECT_S + len(content or b"") / SLOWEST_UPLOAD
        with self._connection() as pool:
            response = pool.urlopen(
                "GET" if content is None else "POST",
                self._address + path,
                body=content,
                headers=headers,
                timeout=urllib3.Timeout(connect=connect_s, read=min(wait_s, LONGEST_WAIT_S)),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            with closing(response):
                yield response

    def close(self) -> None:
        """Drop the idle connections. Another request makes a new one."""
        with self._lock:
            while self._idle:
                self._drop(self._idle.pop().pool)

    @contextmanager
    def _connection(self) -> Iterator[urllib3.PoolManager]:
        """Lend the connection that was used last, if it is fresh, or else a new one."""
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0].since > IDLE_S:
                self._drop(self._idle.pop(0).pool)
            pool = self._idle.pop().pool if self._idle else self._new_pool()
        try:
            yield pool
        finally:
            if self.reuse_connections:
                with self._lock:
                    self._idle.append(_IdleConnection(pool, time.monotonic()))
            else:
                self._drop(pool)  # urllib3 would keep it, unless the server also says "close".

    def _drop(self, pool: urllib3.PoolManager) -> None:
        pool.connection_from_url(self._address).close()


def chunks_of(response: BaseHTTPResponse) -> Iterator[bytes]:
    """A body's pieces as they arrive. Unless it is chunked, `stream` would wait to fill one."""
    if response.chunked:
        return response.stream(CHUNK_BYTES)
    return iter(lambda: response.read1(CHUNK_BYTES), b"")


def reason(error: Exception) -> str:
    """What the system said, without urllib3's description of its own objects."""
    causes = [cause for cause in (error.__cause__, *error.args) if isinstance(cause, Exception)]
    return reason(causes[0]) if causes else str(error)


def _pool_maker(url: str) -> Callable[[], urllib3.PoolManager]:
    """A function that makes a pool for this address, through the proxy where one applies."""
    target = parse_url(url)
    # Made once, or each new connection would load the certificates while a request is timed.
    tls = ssl.create_default_context() if target.scheme == "https" else None
    proxies = getproxies()
    proxy = proxies.get(target.scheme or "") or proxies.get("all")
    if not proxy or not net.uses_proxy(url) or proxy_bypass(target.host or ""):
        return partial(urllib3.PoolManager, ssl_context=tls)
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    try:
        login = _login(proxy, "proxy_basic_auth")
        make = partial(urllib3.ProxyManager, proxy, proxy_headers=login, ssl_context=tls)
        make()  # It refuses a proxy of a kind that it cannot use.
    except ValueError as error:
        raise net.UnusableProxy from error
    return make


def _login(url: str, kind: str) -> dict[str, str]:
    """The header for the user and password in an address."""
    login = parse_url(url).auth
    if not login:
        return {}
    # The library encodes as Latin-1, so this hands on the very bytes that were typed.
    headers = urllib3.make_headers(**{kind: unquote(login, "latin-1")})  # type: ignore[arg-type]
    return {name.title(): value for name, value in headers.items()}
