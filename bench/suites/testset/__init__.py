"""An owner's own test set, on a model or a target."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from bench.records import Sampling
from bench.suites.base import Suite, SuiteContext
from bench.suites.checks import score
from bench.suites.sets import QuestionSet

__all__ = ["open_suite", "score"]


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    path, sampling = Path(context.name).expanduser(), Sampling(temperature=0.0)
    return nullcontext(QuestionSet(context, "testset", sampling, repeats=1, own=path))
