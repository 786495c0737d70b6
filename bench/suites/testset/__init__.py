"""An owner's own test set, on a model or a target."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from bench.records import Sampling
from bench.suites.base import Order, Suite
from bench.suites.checks import score
from bench.suites.set_file import read_cases
from bench.suites.sets import QuestionSet

__all__ = ["open_suite", "score"]


def open_suite(order: Order) -> AbstractContextManager[Suite]:
    path = Path(order.name).expanduser()
    return nullcontext(
        QuestionSet(
            order,
            name=f"set-{path.stem}",  # So that hardbench.jsonl never passes for Hardbench.
            scorer="testset",
            cases=read_cases(path, order.say),
            confidential=True,
            sampling=Sampling(temperature=0.0),
            repeats=1,
        )
    )
