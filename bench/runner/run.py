"""One suite on one subject, from its header to its end."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bench import __version__
from bench.analysis.guard import Described, Mismatch, Planned, changes
from bench.analysis.naming import hardware_name, subject_name
from bench.errors import BenchError, Refused
from bench.records import End, Header, Key, Sample, Setup, now
from bench.runner.steps import Steps
from bench.runner.tasks import Task
from bench.runner.watcher import Watcher
from bench.store.journal import Journal
from bench.subjects.base import Subject

if TYPE_CHECKING:
    from bench.runner.power import Telemetry
    from bench.subjects.model import ModelSubject

AWAITS_JUDGE = "The judge has not finished."
_LOAD = Key("load", 1, "load")
_POWER = Key("power", 1, "power")


@dataclass
class OneRun:
    task: Task
    subject: Subject
    model: "ModelSubject | None"  # The subject again, unless it is a target.
    typed_model: str | None
    watcher: Watcher

    def header(self, earlier: Header | None, siblings: list[Header]) -> Header:
        """Load the model and describe the run, or check that it is still the earlier one.

        `siblings` are the runs that its command made before it was interrupted.
        """
        task, model, recipe = self.task, self.model, self.task.recipe
        if model:
            model.load_most(task.suite.context_tokens)
        setup = task.setup(self.subject, self.typed_model)
        for before in [earlier] if earlier else siblings:
            changed = _changes(before, Planned(setup, recipe))
            if not earlier:
                shared = self._shared_with(before, setup)
                changed = [change for change in changed if change.name in shared]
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
            setup=setup,
            recipe=recipe,
            job=task.order.job,
            job_suite=task.order.name,
            job_model=self.typed_model,
        )

    def _shared_with(self, sibling: Header, setup: Setup) -> set[str]:
        if sibling.job_model == self.typed_model:
            return {"gpu", "engine", "engine_version", "model_sha256"}
        # One command may name both a model of Ollama's and a file that we serve ourselves.
        ours, theirs = setup.engine, sibling.setup.engine
        return {"engine_version"} if ours and theirs and ours.name == theirs.name else set()

    def perform(self, header: Header, journal: Journal, done: dict[Key, Sample]) -> None:
        self._announce(header)
        try:
            self._measure(header, journal, done)
        except (BenchError, KeyboardInterrupt) as error:
            with suppress(BenchError):
                journal.append(
                    End(at=now(), status="incomplete", detail=str(error) or "Interrupted.")
                )
            raise
        if not self.task.suite.complete(done):
            failed = [sample for sample in done.values() if sample.status == "failed"]
            detail = f"{len(failed)} of its requests failed. The last: {failed[-1].detail}"
            journal.append(End(at=now(), status="incomplete", detail=detail))
        elif self.task.judge:
            journal.append(End(at=now(), status="incomplete", detail=AWAITS_JUDGE))
        else:
            journal.append(End(at=now(), status="complete"))

    def _announce(self, header: Header) -> None:
        setup, suite = header.setup, self.task.suite
        line = f"Run {header.id}: {header.recipe.suite}, {subject_name(setup)}"
        if engine := setup.engine:
            line += f" on {engine.name} {engine.version or '(version unknown)'}"
            line += f", {hardware_name(setup.hardware)}{_standing(header)}"
        self.watcher.say(line)
        context = self.model.loaded.context_tokens if self.model and self.model.loaded else None
        if context is not None and context < suite.context_tokens:
            self.watcher.say(
                f"The context of {context:,} tokens is short of the {suite.context_tokens:,} that "
                f"this suite may need with its limit of {suite.sampling.max_tokens:,}."
            )
        if setup.not_applied:
            self.watcher.say(
                f"Not applied by this engine or model: {', '.join(setup.not_applied)}."
            )

    def _measure(self, header: Header, journal: Journal, done: dict[Key, Sample]) -> None:
        task, model = self.task, self.model
        steps = Steps(
            task.suite,
            task.equip(self.subject),
            task.sampling(self.typed_model),
            loaded=lambda: model.loaded if model else None,
            with_tools=task.toolbox is not None,
            longest_context=header.setup.model.context_tokens if header.setup.model else None,
        )
        with ExitStack() as stack:
            sensors = None
            if model:
                from bench.runner.power import telemetry

                sensors = stack.enter_context(telemetry(model.rig, header.setup.hardware, journal))
                _record_cold_load(model, header, journal, done)
            title = f"{header.recipe.suite}, {subject_name(header.setup)}"
            with self.watcher.progress(title, steps.remaining(done)) as advance:
                steps.perform(journal, done, advance)
            if sensors and _POWER not in done and (sample := self._power(sensors, done)):
                journal.append(sample)

    def _power(self, sensors: "Telemetry", done: dict[Key, Sample]) -> Sample | None:
        from bench.runner.power import measure_power

        suite, sampling = self.task.suite, self.task.sampling(self.typed_model)
        request = suite.sustained(done, sampling)
        if request is None:
            return None
        return measure_power(
            sensors,
            lambda: self.subject.answer(suite.sustained(done, sampling) or request)[-1],
            self.task.order.job.sustain_s,
            self.watcher.say,
            self.watcher.ask,
        )


def _changes(before: Described, after: Described) -> list[Mismatch]:
    """`--sampling recommended` is one policy in a comparison, but a run has one set of values."""
    old, new = before.setup.sampling, after.setup.sampling
    resampled = [Mismatch("sampling", str(old), str(new))] if old != new else []
    return changes(before, after) or resampled


def _record_cold_load(
    model: "ModelSubject", header: Header, journal: Journal, done: dict[Key, Sample]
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


def _standing(header: Header) -> str:
    hardware = header.setup.hardware
    if hardware.origin == "unknown":
        return " (give the engine a rig in bench.toml, with `ssh` or `gpus`)"
    if "declared" in (hardware.origin, hardware.placement):
        return " (declared, not measured)"
    return " (partly on the GPU)" if hardware.placement == "partial" else ""
