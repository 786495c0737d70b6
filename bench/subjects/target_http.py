"""A target behind an HTTP endpoint: one JSON POST a question, over one connection."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2

from bench import net
from bench.config import Secret, reveal
from bench.errors import BenchError
from bench.subjects.target_fields import MAX_REPLY_BYTES, Send, decode, excerpt, failure

HEADERS_VARIABLE = "BENCH_TARGET_HEADERS"
_HEADER = re.compile(r"([\w-]+) *: *([ -~]*[!-~])", re.ASCII)


@contextmanager
def open_http(address: str, headers: Mapping[str, Secret], silence_s: float) -> Iterator[Send]:
    url = httpx2.URL(net.full_url(address))
    shown = net.without_secrets(str(url))
    timeout = httpx2.Timeout(silence_s, connect=net.CONNECT_S)

    def send(payload: dict[str, Any]) -> object:
        # A session cookie would make each question part of one long conversation.
        client.cookies.clear()
        try:
            with client.stream("POST", url, json=payload) as response:
                body = net.read_body(response.iter_bytes(), MAX_REPLY_BYTES)
        except net.ReplyTooLong as error:
            return failure(f"The reply {error}.")
        except net.CANNOT_CONNECT as error:
            return failure(
                f"Cannot reach {shown}: {error}. Start it, or give it time with --wait SECONDS.",
                fault="down",
            )
        except httpx2.TimeoutException:
            return failure(f"{shown} sent nothing for {silence_s:g} s.")
        except httpx2.HTTPError as error:
            return failure(f"The connection to {shown} broke: {error}", fault="passing")
        return _reply(response, body, shown)

    with net.client(str(url), headers=_headers(headers), timeout=timeout) as client:
        yield send


def _reply(response: httpx2.Response, body: bytes, shown: str) -> object:
    status = response.status_code
    if not response.is_success:
        advice = ""
        if response.has_redirect_location:
            advice = f" Use {net.without_secrets(response.headers['location']).lstrip(':/')}."
        elif status in (401, 403):
            advice = f" Set {HEADERS_VARIABLE}='Authorization: Bearer ...'."
        elif status in (400, 422):
            advice = " If it wants other names, map them: --field question=NAME."
        return failure(
            f"{shown} answered HTTP {status}: {excerpt(body) or response.reason_phrase}.{advice}",
            fault="passing" if status in net.PASSING_STATUSES else None,
            retry_after_s=net.retry_after_s(response.headers),
        )
    try:
        return decode(body)
    except ValueError as error:
        return failure(f"The reply of {shown} is not JSON ({error}): {excerpt(body)}")


def _headers(configured: Mapping[str, Secret]) -> httpx2.Headers:
    # An uncompressed reply cannot swell past the limit between two checks.
    headers = httpx2.Headers({"Accept": "application/json", "Accept-Encoding": "identity"})
    lines = [f"{name}: {reveal(value)}" for name, value in configured.items()]
    for line in lines + os.environ.get(HEADERS_VARIABLE, "").splitlines():
        if header := _HEADER.fullmatch(line.strip()):
            headers[header[1]] = header[2]
        elif line.strip():
            # The line itself may hold a secret, so it is not quoted.
            raise BenchError(
                f"A header in ${HEADERS_VARIABLE} or bench.toml cannot be sent. "
                "Write 'Name: value' in plain ASCII, one a line."
            )
    return headers
