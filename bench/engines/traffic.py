"""Noticing that somebody else is using a server, by what the server itself reports."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from bench.engines.fields import count, objects_at, text_at
from bench.engines.server import Server
from bench.errors import BenchError
from bench.records import Exchange

# A server may count a request just after it has sent the last of the reply.
COUNTING_DELAY_S = 0.05
OLLAMA_IDLE_WAIT_S = 1.0
OLLAMA_QUEUED_S = 0.1  # An idle Ollama takes a few milliseconds to get to a request.
MOST_TOKENIZING_S = 0.0001  # For each token of a prompt.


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
        return before.busy or now.busy or served > ours


class OllamaTrafficWatch:
    """Ollama counts no requests, so this goes by two signs.

    A request of ours had to queue; or the models' expiries, which Ollama puts off whenever a model
    falls idle, did not move as our own requests would have moved them.
    """

    def __init__(self, server: Server, model: str) -> None:
        self._server = server
        self._model = model
        self.queued_s = 0.0  # Of a timed request, and of the tiny one that goes before it.
        self._expiries: dict[str, str] | None = None
        self._sent = 0

    def note_timed(self, exchange: Exchange, uncounted_s: float) -> None:
        """Add the time that a timed request spent in the queue.

        Ollama's uncounted time may also have gone on sampling, and a late first token may have
        been held back by its parser. Only a queue, or tokenizing, shows in both.
        """
        if exchange.first_token_s is None or exchange.prefill_s is None:
            return
        late_s = exchange.first_token_s - exchange.prefill_s
        tokenizing_s = MOST_TOKENIZING_S * (exchange.prompt_tokens or 0)
        self.queued_s += max(0.0, min(late_s, uncounted_s) - tokenizing_s)

    def other_clients(self) -> bool | None:
        ours = self._server.requests_sent - self._sent
        self._sent += ours
        # Two requests make one timed question. With more, ours may have queued behind our own.
        had_to_queue = ours == 2 and self.queued_s > OLLAMA_QUEUED_S
        self.queued_s = 0.0
        by_expiries = self._expiries_show_others(we_asked=ours > 0)
        return had_to_queue or by_expiries

    def _expiries_show_others(self, *, we_asked: bool) -> bool | None:
        before = self._expiries
        deadline = time.monotonic() + OLLAMA_IDLE_WAIT_S
        while True:
            now = self._read_expiries()
            self._expiries = now
            if self._model not in now:
                return None
            if before is None:
                return False
            used = {name for name in now if now[name] != before.get(name)}
            if used - {self._model}:
                return True
            if used or not we_asked:
                return False
            if time.monotonic() > deadline:
                return True  # Our request is over, yet the model has not fallen idle.
            time.sleep(0.02)

    def _read_expiries(self) -> dict[str, str]:
        """When each loaded model is due to be unloaded."""
        try:
            running = objects_at(self._server.probe("/api/ps"), "models")
        except BenchError:
            return {}
        expiries = {}
        for model in running:
            name = text_at(model, "name")
            expiry = text_at(model, "expires_at")
            if name and expiry:
                expiries[name.removesuffix(":latest")] = expiry
        return expiries


def llama_cpp_traffic(server: Server, prefix: str, model: str) -> Traffic | None:
    listed = server.probe(f"{prefix}/slots?model={quote(model, safe='')}")
    if not isinstance(listed, list):
        return None
    slots = objects_at(listed)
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
