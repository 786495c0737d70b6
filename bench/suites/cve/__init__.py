"""Security triage with tools, scored against answers that were frozen from the sources.

`scoring` is the scorer. It uses `block` to find an answer's summary, `summary` to read it,
`grounding` to trace its CVE ids and `language` to tell its language.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pydantic import JsonValue

from bench.catalog import labels, metrics
from bench.config import ToolServerConfig
from bench.cve.answers import Answer, RecentAnswer, UpgradeAnswer
from bench.cve.questions import Language, Question
from bench.cve.sources import Sources
from bench.cve.truth import Truth, find_truth, freeze, mark_last
from bench.errors import BenchError
from bench.records import Case, Recipe, Sample, Sampling, digest
from bench.suites.base import Suite, SuiteContext
from bench.suites.cve.grounding import look_up_ids
from bench.suites.cve.question_files import load_questions, system_prompt
from bench.suites.cve.scoring import score
from bench.suites.questions import ANSWER_METRICS, TOOL_METRICS, QuestionSuite, limited

__all__ = ["open_suite", "score"]

REPEATS = 3
MAX_TOKENS = 8192  # For each turn, thinking included.
CONTEXT_BESIDES_REPLY = 24_576  # The prompt, the tools, their results and the earlier turns.

_COUNTS = [
    metrics.FABRICATED_IDS,
    metrics.IDS_FROM_MEMORY,
    metrics.UNCHECKED_IDS,
    metrics.WRONG_LANGUAGE,
]


class CveSuite(QuestionSuite):
    def __init__(
        self, context: SuiteContext, recipe: Recipe, truth: Truth, sources: Sources
    ) -> None:
        sampling = limited(Sampling(max_tokens=MAX_TOKENS), context.job)
        super().__init__(recipe, sampling, context.job.repeats or REPEATS, score)
        self.context_tokens = max(self.context_tokens, sampling.max_tokens + CONTEXT_BESIDES_REPLY)
        serve = [sys.executable, "-P", "-m", "bench", "cve", "serve", "--truth", truth.name]
        # Our own server needs the owner's key, proxy and certificates.
        self.tool_servers = {"cve": ToolServerConfig(command=serve, env=dict(os.environ))}
        self._home = context.home
        self._truth = truth
        self._sources = sources

    def gather(self, sample: Sample) -> dict[str, JsonValue]:
        # A freeze becomes "last" only once it is used. An owner who reads that the answers have
        # moved can then press Ctrl-C, and still get the earlier freeze with `--truth last`.
        mark_last(self._home, self._truth)
        return {"cve_ids": look_up_ids(self.cases[sample.case], sample, self._sources)}


@contextmanager
def open_suite(context: SuiteContext) -> Iterator[Suite]:
    if context.resumed:
        truth = find_truth(context.home, str(context.resumed.cases[0].expected["freeze"]))
        prompt = context.resumed.system_prompt or ""
    else:
        prompt = system_prompt(context.home)
        truth = _truth(context)
    recipe = _recipe(truth, context.job.language, prompt)
    recording = truth.recording(context.home)
    recording.check(truth.replies)
    with closing(Sources(context.config.cve, recording)) as sources:
        yield CveSuite(context, recipe, truth, sources)


def _truth(context: SuiteContext) -> Truth:
    questions = load_questions(context.home)
    if context.job.truth is None:
        for question in questions:
            _wording(question, context.job.language)
        return freeze(questions, context.home, context.config.cve, context.say)
    truth = find_truth(context.home, context.job.truth)
    context.say(f"Using truth {truth.sha256[:12]}, frozen on {truth.frozen_at.date()}.")
    if questions != [frozen.question for frozen in truth.questions]:
        context.say("The questions have changed since. Those of the freeze are asked.")
    return truth


def _wording(question: Question, language: Language) -> str:
    """The question's text in that language, which it must have."""
    if language not in question.question:
        raise BenchError(
            f"The question '{question.id}' has no text in '{language}'. Add one in suites/cve/, "
            "or choose the other --language."
        )
    return question.question[language]


def _case(question: Question, answer: Answer, language: Language, truth: Truth) -> Case:
    texts: dict[str, str] = {}
    for code, text in question.question.items():
        if isinstance(answer, RecentAnswer):
            text = text.replace("{since}", str(answer.since)).replace("{until}", str(answer.until))
        texts[code] = text
    return Case(
        id=question.id,
        question=texts[language],
        translations=texts,
        group=answer.kind,
        expected={
            "answer": answer.model_dump(mode="json"),
            "in_words": str(answer),
            "language": language,
            "freeze": truth.name,
        },
        # The other kinds' answers are English phrases, and their deductions say them anyway.
        answer=answer.newest_clean if isinstance(answer, UpgradeAnswer) else None,
    )


def _recipe(truth: Truth, language: Language, prompt: str) -> Recipe:
    wordings = {each.question.id: _wording(each.question, language) for each in truth.questions}
    cases = [_case(each.question, each.answer, language, truth) for each in truth.questions]
    return Recipe(
        suite="cve",
        scorer="cve",
        title=labels.TITLES["cve"],
        groups=labels.CVE_GROUPS,
        sha256=digest([truth.sha256, language, wordings, prompt]),
        cases=cases,
        metrics=[metrics.SCORE, *_COUNTS, *TOOL_METRICS, *ANSWER_METRICS],
        system_prompt=prompt or None,
        truth_date=truth.frozen_at.date(),
    )
