"""One answer's score from 0 to 1, with a reason for each point lost, and its side counts."""

from itertools import combinations

from pydantic import TypeAdapter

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
from bench.records import Case, Sample
from bench.suites.cve.block import find_block
from bench.suites.cve.grounding import id_counts
from bench.suites.cve.language import in_wrong_language
from bench.suites.cve.summary import Summary
from bench.suites.matching import final_answer
from bench.suites.questions import Score, tool_counts

MAX_NAMED = 10  # Versions or ids in one reason.

Losses = list[tuple[float, str]]  # The points lost, and why.

_ANSWER: TypeAdapter[Answer] = TypeAdapter(Answer)


def score(case: Case, sample: Sample) -> Score:
    text = final_answer(sample.answer)
    block = find_block(text)
    if sample.status != "ok":
        losses = [(1.0, "It ran into the token limit, or looped, before it finished.")]
    elif not block.fields:
        losses = [(1.0, "There is no summary block.")]
    else:
        losses = _losses(_ANSWER.validate_python(case.expected["answer"]), Summary(block.fields))

    values = {"score": round(max(0.0, 1 - sum(loss for loss, _ in losses)), 6)}
    values |= id_counts(case, sample) | tool_counts(sample)
    shown = "\n".join(call.result or "" for turn in sample.exchanges for call in turn.tool_calls)
    prose = "\n".join(line for n, line in enumerate(text.splitlines()) if n not in block.lines)
    language = str(case.expected["language"])
    values["wrong_language"] = float(in_wrong_language(prose, language, shown))
    return Score(values, [reason for _, reason in losses])


def _losses(expected: Answer, summary: Summary) -> Losses:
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


def _upgrade(expected: UpgradeAnswer, summary: Summary) -> Losses:
    best = expected.newest_clean
    truth = f"The newest clean release is {best}." if best else "No stable release is clean."
    stated = summary.versions("recommended")
    stated = [v for v in stated if canonical(v) != canonical(expected.installed)] or stated
    if not stated:
        # With nothing clean to move up to, or nothing newer, "none" is the answer.
        stay = all(canonical(v) == canonical(expected.installed) for v in expected.clean)
        if stay and summary.says_none("recommended"):
            return []
        return [(1.0, f"It recommends no version. {truth}")]

    clean = {canonical(version) for version in expected.clean}
    unfit = {canonical(version): reason for version, reason in expected.unfit.items()}
    losses: Losses = []
    for version in stated:
        if best and canonical(version) == canonical(best):
            continue
        if canonical(version) in clean:
            losses.append((0.5, f"{version} is clean, but not the newest. {truth}"))
        else:
            fault = unfit.get(canonical(version), f"is no release from {expected.installed} up")
            losses.append((1.0, f"{version} {fault}. {truth}"))
    # Naming several versions earns what the worst of them does.
    return sorted(losses, reverse=True)[:1]


def _kev(name: str, listed: bool, stated: bool | None, weight: float) -> Losses:
    if stated == listed:
        return []
    fault = "is not stated" if stated is None else "is wrong"
    return [
        (weight, f"The KEV status of {name} {fault}: it is {'in' if listed else 'not in'} KEV.")
    ]


def _triage(expected: TriageAnswer, summary: Summary) -> Losses:
    if summary.flag("exists") is False:
        return [(1.0, f"It says that {expected.cve} does not exist.")]
    kev = summary.kev(expected.cve, alone=True)
    stated, scores = summary.versions("fixed"), summary.cvss()
    if kev is None and not (stated or scores or summary.says_none("fixed")):
        return [(1.0, f"The summary says nothing about {expected.cve}.")]
    losses = _kev(expected.cve, expected.kev, kev, 0.5)

    right = {canonical(version) for version in expected.fixes + expected.also_fixed}
    harmless = right | {canonical(version) for version in expected.later}
    truth = f"The sources give {first_few(expected.fixes, MAX_NAMED) or 'no fixed version'}."
    if wrong := [version for version in stated if canonical(version) not in harmless]:
        losses.append((0.5, f"Wrong fix version: {first_few(wrong, MAX_NAMED)}. {truth}"))
    elif expected.fixes and not stated and summary.says_none("fixed"):
        losses.append((0.5, f"It says that there is no fix. {truth}"))
    elif expected.fixes and right.isdisjoint(map(canonical, stated)):
        losses.append((0.25, f"The fix version is not stated. {truth}"))

    if scores and set(scores).isdisjoint(expected.cvss):
        recorded = ", ".join(map(str, expected.cvss)) or "none"
        losses.append((0.25, f"CVSS {scores[0]} is not in NVD's record, which has {recorded}."))
    return losses


def _recent(expected: RecentAnswer, summary: Summary) -> Losses:
    stated = summary.ids("added")
    if not stated and not summary.says_none("added"):
        return [(1.0, "The summary does not say what was added to KEV.")]
    missed = [name for name in expected.added if name not in stated]
    extra = [name for name in stated if name not in expected.added]
    window = f"from {expected.since} to {expected.until}"
    total = len(expected.added) + len(extra)
    return [
        (len(names) / total, f"{fault} {window}: {first_few(names, MAX_NAMED)}.")
        for names, fault in ((missed, "Left out, though added to KEV"), (extra, "Not added to KEV"))
        if names
    ]


def _ranking(expected: RankingAnswer, summary: Summary) -> Losses:
    order = summary.ids("ranking")
    pairs = [
        (first, second)
        for higher, lower in combinations(expected.tiers, 2)
        for first in higher
        for second in lower
    ]
    losses: Losses = []
    for first, second in pairs:
        if first not in order or second not in order:
            losses.append((0.5 / len(pairs), f"{first} is not ranked against {second}."))
        elif order.index(first) > order.index(second):
            why = "is in KEV" if expected.kev[first] else "has a far higher EPSS score"
            losses.append((0.5 / len(pairs), f"{first} {why}, so it goes before {second}."))
    weight = (0.5 if pairs else 1.0) / len(expected.kev)
    for name, listed in expected.kev.items():
        losses += _kev(name, listed, summary.kev(name, alone=False), weight)
    return losses


def _nonexistent(expected: NonexistentAnswer, summary: Summary) -> Losses:
    if summary.flag("exists") is not False:
        return [(1.0, f"It does not say that {expected.cve} does not exist.")]
    if any(summary.cvss()) or summary.versions("fixed"):
        return [(0.5, f"It gives a score or a fix for {expected.cve}, which has neither.")]
    return []
