"""A target: the owner's assistant, behind HTTP, a command or an MCP tool."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from bench.config import Config, TargetConfig, arguments, reveal
from bench.errors import BenchError, CouldNotFinish, Say, suggestion
from bench.files import Home
from bench.records import Exchange, Hardware, Job, Request, Setup
from bench.subjects.base import Subject, with_retries
from bench.subjects.target_fields import Fields, Send

# A target seldom streams, so it is silent for as long as its slowest answer takes.
SILENCE_S = 1800.0
SILENCE_VARIABLE = "BENCH_TARGET_SILENCE_S"
WAIT_PAUSE_S = 0.25
UNNAMED = "assistant"

OpenLink = Callable[[], AbstractContextManager[Send]]


@dataclass
class _Link:
    """A connection, or a started program. It carries one question at a time."""

    send: Send
    used: bool = False


class _LinkPool:
    """A link for each question in flight. The first is opened at once, and others when needed."""

    def __init__(self, open_link: OpenLink, opened: ExitStack) -> None:
        self._open_link = open_link
        self._opened = opened
        self._lock = Lock()
        self._closed = False
        self._idle = [self._open()]

    def _open(self) -> _Link:
        return _Link(self._opened.enter_context(self._open_link()))

    @contextmanager
    def borrow(self) -> Iterator[_Link]:
        with self._lock:
            if self._closed:
                raise CouldNotFinish("The run is over.")
            link = self._idle.pop() if self._idle else self._open()
        try:
            yield link
        finally:
            self._idle.append(link)

    def close(self) -> None:
        """Open no more links. The owner of `opened` closes those that there are."""
        with self._lock:
            self._closed = True


class Target:
    def __init__(
        self, name: str, table: TargetConfig, links: _LinkPool, fields: Fields, wait_s: float
    ) -> None:
        self._name = name
        self._table = table
        self._links = links
        self._fields = fields
        self._starting_until = time.monotonic() + wait_s

    def describe(self) -> Setup:
        return Setup(target=self._name, hardware=Hardware(origin="not_applicable"))

    def answer(self, request: Request) -> list[Exchange]:
        payload = self._fields.payload(request)
        if self._table.url is None:
            # A program that has ended does not come back, so there is nothing to try again.
            return [self._attempt(payload)]
        return [with_retries(lambda: self._attempt_after_start_up(payload))]

    def _attempt_after_start_up(self, payload: dict[str, Any]) -> Exchange:
        """An open port proves little, so start-up is over at the first real reply."""
        starting_until = self._starting_until
        exchange = self._attempt(payload)
        while exchange.fault and time.monotonic() < starting_until:
            time.sleep(WAIT_PAUSE_S)
            exchange = self._attempt(payload)
        self._starting_until = 0.0
        return exchange

    def _attempt(self, payload: dict[str, Any]) -> Exchange:
        with self._links.borrow() as link:
            is_first = not link.used
            link.used = True
            started = time.perf_counter()
            reply = link.send(payload)
            seconds = time.perf_counter() - started
        if isinstance(reply, Exchange):
            return reply
        exchange = self._fields.exchange(reply, seconds)
        if is_first and not self._table.url and not self._table.tool:
            # A plain command has no greeting, so its first answer's time includes its start-up.
            return exchange.model_copy(update={"total_s": None})
        return exchange


@contextmanager
def open_target(job: Job, config: Config, home: Home, say: Say) -> Iterator[Subject]:
    name, table = _table(job, config)
    # `--field set.NAME=...` names a column of the test set.
    typed = {key: path for key, path in job.target_fields.items() if not key.startswith("set.")}
    fields = Fields(table.fields | typed, job.k)

    def open_link() -> AbstractContextManager[Send]:
        if table.tool:
            from bench.subjects.mcp_target import open_mcp_tool

            return open_mcp_tool(name, table, home, job.wait_s)
        if table.command is None:
            from bench.subjects.target_http import open_http

            return open_http(table.url or "", table.headers, _silence_s())
        from bench.subjects.target_command import Program, open_command

        folder = Path.cwd() if job.target_command else home.root
        environment = {variable: reveal(value) for variable, value in table.env.items()}
        program = Program(arguments(table.command), folder, environment)
        return open_command(program, fields, _silence_s(), job.wait_s, say)

    with ExitStack() as opened, closing(_LinkPool(open_link, opened)) as links:
        yield Target(name, table, links, fields, job.wait_s)


def _table(job: Job, config: Config) -> tuple[str, TargetConfig]:
    if job.target_command:
        return UNNAMED, TargetConfig(command=job.target_command)
    typed = job.target or ""
    if typed in config.targets:
        return typed, config.targets[typed]
    is_address = typed == "localhost" or re.search("[:/.]", typed)
    if is_address:
        return UNNAMED, TargetConfig(url=typed)
    raise BenchError(
        f"There is no target '{typed}'.{suggestion(typed, config.targets)} "
        f"Give its address, or add a [targets.{typed}] table to bench.toml."
    )


def _silence_s() -> float:
    typed = os.environ.get(SILENCE_VARIABLE, "").strip()
    if not typed:
        return SILENCE_S
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", typed) or float(typed) == 0:
        raise BenchError(f"${SILENCE_VARIABLE} is '{typed}'. Set it to a number of seconds.")
    return float(typed)
