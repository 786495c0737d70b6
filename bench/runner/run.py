"""One suite on one subject, from its header to its end."""

from contextlib import suppress

from bench import __version__
from bench.analysis.guard import Mismatch, Planned, changes
from bench.analysis.naming import engine_name, hardware_name, subject_name
from bench.errors import BenchError, Refused
from bench.judge import AWAITS_JUDGE
from bench.records import COUNTED, End, Hardware, Header, Key, Sample, now
from bench.runner.conditions import open_watch
from bench.runner.power import Telemetry, measure_power, telemetry
from bench.runner.steps import take_samples
from bench.runner.tasks import Task
from bench.runner.watcher import Watcher
from bench.store.journal import Journal
from bench.subjects.base import Subject
from bench.subjects.model import ModelSubject

_LOAD = Key("load", 1, "load")


class OneRun:
    def __init__(self, task: Task, subject: Subject, name: str | None, watcher: Watcher) -> None:
        self.task = task
        self.subject = subject
        self.model = subject if isinstance(subject, ModelSubject) else None
        self.name = name  # The model as it was typed. None for a target.
        self.sampling = task.sampling(name)
        self.watcher = watcher

    def header(self, earlier: Header | None, siblings: list[Header]) -> Header:
        """Load the model and describe the run, or check that it is still the earlier one.

        `siblings` are the runs that its command made before it was interrupted.
        """
        task, model = self.task, self.model
        if model and task.suite.loads_model:
            model.load_most(task.suite.context_tokens)
        plan = task.plan(self.subject, self.name)
        for before in [earlier] if earlier else siblings:
            changed = _changes(before, plan) if earlier else self._sibling_changes(before, plan)
            if changed:
                raise Refused(
                    f"The setup has changed since run {before.id}: "
                    f"{'; '.join(map(str, changed))}. Put it back, or start a new run."
                )
        return earlier or Header(
            started_at=now(),
            bench_version=__version__,
            rig=model.rig.name if model else None,
            private_names=model.private_names if model else [],
            setup=plan.setup,
            recipe=plan.recipe,
            job=task.context.job,
            job_suite=task.context.name,
            job_model=self.name,
        )

    def _sibling_changes(self, sibling: Header, plan: Planned) -> list[Mismatch]:
        """The differences in what two runs of one command should have in common."""
        ours, theirs = plan.setup.engine, sibling.setup.engine
        shared = set()
        if sibling.job_model == self.name:
            shared = {"gpu", "engine", "engine_version", "model_sha256"}
        # One command may name both a model of Ollama's and a file that we serve ourselves.
        elif ours and theirs and ours.name == theirs.name:
            shared = {"engine_version"}
        return [change for change in changes(sibling, plan) if change.name in shared]

    def perform(self, header: Header, journal: Journal, earlier: dict[Key, Sample]) -> None:
        # Starting over gives a run whose samples were all unusable its spare samples back.
        done = earlier if _has_a_result(earlier) else {}
        self._announce(header)
        try:
            if self.model:
                with telemetry(self.model.rig, header.setup.hardware, journal) as sensors:
                    _record_cold_load(self.model, header, journal, done)
                    self._take_samples(header, journal, done)
                    self._measure_power(sensors, journal, done)
            else:
                self._take_samples(header, journal, done)
        except (BenchError, KeyboardInterrupt) as error:
            with suppress(BenchError):
                journal.append(_end(str(error) or "Interrupted."))
            raise
        journal.append(_end(self._why_incomplete(done)))

    def _why_incomplete(self, done: dict[Key, Sample]) -> str | None:
        if not self.task.suite.complete(done):
            failed = [sample for sample in done.values() if sample.status == "failed"]
            return f"{len(failed)} of its requests failed. The last: {failed[-1].detail}"
        if not _has_a_result(done):
            return "None of its samples could be averaged. `bench show --samples` says why."
        return AWAITS_JUDGE if self.task.judge else None

    def _announce(self, header: Header) -> None:
        setup, suite, say = header.setup, self.task.suite, self.watcher.say
        line = f"Run {header.id}: {header.recipe.suite}, {subject_name(setup)}"
        if setup.engine:
            line += f" on {engine_name(setup.engine)}, {hardware_name(setup.hardware)}"
            line += _hardware_caveat(setup.hardware)
        say(line)
        context = self.model.loaded.context_tokens if self.model and self.model.loaded else None
        if context is not None and context < suite.context_tokens:
            say(
                f"The context of {context:,} tokens is short of the {suite.context_tokens:,} that "
                f"this suite may need with its limit of {suite.sampling.max_tokens:,}."
            )
        if setup.not_applied:
            say(f"Not applied by this engine or model: {', '.join(setup.not_applied)}.")

    def _take_samples(self, header: Header, journal: Journal, done: dict[Key, Sample]) -> None:
        title = f"{header.recipe.suite}, {subject_name(header.setup)}"
        longest = header.setup.model.context_tokens if header.setup.model else None
        with self.watcher.progress(title, lambda: self.task.suite.remaining(done, longest)) as step:
            take_samples(self.task, self.subject, self.sampling, journal, done, step)

    def _measure_power(self, sensors: Telemetry, journal: Journal, done: dict[Key, Sample]) -> None:
        sustained = self.task.suite.sustained
        job, say = self.task.context.job, self.watcher.say
        if not self.model or not (first := sustained(done, self.sampling)):
            return
        with open_watch(self.model, job, say) as watch:
            for sample in measure_power(
                sensors,
                # Made anew each time, so that no cache serves it.
                lambda: self.subject.answer(sustained(done, self.sampling) or first)[-1],
                job.sustain_s,
                say,
                self.watcher.ask,
                watch,
                done,
            ):
                journal.append(sample)


def _has_a_result(done: dict[Key, Sample]) -> bool:
    return any(sample.phase == "measure" and sample.status in COUNTED for sample in done.values())


def _end(why_incomplete: str | None) -> End:
    status = "incomplete" if why_incomplete else "complete"
    return End(at=now(), status=status, detail=why_incomplete)


def _changes(before: Header, after: Planned) -> list[Mismatch]:
    """`--sampling recommended` is one policy in a comparison, but a run has one set of values."""
    old, new = before.setup.sampling, after.setup.sampling
    resampled = [Mismatch("sampling", str(old), str(new))] if old != new else []
    return changes(before, after) or resampled


def _record_cold_load(
    model: ModelSubject, header: Header, journal: Journal, done: dict[Key, Sample]
) -> None:
    wanted = any(metric.name == "load_s" for metric in header.recipe.metrics)
    if wanted and model.cold_load_s is not None and _LOAD not in done:
        sample = Sample(
            **_LOAD._asdict(),
            status="ok",
            started_at=header.started_at,
            ended_at=now(),
            values={"load_s": model.cold_load_s},
        )
        journal.append(sample)
        done[_LOAD] = sample


def _hardware_caveat(hardware: Hardware) -> str:
    if hardware.origin == "unknown":
        return " (give the engine a rig in bench.toml, with `ssh` or `gpus`)"
    if "declared" in (hardware.origin, hardware.placement):
        return " (declared, not measured)"
    return " (partly on the GPU)" if hardware.placement == "partial" else ""
