"""A suite made from a file of questions: Thinkbench, Hardbench, or an owner's test set."""

from collections.abc import Mapping
from pathlib import Path

from bench.records import Case, Key, Metric, Recipe, Sample, Sampling, digest
from bench.suites import checks
from bench.suites.base import Order
from bench.suites.own import own_file, own_text
from bench.suites.questions import ANSWER_METRICS, QuestionSuite
from bench.suites.set_file import read_cases


class QuestionSet(QuestionSuite):
    def __init__(
        self,
        order: Order,
        *,
        name: str,
        scorer: str,
        cases: list[Case],
        confidential: bool,
        sampling: Sampling,
        repeats: int,
    ) -> None:
        job = order.job
        on_target = bool(job.target or job.target_command)
        rubric = own_text(order.home, name, "rubric.md")
        cases = [_as_asked(case, job.k if on_target else None, rubric) for case in cases]
        system_prompt = own_text(order.home, name, "system.md") or None
        self._expects_sources = any("sources" in case.expected for case in cases)

        scored = sum(map(checks.checks_answer, cases))
        if 0 < scored < len(cases):
            order.say(
                f"{name}: {len(cases) - scored} of {len(cases)} questions have no check on the "
                "answer, and do not count towards the score."
            )
        metrics: list[Metric] = [
            *(checks.RETRIEVAL_METRICS if self._expects_sources else []),
            *(checks.SCORED_METRICS if scored else []),
            # A target tells nothing about its tokens.
            *(m for m in ANSWER_METRICS if not on_target or m.name == "seconds_per_answer"),
        ]
        recipe = Recipe(
            suite=name,
            scorer=scorer,
            sha256=digest([system_prompt, [[c.id, c.question, c.expected] for c in cases]]),
            cases=cases,
            metrics=metrics,
            system_prompt=system_prompt,
            confidential=confidential,
        )
        limited = sampling.model_copy(update={"max_tokens": job.max_tokens or sampling.max_tokens})
        super().__init__(recipe, limited, job.repeats or repeats, checks.score)

    def assess(self, sample: Sample, done: Mapping[Key, Sample]) -> Sample:
        if self._expects_sources and sample.exchanges[-1].sources is None:
            detail = (
                "The reply has no sources field that lists names, and the set expects sources. "
                "Run again with --field sources=PATH, as in sources[].file or Kaynaklar[].Kaynak."
            )
            return sample.model_copy(update={"status": "failed", "detail": detail})
        return super().assess(sample, done)


def _as_asked(case: Case, k: int | None, rubric: str | None) -> Case:
    """A target is told `k`, which can move every figure. A bare model returns no sources."""
    expected = {"rubric": rubric, **case.expected} if rubric else dict(case.expected)
    if k is None:
        expected.pop("sources", None)
    else:
        expected["k"] = k
    return case.model_copy(update={"expected": expected})


def built_in(order: Order, folder: Path, sampling: Sampling, repeats: int) -> QuestionSet:
    """The suite in `folder`. Questions that an owner put in place of ours are confidential."""
    own = own_file(order.home, folder.name, "questions.jsonl")
    if own:
        order.say(f"{folder.name}: asking the questions in {own}.")
    return QuestionSet(
        order,
        name=folder.name,
        scorer=folder.name,
        cases=read_cases(own or folder / "questions.jsonl", order.say, keep_ids=not own),
        confidential=bool(own),
        sampling=sampling,
        repeats=repeats,
    )
