"""Reading a file of questions and their checks, in English or Turkish keys."""

import re
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from bench.errors import BenchError, suggestion
from bench.records import Case
from bench.suites.checks import ANSWER_CHECKS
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
_REMARKS = (
    "note", "notes", "comment", "remarks", "description", "category", "tags",
    "aciklama", "açıklama", "kategori",
)  # fmt: skip
# How alike an unknown key and a missing one must be, for it to be taken for a slip.
_SLIP = 0.8


def read_cases(
    path: Path, say: Callable[[str], None] = lambda line: None, *, keep_ids: bool = False
) -> list[Case]:
    """Cases are numbered from 1, because an owner's own ids could give a subject away."""
    cases: list[Case] = []
    unchecked = []
    ignored: set[str] = set()
    for where, line in read_objects(path):
        try:
            fields, extra = _by_meaning(line)
            case = Case(
                id=fields["id"] if keep_ids and "id" in fields else str(len(cases) + 1),
                question=_question(fields),
                expected=_expected(fields),
            )
        except ValueError as error:
            raise BenchError(f"{where}: {error}") from error
        cases.append(case)
        ignored.update(extra)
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
    if ignored:
        say(f"{path}: these keys check nothing: {', '.join(sorted(ignored))[:300]}.")
    return cases


@lru_cache(maxsize=256)
def _squashed(key: str) -> str:
    return re.sub(r"[ _-]", "", fold(key))


_MEANINGS = {_squashed(key): meaning for meaning, keys in _SPELLINGS.items() for key in keys}


def _by_meaning(line: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The values under our names, and the owner's other keys."""
    keys: dict[str, str] = {}
    extra = []
    for key in line:
        if key.startswith("_") or _squashed(key) in map(_squashed, _REMARKS):
            continue
        if (meaning := _MEANINGS.get(_squashed(key))) is None:
            extra.append(key[:80])
        elif keys.setdefault(meaning, key) != key:
            raise ValueError(f"'{keys[meaning]}' and '{key}' mean the same. Keep one.")
    fields = {
        meaning: line[key] for meaning, key in keys.items() if line[key] not in (None, "", [])
    }
    for key in extra:
        _refuse_a_lost_check(key, frozenset(keys), bool(fields.keys() & ANSWER_CHECKS))
    # Beside phrases, an answer in words is a sample for people to read.
    if "must_contain" in fields and re.search(r"[^\W\d]", str(fields.get("answer", ""))):
        del fields["answer"]
        extra.append(f"{keys['answer']} (where it is text)")
    return fields, extra


@lru_cache(maxsize=256)
def _refuse_a_lost_check(key: str, present: frozenset[str], answer_is_checked: bool) -> None:
    """An unknown key is the owner's own, unless passing over it could drop a check."""
    missing = {
        _squashed(spelling): spelling
        for meaning, spellings in _SPELLINGS.items()
        if meaning not in {*present, "id"}
        for spelling in reversed(spellings)
    }
    close = get_close_matches(_squashed(key), missing, n=1, cutoff=_SLIP)
    if close or re.search("^must|contain", _squashed(key)):
        why = suggestion(missing[close[0]] if close else key, missing.values())
    elif not answer_is_checked:
        why = " Nothing else checks this answer: if the key should, name it must_contain."
    else:
        return
    raise ValueError(f"unknown key '{key}'.{why} Start a key with _ to have it ignored.")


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
