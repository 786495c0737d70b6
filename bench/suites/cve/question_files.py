"""The questions and system prompt: ours, or the owner's in `suites/cve/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bench.cve.questions import Nonexistent, Question, Ranking, Recent, Triage, Upgrade
from bench.errors import BenchError, suggestion
from bench.files import Home, read_text
from bench.suites.json_files import read_objects
from bench.suites.own import own_file, own_text

MAX_QUESTIONS = 1000

_OURS = Path(__file__).parent
_KINDS: dict[str, Any] = {
    kind.__name__.lower(): kind for kind in (Upgrade, Triage, Recent, Ranking, Nonexistent)
}


def system_prompt(home: Home) -> str:
    own = own_text(home, "cve", "system.md")
    return read_text(_OURS / "system.md").strip() if own is None else own


def load_questions(home: Home) -> list[Question]:
    """`questions.jsonl` replaces ours. `more.jsonl` adds to them, or replaces one by its id."""
    base = own_file(home, "cve", "questions.jsonl") or _OURS / "questions.jsonl"
    questions = _read(base)
    if more := own_file(home, "cve", "more.jsonl"):
        questions |= _read(more)
    if not questions:
        raise BenchError(f"{base} holds no question. Add one, or delete the file to use ours.")
    return list(questions.values())


def _read(path: Path) -> dict[str, Question]:
    adapter: TypeAdapter[Question] = TypeAdapter(Question)
    questions: dict[str, Question] = {}
    for where, row in read_objects(path):
        try:
            question = adapter.validate_python(row)
        except ValidationError as error:
            # A mistyped key is also a missing one, and the mistyping is the cause.
            fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            raise BenchError(f"{where}: {_explain(fault)}") from error
        if question.id in questions:
            raise BenchError(f"{where}: the id '{question.id}' is used twice. Rename one.")
        if len(questions) == MAX_QUESTIONS:
            raise BenchError(f"{where}: over the limit of {MAX_QUESTIONS} questions. Remove some.")
        questions[question.id] = question
    return questions


def _explain(fault: Mapping[str, Any]) -> str:
    if not fault["loc"]:
        return f"'kind' must be one of {', '.join(_KINDS)}."
    kind, *keys = map(str, fault["loc"])
    if fault["type"] == "extra_forbidden":
        return f"unknown key '{keys[0]}'.{suggestion(keys[0], _KINDS[kind].model_fields)}"
    if fault["type"] == "missing":
        return f"a question of kind '{kind}' needs '{keys[0]}'."
    return ": ".join([*keys[:2], f"{fault['msg'].removeprefix('Value error, ')}."])
