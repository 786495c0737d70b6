"""A suite made from a file of questions: Thinkbench, Hardbench, or an owner's test set."""

from collections.abc import Mapping
from pathlib import Path

from bench.catalog import labels, metrics
from bench.records import Case, Key, Metric, Recipe, Sample, Sampling, Text, digest
from bench.suites import TEST_SET, checks
from bench.suites.base import SuiteContext
from bench.suites.own import own_file, own_text
from bench.suites.questions import ANSWER_METRICS, QuestionSuite, limited, on_target
from bench.suites.set_file import read_cases
from bench.suites.set_keys import typed_columns


class QuestionSet(QuestionSuite):
    def assess(self, sample: Sample, done: Mapping[Key, Sample]) -> Sample:
        expects_sources = any(metric.name == metrics.MRR.name for metric in self.recipe.metrics)
        if expects_sources and sample.exchanges[-1].sources is None:
            detail = (
                "The reply has no sources field that lists names, and the set expects sources. "
                "Run again with --field sources=PATH, as in sources[].file or Kaynaklar[].Kaynak."
            )
            return sample.model_copy(update={"status": "failed", "detail": detail})
        return super().assess(sample, done)


def built_in_set(
    context: SuiteContext,
    name: str,
    sampling: Sampling,
    repeats: int,
    case_labels: Mapping[str, Text] | None = None,
) -> QuestionSet:
    """Ask the questions in our folder of that name, unless the owner has replaced them."""
    replacement = own_file(context.home, name, "questions.jsonl")
    if replacement:
        context.say(f"{name}: asking the questions in {replacement}.")
        cases = read_cases(replacement, context.say)
    else:
        cases = read_cases(Path(__file__).parent / name / "questions.jsonl", keep_ids=True)
        if case_labels:
            cases = [case.model_copy(update={"label": case_labels[case.id]}) for case in cases]
    recipe = _recipe(context, name, name, cases, confidential=replacement is not None)
    job = context.job
    return QuestionSet(recipe, limited(sampling, job), job.repeats or repeats, checks.score)


def owners_set(context: SuiteContext, sampling: Sampling, repeats: int) -> QuestionSet:
    """Ask the questions in the file that was typed in place of a suite's name."""
    job, path = context.job, Path(context.name).expanduser()
    columns = typed_columns(job.target_fields, on_target=on_target(job))
    cases = read_cases(path, context.say, columns=columns)
    recipe = _recipe(context, _set_name(path), TEST_SET, cases, confidential=True)
    return QuestionSet(recipe, limited(sampling, job), job.repeats or repeats, checks.score)


def _set_name(path: Path) -> str:
    """The prefix keeps hardbench.jsonl from passing for Hardbench."""
    added_by_notepad = path.name.lower().endswith((".jsonl.txt", ".json.txt", ".csv.txt"))
    return f"set-{Path(path.stem).stem if added_by_notepad else path.stem}"


def _recipe(
    context: SuiteContext, name: str, scorer: str, cases: list[Case], *, confidential: bool
) -> Recipe:
    job = context.job
    rubric = own_text(context.home, name, "rubric.md")
    system_prompt = own_text(context.home, name, "system.md") or None
    cases = [_as_asked(case, job.k if on_target(job) else None, rubric) for case in cases]

    unscored = sum(not checks.checks_answer(case) for case in cases)
    if 0 < unscored < len(cases):
        context.say(
            f"{name}: {unscored} of {len(cases)} questions have no check on the "
            "answer, and do not count towards the score."
        )
    measured: list[Metric] = []
    if any("sources" in case.expected for case in cases):
        hit_at_k = metrics.HIT_AT_K.model_copy(update={"label": Text(en=f"Hit@{job.k}")})
        measured += [hit_at_k, metrics.MRR]
    if unscored < len(cases):
        measured += checks.SCORED_METRICS
    # A target tells nothing about its tokens.
    measured += [metrics.ANSWER_TIME] if on_target(job) else ANSWER_METRICS

    return Recipe(
        suite=name,
        scorer=scorer,
        title=labels.TITLES.get(name),
        kind="own_set" if scorer == TEST_SET else "questions",
        sha256=digest([system_prompt, [[c.id, c.question, c.expected] for c in cases]]),
        cases=cases,
        metrics=measured,
        system_prompt=system_prompt,
        confidential=confidential,
    )


def _as_asked(case: Case, k: int | None, rubric: str | None) -> Case:
    """Fit a case's checks to the job. A target is told `k`, and a bare model has no sources."""
    expected = dict(case.expected)
    if rubric:
        expected.setdefault("rubric", rubric)
    if k is None:
        expected.pop("sources", None)
    else:
        expected["k"] = k
    return case.model_copy(update={"expected": expected})
