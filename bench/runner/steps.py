"""The one loop: ask the suite for a step, perform it, journal it."""

from collections.abc import Iterator

from bench.errors import CouldNotFinish
from bench.records import Exchange, Key, Outcome, Request, Sample, Sampling, Status, now
from bench.runner.tasks import Task
from bench.runner.watcher import Advance
from bench.store.journal import Journal
from bench.subjects.base import Subject
from bench.subjects.model import ModelSubject
from bench.suites.base import AnyStep, Batch, ProgramStep, Step
from bench.suites.questions import tool_counts

# An engine that keeps refusing or timing out is given up on, rather than asked all night.
MOST_FAULTS_IN_A_ROW = 3
SLOW_FAILURE_S = 30.0
SAME_FAILURES_AT_START = 5

_STATUS: dict[Outcome, Status] = {"stop": "ok", "limit": "hit_limit", "loop": "looped"}


def take_samples(
    task: Task,
    subject: Subject,
    sampling: Sampling,
    journal: Journal,
    done: dict[Key, Sample],
    advance: Advance,
) -> None:
    """Add every missing or failed sample to the journal, and to `done`."""
    failed_in_a_row: list[Sample] = []
    for step in _one_by_one(task.suite.steps(done, sampling)):
        if step.key in done and done[step.key].status != "failed":
            continue
        case, repeat, phase = step.key
        advance(f"{case}, {'sample' if phase == 'measure' else phase} {repeat}")
        if isinstance(step, ProgramStep):
            assert isinstance(subject, ModelSubject)
            samples = step.run(subject.engine, subject.rig)
            journal.append(*samples)
            done.update({sample.key: sample for sample in samples})
            continue
        if step.fresh_load and isinstance(subject, ModelSubject):
            subject.engine.close()
        sample = _sample(task, subject, step, done)
        journal.append(sample)
        # Only calibration looks back at replies, and a night's answers would fill memory.
        kept = sample if step.request.timed else sample.model_copy(update={"exchanges": []})
        done[sample.key] = kept

        if sample.status == "failed":
            failed_in_a_row.append(sample)
            _give_up_if_hopeless(failed_in_a_row, len(done))
        else:
            failed_in_a_row.clear()


def _one_by_one(steps: Iterator[AnyStep]) -> Iterator[Step | ProgramStep]:
    for step in steps:
        if isinstance(step, Batch):
            yield from step.steps
        else:
            yield step


def _give_up_if_hopeless(failed: list[Sample], samples_in_all: int) -> None:
    last = failed[-1]
    faults = sum(map(_refused_or_slow, failed[-MOST_FAULTS_IN_A_ROW:]))
    if last.exchanges[-1].fault == "down" or faults == MOST_FAULTS_IN_A_ROW:
        raise CouldNotFinish(f"Gave up after repeated failures: {last.detail}")
    at_start = len(failed) == samples_in_all == SAME_FAILURES_AT_START
    if at_start and all(sample.detail == last.detail for sample in failed):
        raise CouldNotFinish(f"Every request fails in the same way: {last.detail}")


def _refused_or_slow(sample: Sample) -> bool:
    seconds = (sample.ended_at - sample.started_at).total_seconds()
    return sample.exchanges[-1].fault is not None or seconds > SLOW_FAILURE_S


def _sample(task: Task, subject: Subject, step: Step, done: dict[Key, Sample]) -> Sample:
    suite, request = task.suite, step.request
    model = subject if isinstance(subject, ModelSubject) else None
    if task.toolbox and model and model.loaded and model.loaded.context_tokens:
        # The tool loop cuts results to the context, so it must know what there really is.
        context = min(model.loaded.context_tokens, suite.context_tokens)
        request = request.model_copy(update={"context_tokens": context})

    started_at = now()
    exchanges = task.with_tools(subject).answer(request)
    last, loaded = exchanges[-1], model.loaded if model else None
    sample = Sample(
        **step.key._asdict(),
        status=_status(last, request),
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
    if found := suite.gather(sample):
        sample = sample.model_copy(update={"evidence": sample.evidence | found})
    sample = suite.assess(sample, done)
    if task.toolbox:
        sample = sample.model_copy(update={"values": tool_counts(sample) | sample.values})
    return sample


def _status(last: Exchange, request: Request) -> Status:
    # That a length does not fit is a result. A question that does not fit has not been answered.
    if request.timed and last.outcome in ("beyond_context", "out_of_memory"):
        return last.outcome
    return _STATUS.get(last.outcome, "failed")
