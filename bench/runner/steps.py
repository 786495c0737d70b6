"""The one loop: ask the suite for a step, perform it, journal it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.engines.base import Loaded
from bench.errors import CouldNotFinish
from bench.records import Exchange, Key, Outcome, Request, Sample, Sampling, Status, now
from bench.runner.watcher import Advance
from bench.store.journal import Journal
from bench.subjects.base import Subject
from bench.suites.base import Step, Suite

# An engine that keeps refusing or timing out is given up on, rather than asked all night.
MOST_FAULTS_IN_A_ROW = 3
SLOW_FAILURE_S = 30.0
SAME_FAILURES_AT_START = 5

_STATUS: dict[Outcome, Status] = {"stop": "ok", "limit": "hit_limit", "loop": "looped"}


@dataclass
class Steps:
    suite: Suite
    subject: Subject
    sampling: Sampling
    loaded: Callable[[], Loaded | None]
    with_tools: bool
    longest_context: int | None

    def remaining(self, done: dict[Key, Sample]) -> float:
        return self.suite.remaining(done, self.longest_context)

    def perform(self, journal: Journal, done: dict[Key, Sample], advance: Advance) -> None:
        faults = 0
        new: list[Sample] = []
        for step in self.suite.steps(done, self.sampling):
            if step.key in done and done[step.key].status != "failed":
                continue
            case, repeat, phase = step.key
            doing = f"{case}, {'sample' if phase == 'measure' else phase} {repeat}"
            advance(doing, self.remaining(done))
            sample = self._sample(step, done)
            journal.append(sample)
            # Only calibration looks back at replies, and a night's answers would fill memory.
            kept = sample if step.request.timed else sample.model_copy(update={"exchanges": []})
            done[step.key] = kept

            last = sample.exchanges[-1]
            slow = (sample.ended_at - sample.started_at).total_seconds() > SLOW_FAILURE_S
            faults = faults + 1 if sample.status == "failed" and (last.fault or slow) else 0
            if last.fault == "down" or faults == MOST_FAULTS_IN_A_ROW:
                raise CouldNotFinish(f"Gave up after repeated failures: {sample.detail}")
            if len(done) <= SAME_FAILURES_AT_START and _all_fail_alike(new := [*new, sample]):
                raise CouldNotFinish(f"Every request fails in the same way: {sample.detail}")

    def _sample(self, step: Step, done: dict[Key, Sample]) -> Sample:
        started_at = now()
        exchanges = self.subject.answer(self._fitted(step.request))
        last, loaded = exchanges[-1], self.loaded()
        sample = Sample(
            **step.key._asdict(),
            status=_status(last, step.request),
            detail=last.error,
            started_at=started_at,
            ended_at=now(),
            exchanges=exchanges,
            evidence=step.evidence,
            context_tokens=loaded and loaded.context_tokens,
            gpu_share=loaded and loaded.gpu_share,
        )
        if last.outcome not in _STATUS:
            return sample
        if found := self.suite.gather(sample):
            sample = sample.model_copy(update={"evidence": sample.evidence | found})
        sample = self.suite.assess(sample, done)
        if self.with_tools:
            calls = [call for exchange in exchanges for call in exchange.tool_calls]
            counts = {"tool_calls": len(calls), "tool_errors": sum(bool(c.fault) for c in calls)}
            values = {name: float(count) for name, count in counts.items()} | sample.values
            sample = sample.model_copy(update={"values": values})
        return sample

    def _fitted(self, request: Request) -> Request:
        """The tool loop cuts results to the context, so it must know what there really is."""
        loaded = self.loaded() if self.with_tools else None
        if loaded is None or loaded.context_tokens is None:
            return request
        context = min(loaded.context_tokens, self.suite.context_tokens)
        return request.model_copy(update={"context_tokens": context})


def _all_fail_alike(samples: list[Sample]) -> bool:
    outcomes = {(sample.status, sample.detail) for sample in samples}
    return len(samples) == SAME_FAILURES_AT_START and outcomes == {("failed", samples[0].detail)}


def _status(last: Exchange, request: Request) -> Status:
    # That a length does not fit is a result. A question that does not fit has not been answered.
    if request.timed and last.outcome in ("beyond_context", "out_of_memory"):
        return last.outcome
    return _STATUS.get(last.outcome, "failed")
