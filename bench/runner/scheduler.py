"""The one loop: ask the suite for a step, perform it, journal it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from bench.records import Exchange, Key, Outcome, Request, Sample, Sampling, Status, now
from bench.runner.conditions import RigWatch
from bench.runner.crowd import measure_crowd
from bench.runner.failures import FailureStreak
from bench.runner.power import Sensors
from bench.runner.sample_log import SampleLog
from bench.runner.tasks import Task
from bench.runner.thinking import ThinkingCheck
from bench.subjects.base import Subject
from bench.subjects.in_flight import in_flight
from bench.subjects.model import ModelSubject
from bench.suites.base import Batch, CrowdStep, ProgramStep, Step
from bench.suites.questions import tool_counts

_ANSWERED: dict[Outcome, Status] = {"stop": "ok", "limit": "hit_limit", "loop": "looped"}
_TIME_UNITS = ("s", "tok/s")


@dataclass(frozen=True)
class WatchedModel:
    """A model, with what observes its rig during one run."""

    model: ModelSubject
    watch: RigWatch
    sensors: Sensors


class Scheduler:
    """Performs a suite's steps. Only requests are made in other threads: all else happens here."""

    def __init__(
        self,
        task: Task,
        subject: Subject,
        watched: WatchedModel | None,
        log: SampleLog,
        parallel: int,
        keeps_times: bool,
        announce: Callable[[str], None],
    ) -> None:
        """`watched` is None for a target. `announce` is told what is about to be asked."""
        self._task = task
        self._subject = task.with_tools(subject)
        self._watched = watched
        self._log = log
        self._parallel = parallel
        self._keeps_times = keeps_times
        self._announce = announce
        self._failures = FailureStreak(parallel, has_answered=_has_an_answer(log.done.values()))
        self._thinking = ThinkingCheck(task.context.job, log.done.values())

    def run(self, sampling: Sampling) -> None:
        """Take every sample that is missing or failed."""
        for step in self._task.suite.steps(self._log.done, sampling):
            if isinstance(step, Batch):
                self._run_batch(step)
            elif isinstance(step, CrowdStep):
                self._run_crowd(step)
            elif self._is_wanted(step.key):
                self._announce(_words_for(step.key))
                if isinstance(step, ProgramStep):
                    self._run_program(step)
                else:
                    self._run_step(step)
        self._thinking.conclude()

    def _is_wanted(self, key: Key) -> bool:
        sample = self._log.done.get(key)
        return sample is None or sample.status == "failed"

    def _run_step(self, step: Step) -> None:
        if self._watched and step.request.timed:
            sample = self._timed_sample(step, self._watched)
        else:
            sample = self._assess(self._ask(step))
        self._keep([sample], timed=step.request.timed)

    def _timed_sample(self, step: Step, watched: WatchedModel) -> Sample:
        """The model is loaded and checked first, so that neither is timed or watched."""
        is_measured = step.key.phase == "measure"
        if is_measured:
            watched.watch.wait_for_quiet()
        if step.fresh_load:
            watched.model.unload()
        refusal = watched.model.make_ready(step.request)
        if refusal and refusal.fault is None:
            return self._sample(step, now(), [refusal])
        self._log.check_setup_if_due()
        if is_measured:
            return watched.watch.sample(lambda: self._ask(step), self._assess)
        return self._assess(self._ask(step))

    def _run_batch(self, batch: Batch) -> None:
        crowded_out: list[Step] = []

        def ask(step: Step) -> tuple[Step, Sample]:
            return step, self._ask(step)

        for answers in in_flight(self._announced(batch.steps), ask, self._parallel):
            samples = []
            for step, sample in answers:
                if self._parallel > 1 and _ran_out_of_room(step.request, sample.exchanges[-1]):
                    crowded_out.append(step)
                else:
                    samples.append(self._assess(sample))
            self._keep(samples)
        # Some servers share one context between their slots. Alone, these get what a serial run
        # would have given them.
        for step in self._announced(crowded_out):
            self._run_step(step)

    def _announced(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if self._is_wanted(step.key):
                self._announce(_words_for(step.key))
                yield step

    def _run_program(self, step: ProgramStep) -> None:
        assert self._watched
        model = self._watched.model
        if step.unload_first:
            self._log.check_setup()  # Settings can be read only while it is loaded.
            model.unload()
        self._log.keep(step.run(model.engine, model.rig))
        self._log.check_setup_if_due()

    def _run_crowd(self, step: CrowdStep) -> None:
        assert self._watched
        model, watch = self._watched.model, self._watched.watch
        self._announce(f"{step.users} at once")
        watch.wait_for_quiet()
        self._log.keep(measure_crowd(step, model, watch, self._watched.sensors))
        self._log.check_setup_if_due()

    def _keep(self, samples: list[Sample], *, timed: bool = False) -> None:
        # Only suites of timed requests look back at their replies.
        self._log.keep(samples, with_exchanges=timed)
        for sample in samples:
            self._failures.note(sample)
            self._thinking.note(sample)
        self._log.check_setup_if_due()

    def _ask(self, step: Step) -> Sample:
        request = step.request
        loaded = self._watched.model.loaded if self._watched else None
        if self._task.toolbox and loaded and loaded.context_tokens:
            # The tool loop cuts results to the context, so it must know what there really is.
            context = min(loaded.context_tokens, self._task.suite.context_tokens)
            request = request.model_copy(update={"context_tokens": context})
        started_at = now()
        return self._sample(step, started_at, self._subject.answer(request))

    def _sample(self, step: Step, started_at: datetime, exchanges: list[Exchange]) -> Sample:
        loaded = self._watched.model.loaded if self._watched else None
        return Sample(
            **step.key._asdict(),
            status=_status(step.request, exchanges[-1]),
            detail=exchanges[-1].error,
            started_at=started_at,
            ended_at=now(),
            exchanges=exchanges,
            evidence=step.evidence,
            context_tokens=loaded.context_tokens if loaded else None,
            gpu_share=loaded.gpu_share if loaded else None,
        )

    def _assess(self, sample: Sample) -> Sample:
        if sample.exchanges[-1].outcome not in _ANSWERED:
            return sample
        suite = self._task.suite
        evidence = suite.gather(sample)
        if evidence:
            sample = sample.model_copy(update={"evidence": sample.evidence | evidence})
        sample = suite.assess(sample, self._log.done)
        if self._task.toolbox:
            sample = sample.model_copy(update={"values": tool_counts(sample) | sample.values})
        if not self._keeps_times:
            sample = self._without_times(sample)
        return sample

    def _without_times(self, sample: Sample) -> Sample:
        """An answer that shared the engine says nothing about the speed that one user gets."""
        values, sources = dict(sample.values), dict(sample.sources)
        for metric in self._task.recipe.metrics:
            if metric.unit in _TIME_UNITS:
                values.pop(metric.name, None)
                sources.pop(metric.name, None)
        return sample.model_copy(update={"values": values, "sources": sources})


def _words_for(key: Key) -> str:
    kind = "sample" if key.phase == "measure" else key.phase
    return f"{key.case}, {kind} {key.repeat}"


def _has_an_answer(samples: Iterable[Sample]) -> bool:
    return any(sample.phase != "load" and sample.status != "failed" for sample in samples)


def _status(request: Request, last: Exchange) -> Status:
    # That a length does not fit is a result. A question that does not fit has not been answered.
    if request.timed and last.outcome in ("beyond_context", "out_of_memory"):
        return last.outcome
    return _ANSWERED.get(last.outcome, "failed")


def _ran_out_of_room(request: Request, last: Exchange) -> bool:
    """Whether the context or the memory ended a reply before its token limit did."""
    if last.outcome == "limit" and last.output_tokens is not None:
        return last.output_tokens < request.sampling.max_tokens
    return last.outcome in ("beyond_context", "out_of_memory")
