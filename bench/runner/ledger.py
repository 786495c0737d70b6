"""What one command has done and has still to do, across all its jobs."""

from collections.abc import Callable, Iterable, Sequence

from bench.errors import BenchError
from bench.files import Home
from bench.judge import awaits_judge
from bench.records import Header, Job, Recipe
from bench.runner.estimates import Estimator, ExpectedRun
from bench.runner.time_left import LaterRuns
from bench.store.journal import Run, journal_path, read_journal

Slot = tuple[int, str, str | None]  # A job's part, and a suite and a model as the job names them.

# Options that have no bearing on what a suite asks.
_NOT_ABOUT_QUESTIONS = {
    "id", "part", "parts", "folder", "suites", "models", "engine", "target", "target_command",
    "wait_s", "settings", "labels", "sustain_s", "minimums", "anyway", "quiet_wait_s", "parallel",
    "think", "swept", "like", "varies",
}  # fmt: skip


def _slot_of(header: Header) -> Slot:
    assert header.job and header.job_suite
    return header.job.part, header.job_suite, header.job_model


def _question_options(job: Job) -> str:
    return job.model_dump_json(exclude=_NOT_ABOUT_QUESTIONS)


def runs_in(jobs: Iterable[Job]) -> int:
    """How many runs these jobs make: one for each suite on each model, or on the target."""
    return sum(len(job.suites) * max(len(job.models), 1) for job in jobs)


def variant_words(job: Job) -> str:
    """The options that most often tell one job from another."""
    words = [f"{key}={value}" for key, value in job.settings.items()]
    if job.think:
        words.append(f"think={job.think}")
    for key, value in job.labels.items():
        words.append(f"{key}={value}")
    return " ".join(words)


def job_words(job: Job) -> str:
    subjects = ", ".join(job.models) or job.target or "a target"
    return f"{', '.join(job.suites)} on {subjects} {variant_words(job)}".strip()


class Ledger:
    def __init__(self, home: Home, jobs: Sequence[Job], resumed: Iterable[str] = ()) -> None:
        self.home = home
        self.jobs = list(jobs)
        self.failures: list[BenchError] = []
        self.headers: dict[Slot, Header] = {}  # Of every run so far, in order.
        self.expected: dict[Slot, ExpectedRun] = {}  # The runs still to make, as far as known.
        self.estimator = Estimator(home)
        # In a lane's process: tells the command's own ledger of each new run and failure.
        self.forward: Callable[[Header | BenchError], None] | None = None
        self._answered: set[Slot] = set()
        self._recipes: dict[tuple[str, str], Recipe] = {}
        for run in map(self.read, resumed):
            self.begin(run.header)
            if run.complete or awaits_judge(run):
                self._answered.add(_slot_of(run.header))

    def read(self, run_id: str) -> Run:
        return read_journal(journal_path(self.home, run_id))

    @property
    def run_ids(self) -> list[str]:
        return [header.id for header in self.headers.values()]

    def runs_of(self, job: Job) -> list[Header]:
        return [header for (part, _, _), header in self.headers.items() if part == job.part]

    def is_answered(self, job: Job, suite: str, model: str | None) -> bool:
        return (job.part, suite, model) in self._answered

    def unfinished_models(self, job: Job) -> list[str | None]:
        """The models that have a suite left to answer. None stands for the job's target."""
        unfinished: list[str | None] = []
        for model in job.models or (None,):
            if not all(self.is_answered(job, suite, model) for suite in job.suites):
                unfinished.append(model)
        return unfinished

    def has_work(self, job: Job) -> bool:
        return bool(self.unfinished_models(job) or job.judge)

    def begin(self, header: Header) -> None:
        """Note a run that has a journal."""
        assert header.job and header.job_suite
        self.headers[_slot_of(header)] = header
        self.fix_recipe(header.job, header.job_suite, header.recipe)
        if self.forward:
            self.forward(header)

    def fail(self, job: Job, error: BenchError) -> None:
        """Note a failure. It keeps its exit status, and names its job where there are several."""
        if len(self.jobs) > 1:
            named = BenchError(f"Job {job.part + 1} ({job_words(job)}): {error}")
            named.exit_status = error.exit_status
            error = named
        self.failures.append(error)
        if self.forward:
            self.forward(error)

    def fix_recipe(self, job: Job, suite: str, recipe: Recipe) -> None:
        """Later jobs must ask the same, even of a suite that would fetch or draw it anew."""
        self._recipes.setdefault((suite, _question_options(job)), recipe)

    def recipe_to_keep(self, job: Job, suite: str) -> Recipe | None:
        """What the suite asked earlier in this command, or in the run that the job repeats."""
        for header in self.runs_of(job):
            if header.job_suite == suite:
                return header.recipe
        if suite not in job.like:
            return self._recipes.get((suite, _question_options(job)))
        like = self.read(job.like[suite]).header
        if like.job is None or like.job_suite != suite:
            return None
        return like.recipe if _question_options(like.job) == _question_options(job) else None

    def later_runs(self) -> LaterRuns:
        estimates = [self.estimator.estimate(run) for run in self.expected.values()]
        known_s = [estimate.seconds for estimate in estimates if estimate]
        if len(known_s) < len(estimates):
            return LaterRuns(len(estimates), None)
        return LaterRuns(len(estimates), sum(known_s))

    def forget_expected(self, job: Job, model: str | None) -> None:
        """That model's turn is over, however it went."""
        for suite in job.suites:
            self.expected.pop((job.part, suite, model), None)
