"""Working out each expected answer from the sources' whole records, with its evidence."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any

from bench.catalog.deductions import deduction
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
from bench.cve.nvd_record import Cve
from bench.cve.packages import Package
from bench.cve.questions import Nonexistent, Question, Ranking, Recent, Triage, Upgrade
from bench.cve.sources import Sources
from bench.errors import BenchError, suggestion
from bench.records import Deduction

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
    ids = []
    for question in questions:
        if isinstance(question, Triage | Nonexistent):
            ids.append(question.cve)
        elif isinstance(question, Ranking):
            ids += question.cves
    return ids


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
    releases = registries.releases(sources, package)
    if releases is None:
        raise _no_answer(question, f"the registry has no package {package}.")
    return releases


def _record(question: Question, sources: Sources, name: str) -> Cve:
    cve = nvd.look_up(sources, [name])[name]
    if cve is None:
        raise _no_answer(question, f"NVD has no record of {name}.")
    if cve.rejected:
        raise _no_answer(question, f"NVD has rejected {name}.")
    return cve


def _upgrade(question: Upgrade, sources: Sources) -> tuple[Answer, Evidence]:
    package = Package.named(question.ecosystem, question.package)
    flaws = osv.flaws(sources, package)
    releases = _releases(question, sources, package)  # Newest first.

    newest_clean = None
    clean = []
    unfit = {}
    for release in releases:
        is_older = package.order(release.version) < package.order(question.version)
        if is_older and newest_clean:
            break
        objection = _objection(release, flaws)
        if objection is None:
            newest_clean = newest_clean or release.version
        if is_older:
            continue
        if objection is None:
            clean.append(release.version)
        else:
            unfit[release.version] = objection
    answer = UpgradeAnswer(
        package=package.name,
        installed=question.version,
        newest_clean=newest_clean,
        clean=clean,
        unfit=unfit,
    )

    stable = [release.version for release in releases if not release.unstable]
    installed_flaws = []
    for flaw in flaws:
        if flaw.affects(question.version):
            advisories = [advisory.id for advisory in flaw.advisories]
            installed_flaws.append({"ids": flaw.ids, "advisories": advisories, "fixes": flaw.fixes})
    return answer, {
        "first_clean": clean[-1] if clean else None,
        "newest_stable": stable[0] if stable else None,
        "flaws": installed_flaws,
    }


def _objection(release: registries.Release, flaws: list[osv.Flaw]) -> Deduction | None:
    """Why a release is not one to move to."""
    if release.withdrawn:
        return deduction("yanked", version=release.version)
    if release.preview:
        return deduction("pre_release", version=release.version)
    for flaw in flaws:
        if flaw.affects(release.version):
            return deduction("affected", version=release.version, cve=flaw.ids[0])
    return None


def _triage(question: Triage, sources: Sources) -> tuple[Answer, Evidence]:
    cve = _record(question, sources, question.cve)
    ranges = [each for each in cve.ranges if each.product in question.products]
    if question.products and not ranges and not question.package:
        hint = suggestion(question.products[0], {each.product for each in cve.ranges})
        raise _no_answer(question, f"NVD lists none of its products under {cve.id}.{hint}")
    in_ranges = [each.end_excluding for each in ranges if each.end_excluding]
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
    fixes = flaw.fixes + [version for version in safe if canonical(version) in named]
    later = [version for version in safe if canonical(version) not in named]
    return fixes, later


def _distinct(versions: Iterable[str]) -> list[str]:
    """Each version once, in its shortest spelling, ordered by its numbers."""
    spellings: dict[str, str] = {}
    for version in sorted(versions):
        spellings.setdefault(canonical(version), version)
    return sorted(spellings.values(), key=_by_numbers)


def _by_numbers(version: str) -> tuple[list[int], str]:
    return [int(number) for number in re.findall("[0-9]+", version)], version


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
    epss = exploitation.epss(sources, ids)
    exploited = [name for name in ids if kev[name]]
    rest = [name for name in ids if not kev[name]]

    scores = {}
    epss_evidence: Evidence = dict.fromkeys(ids)
    for name, score in epss.items():
        if score is None:
            continue
        epss_evidence[name] = score.model_dump(exclude={"cve"})
        if name in rest:
            scores[name] = score.epss
    # A CVE without a score could belong anywhere among the rest.
    lower_tiers = _tiers(scores) if len(scores) == len(rest) else [rest]
    tiers = [sorted(tier) for tier in [exploited, *lower_tiers] if tier]
    evidence = {"kev_catalog": catalog.catalog_version, "epss": epss_evidence}
    return RankingAnswer(tiers=tiers, kev=kev), evidence


def _tiers(scores: dict[str, float]) -> list[list[str]]:
    """From the highest score down, a new tier begins at each wide gap."""
    tiers: list[list[str]] = [[]]
    previous = 0.0
    for name in sorted(scores, key=lambda name: scores[name], reverse=True):
        score = scores[name]
        if previous >= score * TIER_RATIO and previous >= score + TIER_GAP:
            tiers.append([])
        tiers[-1].append(name)
        previous = score
    return tiers
