"""What each tool tells a model: the sources' replies, condensed for a small context.

A method's docstring is the tool's description. None of them says which version to move to: that
is the model's work.
"""

import json
import re
from collections.abc import Callable
from datetime import date, timedelta
from math import ceil
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bench.cve import exploitation, names, nvd, osv, registries, search
from bench.cve.condensing import cve_lines, flaw_line, short
from bench.cve.packages import ECOSYSTEMS, Package
from bench.cve.sources import SourceError, Sources
from bench.errors import BenchError, first_few
from bench.records import now

MAX_IDS = 50
MAX_HITS = 5
PAGE_LINES = 15


# Models write arguments loosely, so each is put into shape before it is checked.
def _as_text(given: Any) -> Any:
    if given is None:
        return ""
    return str(given).strip() if isinstance(given, str | int) else given


def _as_list(given: Any) -> Any:
    return re.findall(r"[^\s,;]+", given) if isinstance(given, str) else given


ShortText = Annotated[str, BeforeValidator(_as_text), Field(max_length=400)]
CveIds = Annotated[list[str], BeforeValidator(_as_list), Field(description="CVE ids")]
EcosystemName = Annotated[str, Field(json_schema_extra={"enum": list(ECOSYSTEMS)})]
PackageName = Annotated[ShortText, Field(description="For Maven, GROUP:ARTIFACT")]
Day = Annotated[ShortText, Field(description="YYYY-MM-DD")]
PageNumber = Annotated[int, BeforeValidator(lambda given: given or 1), Field(ge=1)]


class Tools:
    def __init__(self, sources: Sources, frozen_on: date | None = None) -> None:
        self._sources = sources
        self._frozen_on = frozen_on

    def offered(self) -> list[Callable[..., str]]:
        tools: list[Callable[..., str]] = [
            self.cve_details,
            self.epss_scores,
            self.kev_status,
            self.kev_recent,
            self.package_advisories,
            self.package_releases,
        ]
        if "search" in self._sources.addresses:
            tools.append(self.web_search)
        return tools

    def cve_details(self, cve_id: ShortText, product: ShortText = "") -> str:
        """A CVE's description, CVSS scores, and affected and fixed versions, from NVD.
        `product` narrows the list of affected products."""
        [name] = _ids([cve_id])
        cve = nvd.look_up(self._sources, [name])[name]
        if cve is None:
            return f"{name}: not found. NVD has no record with this id."
        if cve.rejected:
            return f"{name}: REJECTED, not a vulnerability. {short(cve.description, 400)}"
        return "\n".join(cve_lines(cve, product))

    def epss_scores(self, cve_ids: CveIds) -> str:
        """The probability (0 to 1) that each CVE is exploited in the next 30 days, from EPSS."""
        lines = []
        for name, score in exploitation.epss(self._sources, _ids(cve_ids)).items():
            if score is None:
                lines.append(f"{name}: no EPSS score (unknown, not zero)")
            else:
                lines.append(
                    f"{name}: EPSS {score.epss:.5f}, percentile {score.percentile:.5f}, "
                    f"on {score.date}"
                )
        return "\n".join(lines)

    def kev_status(self, cve_ids: CveIds) -> str:
        """Whether each CVE is in CISA's catalog of Known Exploited Vulnerabilities (KEV)."""
        asked = _ids(cve_ids)
        catalog = exploitation.kev(self._sources)
        lines = [f"KEV catalog {catalog.catalog_version}"]
        for name in asked:
            entry = catalog.entry(name)
            if entry is None:
                lines.append(f"{name}: not in KEV")
            else:
                lines.append(
                    f"{name}: in KEV, added {entry.date_added}, due {entry.due_date}, "
                    f"use by ransomware: {entry.known_ransomware_campaign_use or 'Unknown'}"
                )
        return "\n".join(lines)

    def kev_recent(self, since: Day = "", until: Day = "", page: PageNumber = 1) -> str:
        """The CVEs added to CISA's KEV catalog between two days, both included.
        Without dates, those of the last week."""
        today = self._frozen_on or now().date()
        try:
            last = date.fromisoformat(until[:10]) if until else today
            first = date.fromisoformat(since[:10]) if since else last - timedelta(days=7)
        except (ValueError, OverflowError) as error:
            raise BenchError("Write dates as YYYY-MM-DD.") from error
        if first > last:
            raise BenchError(f"since ({first}) is after until ({last}).")
        rows = [
            f"{entry.id}: added {entry.date_added}, {short(entry.vulnerability_name, 100)}"
            for entry in exploitation.kev(self._sources).added(first, last)
        ]
        return _page(f"Added to KEV from {first} to {last}: {len(rows)}", rows, page)

    def package_advisories(
        self,
        ecosystem: EcosystemName,
        name: PackageName,
        version: ShortText = "",
        page: PageNumber = 1,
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
        rows = [flaw_line(flaw) for flaw in flaws if not version or flaw.affects(version)]
        subject = f"{package} {version}".strip()
        if rows:
            return _page(f"{subject}: {len(rows)} known vulnerabilities", rows, page)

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
        release = known.get(names.canonical(version))
        if release is None:
            return f"{subject}: the registry lists no such version."
        return f"{clean} But it is {release.unstable}." if release.unstable else clean

    def package_releases(
        self, ecosystem: EcosystemName, name: PackageName, page: PageNumber = 1
    ) -> str:
        """A package's stable releases, newest first, from PyPI, npm or Maven Central."""
        package = _package(ecosystem, name)
        releases = registries.releases(self._sources, package)
        if releases is None:
            return _no_package(package)
        stable = [release.version for release in releases if not release.unstable]
        by_minor_version: dict[str, list[str]] = {}
        for version in stable:
            by_minor_version.setdefault(".".join(version.split(".")[:2]), []).append(version)
        rows = [first_few(versions, 8, "older") for versions in by_minor_version.values()]
        text = _page(f"{package}: {len(stable)} stable releases, newest first", rows, page)
        left_out = [f"{each.version} ({each.unstable})" for each in releases[:5] if each.unstable]
        if left_out and page == 1:
            text += f"\nNot stable: {', '.join(left_out)}"
        return text

    def web_search(self, query: ShortText) -> str:
        """Search the web. Gives titles, addresses and excerpts."""
        if not query:
            raise BenchError("The query is empty.")
        hits = [
            f"{short(hit.title, 150)} <{hit.url[:300]}>\n{short(hit.content, 500)}"
            for hit in search.search(self._sources, query)[:MAX_HITS]
        ]
        return "\n\n".join(hits) or "No results."


def _page(heading: str, rows: list[str], page: int) -> str:
    pages = max(1, ceil(len(rows) / PAGE_LINES))
    if page > pages:
        raise BenchError(f"The last page is {pages}.")
    lines = [heading, *rows[(page - 1) * PAGE_LINES : page * PAGE_LINES]]
    if page < pages:
        lines.append(f"Page {page} of {pages}. For more, call again with page={page + 1}.")
    return "\n".join(lines)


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
