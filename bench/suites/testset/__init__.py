"""An owner's own test set, on a model or a target."""

from contextlib import AbstractContextManager, nullcontext

from bench.records import Sampling
from bench.suites.base import Suite, SuiteContext
from bench.suites.checks import score
from bench.suites.sets import owners_set

__all__ = ["open_suite", "score"]


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    return nullcontext(owners_set(context, Sampling(temperature=0.0), repeats=1))
