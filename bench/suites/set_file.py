"""Reading a file of questions and their checks, in English or Turkish keys."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from bench.errors import BenchError, suggestion
from bench.records import Case
from bench.suites.jsonlines import read_objects
from bench.suites.matching import fold

_SPELLINGS = {
    "question": ("question", "soru"),
    "sources": ("source", "sources", "kaynak", "kaynaklar"),
    "must_contain": ("must_contain", "gecmeli", "geçmeli"),
    "must_not_contain": ("must_not_contain", "gecmemeli", "geçmemeli"),
    "answer": ("answer", "cevap"),
    "rubric": ("rubric",),
    "id": ("id",),
}
# Not "not", the Turkish for a note: it could as well be meant as `must_not_contain`.
_REMARKS = (
    "note", "notes", "comment", "remarks", "description", "category", "tags",
    "aciklama", "açıklama", "kategori",
)  # fmt: skip


def read_cases(path: Path, *, keep_ids: bool = False) -> list[Case]:
    """Cases are numbered from 1, because an owner's own ids could give a subject away."""
    cases: list[Case] = []
    unchecked = []
    for where, line in read_objects(path):
        try:
            fields = _by_meaning(line)
            case = Case(
                id=fields["id"] if keep_ids and "id" in fields else str(len(cases) + 1),
                question=_question(fields),
                expected=_expected(fields),
            )
        except ValueError as error:
            raise BenchError(f"{where}: {error}") from error
        cases.append(case)
        if not case.expected:
            unchecked.append(where)
    if not cases:
        raise BenchError(
            f"{path} has no questions, and an empty set never passes. "
            'Write one a line: {"question": "...", "must_contain": ["..."]}'
        )
    if unchecked and any(case.expected.keys() - {"rubric"} for case in cases):
        raise BenchError(
            f"{unchecked[0]}: this question has no check, though others do. "
            "Give it must_contain, must_not_contain, answer, source or rubric."
        )
    return cases


def _squashed(key: str) -> str:
    return re.sub(r"[ _-]", "", fold(key))


@lru_cache(maxsize=256)
def _meaning(key: str) -> str | None:
    """None for a remark. An unknown key may be a mistyped check, so it is never passed over."""
    for meaning, spellings in _SPELLINGS.items():
        if _squashed(key) in map(_squashed, spellings):
            return meaning
    if key.startswith("_") or fold(key) in map(fold, _REMARKS):
        return None
    known = [spelling for spellings in _SPELLINGS.values() for spelling in spellings]
    raise ValueError(
        f"unknown key '{key[:80]}'.{suggestion(key[:80].strip(), known)} "
        "Start a key with _ to have it ignored."
    )


def _by_meaning(line: dict[str, Any]) -> dict[str, Any]:
    keys: dict[str, str] = {}
    for key in line:
        if meaning := _meaning(key):
            if meaning in keys:
                raise ValueError(f"'{keys[meaning]}' and '{key}' mean the same. Keep one.")
            keys[meaning] = key
    return {meaning: line[key] for meaning, key in keys.items() if line[key] not in (None, "", [])}


def _question(fields: dict[str, Any]) -> str:
    question = fields.get("question")
    if not isinstance(question, str) or not question.strip():
        raise ValueError('there is no question. Add "question" (or "soru") with its text.')
    return question.strip()


def _expected(fields: dict[str, Any]) -> dict[str, Any]:
    expected: dict[str, Any] = {}
    if "sources" in fields:
        expected["sources"] = _phrases(fields["sources"], "source")
    if "must_contain" in fields:
        entries = _listed(fields["must_contain"])
        expected["must_contain"] = [_phrases(entry, "must_contain") for entry in entries]
    if "must_not_contain" in fields:
        expected["must_not_contain"] = [
            phrase
            for entry in _listed(fields["must_not_contain"])
            for phrase in _phrases(entry, "must_not_contain")
        ]
    if "answer" in fields:
        expected["answer"] = _integer(fields["answer"])
    if "rubric" in fields:
        expected["rubric"] = "\n".join(_phrases(fields["rubric"], "rubric"))
    return expected


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _phrases(value: object, key: str) -> list[str]:
    phrases = []
    for phrase in _listed(value) or [""]:
        if not isinstance(phrase, str | int) or isinstance(phrase, bool):
            raise ValueError(f"{key} takes text in quotes, not {str(phrase)[:80]}.")
        if not fold(str(phrase)):
            raise ValueError(f"{key} has an empty entry, which checks nothing. Remove it.")
        phrases.append(str(phrase).strip())
    return phrases


def _integer(value: object) -> int:
    # Spreadsheets write 70 as 70.0.
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    with suppress(ValueError):
        return int(str(whole))
    raise ValueError(f"answer takes an integer, not {str(value)[:80]}. For text, use must_contain.")
