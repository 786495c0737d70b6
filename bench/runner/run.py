"""One suite on one subject, from its header to its end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bench import __version__
from bench.analysis.guard import Planned
from bench.analysis.naming import engine_name, hardware_name, subject_name
from bench.engines import setting_name
from bench.engines.base import DoesNotFit
from bench.errors import BenchError
from bench.judge import AWAITS_JUDGE
from bench.records import COUNTED, End, Exchange, Hardware, Header, Job, Key, Sample, Setup, now
from bench.runner import power
from bench.runner.conditions import RigWatch
from bench.runner.reporter import Reporter
from bench.runner.sample_log import SampleLog
from bench.runner.scheduler import Scheduler, WatchedModel
from bench.runner.slots import load_for_parallel, suggest_parallel, tell_parallel, wanted_parallel
from bench.runner.tasks import Task
from bench.runner.time_left import LaterRuns, RunClock
from bench.store.journal import Journal
from bench.subjects.base import Subject
from bench.subjects.model import ModelSubject

_LOAD = Key("load", 1, "load")


class SuiteRun:
    """Call `load`, then `header` for a new run, then `perform`."""

    def __init__(self, task: Task, subject: Subject, name: str | None, reporter: Reporter) -> None:
        self.task = task
        self.name = name  # The model as it was typed. None for a target.
        self._subject = subject
        self._model = subject if isinstance(subject, ModelSubject) else None
        self._sampling = task.sampling(name)
        self._reporter = reporter
        self._parallel = 1
        self.does_not_fit: str | None = None  # The engine's words, for a value of a sweep.

    def load(self, earlier: Header | None) -> Planned:
        """Get the subject ready, and describe what is about to run."""
        # A resumed run goes on as it began, so that its answers are all timed or all untimed.
        wanted = earlier.parallel if earlier else wanted_parallel(self.task)
        if self._model is None:
            self._parallel = 1 if wanted == "auto" else wanted
            return self.task.describe(self._subject, self.name)

        job, context_tokens = self.task.context.job, self.task.suite.context_tokens
        has_run_a_suite = self._model.was_loaded
        try:
            self._parallel = load_for_parallel(self._model, context_tokens, wanted)
        except DoesNotFit as error:
            if earlier or not job.swept:
                raise
            self.does_not_fit = str(error)
            return with_asked_settings(self.task.describe(self._model, self.name), job)
        if has_run_a_suite:
            self._model.refresh()
        return self.task.describe(self._model, self.name)

    def header(self, planned: Planned, plan: list[Job], prepared_s: float) -> Header:
        model = self._model
        return Header(
            started_at=now(),
            bench_version=__version__,
            rig=model.rig.name if model else None,
            private_names=model.private_names if model else [],
            setup=planned.setup,
            recipe=planned.recipe,
            job=self.task.context.job,
            job_suite=self.task.context.name,
            job_model=self.name,
            parallel=self._parallel,
            plan=plan,
            work=self.task.suite.remaining({}, longest_context(planned.setup)),
            prepared_s=prepared_s,
        )

    def perform(
        self, header: Header, journal: Journal, earlier: dict[Key, Sample], later: LaterRuns
    ) -> None:
        self._announce(header)
        if self.does_not_fit is not None:
            _record_does_not_fit(header, journal, self.does_not_fit)
            return
        # Starting over gives a run whose samples were all unusable its spare samples back.
        is_exhausted = self.task.suite.complete(earlier) and not _has_a_result(earlier)
        log = SampleLog(journal, {} if is_exhausted else earlier, self._model)
        try:
            with self._watched(header, journal) as watched:
                self._record_cold_load(header, log)
                self._take_samples(header, watched, log, later)
                if watched:
                    self._measure_power(watched, log)
            log.check_setup()
        except (BenchError, KeyboardInterrupt) as error:
            with suppress(BenchError):
                journal.append(_end(str(error) or "Interrupted."))
            raise
        journal.append(_end(self._why_incomplete(log.done)))

    @contextmanager
    def _watched(self, header: Header, journal: Journal) -> Iterator[WatchedModel | None]:
        model = self._model
        if model is None:
            yield None
            return
        watch = RigWatch(model, self.task.context.job, self._reporter.say)
        with power.telemetry(model.rig, header.setup.hardware, journal) as sensors:
            yield WatchedModel(model, watch, sensors)

    def _announce(self, header: Header) -> None:
        setup, suite, say = header.setup, self.task.suite, self._reporter.say
        line = f"Run {header.id}: {header.recipe.suite}, {subject_name(setup)}"
        if setup.engine:
            line += f" on {engine_name(setup.engine)}, {hardware_name(setup.hardware)}"
            line += _hardware_caveat(setup.hardware)
        say(line)
        if self.does_not_fit is not None:
            say(f"It does not fit, which is recorded as its result: {self.does_not_fit}")
            return
        loaded = self._model.loaded if self._model else None
        if loaded and loaded.context_tokens and loaded.context_tokens < suite.context_tokens:
            say(
                f"The context of {loaded.context_tokens:,} tokens is short of the "
                f"{suite.context_tokens:,} that this suite may need with its limit of "
                f"{suite.sampling.max_tokens:,}."
            )
        if setup.not_applied:
            say(f"Not applied by this engine or model: {', '.join(setup.not_applied)}.")
        tell_parallel(self.task, self._parallel, bool(loaded and loaded.slots), say)

    def _record_cold_load(self, header: Header, log: SampleLog) -> None:
        wanted = any(metric.name == "load_s" for metric in header.recipe.metrics)
        seconds = self._model.cold_load_s if self._model else None
        recorded = _LOAD in log.done and log.done[_LOAD].status == "ok"
        if wanted and seconds is not None and not recorded:
            times = {"started_at": header.started_at, "ended_at": now()}
            log.keep([Sample(**_LOAD._asdict(), **times, status="ok", values={"load_s": seconds})])

    def _take_samples(
        self, header: Header, watched: WatchedModel | None, log: SampleLog, later: LaterRuns
    ) -> None:
        suite, job = self.task.suite, self.task.context.job
        power_s = 0.0
        if watched and suite.sustained(log.done, self._sampling):
            power_s = power.expected_s(watched.sensors, job.sustain_s, log.done)
        clock = RunClock(suite, log.done, longest_context(header.setup), power_s, later)
        title = f"{header.recipe.suite}, {subject_name(header.setup)}"
        started = time.monotonic()
        with self._reporter.progress(title) as show:

            def announce(doing: str) -> None:
                show(clock.progress(doing))

            keeps_times = header.parallel == 1
            scheduler = Scheduler(
                self.task, self._subject, watched, log, self._parallel, keeps_times, announce
            )
            scheduler.run(self._sampling)
        suggest_parallel(self.task, self._model, time.monotonic() - started, self._reporter.say)

    def _measure_power(self, watched: WatchedModel, log: SampleLog) -> None:
        suite = self.task.suite
        first = suite.sustained(log.done, self._sampling)
        if first is None:
            return

        def ask() -> Exchange:
            # Made anew each time, so that no cache serves it.
            request = suite.sustained(log.done, self._sampling) or first
            return self._subject.answer(request)[-1]

        seconds, reporter = self.task.context.job.sustain_s, self._reporter
        if power.expected_s(watched.sensors, seconds, log.done):
            watched.model.make_ready(first)  # No load may fall inside a stretch.
        for sample in power.measure_power(
            watched.sensors, ask, seconds, reporter.say, reporter.ask, watched.watch, log.done
        ):
            log.keep([sample])

    def _why_incomplete(self, done: dict[Key, Sample]) -> str | None:
        if not self.task.suite.complete(done):
            failed = [sample for sample in done.values() if sample.status == "failed"]
            if not failed:
                return "Some of its samples are still to be taken."
            return f"{len(failed)} of its requests failed. The last: {failed[-1].detail}"
        # In a sweep, that a value leaves no room for any prompt is a result.
        never_fitted = any(sample.status == "out_of_memory" for sample in done.values())
        if not _has_a_result(done) and not (never_fitted and self.task.context.job.swept):
            return "None of its samples could be averaged. `bench show --samples` says why."
        return power.unfinished(done) or (AWAITS_JUDGE if self.task.judge else None)


def with_asked_settings(planned: Planned, job: Job) -> Planned:
    """Until a model is loaded no engine reports its settings, so the job's own stand in."""
    asked = {setting_name(key): value for key, value in job.settings.items()}
    setup = planned.setup.model_copy(update={"settings": asked | planned.setup.settings})
    return Planned(setup, planned.recipe)


def longest_context(setup: Setup) -> int | None:
    return setup.model.context_tokens if setup.model else None


def _has_a_result(done: dict[Key, Sample]) -> bool:
    for sample in done.values():
        if sample.phase == "measure" and sample.status in COUNTED and sample.values:
            return True
    return False


def _end(why_incomplete: str | None) -> End:
    status = "incomplete" if why_incomplete else "complete"
    return End(at=now(), status=status, detail=why_incomplete)


def _record_does_not_fit(header: Header, journal: Journal, reason: str) -> None:
    times = {"started_at": header.started_at, "ended_at": now()}
    samples = [
        Sample(case=case.id, status="out_of_memory", detail=reason, **times)
        for case in header.recipe.cases
    ]
    journal.append(*samples, _end(None))


def _hardware_caveat(hardware: Hardware) -> str:
    if hardware.origin == "unknown":
        return " (give the engine a rig in bench.toml, with `ssh` or `gpus`)"
    if "declared" in (hardware.origin, hardware.placement):
        return " (declared, not measured)"
    if hardware.placement == "partial":
        return " (partly on the GPU)"
    return ""
