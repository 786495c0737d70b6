"""Noticing that somebody else is using a server, by what the server itself reports."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from bench.engines.fields import count
from bench.engines.server import Server
from bench.errors import BenchError

# A server may count a request just after it has sent the last of the reply.
COUNTING_DELAY_S = 0.05


@dataclass(frozen=True)
class Traffic:
    """A server's requests at one moment. Each server fills in what it can."""

    busy: bool = False  # A request is being served, or is waiting.
    finished: int = 0  # Since the server started.
    latest_ids: frozenset[int] = frozenset()  # Of the last request in each slot.


# Takes the server, the path at which the engine is behind a proxy, and the model's name.
ReadTraffic = Callable[[Server, str, str], Traffic | None]


class TrafficWatch:
    """Compares what a server has served with what we have sent it."""

    def __init__(self, server: Server, read: ReadTraffic | None, prefix: str, model: str) -> None:
        self._server = server
        self._read = read
        self._prefix = prefix
        self._model = model
        self._last: Traffic | None = None
        self._sent = 0

    def other_clients(self) -> bool | None:
        if self._read is None:
            return None
        try:
            now = self._read(self._server, self._prefix, self._model)
        except BenchError:
            now = None
        before = self._last
        ours = self._server.requests_sent - self._sent
        self._last = now
        self._sent += ours
        if now is None:
            return None
        if before is None:
            return now.busy
        served = now.finished - before.finished + len(now.latest_ids - before.latest_ids)
        return now.busy or served > ours


def llama_cpp_traffic(server: Server, prefix: str, model: str) -> Traffic | None:
    listed = server.probe(f"{prefix}/slots?model={quote(model, safe='')}")
    if not isinstance(listed, list):
        return None
    slots = [slot for slot in listed if isinstance(slot, dict)]
    ids = [count(slot.get("id_task")) for slot in slots]
    return Traffic(
        busy=any(slot.get("is_processing") for slot in slots),
        latest_ids=frozenset(id for id in ids if id is not None),
    )


def vllm_traffic(server: Server, prefix: str, model: str) -> Traffic | None:
    metrics = _metrics(server, prefix)
    running = _total(metrics, "vllm:num_requests_running")
    if running is None:
        return None
    return Traffic(busy=running > 0, finished=_total(metrics, "vllm:request_success_total") or 0)


def sglang_traffic(server: Server, prefix: str, model: str) -> Traffic | None:
    # Its number of running requests is refreshed only now and then, so it is not used.
    finished = _total(_metrics(server, prefix), "sglang:num_requests_total")
    return None if finished is None else Traffic(finished=finished)


def _metrics(server: Server, prefix: str) -> str:
    time.sleep(COUNTING_DELAY_S)
    return str(server.probe(f"{prefix}/metrics"))


def _total(metrics: str, name: str) -> int | None:
    """The sum of a Prometheus metric over all of its labels."""
    line = rf"^{name}(?:\{{.*\}})? (\d{{1,15}}(?:\.\d+)?(?:e\+\d\d)?)$"
    values = re.findall(line, metrics, re.MULTILINE)
    if not values:
        return None
    return round(sum(map(float, values)))
