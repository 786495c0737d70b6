"""Ten contest-style problems, each with an integer answer from 0 to 999."""

from contextlib import AbstractContextManager, nullcontext

from bench.records import Sampling
from bench.suites.base import Suite, SuiteContext
from bench.suites.checks import score
from bench.suites.sets import built_in_set

__all__ = ["open_suite", "score"]


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    return nullcontext(built_in_set(context, "hardbench", Sampling(max_tokens=32_768), repeats=2))
