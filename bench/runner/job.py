"""One job: for each model in turn, load it, run every suite, and unload it."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager, suppress
from pathlib import Path

from bench.analysis.guard import Planned
from bench.config import load_config
from bench.errors import BenchError
from bench.gate.results import check_minimums
from bench.judge import awaits_judge
from bench.records import Header, Job
from bench.runner import likeness
from bench.runner.estimates import ExpectedRun
from bench.runner.judging import judge_checked, judge_identity
from bench.runner.ledger import Ledger
from bench.runner.reporter import Reporter
from bench.runner.run import SuiteRun, longest_context
from bench.runner.slots import wanted_parallel
from bench.runner.tasks import Task, prepare
from bench.runner.turns import turn_on_rigs
from bench.store.database import open_database
from bench.store.journal import Journal
from bench.subjects.base import Subject
from bench.subjects.model import ModelSubject, open_model
from bench.suites.base import SuiteContext


class JobRunner:
    """A model's failure is noted in the ledger, and does not stop the other models."""

    def __init__(self, job: Job, ledger: Ledger, reporter: Reporter) -> None:
        self._job = job
        self._ledger = ledger
        self._reporter = reporter
        self._home = ledger.home
        self._config = load_config(ledger.home)

    def check(self) -> None:
        """Find every fault that shows without a load, and note the runs to expect."""
        with self._where_typed(), self._tasks() as tasks:
            for name in self._ledger.unfinished_models(self._job):
                try:
                    with self._subject(name) as subject:
                        self._expect(subject, name, tasks)
                except BenchError as error:
                    self._ledger.fail(self._job, error)

    def run(self) -> None:
        job = self._job
        with self._where_typed():
            with self._tasks() as tasks, self._turn_on_rigs(job.models):
                for name in self._usable_models(tasks):
                    with self._noting_failure(name):
                        self._run_model(name, tasks)
                    self._ledger.forget_expected(job, name)
            if job.judge:
                with self._noting_failure(job.judge):
                    self._judge(job.judge)

    def _where_typed(self) -> AbstractContextManager[None]:
        folder = Path(self._job.folder or ".")
        return chdir(folder if folder.is_dir() else ".")

    def _turn_on_rigs(self, models: list[str]) -> AbstractContextManager[None]:
        return turn_on_rigs(self._job.engine, models, self._config, self._reporter.say)

    def _model(self, name: str, settings: dict[str, str]) -> AbstractContextManager[ModelSubject]:
        engine = self._job.engine
        return open_model(engine, name, settings, self._home, self._config, self._reporter.say)

    def _subject(self, name: str | None) -> AbstractContextManager[Subject]:
        """The model of that name, or for None the job's target."""
        if name is not None:
            return self._model(name, self._job.settings)
        from bench.subjects.targets import open_target

        return open_target(self._job, self._config, self._home, self._reporter.say)

    @contextmanager
    def _tasks(self) -> Iterator[list[Task]]:
        job = self._job
        with ExitStack() as stack:
            tasks = []
            for name in job.suites:
                kept = self._ledger.recipe_to_keep(job, name)
                context = SuiteContext(
                    name, job, self._home, self._config, self._reporter.say, kept
                )
                tasks.append(prepare(context, stack))
            if job.judge:
                with self._model(job.judge, {}) as judge:
                    identity = judge_identity(judge.engine.model)
                tasks = [task.judged_by(identity) for task in tasks]
            check_minimums(job.minimums, [task.recipe for task in tasks])
            for task in tasks:
                self._ledger.fix_recipe(job, task.context.name, task.recipe)
            yield tasks

    @contextmanager
    def _noting_failure(self, model: str | None) -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            self._ledger.fail(self._job, error)
            if len(self._job.models) > 1 or len(self._ledger.jobs) > 1:
                self._reporter.say(f"{model or 'The target'} is passed over: {error}")

    def _usable_models(self, tasks: list[Task]) -> list[str | None]:
        """Those with something left to answer. A mistyped name is reported now, not in hours."""
        unfinished = self._ledger.unfinished_models(self._job)
        if len(unfinished) < 2:
            return unfinished
        usable = []
        for name in unfinished:
            with self._noting_failure(name), self._subject(name) as subject:
                self._expect(subject, name, tasks)
                usable.append(name)
        return usable

    def _unanswered(self, name: str | None, tasks: list[Task]) -> list[Task]:
        return [
            task
            for task in tasks
            if not self._ledger.is_answered(self._job, task.context.name, name)
        ]

    def _expect(self, subject: Subject, name: str | None, tasks: list[Task]) -> None:
        """Tell the ledger of a subject's runs, or refuse them before any time is spent."""
        job = self._job
        expected = {}
        for task in self._unanswered(name, tasks):
            suite = task.context.name
            if suite in job.like and isinstance(subject, ModelSubject):
                subject.identify(task.suite.context_tokens)
            planned = task.describe(subject, name)
            if suite in job.like:
                likeness.refuse_unlike(self._like(suite), planned, job)
            longest = longest_context(planned.setup)
            expected[job.part, suite, name] = ExpectedRun(
                job,
                suite,
                name,
                planned,
                requests=task.suite.requests_left({}, longest),
                work=task.suite.remaining({}, longest),
                parallel=wanted_parallel(task),
            )
        self._ledger.expected.update(expected)

    def _like(self, suite: str) -> Header:
        return self._ledger.read(self._job.like[suite]).header

    def _run_model(self, name: str | None, tasks: list[Task]) -> None:
        began = time.monotonic()
        with self._subject(name) as subject:
            if self._job.like or len(tasks) > 1:
                self._expect(subject, name, tasks)
            for task in self._unanswered(name, tasks):
                self._store_runs()
                self._run_suite(SuiteRun(task, subject, name, self._reporter), began)
                began = time.monotonic()

    def _run_suite(self, run: SuiteRun, began: float) -> None:
        job, ledger, suite = self._job, self._ledger, run.task.context.name
        slot = (job.part, suite, run.name)
        ledger.expected.pop(slot, None)
        earlier = ledger.headers.get(slot)
        planned = run.load(earlier)
        prepared_s = time.monotonic() - began
        if earlier:
            likeness.refuse_changed_resume(earlier, planned)
            with Journal.reopen(self._home, earlier.id) as journal:
                # Read under the lock: another `bench resume` may have got here first.
                samples = ledger.read(earlier.id).samples
                run.perform(earlier, journal, samples, ledger.later_runs())
            return

        if run.does_not_fit:
            planned = self._on_the_sweeps_hardware(planned, run.name)
        for sibling in ledger.runs_of(job):
            likeness.refuse_changed_sibling(sibling, planned, run.name)
        if suite in job.like:
            # Load settings show only now, which is still before the rig's time is spent.
            for change in likeness.unlike(self._like(suite), planned, job):
                self._reporter.say(f"Unlike that run, {change}.")
        holds_plan = len(ledger.jobs) > 1 and not ledger.headers
        header = run.header(planned, ledger.jobs if holds_plan else [], prepared_s)
        later = ledger.later_runs()
        with Journal.create(self._home, header) as journal:
            ledger.begin(header)
            run.perform(header, journal, {}, later)
        ledger.estimator.add(header)

    def _on_the_sweeps_hardware(self, planned: Planned, model: str | None) -> Planned:
        """A model that was never loaded was seen on no card, so it takes those of another value."""
        for header in self._ledger.headers.values():
            if header.job and (header.job.engine, header.job_model) == (self._job.engine, model):
                setup = planned.setup.model_copy(update={"hardware": header.setup.hardware})
                return Planned(setup, planned.recipe)
        return planned

    def _store_runs(self) -> None:
        """Between runs. The last is stored by whoever reads the command's results."""
        run_ids = self._ledger.run_ids
        if run_ids:
            # The journal is the record, so trouble with the database must not end the job.
            with suppress(BenchError), open_database(self._home, only=run_ids):
                pass

    def _judge(self, name: str) -> None:
        runs = self._ledger.runs_of(self._job)
        waiting = [header for header in runs if awaits_judge(self._ledger.read(header.id))]
        if not waiting:
            return
        self._store_runs()
        with self._turn_on_rigs([name]), self._model(name, {}) as judge:
            for header in waiting:
                judge_checked(self._home, self._ledger.read(header.id), judge, self._reporter.say)
