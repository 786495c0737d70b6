"""A target: the owner's assistant, behind HTTP, a command or an MCP tool."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from bench.config import Config, TargetConfig, arguments, reveal
from bench.errors import BenchError, Say, suggestion
from bench.files import Home
from bench.records import Exchange, Hardware, Job, Request, Setup
from bench.subjects.base import Subject, with_retries
from bench.subjects.target_fields import Fields, Send

# A target seldom streams, so it is silent for as long as its slowest answer takes.
SILENCE_S = 1800.0
SILENCE_VARIABLE = "BENCH_TARGET_SILENCE_S"
WAIT_PAUSE_S = 0.25
UNNAMED = "assistant"


class Target:
    def __init__(
        self, name: str, table: TargetConfig, send: Send, fields: Fields, wait_s: float
    ) -> None:
        self._name = name
        self._remote = table.url is not None
        self._send = send
        self._fields = fields
        self._starting_until = time.monotonic() + wait_s
        # A plain command has no greeting, so its first answer's time includes its start-up.
        self._timeable = bool(table.url or table.tool)

    def describe(self) -> Setup:
        return Setup(target=self._name, hardware=Hardware(origin="not_applicable"))

    def answer(self, request: Request) -> list[Exchange]:
        payload = self._fields.payload(request)
        if self._remote:
            return [with_retries(lambda: self._attempt_after_start_up(payload))]
        # A program that we started once does not come back, so there is nothing to try again.
        exchange = self._attempt(payload)
        timeable, self._timeable = self._timeable, True
        return [exchange if timeable else exchange.model_copy(update={"total_s": None})]

    def _attempt_after_start_up(self, payload: dict[str, Any]) -> Exchange:
        """An open port proves little, so start-up is over at the first real reply."""
        while (exchange := self._attempt(payload)).fault:
            if time.monotonic() >= self._starting_until:
                break
            time.sleep(WAIT_PAUSE_S)
        self._starting_until = 0.0
        return exchange

    def _attempt(self, payload: dict[str, Any]) -> Exchange:
        started = time.perf_counter()
        reply = self._send(payload)
        if isinstance(reply, Exchange):
            return reply
        return self._fields.exchange(reply, time.perf_counter() - started)


@contextmanager
def open_target(job: Job, config: Config, home: Home, say: Say) -> Iterator[Subject]:
    name, table = _table(job, config)
    # `--field set.NAME=...` names a column of the test set.
    typed = {key: path for key, path in job.target_fields.items() if not key.startswith("set.")}
    fields = Fields(table.fields | typed, job.k)
    with ExitStack() as stack:
        if table.tool:
            from bench.subjects.mcp_target import open_mcp_tool

            send = stack.enter_context(open_mcp_tool(name, table, home, job.wait_s))
        elif table.command is None:
            from bench.subjects.target_http import open_http

            send = stack.enter_context(open_http(table.url or "", table.headers, _silence_s()))
        else:
            from bench.subjects.target_command import Conversation, start_program

            argv, silence_s = arguments(table.command), _silence_s()
            folder = Path.cwd() if job.target_command else home.root
            environment = {variable: reveal(value) for variable, value in table.env.items()}
            process = stack.enter_context(start_program(argv, folder, environment))
            conversation = Conversation(process, fields, silence_s, job.wait_s, say)
            send = stack.enter_context(closing(conversation)).send
        yield Target(name, table, send, fields, job.wait_s)


def _table(job: Job, config: Config) -> tuple[str, TargetConfig]:
    if job.target_command:
        return UNNAMED, TargetConfig(command=job.target_command)
    typed = job.target or ""
    if typed in config.targets:
        return typed, config.targets[typed]
    if re.search("[:/.]|^localhost$", typed):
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
