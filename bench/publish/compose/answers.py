"""The single answers that a page tells of, and the judge's reasons."""

from collections.abc import Iterable
from dataclasses import replace

from bench import edition
from bench.analysis.answers import ScoredAnswer
from bench.analysis.judged import marked_down
from bench.catalog.deductions import deduction, sentence
from bench.publish.compose.descriptions import PublicCases
from bench.publish.scrubbing import PageScrubber
from bench.records import Deduction, Sample


def public_answers(
    series: str,
    answers: Iterable[ScoredAnswer],
    cases: PublicCases,
    scrubber: PageScrubber,
    *,
    confidential: bool,
    hide_text: bool,
) -> list[edition.Answer]:
    """Those that lost points, were reviewed or used tools, in the order of the questions.

    Only a reviewed answer is quoted. In a confidential set, only such an answer has its deductions
    too, and with `hide_text` nothing but its scores.
    """
    found = []
    for scored in answers:
        verdict, sample = scored.verdict, scored.sample
        answer = edition.Answer(
            series=series,
            case=cases.ids[sample.case] or "",
            repeat=sample.repeat,
            score=scored.score,
            scorer_score=scored.scorer_score,
            reviewer=verdict.reviewer if verdict else None,
            reviewed_by=verdict.by if verdict else None,
        )
        if hide_text:
            if verdict:
                found.append(answer)
            continue
        tools = [call.name for turn in sample.exchanges for call in turn.tool_calls]
        if verdict:
            quote = scrubber.ending(sample.answer)
            answer = replace(answer, reason=verdict.reason or None, quote=quote or None)
        is_explained = verdict or (scored.penalised and not confidential)
        if is_explained:
            coded = [_scrubbed(reason, scrubber) for reason in scored.deductions]
            answer = replace(answer, deductions=scored.reasons, coded_deductions=coded)
        if is_explained or tools:
            found.append(replace(answer, tools=tools))
    positions = {case.id: position for position, case in enumerate(cases.cases)}
    return sorted(found, key=lambda answer: (answer.repeat, positions[answer.case]))


def _scrubbed(reason: Deduction, scrubber: PageScrubber) -> edition.PublicDeduction:
    """The scrubber needs the whole sentence. One that it changes is published as plain text."""
    written = sentence(reason)
    scrubbed = scrubber.text(written)
    if scrubbed != written:
        reason = deduction("other", text=scrubbed)
    return edition.PublicDeduction(**reason.model_dump())


def public_judgements(
    series: str, samples: Iterable[Sample], cases: PublicCases
) -> list[edition.Judgement]:
    """Why the judge took points from each answer that it did."""
    return [
        edition.Judgement(
            series=series,
            case=cases.ids[sample.case] or "",
            repeat=sample.repeat,
            score=score,
            reason=reason,
        )
        for sample, score, reason in marked_down(samples)
    ]
