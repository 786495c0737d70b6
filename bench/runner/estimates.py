"""How long a run will take, from the most similar run that its rig has made."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from bench.analysis.guard import Planned
from bench.config import load_config
from bench.errors import BenchError
from bench.files import Home
from bench.records import Header, Job, Setup
from bench.runner.power import DEFAULT_SUSTAIN_S
from bench.runner.slots import Parallel
from bench.runner.turns import rig_names
from bench.store.database import RunInfo, open_database
from bench.store.journal import journal_path, read_journal

LONGEST_GAP = timedelta(seconds=120)  # A longer one between two samples was an interruption.

_SIZING_OPTIONS = ("repeats", "lengths", "max_tokens", "problems", "users")

PastRun = RunInfo | Header


@dataclass(frozen=True)
class ExpectedRun:
    """A run that a command is going to make."""

    job: Job
    suite: str  # These two as the job names them.
    model: str | None
    planned: Planned
    requests: int
    work: float  # By `Suite.remaining`.
    parallel: Parallel


class Estimate(NamedTuple):
    seconds: float
    from_run: str


class _Timing(NamedTuple):
    header: Header
    steps_s: float
    power_s: float


class Estimator:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._config = load_config(home)
        self._just_made: list[PastRun] = []
        self._rigs: dict[tuple[str | None, str], set[str]] = {}
        self._timings: dict[str, _Timing] = {}

    def add(self, header: Header) -> None:
        """Learn from a run that was completed a moment ago."""
        self._just_made.append(header)

    @cached_property
    def _stored(self) -> list[RunInfo]:
        """Oldest first. An estimate is not worth ending a night's work over, hence the catch."""
        if not self._home.runs.is_dir():
            return []
        try:
            with open_database(self._home) as db:
                return [run for run in db.runs() if run.job and run.status == "complete"]
        except BenchError:
            return []

    def estimate(self, expected: ExpectedRun) -> Estimate | None:
        """None where the rig has not run this suite. The judge's time is not included."""
        newest_first = reversed([*self._stored, *self._just_made])
        candidates = [past for past in newest_first if self._can_tell(past, expected)]
        candidates.sort(key=lambda past: _differences(past, expected))
        for past in candidates:
            seconds = self._scaled(self._timing(past.id), expected)
            if seconds is not None:
                return Estimate(seconds, past.id)
        return None

    def _can_tell(self, past: PastRun, expected: ExpectedRun) -> bool:
        then, now = past.job, expected.job
        if then is None or past.recipe.suite != expected.planned.recipe.suite:
            return False
        if past.job_model is None or expected.model is None:
            return (then.target, then.target_command) == (now.target, now.target_command)
        return bool(self._rig_names(then, past.job_model) & self._rig_names(now, expected.model))

    def _rig_names(self, job: Job, model: str) -> set[str]:
        key = (job.engine, model)
        if key not in self._rigs:
            try:
                self._rigs[key] = rig_names(job.engine, [model], self._config)
            except BenchError:  # An engine that bench.toml no longer has.
                self._rigs[key] = set()
        return self._rigs[key]

    def _timing(self, run_id: str) -> _Timing:
        if run_id not in self._timings:
            self._timings[run_id] = _read_timing(self._home, run_id)
        return self._timings[run_id]

    def _scaled(self, timing: _Timing, expected: ExpectedRun) -> float | None:
        """The earlier run's time, scaled by the work, the model's size and `--parallel`."""
        past, job = timing.header, expected.job
        assert past.job
        work_ratio = _work_ratio(past, expected)
        size_ratio = _size_ratio(past, expected)
        if work_ratio is None or size_ratio is None or not timing.steps_s:
            return None
        steps_s = timing.steps_s * work_ratio * _parallel_ratio(past, expected)
        power_s = 0.0
        if _sustain_s(past.job):
            power_s = timing.power_s * _sustain_s(job) / _sustain_s(past.job)
        return ((past.prepared_s or 0) + steps_s) * size_ratio + power_s


def _read_timing(home: Home, run_id: str) -> _Timing:
    """The time that a run spent working. Samples may overlap, and interruptions do not count."""
    run = read_journal(journal_path(home, run_id))
    steps, power = timedelta(), timedelta()
    reached = run.header.started_at
    samples = sorted(run.samples.values(), key=lambda sample: sample.started_at)
    if all(sample.status == "out_of_memory" for sample in samples):
        samples = []
    for sample in samples:
        if sample.started_at - reached > LONGEST_GAP:
            reached = sample.started_at
        if sample.ended_at <= reached:
            continue
        if sample.phase == "power":
            power += sample.ended_at - reached
        else:
            steps += sample.ended_at - reached
        reached = sample.ended_at
    return _Timing(run.header, steps.total_seconds(), power.total_seconds())


def _differences(past: PastRun, expected: ExpectedRun) -> tuple[bool, ...]:
    """Sorts the run that tells most to the front. What matters most comes first."""
    then, now = past.job, expected.job
    assert then
    return (
        past.job_model != expected.model,
        then.think != now.think,
        then.parallel != now.parallel,
        then.engine != now.engine,
        then.settings != now.settings,
        not _same_size(then, now),
    )


def _same_size(then: Job, now: Job) -> bool:
    return all(getattr(then, option) == getattr(now, option) for option in _SIZING_OPTIONS)


def _work_ratio(past: Header, expected: ExpectedRun) -> float | None:
    if past.work:
        return expected.work / past.work
    # Where the amount of work is unknown, only a run of the same size can tell.
    same_questions = past.recipe.sha256 == expected.planned.recipe.sha256
    if past.job and same_questions and _same_size(past.job, expected.job):
        return 1.0
    return None


def _parallel_ratio(past: Header, expected: ExpectedRun) -> float:
    """Questions asked at once are taken not to slow each other, which is the best case."""
    assert past.job
    if expected.parallel == "auto" or expected.job.parallel == past.job.parallel:
        return 1.0
    return past.parallel / expected.parallel


def _size_ratio(past: Header, expected: ExpectedRun) -> float | None:
    """Decoding reads all the weights for each token, so another model's time goes by its size."""
    if past.job_model == expected.model:
        return 1.0
    then, now = _weights_bytes(past.setup), _weights_bytes(expected.planned.setup)
    return now / then if now and then else None


def _weights_bytes(setup: Setup) -> int:
    return sum(file.size_bytes or 0 for file in setup.model.files) if setup.model else 0


def _sustain_s(job: Job) -> float:
    return DEFAULT_SUSTAIN_S if job.sustain_s is None else job.sustain_s
