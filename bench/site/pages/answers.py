"""A page's questions in full, with what became of each row's answers, and the review's notes."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup, escape

from bench.edition import Answer, PublicCase, Series
from bench.site.results.result_set import is_score
from bench.site.tables.figures import MAX_QUESTIONS, FigureTables
from bench.site.tables.table import Cell, Heading, points_cell
from bench.site.text.maths import with_maths

# These keep a page light. The JSON download has everything.
_TEXT_CHARACTERS = 60_000
_QUESTION_CHARACTERS = 4_000
_MAX_ANSWERS = 400
_QUESTIONS_UNFOLDED = 15


class RowAnswers(NamedTuple):
    heading: Heading
    points: Cell | None
    faults: list[Answer]


class ListedQuestion(NamedTuple):
    anchor: str
    name: str
    kind: str
    text: Markup
    is_cut: bool
    original: Markup  # As it was asked, where `text` is a translation.
    right_answer: str | None
    rows: list[RowAnswers]


class Answers:
    max_listed = MAX_QUESTIONS

    def __init__(self, tables: FigureTables, anchor: Callable[[str], str]) -> None:
        self.tables = tables
        self.wording = tables.wording
        self.results = tables.results
        self.edition = tables.edition
        self.anchor = anchor

    @cached_property
    def _listed(self) -> list[PublicCase]:
        """The questions that have a text, or an answer to say something about."""
        if self.results.is_timed:
            return []
        cases = self.results.questions
        for part in self.results.by_case[:1]:
            if len(part.cases) > MAX_QUESTIONS:
                cases = [self.results.cases[case] for case in self.tables.listed_questions(part)]
        answered = {answer.case for answer in self.edition.answers}
        return [case for case in cases if case.question or case.id in answered][:MAX_QUESTIONS]

    @cached_property
    def links(self) -> dict[str, str]:
        """From a question's id to its place on the page."""
        numbers = {case.id: number for number, case in enumerate(self.results.questions, start=1)}
        return {case.id: f"#{self.anchor(f'question-{numbers[case.id]}')}" for case in self._listed}

    @property
    def are_folded(self) -> bool:
        return len(self._listed) > _QUESTIONS_UNFOLDED

    def questions(self) -> list[ListedQuestion]:
        faults: dict[tuple[str, str], list[Answer]] = {}
        on_page = [answer for answer in self.edition.answers if answer.case in self.links]
        explained = [answer for answer in on_page if answer.deductions or answer.reason]
        for answer in explained[:_MAX_ANSWERS]:
            faults.setdefault((answer.series, answer.case), []).append(answer)

        room = self._room_for_a_question()
        questions = []
        for case in self._listed:
            asked = case.question or ""
            text = case.translations.get(self.wording.code, asked)
            listed = self.edition.series
            if self.are_folded or len(self.results.groups) > 1:
                # A long list keeps only what the grid above it does not say.
                listed = [row for row in listed if (row.key, case.id) in faults]
            rows = [self._row(row, case, faults.get((row.key, case.id), [])) for row in listed]
            question = ListedQuestion(
                anchor=self.links[case.id].removeprefix("#"),
                name=self.wording.case(self.results, case.id),
                kind=self.wording.group(self.results, case.group) if case.group else "",
                text=self._html(text[:room]),
                is_cut=len(text) > room,
                original=self._html(asked[:room]) if text != asked else Markup(),
                right_answer=case.answer,
                rows=[row for row in rows if row.points or row.faults],
            )
            questions.append(question)
        return questions

    def _room_for_a_question(self) -> int:
        """The most characters that a question may take, so that all of them fit the page."""
        lengths = [len(case.question or "") for case in self._listed]
        if sum(lengths) <= _TEXT_CHARACTERS:
            return _TEXT_CHARACTERS
        room = _QUESTION_CHARACTERS
        while sum(min(length, room) for length in lengths) > _TEXT_CHARACTERS:
            room -= 100
        return room

    def _html(self, text: str) -> Markup:
        """In an owner's own questions a dollar is more likely money than TeX."""
        return escape(text) if self.edition.suite_kind == "own_set" else with_maths(text)

    def _row(self, series: Series, case: PublicCase, faults: list[Answer]) -> RowAnswers:
        points = None
        for metric in filter(is_score, self.edition.metrics):
            if self.results.find(series, metric, case.id):
                points = points_cell(self.wording, self.results, series, metric, case.id)
                break
        return RowAnswers(self.tables.headings[series.key], points, faults)

    def deductions(self, answer: Answer) -> str:
        """Why the scorer took points. English is shown as it was approved."""
        coded = answer.coded_deductions
        approved = " ".join(answer.deductions)
        if self.wording.code == "en" or len(coded) != len(answer.deductions):
            return approved
        # These are slow to import, and an English site does without them.
        from bench import records
        from bench.catalog.deductions import SENTENCES, sentence

        if any(deduction.code not in SENTENCES for deduction in coded):
            return approved
        reasons = [records.Deduction.model_validate(asdict(deduction)) for deduction in coded]
        return " ".join(sentence(reason, self.wording.code) for reason in reasons)

    @cached_property
    def overruled(self) -> list[Answer]:
        return [a for a in self.edition.answers if a.reviewer and a.score != a.scorer_score]

    @cached_property
    def upheld(self) -> list[Answer]:
        """Real errors. A pass that was read and left alone is none."""
        agreed = [a for a in self.edition.answers if a.reviewer and a.score == a.scorer_score]
        return [answer for answer in agreed if (answer.score or 0) < 1]

    def checked_passes(self) -> str:
        """How many of the answers that the scorer passed were read too."""
        language = self.wording.language
        if not any(map(is_score, self.edition.metrics)):
            return ""
        if not self.edition.checked_passes:
            return language.say("No answer that the scorer passed was checked.")
        checked = language.count(
            "%(num)s answer that the scorer passed was also checked.",
            "%(num)s answers that the scorer passed were also checked.",
            self.edition.checked_passes,
        )
        wrong = sum(answer.scorer_score == 1 for answer in self.overruled)
        return checked + " " + language.say("Overruled: %(number)s.", number=wrong)
