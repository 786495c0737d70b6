"""HTTP to one engine. It goes through urllib3, which reads a token for half of httpx2's CPU."""

import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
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


class Wire:
    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self.reuse_connections = True
        self._address = net.without_secrets(url)
        self._headers = headers | _login(url, "basic_auth")
        self._pools = _pools(url)
        self._used_at = time.monotonic()

    @contextmanager
    def send(self, path: str, content: bytes | None, wait_s: float) -> Iterator[BaseHTTPResponse]:
        """A GET, or a POST of `content`. The body is still to be read, with `chunks_of`."""
        if time.monotonic() - self._used_at > IDLE_S:
            self.close()
        # urllib3 allows as long for sending a request as for connecting.
        connect_s = net.CONNECT_S + len(content or b"") / SLOWEST_UPLOAD
        response = self._pools.urlopen(
            "GET" if content is None else "POST",
            self._address + path,
            body=content,
            headers=self._headers | ({} if self.reuse_connections else {"Connection": "close"}),
            timeout=urllib3.Timeout(connect=connect_s, read=min(wait_s, LONGEST_WAIT_S)),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        try:
            yield response
        finally:
            response.close()
            self._used_at = time.monotonic()
            if not self.reuse_connections:
                self.close()  # urllib3 would keep it, unless the server also says "close".

    def close(self) -> None:
        """Drops the connection. Another request makes a new one."""
        self._pools.connection_from_url(self._address).close()
        self._pools.clear()


def chunks_of(response: BaseHTTPResponse) -> Iterator[bytes]:
    """A body's pieces as they arrive. Unless it is chunked, `stream` would wait to fill one."""
    if response.chunked:
        return response.stream(CHUNK_BYTES)
    return iter(lambda: response.read1(CHUNK_BYTES), b"")


def reason(error: Exception) -> str:
    """What the system said, without urllib3's description of its own objects."""
    causes = [cause for cause in (error.__cause__, *error.args) if isinstance(cause, Exception)]
    return reason(causes[0]) if causes else str(error)


def _pools(url: str) -> urllib3.PoolManager:
    target, proxies = parse_url(url), getproxies()
    # Made here, or each new connection would load the certificates while a request is timed.
    tls = ssl.create_default_context() if target.scheme == "https" else None
    proxy = proxies.get(target.scheme or "") or proxies.get("all")
    if not proxy or not net.uses_proxy(url) or proxy_bypass(target.host or ""):
        return urllib3.PoolManager(ssl_context=tls)
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        login = _login(proxy, "proxy_basic_auth")
        return urllib3.ProxyManager(proxy, proxy_headers=login, ssl_context=tls)
    except ValueError as error:
        raise net.UnusableProxy from error


def _login(url: str, kind: str) -> dict[str, str]:
    """The header for the user and password in an address."""
    if not (login := parse_url(url).auth):
        return {}
    # The library encodes as Latin-1, so this hands on the very bytes that were typed.
    headers = urllib3.make_headers(**{kind: unquote(login, "latin-1")})  # type: ignore[arg-type]
    return {name.title(): value for name, value in headers.items()}
