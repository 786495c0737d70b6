"""A whole command: for each model in turn, load it, run every suite, and unload it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager, suppress
from pathlib import Path

from bench.analysis.guard import FOLLOWS, Described, Planned, changes
from bench.config import load_config
from bench.errors import BenchError, Refused
from bench.files import Home
from bench.gate.results import check_minimums
from bench.judge import awaits_judge, judge_run
from bench.records import Job
from bench.runner.run import OneRun
from bench.runner.tasks import Task, prepare
from bench.runner.turns import turn_on_rigs
from bench.runner.watcher import Watcher
from bench.store.database import open_database
from bench.store.journal import Journal, Run, journal_path, read_journal
from bench.subjects.base import Subject
from bench.subjects.model import ModelSubject, open_model
from bench.suites.base import SuiteContext

# What `--like` must find unchanged before it spends any time on the GPU.
_LIKE = ("suite_sha256", "model_sha256", "engine", "engine_version")


class JobRunner:
    def __init__(
        self,
        job: Job,
        home: Home,
        watcher: Watcher,
        *,
        resumed: Sequence[str] = (),
        like: Described | None = None,
    ) -> None:
        self.job, self.home, self.watcher, self.like = job, home, watcher, like
        self.config = load_config(home)
        self.run_ids = list(resumed)  # Of every run that the job has made so far.
        self.failures: list[BenchError] = []
        # Both by suite and model, as the job names them.
        self._resumed = {}
        self._answered = set()
        for run in map(self._read, resumed):
            entry = (run.header.job_suite, run.header.job_model)
            self._resumed[entry] = run.header
            if run.complete or awaits_judge(run):
                self._answered.add(entry)

    def run(self) -> None:
        """One model's failure is noted in `failures`, and does not stop the others."""
        with self._where_typed():
            with self._tasks() as tasks, self._turn_on_rigs(self.job.models):
                for name in self._usable_subjects():
                    with self._noting_failure(name):
                        self._run_subject(name, tasks)
            if self.job.judge:
                with self._noting_failure(self.job.judge):
                    self._judge(self.job.judge)

    def plan(self) -> list[Planned]:
        """What would be run, as far as can be told without loading a model."""
        planned = []
        with self._where_typed(), self._tasks() as tasks:
            for name in self.job.models or (None,):
                with self._subject(name) as subject:
                    for task in tasks:
                        self._refuse_if_unlike(task, subject, name)
                        planned.append(task.plan(subject, name))
        return planned

    def _read(self, run_id: str) -> Run:
        return read_journal(journal_path(self.home, run_id))

    def _where_typed(self) -> AbstractContextManager[None]:
        folder = Path(self.job.folder or ".")
        return chdir(folder if folder.is_dir() else ".")

    def _turn_on_rigs(self, models: list[str]) -> AbstractContextManager[None]:
        return turn_on_rigs(self.job.engine, models, self.config, self.watcher.say)

    def _model(self, name: str, settings: dict[str, str]) -> AbstractContextManager[ModelSubject]:
        return open_model(self.job.engine, name, settings, self.home, self.config, self.watcher.say)

    def _subject(self, name: str | None) -> AbstractContextManager[Subject]:
        """The model of that name, or for None the job's target."""
        if name is not None:
            return self._model(name, self.job.settings)
        from bench.subjects.targets import open_target

        return open_target(self.job, self.config, self.home, self.watcher.say)

    @contextmanager
    def _tasks(self) -> Iterator[list[Task]]:
        recipes = {suite: header.recipe for (suite, _), header in self._resumed.items()}
        with ExitStack() as stack:
            contexts = (
                SuiteContext(
                    name, self.job, self.home, self.config, self.watcher.say, recipes.get(name)
                )
                for name in self.job.suites
            )
            tasks = [prepare(context, stack) for context in contexts]
            if self.job.judge:
                with self._model(self.job.judge, {}) as judge:
                    tasks = [task.judged_by(judge.engine.model) for task in tasks]
            check_minimums(self.job.minimums, [task.recipe for task in tasks])
            yield tasks

    @contextmanager
    def _noting_failure(self, model: str | None) -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            if len(self.job.models) > 1:
                self.watcher.say(f"{model} is passed over: {error}")
            self.failures.append(error)

    def _usable_subjects(self) -> list[str | None]:
        """Those with something left to answer. A mistyped name is reported now, not in hours."""
        unfinished = [
            name
            for name in self.job.models or (None,)
            if any((suite, name) not in self._answered for suite in self.job.suites)
        ]
        if len(unfinished) < 2:
            return unfinished
        usable = []
        for name in unfinished:
            with self._noting_failure(name), self._subject(name):
                usable.append(name)
        return usable

    def _refuse_if_unlike(self, task: Task, subject: Subject, name: str | None) -> None:
        if self.like is None:
            return
        if isinstance(subject, ModelSubject):
            subject.identify(task.suite.context_tokens)
        changed = changes(self.like, task.plan(subject, name))
        if differences := [str(change) for change in changed if change.name in _LIKE]:
            raise Refused(
                f"This would not be like that run: {'; '.join(differences)}. Nothing was measured."
            )

    def _run_subject(self, name: str | None, tasks: list[Task]) -> None:
        with self._subject(name) as subject:
            for task in tasks:
                if (task.context.name, name) not in self._answered:
                    self._store_runs()
                    self._refuse_if_unlike(task, subject, name)
                    self._run_one(OneRun(task, subject, name, self.watcher))

    def _run_one(self, run: OneRun) -> None:
        earlier = self._resumed.get((run.task.context.name, run.name))
        header = run.header(earlier, list(self._resumed.values()))
        # Load settings show only now, which is still before the card's time is spent.
        for change in changes(self.like, header) if self.like else ():
            if change.name not in FOLLOWS["gpu"]:
                self.watcher.say(f"Unlike that run, {change}.")
        if earlier:
            with Journal.reopen(self.home, header.id) as journal:
                # Read under the lock: another `bench resume` may have got here first.
                run.perform(header, journal, self._read(header.id).samples)
        else:
            with Journal.create(self.home, header) as journal:
                self.run_ids.append(header.id)
                run.perform(header, journal, {})

    def _store_runs(self) -> None:
        """Between runs. The last is stored by whoever reads the job's results."""
        if self.run_ids:
            # The journal is the record, so trouble with the database must not end the job.
            with suppress(BenchError), open_database(self.home, only=self.run_ids):
                pass

    def _judge(self, name: str) -> None:
        waiting = [run_id for run_id in self.run_ids if awaits_judge(self._read(run_id))]
        self._store_runs()
        with self._turn_on_rigs([name]), self._model(name, {}) as judge:
            for run_id in waiting:
                judge_run(self.home, run_id, judge, self.watcher.say)
