"""Five everyday prompts, to see how much a model talks and thinks.

Ours have no checks and so no score. Questions that an owner puts in their place may have both.
"""

from contextlib import AbstractContextManager, nullcontext

from bench.catalog.labels import THINKBENCH_QUESTIONS
from bench.records import Sampling
from bench.suites.base import Suite, SuiteContext
from bench.suites.checks import score
from bench.suites.sets import built_in_set

__all__ = ["open_suite", "score"]


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    suite = built_in_set(
        context, "thinkbench", Sampling(), repeats=3, case_labels=THINKBENCH_QUESTIONS
    )
    return nullcontext(suite)
