"""A whole command: for each model in turn, load it, run every suite, and unload it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bench.analysis.guard import FOLLOWS, Described, Planned, changes
from bench.config import Config
from bench.errors import BenchError, CouldNotFinish, Refused
from bench.files import Home
from bench.records import End, Header, Job, now
from bench.runner.gate import check_minimums
from bench.runner.run import AWAITS_JUDGE, OneRun
from bench.runner.tasks import Task, prepare
from bench.runner.watcher import Watcher
from bench.store.database import open_database
from bench.store.journal import Journal, Run, journal_path, read_journal
from bench.subjects.base import Subject
from bench.suites.base import Order

if TYPE_CHECKING:
    from bench.subjects.model import ModelSubject

# What `--like` must find unchanged before it spends any time on the GPU.
_LIKE = ("suite_sha256", "model_sha256", "engine", "engine_version")

Entry = tuple[str | None, str | None]  # A suite and a model, as the job names them.


@dataclass
class JobRunner:
    job: Job
    home: Home
    config: Config
    watcher: Watcher
    runs: dict[Entry, str] = field(default_factory=dict)  # Ids; given when resuming.
    like: Described | None = None
    failures: list[BenchError] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._resumed: dict[Entry, Header] = {}
        self._answered: set[Entry] = set()
        for entry in self.runs:
            run = self._read(entry)
            self._resumed[entry] = run.header
            if run.complete or _awaits_judge(run):
                self._answered.add(entry)

    def run(self) -> None:
        """One model's failure is noted in `failures`, and does not stop the others."""
        with ExitStack() as stack:
            tasks = self._tasks(stack)
            if self.job.models:
                from bench.engines import locate
                from bench.runner.turns import turn_on_rigs

                engines = [locate(self.job.engine, m, self.config)[1] for m in self.job.models]
                stack.enter_context(turn_on_rigs(engines, self.config, self.watcher.say))
            for model in self._usable_subjects():
                with self._noting_failure(model):
                    self._run_subject(model, tasks)
        if self.job.judge:
            with self._noting_failure(self.job.judge):
                self._judge(self.job.judge)

    def plan(self) -> list[Planned]:
        """What would be run, as far as can be told without loading a model."""
        with ExitStack() as stack:
            tasks = self._tasks(stack)
            planned = []
            for name in self.job.models or (None,):
                with self._subject(name) as (subject, model):
                    planned += [self._planned(task, subject, model, name) for task in tasks]
            return planned

    def _read(self, entry: Entry) -> Run:
        return read_journal(journal_path(self.home, self.runs[entry]))

    def _tasks(self, stack: ExitStack) -> list[Task]:
        tasks = []
        for name in self.job.suites:
            resumed = next((h.recipe for h in self._resumed.values() if h.job_suite == name), None)
            order = Order(name, self.job, self.home, self.config, self.watcher.say, resumed)
            tasks.append(prepare(order, stack))
        if self.job.judge:
            with self._model(self.job.judge, {}) as judge:
                model = judge.engine.model
            identity = f"{model.name} (SHA-256 {model.sha256[:12] if model.sha256 else 'unknown'})"
            tasks = [task.judged_by(identity) for task in tasks]
        check_minimums(self.job.minimums, [task.recipe for task in tasks])
        return tasks

    def _usable_subjects(self) -> Sequence[str | None]:
        """A mistyped name is reported now, and not hours later when its turn comes."""
        if len(self.job.models) < 2:
            return self.job.models or (None,)
        usable = []
        for name in self.job.models:
            with self._noting_failure(name):
                if self._unfinished(name):
                    with self._model(name, self.job.settings):
                        usable.append(name)
        return usable

    def _unfinished(self, model: str | None) -> list[str]:
        """The suites that still have something to ask of this model."""
        return [suite for suite in self.job.suites if (suite, model) not in self._answered]

    @contextmanager
    def _noting_failure(self, model: str | None) -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            if len(self.job.models) > 1:
                self.watcher.say(f"{model} is passed over: {error}")
            self.failures.append(error)

    @contextmanager
    def _model(self, name: str, settings: dict[str, str]) -> Iterator["ModelSubject"]:
        from bench.subjects.model import open_model

        say = self.watcher.say
        with open_model(self.job.engine, name, settings, self.home, self.config, say) as model:
            yield model

    @contextmanager
    def _subject(self, name: str | None) -> Iterator[tuple[Subject, "ModelSubject | None"]]:
        if name is None:
            from bench.subjects.targets import open_target

            with open_target(self.job, self.config, self.home, self.watcher.say) as target:
                yield target, None
        else:
            with self._model(name, self.job.settings) as model:
                yield model, model

    def _planned(
        self, task: Task, subject: Subject, model: "ModelSubject | None", name: str | None
    ) -> Planned:
        if self.like and model:
            model.identify(task.suite.context_tokens)
        planned = Planned(task.setup(subject, name), task.recipe)
        changed = changes(self.like, planned) if self.like else []
        if differences := [str(change) for change in changed if change.name in _LIKE]:
            raise Refused(
                f"This would not be like that run: {'; '.join(differences)}. Nothing was measured."
            )
        return planned

    def _run_subject(self, name: str | None, tasks: list[Task]) -> None:
        if not (unfinished := self._unfinished(name)):
            return
        with self._subject(name) as (subject, model):
            for task in tasks:
                if task.order.name in unfinished:
                    self._store_runs()
                    if self.like:
                        self._planned(task, subject, model, name)
                    self._run_one(OneRun(task, subject, model, name, self.watcher))

    def _run_one(self, run: OneRun) -> None:
        entry = (run.task.order.name, run.typed_model)
        earlier_header = self._resumed.get(entry)
        header = run.header(earlier_header, list(self._resumed.values()))
        # Load settings show only now, which is still before the card's time is spent.
        for change in changes(self.like, header) if self.like else ():
            if change.name not in FOLLOWS["gpu"]:
                self.watcher.say(f"Unlike that run, {change}.")
        opened = (
            Journal.reopen(self.home, header.id)
            if earlier_header
            else Journal.create(self.home, header)
        )
        with opened as journal:
            self.runs[entry] = header.id
            # Read under the lock: another `bench resume` may have got here first.
            run.perform(header, journal, self._read(entry).samples if earlier_header else {})

    def _store_runs(self) -> None:
        """Between runs. The last is stored by whoever reads the job's results."""
        if self.runs:
            # The journal is the record, so trouble with the database must not end the job.
            with suppress(BenchError), open_database(self.home, only=list(self.runs.values())):
                pass

    def _judge(self, name: str) -> None:
        from bench.engines import locate
        from bench.runner.judge import judge_run
        from bench.runner.turns import turn_on_rigs

        waiting = [run for entry, run in self.runs.items() if _awaits_judge(self._read(entry))]
        self._store_runs()
        engine = locate(self.job.engine, name, self.config)[1]
        with turn_on_rigs([engine], self.config, self.watcher.say), self._model(name, {}) as judge:
            for run_id in waiting:
                if not judge_run(self.home, run_id, judge, self.watcher.say):
                    raise CouldNotFinish(f"The judge did not answer for all of run {run_id}.")
                with Journal.reopen(self.home, run_id) as journal:
                    journal.append(End(at=now(), status="complete"))


def _awaits_judge(run: Run) -> bool:
    return run.end is not None and run.end.detail == AWAITS_JUDGE
