"""What the runner asks of a subject, and the retries that all subjects share."""

import time
from collections.abc import Callable
from typing import Protocol

from bench.net import RETRY_PAUSES_S
from bench.records import Exchange, Request, Setup

MAX_RETRY_AFTER_S = 120.0


class Subject(Protocol):
    def describe(self) -> Setup:
        """The part of the setup that it knows. The runner adds sampling and labels."""

    def answer(self, request: Request) -> list[Exchange]:
        """Every turn that the answer took; the last one holds it. Threads may ask at once."""


def with_retries(attempt: Callable[[], Exchange]) -> Exchange:
    """Try again after a passing fault. Only the last try is returned and timed."""
    exchange = attempt()
    for retries, pause in enumerate(RETRY_PAUSES_S, start=1):
        if exchange.fault is None:
            break
        time.sleep(min(max(pause, exchange.retry_after_s or 0), MAX_RETRY_AFTER_S))
        exchange = attempt().model_copy(update={"retries": retries})
    return exchange
