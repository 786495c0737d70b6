"""Keeping a number of users asking at once, for the concurrency suite.

Each user sends a new request as soon as its last one ends. The first requests are the ramp: they
differ in length, so that the users do not move in step. Rounds begin when the whole ramp is over.
A round ends after a whole number of answers for each user, so that it holds prompts and replies
in their true proportion. What is still in flight after the last round is the drain.
"""

import time
from threading import Event, Lock

from bench.records import Exchange, Sample, now
from bench.runner.conditions import RigWatch
from bench.runner.power import Sensors, watts_during
from bench.subjects.in_flight import in_flight
from bench.subjects.model import ModelSubject
from bench.suites.base import CrowdLog, CrowdRequest, CrowdStep

SHORTEST_ROUND_S = 2.0
PAUSE_AFTER_FAILURE_S = 0.5
MOST_FAILURES_EACH = 3  # With no answer to anybody in between.
POLL_SENSORS_EVERY_S = 0.5
SPIN_S = 0.1


class _Rounds:
    """Marks off the rounds as requests end, and says when the users can stop."""

    def __init__(self, step: CrowdStep, log: CrowdLog) -> None:
        self.over = Event()
        self._step = step
        self._log = log
        self._lock = Lock()
        self._in_ramp = set(range(step.users))
        self._answers_in_round = 0
        self._failures = [0] * step.users

    def note(self, user: int, request: CrowdRequest) -> None:
        with self._lock:
            self._log.requests.append(request)
            if self.over.is_set():
                return
            self._note_outcome(user, request)
            if self._in_ramp:
                self._in_ramp.discard(user)
                if not self._in_ramp:
                    self._log.edges.append(request.ended)
            elif request.answered:
                self._count_answer(request.ended)

    def _note_outcome(self, user: int, request: CrowdRequest) -> None:
        if request.answered:
            self._failures = [0] * self._step.users
            return
        self._failures[user] += 1
        if request.exchange.fault == "down" or min(self._failures) >= MOST_FAILURES_EACH:
            self._log.given_up_after = request.exchange
            self.over.set()

    def _count_answer(self, ended: float) -> None:
        edges = self._log.edges
        self._answers_in_round += 1
        is_whole = self._answers_in_round % self._step.users == 0
        if is_whole and ended - edges[-1] >= SHORTEST_ROUND_S:
            edges.append(ended)
            self._answers_in_round = 0
            if len(edges) > self._step.rounds:
                self.over.set()


def measure_crowd(
    step: CrowdStep, model: ModelSubject, watch: RigWatch, sensors: Sensors
) -> list[Sample]:
    """The samples of one level, with what the watch saw while it lasted."""
    model.slots = step.users if model.engine.sets_slots else 1
    refusal = model.make_ready(step.request(1.0))
    log = CrowdLog(started_at=now(), given_up_after=refusal)
    if refusal:
        return step.samples(log)

    core_share_before = _core_share()
    exchanges: list[Exchange] = []
    with watch.watching(exchanges) as verdict:
        _keep_asking(step, model, sensors, log)
        exchanges += [request.exchange for request in log.requests]
    log.core_share = min(core_share_before, _core_share())

    seen: dict[str, object] = {"conditions": verdict.conditions}
    if model.loaded:
        seen["context_tokens"] = model.loaded.context_tokens
        seen["gpu_share"] = model.loaded.gpu_share
    samples = []
    for sample in step.samples(log):
        if sample.status == "ok" and verdict.disturbance and not verdict.counts:
            disturbed = {"status": "disturbed", "detail": verdict.disturbance.reason}
            sample = sample.model_copy(update=disturbed)
        samples.append(sample.model_copy(update=seen))
    return samples


def _core_share() -> float:
    """Spin for a moment, to see how much of a core other programs leave to us."""
    cpu_before, began = time.thread_time(), time.perf_counter()
    while time.perf_counter() - began < SPIN_S:
        pass
    return (time.thread_time() - cpu_before) / (time.perf_counter() - began)


def _keep_asking(step: CrowdStep, model: ModelSubject, sensors: Sensors, log: CrowdLog) -> None:
    rounds = _Rounds(step, log)

    def be_user(user: int) -> None:
        reply_share = (user + 1) / step.users
        while not rounds.over.is_set():
            request = _send(step, model, reply_share)
            rounds.note(user, request)
            reply_share = 1.0
            if not request.answered:
                rounds.over.wait(PAUSE_AFTER_FAILURE_S)

    for sampler in sensors.samplers:
        sampler.poll_every(POLL_SENSORS_EVERY_S)
    try:
        for _ in in_flight(range(step.users), be_user, step.users):
            pass
    finally:
        rounds.over.set()
        for sampler in sensors.samplers:
            sampler.poll_every(None)
    if len(log.edges) > 1:
        to_monotonic = time.monotonic() - time.perf_counter()
        log.watts = watts_during(sensors, log.edges[0] + to_monotonic, log.edges[-1] + to_monotonic)


def _send(step: CrowdStep, model: ModelSubject, reply_share: float) -> CrowdRequest:
    """One try and no more: here a busy server's refusal is a result."""
    cpu_before = time.thread_time()
    request = step.request(reply_share)
    exchange = model.engine.chat(request)
    return CrowdRequest(exchange, time.perf_counter(), time.thread_time() - cpu_before)
