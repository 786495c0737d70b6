"""What the keys or column headings of a test set mean, in English and in Turkish."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from bench.errors import BenchError, suggestion
from bench.suites.checks import ANSWER_CHECKS
from bench.suites.choices import LETTERS
from bench.suites.folding import fold

_SPELLINGS = {
    "question": ("question", "soru"),
    "sources": ("source", "sources", "kaynak", "kaynaklar"),
    "must_contain": ("must_contain", "gecmeli", "geçmeli"),
    "must_not_contain": ("must_not_contain", "gecmemeli", "geçmemeli"),
    "answer": ("answer", "cevap"),
    "choice": ("choice", "şık", "dogru_sik", "doğru_şık"),
    "options": ("options", "choices", "siklar", "şıklar", "secenekler", "seçenekler"),
    "rubric": ("rubric",),
    "id": ("id",),
}
_REMARKS = (
    "note", "notes", "comment", "remarks", "description", "category", "tags",
    "aciklama", "açıklama", "kategori", "not", "notlar", "no", "#", "sıra", "sıra no",
)  # fmt: skip
_LEFT_OUT = "-"  # As in `--field answer=-`.
_SLIP = 0.8  # How alike an unknown key and a missing one must be, for it to be taken for a slip.


@lru_cache(maxsize=256)
def squashed(key: str) -> str:
    """One spelling for "Must contain", "must_contain" and "MustContain"."""
    return re.sub(r"[ _:*-]", "", fold(key))


_MEANINGS = {squashed(key): meaning for meaning, keys in _SPELLINGS.items() for key in keys}
_IGNORED = {squashed(key) for key in _REMARKS}


def meaning_of(key: str) -> str | None:
    return _MEANINGS.get(squashed(key))


def typed_columns(fields: Mapping[str, str], *, on_target: bool) -> dict[str, str]:
    """The set's own name for each of ours, from `--field`.

    On a target, only names that begin with "set." are the set's. The others are the target's.
    """
    columns = {}
    for name, theirs in fields.items():
        if on_target and not name.startswith("set."):
            continue
        ours = name.removeprefix("set.")
        meaning = meaning_of(ours)
        if meaning is None:
            raise BenchError(
                f"--field {name}: a set has no '{ours}'.{suggestion(ours, _SPELLINGS)}"
            )
        columns[meaning] = theirs
    return columns


def _options(row: dict[str, Any], lettered: list[str]) -> list[Any]:
    """The filled options. A gap among them would give the later ones other letters."""
    filled = [key for key in lettered if row[key] not in (None, "")]
    for expected, key in zip(lettered, filled, strict=False):
        if key != expected:
            raise ValueError(f"option {expected} is empty, but {key} is not. Close the gap.")
    return [row[key] for key in filled]


def by_meaning(row: dict[str, Any], columns: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """A row's values under our names, without empty ones, and the keys that check nothing."""
    keys, unknown = _sorted_keys(row, columns)
    values = {meaning: row[key] for meaning, key in keys.items()}
    for meaning, theirs in columns.items():
        values[meaning] = None if theirs == _LEFT_OUT else _typed_value(row, theirs)
    fields = {meaning: value for meaning, value in values.items() if value not in (None, "", [])}

    if "options" not in fields and fields.keys() & {"choice", "answer"}:
        lettered = _lettered_keys(unknown)
        if options := _options(row, lettered):
            fields["options"] = options
        unknown = [key for key in unknown if key not in lettered]
    unused = [key[:80] for key in unknown if row[key] != ""]
    is_checked = bool(fields.keys() & ANSWER_CHECKS)
    for key in unused:
        _refuse_a_lost_check(key, frozenset(values), is_checked)

    # Beside phrases, an answer in words is a sample for people to read.
    if "must_contain" in fields and re.search(r"[^\W\d]", str(fields.get("answer", ""))):
        del fields["answer"]
        unused.append(f"{keys.get('answer', 'answer')} (where it is text)")
    if "options" in fields and not fields.keys() & {"choice", "answer"}:
        del fields["options"]
        unused.append(keys.get("options", "options"))
    return fields, unused


def _sorted_keys(
    row: dict[str, Any], columns: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """The row's key for each meaning, and its keys that have none.

    Remarks are left out, and so is whatever `--field` has named or replaced.
    """
    passed_over = set(_IGNORED)
    for theirs in columns.values():
        passed_over |= {squashed(theirs), squashed(theirs.partition(".")[0])}
    keys: dict[str, str] = {}
    unknown = []
    for key in row:
        meaning = meaning_of(key)
        if key.startswith("_") or squashed(key) in passed_over or meaning in columns:
            continue
        if meaning is None:
            unknown.append(key)
        elif meaning in keys:
            raise ValueError(f"'{keys[meaning]}' and '{key}' mean the same. Keep one.")
        else:
            keys[meaning] = key
    return keys, unknown


def _typed_value(row: dict[str, Any], path: str) -> Any:
    """The value that `--field` names. A dot leads into an object, as in choices.text."""
    by_name = {squashed(key): value for key, value in row.items()}
    if squashed(path) in by_name:
        return by_name[squashed(path)]
    outer, _, inner = path.partition(".")
    if inner and isinstance(by_name.get(squashed(outer)), dict):
        return _typed_value(by_name[squashed(outer)], inner)
    raise ValueError(f"--field names '{path}', which is not here.{suggestion(path, row)}")


def _lettered_keys(keys: list[str]) -> list[str]:
    """The keys A, B, C and so on, each of which holds one option."""
    by_letter = {squashed(key).removeprefix("option"): key for key in keys}
    found = []
    for letter in LETTERS.lower():
        if letter not in by_letter:
            break
        found.append(by_letter[letter])
    return found if len(found) > 1 else []


@lru_cache(maxsize=256)
def _refuse_a_lost_check(key: str, present: frozenset[str], answer_is_checked: bool) -> None:
    """An unknown key is the owner's own, unless passing over it could drop a check."""
    missing: dict[str, str] = {}
    for meaning in _SPELLINGS.keys() - present - {"id", "options"}:
        for spelling in _SPELLINGS[meaning]:
            missing.setdefault(squashed(spelling), spelling)
    close = get_close_matches(squashed(key), missing, n=1, cutoff=_SLIP)
    if close:
        advice = f" Did you mean '{missing[close[0]]}'?"
    elif re.search("^must|contain", squashed(key)):
        advice = suggestion(key, missing.values())
    elif "question" not in present:
        advice = f" If it holds the question, add --field set.question={key}."
    elif not answer_is_checked:
        advice = (
            " Nothing else checks this answer: if the key should, name it must_contain, answer "
            f"or choice, or add an option such as --field set.answer={key}."
        )
    else:
        return
    raise ValueError(f"unknown key '{key}'.{advice} Start a key with _ to have it ignored.")
