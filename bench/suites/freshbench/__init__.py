"""New problems, generated from a seed, in ten families and at ten levels of difficulty.

`problem.py` says what a family is. Each has a table with a row for each level. Changing a family
changes the problems of every seed, and so the suite's hash. The longest problems are sized to fit
a context of 8,192 tokens.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from random import Random

from bench.catalog import metrics
from bench.records import Axis, Case, Key, Metric, Recipe, Sample, Sampling, Text, digest
from bench.suites import checks
from bench.suites.base import AnyStep, Suite, SuiteContext
from bench.suites.freshbench import logic, maths, planning, story, tracing
from bench.suites.freshbench.problem import LEVELS
from bench.suites.freshbench.seed import draw_seed, keep_seed, kept_seed
from bench.suites.questions import QuestionSuite, Score, limited, on_target

PROBLEMS = 100
MAX_TOKENS = 16_384
FAMILIES = [
    maths.ARITHMETIC,
    maths.COUNTING,
    maths.REMAINDERS,
    maths.EQUATIONS,
    logic.LOGIC,
    tracing.CODE,
    tracing.SHUFFLES,
    planning.ROUTES,
    planning.SCHEDULES,
    story.STORIES,
]

# The answer to some problems is a row of six or more digits, which a model may space out.
_SPACED_DIGITS = re.compile(r"(?<![\d.])\d(?:(?:,? |,|\\[,; ] ?)\d(?!\d)){5,}")
_ENDING = Text(
    en=r"End your answer with the result in \boxed{}, in digits only.",
    tr=r"Yanıtının sonunda sonucu, yalnızca rakamlarla, \boxed{} içine yaz.",
)
_ABOUT = Text(
    en=(
        "Problems generated from a seed, so that no model can have learned them. There are ten "
        "families, each at ten levels of difficulty. Every problem has one integer as its answer, "
        "and an answer that runs into the token limit scores nothing."
    ),
    tr=(
        "Sorular bir tohumdan üretilir; bu yüzden hiçbir model onları ezberlemiş olamaz. On soru "
        "türü ve her türde on zorluk düzeyi vardır. Her sorunun yanıtı tek bir tam sayıdır; token "
        "sınırına takılan yanıt puan almaz."
    ),
)
_DIFFICULTY = Axis(
    name="difficulty",
    label=Text(en="Difficulty", tr="Zorluk"),
    place_label=Text(en="Level %(place)s", tr="%(place)s. düzey"),
)
_SCORE = metrics.SCORE.model_copy(update={"chart": "line", "holds_above": 0.5})
_TOKENS_PER_RIGHT_ANSWER = Metric(
    name="tokens_per_right_answer",
    label=Text(en="Tokens for each right answer", tr="Doğru yanıt başına token"),
    about=Text(
        en="All the tokens generated, thinking and wrong answers included, over the right answers.",
        tr="Düşünme ve yanlış yanıtlar dahil üretilen bütün tokenların doğru yanıt sayısına oranı.",
    ),
    unit="tokens",
    better="lower",
    interval="none",
    per_case=False,
    overall=True,
    divided_by=_SCORE.name,
    chart="bars",
    topic="effort",
)
# The problems are asked side by side, so there are no times.
_TOKEN_METRICS = [
    _TOKENS_PER_RIGHT_ANSWER,
    metrics.OUTPUT_TOKENS.model_copy(update={"per_case": False, "chart": "none", "headline": None}),
    metrics.THINKING_TOKENS.model_copy(update={"per_case": False}),
    metrics.HIT_LIMIT,
]


class FreshSuite(QuestionSuite):
    parallel_by_default = True

    def __init__(self, context: SuiteContext, recipe: Recipe) -> None:
        sampling = limited(Sampling(max_tokens=MAX_TOKENS), context.job)
        super().__init__(recipe, sampling, context.job.repeats or 1, score)
        self._context = context

    def steps(self, done: Mapping[Key, Sample], sampling: Sampling) -> Iterator[AnyStep]:
        # Only now, so that a dry run or a mistyped model leaves the site's seed as it was.
        job = self._context.job
        is_new = job.seed == "new" and not job.like and not done
        if is_new and self.recipe.seed is not None:
            keep_seed(self._context.home, self.recipe.seed)
        return super().steps(done, sampling)

    def assess(self, sample: Sample, done: Mapping[Key, Sample]) -> Sample:
        sample = super().assess(sample, done)
        tokens, name = metrics.OUTPUT_TOKENS.name, _TOKENS_PER_RIGHT_ANSWER.name
        if tokens not in sample.values:
            return sample
        return sample.model_copy(
            update={
                "values": sample.values | {name: sample.values[tokens]},
                "sources": sample.sources | {name: sample.sources[tokens]},
            }
        )


def score(case: Case, sample: Sample) -> Score:
    *earlier, last = sample.exchanges
    joined = _SPACED_DIGITS.sub(lambda row: re.sub(r"\D", "", row[0]), last.text)
    exchanges = [*earlier, last.model_copy(update={"text": joined})]
    return checks.score(case, sample.model_copy(update={"exchanges": exchanges}))


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    return nullcontext(FreshSuite(context, _recipe(context)))


def _seed(context: SuiteContext) -> tuple[int, str]:
    """The seed to use, and a remark on where it is from."""
    typed = context.job.seed
    if isinstance(typed, int):
        return typed, ""
    if context.resumed and context.resumed.seed is not None:
        return context.resumed.seed, ", as in the earlier run"
    if typed == "new":
        return draw_seed(), ", which this site will keep"
    return kept_seed(context.home), ", which this site keeps until --seed new"


def _recipe(context: SuiteContext) -> Recipe:
    job = context.job
    seed, remark = _seed(context)
    cases = [problem_case(seed, index, job.language) for index in range(job.problems or PROBLEMS)]
    language = {"en": "English", "tr": "Turkish"}[job.language]
    context.say(f"freshbench: {len(cases)} problems in {language}, from seed {seed}{remark}.")
    return Recipe(
        suite="freshbench",
        scorer="freshbench",
        title=Text(en="Freshbench"),
        about=_ABOUT,
        sha256=digest([[case.id, case.question, case.expected] for case in cases]),
        seed=seed,
        cases=cases,
        axes=[_DIFFICULTY],
        groups={family.name: family.label for family in FAMILIES},
        metrics=[_SCORE, metrics.RIGHT, metrics.WRONG, *([] if on_target(job) else _TOKEN_METRICS)],
    )


def problem_case(seed: int, index: int, language: str) -> Case:
    """A seed's problem at that index, from 0.

    Every ten have each family and each level once, and every hundred each pair of the two.
    """
    turn, place = divmod(index, len(FAMILIES))
    family = FAMILIES[place]
    level = (place + 3 * turn) % LEVELS + 1  # Steps of 3 spread a short run over each ladder.
    problem = family.make(Random(f"{seed} {index}"), level)
    texts = {"en": f"{problem.en}\n\n{_ENDING.en}", "tr": f"{problem.tr}\n\n{_ENDING.tr}"}
    return Case(
        id=str(index + 1),
        question=texts[language],
        translations=texts,
        group=family.name,
        axis=_DIFFICULTY.name,
        place=level,
        expected={"answer": problem.answer},
        answer=str(problem.answer),
    )
