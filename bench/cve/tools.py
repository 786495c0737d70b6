"""What each tool tells a model: the sources' replies, condensed for a small context.

A method's docstring is the tool's description. None of them says which version to move to: that
is the model's work.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from math import ceil
from textwrap import shorten
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bench.cve import exploitation, names, nvd, osv, registries, search
from bench.cve.packages import ECOSYSTEMS, Package
from bench.cve.sources import SourceError, Sources
from bench.errors import BenchError, first_few
from bench.records import now

MAX_IDS = 50
MAX_PRODUCTS = 5
MAX_RANGES = 10
MAX_HITS = 5
PAGE_LINES = 15


def _as_text(given: Any) -> Any:
    return "" if given is None else str(given).strip() if isinstance(given, str | int) else given


def _as_list(given: Any) -> Any:
    return re.findall(r"[^\s,;]+", given) if isinstance(given, str) else given


Text = Annotated[str, BeforeValidator(_as_text), Field(max_length=400)]
Ids = Annotated[list[str], BeforeValidator(_as_list), Field(description="CVE ids")]
EcosystemName = Annotated[str, Field(json_schema_extra={"enum": list(ECOSYSTEMS)})]
Name = Annotated[Text, Field(description="For Maven, GROUP:ARTIFACT")]
Day = Annotated[Text, Field(description="YYYY-MM-DD")]
Page = Annotated[int, BeforeValidator(lambda given: given or 1), Field(ge=1)]


class Tools:
    def __init__(self, sources: Sources, frozen_on: date | None = None) -> None:
        self._sources = sources
        self._frozen_on = frozen_on

    def offered(self) -> list[Callable[..., str]]:
        return [
            self.cve_details,
            self.epss_scores,
            self.kev_status,
            self.kev_recent,
            self.package_advisories,
            self.package_releases,
            *([self.web_search] if "search" in self._sources.addresses else []),
        ]

    def cve_details(self, cve_id: Text, product: Text = "") -> str:
        """A CVE's description, CVSS scores, and affected and fixed versions, from NVD.
        `product` narrows the list of affected products."""
        [name] = _ids([cve_id])
        cve = nvd.look_up(self._sources, [name])[name]
        if cve is None:
            return f"{name}: not found. NVD has no record with this id."
        if cve.rejected:
            return f"{name}: REJECTED, not a vulnerability. {_short(cve.description, 400)}"
        scores = [
            f"{score.value:.1f} {score.severity or ''} "
            f"(v{score.version}, {'primary' if score.primary else 'secondary'})"
            for score in cve.scores
        ]
        return _lines(
            f"{name}: published {cve.published[:10]}, status {cve.vuln_status}",
            f"CVSS: {'; '.join(scores) or 'not scored yet'}",
            f"Description: {_short(cve.description, 1500)}",
            *_affected(cve, product),
        )

    def epss_scores(self, cve_ids: Ids) -> str:
        """The probability (0 to 1) that each CVE is exploited in the next 30 days, from EPSS."""
        return _lines(
            *(
                f"{name}: EPSS {row.epss:.5f}, percentile {row.percentile:.5f}, on {row.date}"
                if row
                else f"{name}: no EPSS score (unknown, not zero)"
                for name, row in exploitation.epss(self._sources, _ids(cve_ids)).items()
            )
        )

    def kev_status(self, cve_ids: Ids) -> str:
        """Whether each CVE is in CISA's catalog of Known Exploited Vulnerabilities (KEV)."""
        asked = _ids(cve_ids)
        catalog = exploitation.kev(self._sources)
        return _lines(
            f"KEV catalog {catalog.catalog_version}",
            *(
                f"{name}: in KEV, added {entry.date_added}, due {entry.due_date}, "
                f"use by ransomware: {entry.known_ransomware_campaign_use or 'Unknown'}"
                if (entry := catalog.entry(name))
                else f"{name}: not in KEV"
                for name in asked
            ),
        )

    def kev_recent(self, since: Day = "", until: Day = "", page: Page = 1) -> str:
        """The CVEs added to CISA's KEV catalog between two days, both included.
        Without dates, those of the last week."""
        try:
            last = date.fromisoformat(until[:10]) if until else self._frozen_on or now().date()
            first = date.fromisoformat(since[:10]) if since else last - timedelta(days=7)
        except (ValueError, OverflowError) as error:
            raise BenchError("Write dates as YYYY-MM-DD.") from error
        if first > last:
            raise BenchError(f"since ({first}) is after until ({last}).")
        rows = [
            f"{entry.id}: added {entry.date_added}, {_short(entry.vulnerability_name, 100)}"
            for entry in exploitation.kev(self._sources).added(first, last)
        ]
        return _lines(f"Added to KEV from {first} to {last}: {len(rows)}", *_page(rows, page))

    def package_advisories(
        self, ecosystem: EcosystemName, name: Name, version: Text = "", page: Page = 1
    ) -> str:
        """The known vulnerabilities that affect one version of a package, and the versions that
        fix each, from OSV. Without `version`, all that the package has had, newest first."""
        package = _package(ecosystem, name)
        version = version.removeprefix("v")
        if version and not package.can_order(version):
            raise BenchError(
                f"'{version}' is not a version in {package.ecosystem}. Give one, exactly."
            )
        flaws = osv.flaws(self._sources, package)
        rows = [_flaw(flaw) for flaw in flaws if not version or flaw.affects(version)]
        subject = f"{package} {version}".strip()
        if rows:
            return _lines(f"{subject}: {len(rows)} known vulnerabilities", *_page(rows, page))

        # To OSV, a misspelt package or an invented version looks clean.
        clean = f"{subject}: no known vulnerabilities."
        try:
            releases = registries.releases(self._sources, package)
        except SourceError as error:
            if not flaws:
                raise
            return f"{clean} Whether it was ever released is unknown: {error}"
        if releases is None:
            return _no_package(package)
        if not version:
            return clean
        known = {names.canonical(release.version): release for release in releases}
        if (release := known.get(names.canonical(version))) is None:
            return f"{subject}: the registry lists no such version."
        return f"{clean} But it is {release.unstable}." if release.unstable else clean

    def package_releases(self, ecosystem: EcosystemName, name: Name, page: Page = 1) -> str:
        """A package's stable releases, newest first, from PyPI, npm or Maven Central."""
        package = _package(ecosystem, name)
        if (releases := registries.releases(self._sources, package)) is None:
            return _no_package(package)
        series: dict[str, list[str]] = defaultdict(list)
        for release in releases:
            if not release.unstable:
                series[".".join(release.version.split(".")[:2])].append(release.version)
        rows = [first_few(versions, 8, "older") for versions in series.values()]
        left_out = [f"{each.version} ({each.unstable})" for each in releases[:5] if each.unstable]
        return _lines(
            f"{package}: {sum(map(len, series.values()))} stable releases, newest first",
            *_page(rows, page),
            *([f"Not stable: {', '.join(left_out)}"] if left_out and page == 1 else []),
        )

    def web_search(self, query: Text) -> str:
        """Search the web. Gives titles, addresses and excerpts."""
        if not query:
            raise BenchError("The query is empty.")
        hits = [
            f"{_short(hit.title, 150)} <{hit.url[:300]}>\n{_short(hit.content, 500)}"
            for hit in search.search(self._sources, query)[:MAX_HITS]
        ]
        return "\n\n".join(hits) or "No results."


def _lines(*lines: str) -> str:
    return "\n".join(lines)


def _short(text: str | None, width: int) -> str:
    return shorten((text or "")[: width * 2], width, placeholder=" …", break_on_hyphens=False)


def _page(rows: list[str], page: int) -> list[str]:
    pages = max(1, ceil(len(rows) / PAGE_LINES))
    if page > pages:
        raise BenchError(f"The last page is {pages}.")
    more = [f"Page {page} of {pages}. For more, call again with page={page + 1}."]
    return rows[(page - 1) * PAGE_LINES : page * PAGE_LINES] + (more if page < pages else [])


def _ids(given: list[str]) -> list[str]:
    typed = [names.plain_characters(name).strip().upper() for name in given]
    if not 0 < len(typed) <= MAX_IDS:
        raise BenchError(f"Give from 1 to {MAX_IDS} CVE ids.")
    for name in typed:
        if not re.fullmatch(names.CVE_ID, name):
            raise BenchError(f"{json.dumps(name[:60])} is not a CVE id. The form is CVE-YYYY-NNNN.")
    return list(dict.fromkeys(typed))


def _package(ecosystem: str, name: str) -> Package:
    try:
        return Package.named(ecosystem, name)
    except ValueError as error:
        raise BenchError(f"Cannot look that up: {error}.") from error


def _no_package(package: Package) -> str:
    return f"{package}: not found. The registry has no package of this name."


def _flaw(flaw: osv.Flaw) -> str:
    labels = [advisory.database_specific.get("severity") for advisory in flaw.advisories]
    severity = next((_short(label, 20) for label in labels if isinstance(label, str)), "unrated")
    texts = [a.summary for a in flaw.advisories] + [a.details for a in flaw.advisories]
    summary = _short(next(filter(None, texts), ""), 110)
    fixed = f"fixed in {first_few(flaw.fixes[::-1], 8)}" if flaw.fixes else "no fix is named"
    return f"{first_few(flaw.ids, 3)} [{severity.replace('MODERATE', 'MEDIUM')}] {summary}; {fixed}"


def _affected(cve: nvd.Cve, wanted: str) -> list[str]:
    products: dict[str, list[str]] = defaultdict(list)
    for match in cve.matches:
        if (span := _span(match)) not in products[match.product]:
            products[match.product].append(span)
    if not products:
        return ["Affected versions: NVD lists none."]

    # The product that the record is about may come after dozens of others that embed it.
    asked, described = _words(wanted), _words(cve.description)
    chosen = (
        [name for name in products if asked and asked <= _words(name)]
        or [name for name in products if _words(name.partition(":")[2]) <= described]
        or list(products)
    )
    chosen.sort(key=lambda name: _words(name) <= described, reverse=True)
    rows = [f"- {name}: {first_few(products[name], MAX_RANGES)}" for name in chosen[:MAX_PRODUCTS]]
    others = len(products) - len(rows)
    more = [f"{others} more products; name one in `product` to see it."] if others else []
    return ["Affected versions:", *rows, *more]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _span(match: nvd.Match) -> str:
    ends = [
        ("from {}", match.version_start_including),
        ("after {}", match.version_start_excluding),
        ("up to and including {}", match.version_end_including),
        ("before {0} (fixed in {0})", match.version_end_excluding),
    ]
    return " ".join(form.format(end) for form, end in ends if end) or match.version or "all"
