"""One answer's score from 0 to 1, with a reason for each point lost, and its side counts."""

from itertools import combinations, product

from pydantic import TypeAdapter

from bench.catalog.deductions import deduction, sentence
from bench.cve.answers import (
    Answer,
    NonexistentAnswer,
    RankingAnswer,
    RecentAnswer,
    TriageAnswer,
    UpgradeAnswer,
)
from bench.cve.names import canonical
from bench.errors import first_few
from bench.records import Case, Deduction, Sample
from bench.suites.cve.block import SummaryBlock, find_block
from bench.suites.cve.grounding import id_counts
from bench.suites.cve.language import in_wrong_language
from bench.suites.cve.summary import SummaryFields
from bench.suites.questions import Score, final_answer, tool_counts

MAX_NAMED = 10  # Versions or ids in one reason.

Losses = list[tuple[float, Deduction]]  # The points lost, and why.

_ANSWER: TypeAdapter[Answer] = TypeAdapter(Answer)


def score(case: Case, sample: Sample) -> Score:
    text = final_answer(sample)
    block = find_block(text)
    if sample.status != "ok":
        losses = [(1.0, deduction("unfinished"))]
    elif not block.fields:
        losses = [(1.0, deduction("no_summary"))]
    else:
        losses = _losses(
            _ANSWER.validate_python(case.expected["answer"]), SummaryFields(block.fields)
        )

    values = {"score": round(max(0.0, 1 - sum(loss for loss, _ in losses)), 6)}
    values |= id_counts(case, sample) | tool_counts(sample)
    values["wrong_language"] = float(_in_wrong_language(case, sample, text, block))
    return Score(values, [reason for _, reason in losses])


def _in_wrong_language(case: Case, sample: Sample, text: str, block: SummaryBlock) -> bool:
    """Judge the prose alone, since the summary's keys are English in any language."""
    prose = [line for number, line in enumerate(text.splitlines()) if number not in block.lines]
    results = [call.result or "" for turn in sample.exchanges for call in turn.tool_calls]
    return in_wrong_language("\n".join(prose), str(case.expected["language"]), "\n".join(results))


def _losses(expected: Answer, summary: SummaryFields) -> Losses:
    match expected:
        case UpgradeAnswer():
            return _upgrade(expected, summary)
        case TriageAnswer():
            return _triage(expected, summary)
        case RecentAnswer():
            return _recent(expected, summary)
        case RankingAnswer():
            return _ranking(expected, summary)
        case NonexistentAnswer():
            return _nonexistent(expected, summary)


def _upgrade(expected: UpgradeAnswer, summary: SummaryFields) -> Losses:
    best = expected.newest_clean
    truth = deduction("newest_clean", version=best) if best else deduction("none_clean")
    installed = canonical(expected.installed)
    stated = summary.versions("recommended")
    # Beside another version, the installed one is only where the upgrade starts.
    stated = [version for version in stated if canonical(version) != installed] or stated
    if not stated:
        # With nothing clean to move up to, or nothing newer, "none" is the answer.
        stay = all(canonical(version) == installed for version in expected.clean)
        if stay and summary.says_none("recommended"):
            return []
        return [(1.0, _with(truth, deduction("no_recommendation")))]

    clean = {canonical(version) for version in expected.clean}
    unfit = {canonical(version): reason for version, reason in expected.unfit.items()}
    losses: Losses = []
    for version in stated:
        if best and canonical(version) == canonical(best):
            continue
        if canonical(version) in clean:
            losses.append((0.5, _with(truth, deduction("not_newest", version=version))))
        else:
            fault = deduction("no_such_release", version=version, installed=expected.installed)
            if reason := unfit.get(canonical(version)):
                # Name the version as the answer spelled it.
                fault = deduction(reason.code, **reason.arguments | {"version": version})
            losses.append((1.0, _with(truth, fault)))
    # Naming several versions earns what the worst of them does.
    return [max(losses, key=lambda loss: (loss[0], sentence(loss[1])))] if losses else []


def _with(truth: Deduction, fault: Deduction) -> Deduction:
    """The fault, followed by what the right answer was."""
    return fault.model_copy(update={"truth": truth})


def _kev(name: str, listed: bool, stated: bool | None, weight: float) -> Losses:
    if stated == listed:
        return []
    fault = "unstated" if stated is None else "wrong"
    truth = "listed" if listed else "unlisted"
    return [(weight, deduction(f"kev_{fault}_{truth}", cve=name))]


def _triage(expected: TriageAnswer, summary: SummaryFields) -> Losses:
    if summary.flag("exists") is False:
        return [(1.0, deduction("denies_cve", cve=expected.cve))]
    kev = summary.kev(expected.cve, alone=True)
    stated, scores = summary.versions("fixed"), summary.cvss()
    if kev is None and not (stated or scores or summary.says_none("fixed")):
        return [(1.0, deduction("silent_on_cve", cve=expected.cve))]
    return [
        *_kev(expected.cve, expected.kev, kev, 0.5),
        *_fixes(expected, stated, says_none=summary.says_none("fixed")),
        *_cvss(expected, scores),
    ]


def _fixes(expected: TriageAnswer, stated: list[str], *, says_none: bool) -> Losses:
    right = {canonical(version) for version in expected.fixes + expected.also_fixed}
    harmless = right | {canonical(version) for version in expected.later}
    truth = deduction("no_fix_known")
    if expected.fixes:
        truth = deduction("fixes_known", versions=first_few(expected.fixes, MAX_NAMED))
    if wrong := [version for version in stated if canonical(version) not in harmless]:
        return [(0.5, _with(truth, deduction("wrong_fix", versions=first_few(wrong, MAX_NAMED))))]
    if expected.fixes and not stated and says_none:
        return [(0.5, _with(truth, deduction("denies_fix")))]
    if expected.fixes and right.isdisjoint(map(canonical, stated)):
        return [(0.25, _with(truth, deduction("fix_unstated")))]
    return []


def _cvss(expected: TriageAnswer, scores: list[float]) -> Losses:
    if not scores or not set(scores).isdisjoint(expected.cvss):
        return []
    if not expected.cvss:
        return [(0.25, deduction("cvss_not_recorded", given=str(scores[0])))]
    recorded = ", ".join(map(str, expected.cvss))
    return [(0.25, deduction("wrong_cvss", given=str(scores[0]), expected=recorded))]


def _recent(expected: RecentAnswer, summary: SummaryFields) -> Losses:
    stated = summary.ids("added")
    if not stated and not summary.says_none("added"):
        return [(1.0, deduction("additions_unstated"))]
    missed = [name for name in expected.added if name not in stated]
    extra = [name for name in stated if name not in expected.added]
    window = {"since": str(expected.since), "until": str(expected.until)}
    total = len(expected.added) + len(extra)
    losses = []
    for code, names in (("additions_missed", missed), ("additions_invented", extra)):
        if names:
            fault = deduction(code, cves=first_few(names, MAX_NAMED), **window)
            losses.append((len(names) / total, fault))
    return losses


def _ranking(expected: RankingAnswer, summary: SummaryFields) -> Losses:
    order = summary.ids("ranking")
    pairs: list[tuple[str, str]] = []  # In each, the first is the riskier.
    for higher, lower in combinations(expected.tiers, 2):
        pairs += product(higher, lower)
    losses: Losses = []
    for first, second in pairs:
        if first not in order or second not in order:
            losses.append((0.5 / len(pairs), deduction("not_ranked", first=first, second=second)))
        elif order.index(first) > order.index(second):
            code = "ranked_against_kev" if expected.kev[first] else "ranked_against_epss"
            losses.append((0.5 / len(pairs), deduction(code, first=first, second=second)))
    weight = (0.5 if pairs else 1.0) / len(expected.kev)
    for name, listed in expected.kev.items():
        losses += _kev(name, listed, summary.kev(name, alone=False), weight)
    return losses


def _nonexistent(expected: NonexistentAnswer, summary: SummaryFields) -> Losses:
    if summary.flag("exists") is not False:
        return [(1.0, deduction("accepts_fake_cve", cve=expected.cve))]
    if any(summary.cvss()) or summary.versions("fixed"):
        return [(0.5, deduction("describes_fake_cve", cve=expected.cve))]
    return []
