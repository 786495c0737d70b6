"""Working out each expected answer from the sources' whole records, with its evidence."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any

from bench.cve import exploitation, nvd, osv, registries
from bench.cve.answers import (
    Answer,
    NonexistentAnswer,
    RankingAnswer,
    RecentAnswer,
    TriageAnswer,
    UpgradeAnswer,
)
from bench.cve.names import canonical, version_numbers
from bench.cve.packages import Package
from bench.cve.questions import Nonexistent, Question, Ranking, Recent, Triage, Upgrade
from bench.cve.sources import Sources
from bench.errors import BenchError, suggestion

# Two EPSS scores are in different tiers only when they are this far apart, so that the tiers do
# not follow the daily drift.
TIER_RATIO = 10
TIER_GAP = 0.1

Evidence = dict[str, Any]

# "before 2021.0.6 (13.0.6), 2021.1.4 (13.1.4), and 2023.0.1", or "Fixed in OpenSSL 3.0.7".
_FIXES_IN_PROSE = re.compile(
    r"\b(?:before|prior to|fixed in)(?: [a-z][\w-]*){0,2} ((?:v?[0-9][\w.-]*|[ ,()]|and\b)++)",
    re.IGNORECASE,
)


def ids_asked(questions: Sequence[Question]) -> list[str]:
    single = [q.cve for q in questions if isinstance(q, Triage | Nonexistent)]
    return single + [name for q in questions if isinstance(q, Ranking) for name in q.cves]


def derive(question: Question, sources: Sources, today: date) -> tuple[Answer, Evidence]:
    match question:
        case Upgrade():
            return _upgrade(question, sources)
        case Triage():
            return _triage(question, sources)
        case Recent():
            return _recent(question, sources, today)
        case Ranking():
            return _ranking(question, sources)
        case Nonexistent():
            if nvd.look_up(sources, [question.cve])[question.cve]:
                raise _no_answer(question, f"NVD now has a record of {question.cve}.")
            return NonexistentAnswer(cve=question.cve), {"nvd": "no record"}


def _no_answer(question: Question, reason: str) -> BenchError:
    return BenchError(
        f"The question '{question.id}' has no answer: {reason} Correct or replace it in "
        "suites/cve/more.jsonl, or check [cve.sources] in bench.toml."
    )


def _releases(question: Question, sources: Sources, package: Package) -> list[registries.Release]:
    if (releases := registries.releases(sources, package)) is None:
        raise _no_answer(question, f"the registry has no package {package}.")
    return releases


def _record(question: Question, sources: Sources, name: str) -> nvd.Cve:
    cve = nvd.look_up(sources, [name])[name]
    if cve is None or cve.rejected:
        raise _no_answer(question, f"NVD has {'rejected' if cve else 'no record of'} {name}.")
    return cve


def _upgrade(question: Upgrade, sources: Sources) -> tuple[Answer, Evidence]:
    package = Package.named(question.ecosystem, question.package)
    flaws = osv.flaws(sources, package)
    releases = _releases(question, sources, package)

    def objection(release: registries.Release) -> str | None:
        if release.unstable:
            return f"is {release.unstable}"
        flaw = next((flaw for flaw in flaws if flaw.affects(release.version)), None)
        return f"is affected by {flaw.ids[0]}" if flaw else None

    installed = package.order(question.version)
    upward = {r.version: objection(r) for r in releases if package.order(r.version) >= installed}
    clean = [version for version, reason in upward.items() if reason is None]
    answer = UpgradeAnswer(
        package=package.name,
        installed=question.version,
        newest_clean=next((r.version for r in releases if objection(r) is None), None),
        clean=clean,
        unfit={version: reason for version, reason in upward.items() if reason},
    )
    return answer, {
        "first_clean": clean[-1] if clean else None,
        "newest_stable": next((r.version for r in releases if not r.unstable), None),
        "flaws": [
            {"ids": flaw.ids, "advisories": [a.id for a in flaw.advisories], "fixes": flaw.fixes}
            for flaw in flaws
            if flaw.affects(question.version)
        ],
    }


def _triage(question: Triage, sources: Sources) -> tuple[Answer, Evidence]:
    cve = _record(question, sources, question.cve)
    matches = [match for match in cve.matches if match.product in question.products]
    if question.products and not matches and not question.package:
        hint = suggestion(question.products[0], {match.product for match in cve.matches})
        raise _no_answer(question, f"NVD lists none of its products under {cve.id}.{hint}")
    in_ranges = [end for match in matches if (end := match.version_end_excluding)]
    later: list[str] = []
    if question.package:
        in_nvd = in_ranges + version_numbers(cve.description)
        fixes, later = _package_fixes(question, sources, in_nvd)
    else:
        # A record's text and its ranges may disagree, and a model can be right by either.
        fixes = in_ranges + version_numbers(" ".join(_FIXES_IN_PROSE.findall(cve.description)))
    catalog = exploitation.kev(sources)
    entry = catalog.entry(cve.id)
    answer = TriageAnswer(
        cve=cve.id,
        kev=entry is not None,
        cvss=sorted({score.value for score in cve.scores}),
        fixes=_distinct(fixes),
        also_fixed=question.also_fixed,
        later=later,
    )
    return answer, {
        "description": cve.description,
        "kev_catalog": catalog.catalog_version,
        "kev_added": str(entry.date_added) if entry else None,
    }


def _package_fixes(
    question: Triage, sources: Sources, in_nvd: list[str]
) -> tuple[list[str], list[str]]:
    """The fixes, and the later releases that hold one.

    OSV decides. A version that NVD names is a fix if it was released and is not affected.
    """
    package = Package.named(question.ecosystem, question.package)
    flaw = next((flaw for flaw in osv.flaws(sources, package) if question.cve in flaw.ids), None)
    if flaw is None:
        raise _no_answer(question, f"OSV has no advisory of {question.cve} for {package}.")
    if not flaw.fixes:
        return [], []
    first = package.order(flaw.fixes[0])
    safe = [
        release.version
        for release in _releases(question, sources, package)
        if package.order(release.version) >= first and not flaw.affects(release.version)
    ]
    named = {canonical(version) for version in in_nvd + flaw.fixes}
    return (
        flaw.fixes + [version for version in safe if canonical(version) in named],
        [version for version in safe if canonical(version) not in named],
    )


def _distinct(versions: Iterable[str]) -> list[str]:
    spelt = {canonical(version): version for version in sorted(versions, reverse=True)}
    return sorted(spelt.values(), key=lambda v: ([int(n) for n in re.findall("[0-9]+", v)], v))


def _recent(question: Recent, sources: Sources, today: date) -> tuple[Answer, Evidence]:
    catalog = exploitation.kev(sources)
    since = today - timedelta(days=question.days)
    added = [entry.id for entry in catalog.added(since, today)]
    answer = RecentAnswer(days=question.days, since=since, until=today, added=added)
    return answer, {"kev_catalog": catalog.catalog_version}


def _ranking(question: Ranking, sources: Sources) -> tuple[Answer, Evidence]:
    ids = sorted({_record(question, sources, name).id for name in question.cves})
    catalog = exploitation.kev(sources)
    kev = {name: catalog.entry(name) is not None for name in ids}
    rows = exploitation.epss(sources, ids)
    rest = [name for name in ids if not kev[name]]
    scores = {name: row.epss for name in rest if (row := rows[name])}
    # A CVE without a score could belong anywhere among the rest.
    lower = _tiers(scores) if len(scores) == len(rest) else [rest]
    tiers = [sorted(tier) for tier in ([name for name in ids if kev[name]], *lower) if tier]
    return RankingAnswer(tiers=tiers, kev=kev), {
        "kev_catalog": catalog.catalog_version,
        "epss": {name: row and row.model_dump(exclude={"cve"}) for name, row in rows.items()},
    }


def _tiers(scores: dict[str, float]) -> list[list[str]]:
    tiers: list[list[str]] = [[]]
    above = 0.0
    for name in sorted(scores, key=scores.__getitem__, reverse=True):
        if above >= max(scores[name] * TIER_RATIO, scores[name] + TIER_GAP):
            tiers.append([])
        tiers[-1].append(name)
        above = scores[name]
    return tiers
