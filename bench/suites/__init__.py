"""The suites, a folder each.

`base.py` says what a folder provides, and `questions.py` is the base of every suite that asks
questions. `sets.py` makes such a suite from a file, which `set_file.py` reads. `checks.py` scores
the answers, with `matching.py` for phrases and sources, `integers.py` and `choices.py`.
"""

import re
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from bench.errors import BenchError, suggestion
from bench.suites.base import Suite, SuiteContext

TEST_SET = "testset"  # The folder that runs an owner's own file of questions.

_OLLAMA_NAME = re.compile(r"[\w./-]+:[\w-]+(\.\d[\w-]*)*")  # Such as qwen3:8b or qwen2.5:0.5b.


def folder(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def folder_name(typed: str) -> str:
    """The folder for what was typed: one of our suites by its name, or a test set by its path."""
    ours = {module.name for module in iter_modules(__path__) if module.ispkg} - {TEST_SET}
    if typed in ours:
        return typed
    suffix = Path(typed).suffix.lower()
    if suffix == ".toml":
        raise BenchError(f"{typed} is no suite. To run it as a plan, write --plan {typed}.")
    if suffix == ".gguf" or _OLLAMA_NAME.fullmatch(typed):
        raise BenchError(f"{typed} is no suite. Put --model before each model.")
    if not suffix:
        raise BenchError(
            f"There is no suite '{typed}'.{suggestion(typed, ours)} "
            "A test set of your own is the path of a .jsonl, .json, .csv or .xlsx file."
        )
    return TEST_SET


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    opened: AbstractContextManager[Suite] = folder(folder_name(context.name)).open_suite(context)
    return opened
