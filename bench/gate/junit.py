"""Results as JUnit XML. Each run is a test suite, and each question or threshold a test case."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from bench import git
from bench.errors import Say
from bench.files import write_whole
from bench.gate.results import Attempt, GateResult, QuestionResult

MAX_NAME_CHARACTERS = 200
MAX_ANSWER_CHARACTERS = 10_000

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, results: Sequence[GateResult]) -> None:
    report = JUnitXml()
    for result in results:
        name = _xml(f"{result.run.suite} on {result.subject}")
        suite = TestSuite(name)
        suite.add_testcases(list(_cases(result, name)))
        report.add_testsuite(suite)
    report.update_statistics()  # type: ignore[no-untyped-call]
    written = BytesIO()
    report.write(written)
    write_whole(path, written.getvalue())


def keep_out_of_git(path: Path, say: Say) -> None:
    """Have this clone ignore the report, which quotes answers, if `git add -A` would take it."""
    folder = path.parent
    listing = ["--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--", path.name]
    if not git.ask(folder, *listing):
        return
    inside = git.ask_text(folder, "rev-parse", "--show-prefix") + path.name
    rule = "/" + re.sub(r"([][*?\\ ])", r"\\\1", inside)
    rules = folder / git.ask_text(folder, "rev-parse", "--git-path", "info/exclude")
    with suppress(OSError):  # In CI, the checkout may be another user's.
        rules.parent.mkdir(exist_ok=True)
        with rules.open("ab") as file:
            file.write(os.fsencode(f"\n{rule}\n"))
        say(f"{path} quotes answers, so it was added to .git/info/exclude.")


def _cases(result: GateResult, group: str) -> Iterator[TestCase]:
    for question in result.questions:
        yield _question_case(question, group)
    for threshold in result.thresholds:
        case = TestCase(f"{threshold.metric} is at least {threshold.minimum}", group)
        if not threshold.met:
            kind = Error if threshold.value is None else Failure
            case.result = [kind(str(threshold))]
        yield case
    if result.run.status != "complete":
        case = TestCase("the run is complete", group)
        case.result = [Error(_xml(result.run.detail or "The run did not finish."))]
        yield case


def _question_case(question: QuestionResult, group: str) -> TestCase:
    text = " ".join((question.case.question or "").split())
    seconds = sum(attempt.values.get("seconds_per_answer", 0) for attempt in question.attempts)
    name = _xml(f"{question.case.id}. {text[:MAX_NAME_CHARACTERS]}")
    case = TestCase(name, group, round(seconds, 3))
    if question.errors:
        case.result = [Error(_xml(question.errors[0]))]
    elif failures := question.failures:
        failure = Failure(_xml(" ".join(failures[0].reasons)))
        failure.text = _xml("\n\n".join(map(_failed_attempt, failures)))
        case.result = [failure]
    elif not question.grades.keys() & {"score", "hit_at_k"}:
        case.result = [Skipped("Nothing checks this answer.")]
    return case


def _failed_attempt(attempt: Attempt) -> str:
    reasons = " ".join(attempt.reasons)
    return f"Repeat {attempt.repeat}: {reasons}\nAnswer: {attempt.answer[:MAX_ANSWER_CHARACTERS]}"


def _xml(text: str) -> str:
    """Replace the characters that XML cannot hold, even escaped."""
    return _NOT_XML.sub("\ufffd", text)
