"""The suites, a folder each.

`base.py` says what a folder provides, and `questions.py` is the base of every suite that asks
questions. `sets.py` makes such a suite from a file, which `set_file.py` reads. `checks.py` scores
the answers, with `matching.py` for phrases and sources, `integers.py` and `choices.py`.
"""

from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from bench.errors import BenchError, suggestion
from bench.suites.base import Suite, SuiteContext

TEST_SET = "testset"  # The folder that runs an owner's own file of questions.


def folder(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    """Open the suite that was typed: one of ours by its name, or a test set by its path."""
    ours = {module.name for module in iter_modules(__path__) if module.ispkg} - {TEST_SET}
    if context.name in ours:
        name = context.name
    elif Path(context.name).suffix:
        name = TEST_SET
    else:
        raise BenchError(
            f"There is no suite '{context.name}'.{suggestion(context.name, ours)} "
            "A test set of your own is the path of a .jsonl, .json, .csv or .xlsx file."
        )
    opened: AbstractContextManager[Suite] = folder(name).open_suite(context)
    return opened
