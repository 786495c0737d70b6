"""Ten contest-style problems, each with an integer answer from 0 to 999."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from bench.records import Sampling
from bench.suites.base import Order, Suite
from bench.suites.checks import score
from bench.suites.sets import built_in

__all__ = ["open_suite", "score"]


def open_suite(order: Order) -> AbstractContextManager[Suite]:
    sampling = Sampling(max_tokens=32_768)
    return nullcontext(built_in(order, Path(__file__).parent, sampling, repeats=2))
