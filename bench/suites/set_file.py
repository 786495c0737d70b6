"""Reading a file of questions and their checks."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.errors import BenchError, Say
from bench.records import Case
from bench.suites.boxes import last_box
from bench.suites.choices import LETTERS
from bench.suites.folding import fold
from bench.suites.set_keys import by_meaning
from bench.suites.set_rows import TableCell, listed, read_rows

_LETTER = re.compile(r"\(?([A-Ja-j])[).]?")
_WORKED_SOLUTION = re.compile(r"#### *(\S+)\s*\Z")  # How GSM8K ends one.
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_SCIENTIFIC = re.compile(r"(-?\d)[.,](\d{1,15})e\+?(\d\d?)")
_INTEGER = re.compile(
    r"""([-+]?\d{1,1000}
    | [-+]?[1-9]\d{0,2} ([,.' ]) \d{3} (?:\2\d{3})*  # Thousands, all set apart in one way.
    ) (?:[.,]0+)?                                    # Spreadsheets write 70 as 70.0.
    """,
    re.VERBOSE,
)


def read_cases(
    path: Path,
    say: Say = lambda line: None,
    *,
    columns: Mapping[str, str] | None = None,
    keep_ids: bool = False,
) -> list[Case]:
    """Read a set. Its cases are numbered from 1, since an owner's ids could give a subject away.

    `columns` has the file's own name for any of our keys.
    """
    rows = []
    unused: set[str] = set()
    for where, row in read_rows(path, columns or {}, say):
        with _naming(where):
            fields, unused_here = by_meaning(row, columns or {})
        rows.append((where, fields))
        unused.update(unused_here)
    if not rows:
        raise BenchError(
            f"{path} has no questions, and an empty set never passes. "
            'Write one a line: {"question": "...", "must_contain": ["..."]}'
        )

    counts_from_zero = _counts_options_from_zero([fields for _, fields in rows])
    cases = []
    for number, (where, fields) in enumerate(rows, start=1):
        name = fields["id"] if keep_ids and "id" in fields else str(number)
        with _naming(where):
            cases.append(_case(name, fields, counts_from_zero))

    unchecked = [where for (where, _), case in zip(rows, cases, strict=True) if not case.expected]
    if unchecked and any(case.expected.keys() - {"rubric"} for case in cases):
        raise BenchError(
            f"{unchecked[0]}: this question has no check, though others do. "
            "Give it must_contain, must_not_contain, answer, choice, source or rubric."
        )
    if unused:
        say(f"{path}: these keys check nothing: {', '.join(sorted(unused))[:300]}.")
    _mention_commas(rows, say)
    return cases


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BenchError(f"{where}: {error}") from error


def _mention_commas(rows: list[tuple[str, dict[str, Any]]], say: Say) -> None:
    """A comma may be part of a phrase, so it separates nothing. Some will have meant it to."""
    for where, fields in rows:
        for key in ("must_contain", "must_not_contain", "sources"):
            for entry in listed(fields.get(key)):
                if isinstance(entry, TableCell) and re.search(r",(?!\d)", entry):
                    say(f"{where}: '{entry[:80]}' is read as one. To give several, put ; between.")
                    return


def _case(name: str, fields: dict[str, Any], counts_from_zero: bool) -> Case:
    question = fields.get("question")
    if not isinstance(question, str) or not question.strip():
        raise ValueError('there is no question. Add "question" (or "soru") with its text.')
    question = question.strip()

    expected = _phrase_checks(fields)
    options = _options(fields.get("options", []))
    answer = fields.get("answer")
    if "choice" in fields:
        expected["choice"] = _letter(fields["choice"], options, counts_from_zero)
    elif options or _LETTER.fullmatch(str(answer).strip()):
        expected["choice"] = _letter(answer, options, counts_from_zero)
    elif answer is not None:
        expected["answer"] = _integer(answer)
    if options:
        expected["options"] = options
        lines = [f"{letter}) {option}" for letter, option in zip(LETTERS, options, strict=False)]
        question = "\n".join([question, "", *lines])
    if "rubric" in fields:
        parts = fields["rubric"] if isinstance(fields["rubric"], list) else [fields["rubric"]]
        expected["rubric"] = "\n".join(_text(part, "rubric") for part in parts)

    shown = expected.get("choice", expected.get("answer"))
    return Case(
        id=name, question=question, expected=expected, answer=None if shown is None else str(shown)
    )


def _phrase_checks(fields: dict[str, Any]) -> dict[str, Any]:
    checks: dict[str, Any] = {}
    if sources := _all_phrases(fields.get("sources", []), "source"):
        checks["sources"] = sources
    if entries := listed(fields.get("must_contain", [])):
        checks["must_contain"] = [_alternatives(entry, "must_contain") for entry in entries]
    if forbidden := _all_phrases(fields.get("must_not_contain", []), "must_not_contain"):
        checks["must_not_contain"] = forbidden
    return checks


def _all_phrases(value: object, key: str) -> list[str]:
    return [phrase for entry in listed(value) for phrase in _alternatives(entry, key)]


def _alternatives(entry: object, key: str) -> list[str]:
    """The phrases of which any will do: a list in JSON, or parts between bars in a table."""
    if isinstance(entry, TableCell) and not entry.converted:
        entry = entry.split("|")
    if not isinstance(entry, list):
        return [_text(entry, key)]
    return [_text(phrase, key) for phrase in entry or [""]]


def _text(value: object, key: str) -> str:
    if isinstance(value, TableCell) and value.converted:
        raise ValueError(
            f"the spreadsheet has turned a cell of {key} into the date, number or truth value "
            f"{value}. Format the column as Text, and type the cell again."
        )
    if not isinstance(value, str | int) or isinstance(value, bool):
        raise ValueError(f"{key} takes text in quotes, not {str(value)[:80]}.")
    if not fold(str(value)):
        raise ValueError(f"{key} has an empty entry, which checks nothing. Remove it.")
    return str(value).strip()


def _options(value: object) -> list[str]:
    """The texts of the options, without any letters that the owner has put before them."""
    if isinstance(value, dict) and list(value) == list(LETTERS[: len(value)]):
        value = list(value.values())
    options = [_text(option, "options") for option in listed(value)]
    if len(options) == 1 or len(options) > len(LETTERS):
        raise ValueError(f"options takes a list of 2 to {len(LETTERS)}, and has {len(options)}.")
    labels = [re.match(rf"\(?{LETTERS[n]}[).:] ?", text, re.I) for n, text in enumerate(options)]
    if all(labels):
        return [label.string[label.end() :] for label in labels if label]
    return options


def _counts_options_from_zero(rows: list[dict[str, Any]]) -> bool:
    """Whether the set gives its right options as 0, 1, 2 and so on, as MMLU does."""
    numbers = set()
    for fields in rows:
        if "options" in fields:
            right = str(fields.get("choice", fields.get("answer")))
            if right not in map(str, range(len(listed(fields["options"])))):
                return False
            numbers.add(right)
    return "0" in numbers


def _letter(value: object, options: list[str], counts_from_zero: bool) -> str:
    """The right option's letter, from that letter, its number or its text."""
    text = str(value).strip()
    letters = LETTERS[: len(options)] or LETTERS
    if options and counts_from_zero:
        return letters[int(text)]
    found = _LETTER.fullmatch(text)
    if found and found[1].upper() in letters:
        return found[1].upper()
    could_be_a_place = text in map(str, range(len(options) + 1))
    texts = [fold(option) for option in options]
    if texts.count(fold(text)) == 1 and not could_be_a_place:
        return letters[texts.index(fold(text))]
    raise ValueError(
        f"cannot tell which option '{text[:80]}' is. Give its letter, from A to {letters[-1]}."
    )


def _integer(value: object) -> int:
    """An integer as people write it, or the one that a worked solution ends on."""
    text = str(value)
    if solution := _WORKED_SOLUTION.search(text):
        text = solution[1].replace(",", "")
    elif box := last_box(text):
        text = box[0]
    text = fold(text)
    # 1.250E+03 has all its digits. 1.25E+15 is how Excel saves a number that it has rounded.
    scientific = _SCIENTIFIC.fullmatch(text)
    if scientific and len(scientific[2]) == int(scientific[3]):
        return int(scientific[1] + scientific[2])
    if _AMBIGUOUS_NUMBER.fullmatch(text):
        whole = re.sub("[.,]", "", text)
        raise ValueError(f"the answer {text} may be {whole} or a fraction. Write only its digits.")
    integer = _INTEGER.fullmatch(text)
    if integer is None or (isinstance(value, TableCell) and value.converted):
        raise ValueError(
            f"answer takes an integer, not {str(value)[:80]}. For text, use must_contain: rename "
            "the key, or add --field set.must_contain=KEY."
        )
    return int(re.sub(r"[,.' ]", "", integer[1]))
