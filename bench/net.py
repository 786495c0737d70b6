"""What all HTTP clients share: typed addresses, the proxy rule, retry pauses and reply limits."""

import ipaddress
import math
import socket
import ssl
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2

from bench.errors import BenchError

THIS_MACHINE = "this machine"
PASSING_STATUSES = (408, 429, 502, 503, 504)  # Worth another try.
RETRY_PAUSES_S = (0.5, 2.0, 6.0)
CONNECT_S = 10.0
CANNOT_CONNECT = (httpx2.ConnectError, httpx2.ConnectTimeout)


class ReplyTooLong(Exception):
    """The message continues "The reply ...", as in "is over 32 MB"."""


class UnusableProxy(BenchError):
    def __init__(self) -> None:
        super().__init__(
            "The proxy in the environment is not an HTTP one. Correct or unset ALL_PROXY, "
            "HTTPS_PROXY and HTTP_PROXY."
        )


def full_url(address: str) -> str:
    """Add the scheme, and turn a listen-everywhere address into one that can be dialled."""
    typed = address.strip()
    if typed.startswith(":") and typed[1:].isdigit():
        typed = f"127.0.0.1{typed}"
    try:
        url = httpx2.URL(typed if "://" in typed else f"http://{typed}")
    except httpx2.InvalidURL as error:
        raise BenchError(f"'{address}' is no address ({error}). Write http://HOST:PORT.") from error
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise BenchError(f"'{address}' is no HTTP address. Write http://HOST:PORT.")
    loopback = {"0.0.0.0": "127.0.0.1", "::": "::1"}
    return str(url.copy_with(host=loopback.get(url.host, url.host)))


def without_secrets(url: str) -> str:
    """An address fit for a message: no password and no query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def machine(address: str | None) -> str:
    """One name for a machine, however it is addressed. No address means this machine."""
    if address is None:
        return THIS_MACHINE
    host = urlsplit(full_url(address)).hostname or ""
    try:
        family, *_, place = min(socket.getaddrinfo(host, 0, type=socket.SOCK_DGRAM))
    except (OSError, UnicodeError):
        return host
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as own:
            own.bind(place)  # Possible only for one of our own addresses, and sends nothing.
    except OSError:
        return str(place[0])
    return THIS_MACHINE


def _in_the_lab(host: str) -> bool:
    if host.endswith((".lan", ".local", ".home.arpa", ".internal")):
        return True
    try:
        found = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError):
        return "." not in host
    # One private address is enough: with IPv6, a machine at home also has a public one.
    addresses = [ipaddress.ip_address(place[0]) for *_, place in found]
    return not all(address.is_global for address in addresses)


def uses_proxy(url: str) -> bool:
    """The environment's proxy serves public hosts only."""
    return bool(getproxies()) and not _in_the_lab(urlsplit(url).hostname or "")


def client(url: str, *, verify: bool = True, **options: Any) -> httpx2.Client:
    """A client for the host of `url`."""
    proxied = uses_proxy(url)
    # Loading the system's certificates is slow, so plain HTTP gets a context that trusts none.
    secure = url.startswith("https:") or proxied or options.get("follow_redirects")
    context = ssl.create_default_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx2.Client(trust_env=proxied, verify=context if verify else False, **options)
    except (ImportError, ValueError, httpx2.InvalidURL) as error:
        raise UnusableProxy from error


def read_body(chunks: Iterable[bytes], max_bytes: int, deadline: float = math.inf) -> bytes:
    """The body of a streamed response, given up on past a size or a `time.monotonic` moment."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > max_bytes:
            raise ReplyTooLong(f"is over {max_bytes >> 20} MB")
        if time.monotonic() > deadline:
            raise ReplyTooLong("does not end")
    return bytes(body)


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """How long the server asks us to wait, given as seconds or as a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        seconds = float(value)
        return max(0.0, seconds) if math.isfinite(seconds) else None
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None
