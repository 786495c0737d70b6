"""The suites, a folder each.

`base.py` says what a folder provides. `questions.py` is the base of every suite but `speed/`, and
`sets.py` makes one from a file of questions, which `set_file.py` reads and `checks.py` scores.
"""

from contextlib import AbstractContextManager
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from bench.errors import BenchError, suggestion
from bench.suites.base import Suite, SuiteContext

TEST_SET = "testset"


def folder(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    is_test_set = context.name.lower().endswith(".jsonl")
    names = {module.name for module in iter_modules(__path__) if module.ispkg} - {TEST_SET}
    if not is_test_set and context.name not in names:
        raise BenchError(
            f"There is no suite '{context.name}'.{suggestion(context.name, names)} "
            "A test set of your own is the path of a .jsonl file."
        )
    name = TEST_SET if is_test_set else context.name
    opened: AbstractContextManager[Suite] = folder(name).open_suite(context)
    return opened
