"""A suite made from a file of questions: Thinkbench, Hardbench, or an owner's test set."""

from collections.abc import Mapping
from pathlib import Path

from bench.catalog import labels
from bench.records import Case, Key, Recipe, Sample, Sampling, digest
from bench.suites import TEST_SET, checks
from bench.suites.base import SuiteContext
from bench.suites.own import own_file, own_text
from bench.suites.questions import ANSWER_METRICS, QuestionSuite
from bench.suites.set_file import read_cases


class QuestionSet(QuestionSuite):
    def __init__(
        self,
        context: SuiteContext,
        folder: str,
        sampling: Sampling,
        repeats: int,
        own: Path | None = None,
    ) -> None:
        """The questions in that folder of this package, unless the owner has given their own."""
        name = f"set-{own.stem}" if own else folder  # So hardbench.jsonl is never Hardbench.
        if not own and (own := own_file(context.home, name, "questions.jsonl")):
            context.say(f"{name}: asking the questions in {own}.")
        path = own or Path(__file__).parent / folder / "questions.jsonl"
        cases = read_cases(path, context.say, keep_ids=not own)

        job = context.job
        on_target = bool(job.target or job.target_command)
        rubric = own_text(context.home, name, "rubric.md")
        cases = [_as_asked(case, job.k if on_target else None, rubric) for case in cases]
        if folder == "thinkbench" and not own:
            cases = [
                case.model_copy(update={"label": labels.THINKBENCH_QUESTIONS[case.id]})
                for case in cases
            ]
        system_prompt = own_text(context.home, name, "system.md") or None
        self._expects_sources = any("sources" in case.expected for case in cases)

        scored = sum(map(checks.checks_answer, cases))
        if 0 < scored < len(cases):
            context.say(
                f"{name}: {len(cases) - scored} of {len(cases)} questions have no check on the "
                "answer, and do not count towards the score."
            )
        metrics = [
            *(checks.RETRIEVAL_METRICS if self._expects_sources else []),
            *(checks.SCORED_METRICS if scored else []),
            # A target tells nothing about its tokens.
            *(m for m in ANSWER_METRICS if not on_target or m.name == "seconds_per_answer"),
        ]
        recipe = Recipe(
            suite=name,
            scorer=folder,
            title=labels.TITLES.get(name),
            kind="own_set" if folder == TEST_SET else "questions",
            sha256=digest([system_prompt, [[c.id, c.question, c.expected] for c in cases]]),
            cases=cases,
            metrics=metrics,
            system_prompt=system_prompt,
            confidential=bool(own),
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
