"""A package's advisories from OSV, and which of its versions they affect."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from pydantic import Field, model_validator

from bench.cve.names import canonical, cve_ids
from bench.cve.packages import Package
from bench.cve.sources import MAX_PAGES, SourceError, Sources, Wire


class Range(Wire):
    type: str
    events: list[dict[str, str]]

    def versions(self, *kinds: str) -> list[str]:
        return [event[kind] for event in self.events for kind in kinds if kind in event]

    def holds(self, package: Package, version: str) -> bool:
        """The walk that OSV's schema gives, whatever the order of the events."""
        order, asked = package.order, package.order(version)
        limits = self.versions("limit")
        if limits and not any(limit == "*" or asked < order(limit) for limit in limits):
            return False
        starts = self.versions("introduced")
        passed = [
            *((order(v), True) for v in starts if v != "0" and order(v) <= asked),
            *((order(v), False) for v in self.versions("fixed") if order(v) <= asked),
            *((order(v), False) for v in self.versions("last_affected") if order(v) < asked),
        ]
        affected = "0" in starts
        for _, events in groupby(sorted(passed, key=lambda e: e[0]), key=lambda e: e[0]):
            # An end and a start at one version join two spans, or make an empty one.
            if len(switches := {switch for _, switch in events}) == 1:
                affected = switches.pop()
        return affected


class _Name(Wire):
    ecosystem: str = ""
    name: str = ""


class _Affected(Wire):
    package: _Name = Field(default_factory=_Name)
    ranges: list[Range] = []
    versions: list[str] = []


class Advisory(Wire):
    id: str
    aliases: list[str] = []
    summary: str = ""
    details: str = ""
    published: str = ""
    withdrawn: str | None = None
    affected: list[_Affected] = []
    database_specific: dict[str, Any] = {}


@dataclass(frozen=True)
class Flaw:
    """One vulnerability of one package. Several databases may each have an advisory for it."""

    package: Package
    advisories: list[Advisory]
    ranges: list[Range]
    listed: frozenset[str]

    @classmethod
    def of(cls, package: Package, advisories: list[Advisory]) -> "Flaw":
        ranges: list[Range] = []
        listed: set[str] = set()
        for advisory in advisories:
            for entry in _entries(package, advisory):
                listed.update(map(canonical, entry.versions))
                for span in (span for span in entry.ranges if span.type != "GIT"):
                    ends = span.versions("introduced", "fixed", "last_affected", "limit")
                    if all(end == "*" or package.can_order(end) for end in ends):
                        ranges.append(span)
                    elif not entry.versions:
                        # Passing over it would make affected versions look clean.
                        raise SourceError("osv", f"the versions in {advisory.id} have no order")
        return cls(package, advisories, ranges, frozenset(listed))

    @property
    def ids(self) -> list[str]:
        """Its CVE ids, or failing those an advisory's id."""
        names = sorted(name for advisory in self.advisories for name in _names(advisory))
        return cve_ids(" ".join(names)) or [self.advisories[0].id]

    @property
    def fixes(self) -> list[str]:
        """One for each branch that has a fix."""
        named = {canonical(fix): fix for span in self.ranges for fix in span.versions("fixed")}
        return sorted(named.values(), key=self.package.order)

    def affects(self, version: str) -> bool:
        return canonical(version) in self.listed or any(
            span.holds(self.package, version) for span in self.ranges
        )


def _names(advisory: Advisory) -> set[str]:
    return {advisory.id, *advisory.aliases}


def _entries(package: Package, advisory: Advisory) -> list[_Affected]:
    return [e for e in advisory.affected if package.is_named(e.package.ecosystem, e.package.name)]


def merge(package: Package, advisories: list[Advisory]) -> list[Flaw]:
    """The live advisories of this package, joined by their aliases, newest first."""
    groups: list[tuple[set[str], list[Advisory]]] = []
    for advisory in advisories:
        if advisory.withdrawn or not _entries(package, advisory):
            continue
        names, members = _names(advisory), [advisory]
        for group in [group for group in groups if not group[0].isdisjoint(names)]:
            groups.remove(group)
            names, members = names | group[0], members + group[1]
        groups.append((names, members))
    found = [Flaw.of(package, sorted(members, key=lambda a: a.id)) for _, members in groups]
    return sorted(found, key=lambda flaw: (flaw.advisories[0].published, flaw.ids), reverse=True)


class _Page(Wire):
    vulns: list[Advisory] = []
    next_page_token: str | None = None
    message: str | None = None
    error: Any = None

    @model_validator(mode="after")
    def _is_no_error(self) -> Self:
        # "No advisory" is an empty object, so any other object would pass for it.
        if self.message or self.error:
            raise ValueError("an error in place of advisories")
        return self


def flaws(sources: Sources, package: Package) -> list[Flaw]:
    records = sources.recall("osv", str(package), lambda: _fetch(sources, package))
    return merge(package, [Advisory.model_validate(record) for record in records])


def _fetch(sources: Sources, package: Package) -> list[Any]:
    query: dict[str, Any] = {"package": {"ecosystem": package.ecosystem, "name": package.name}}
    records: list[Any] = []
    for _ in range(MAX_PAGES):
        page = sources.request_json("osv", _Page, json=query)
        records += page.get("vulns", [])
        if not (token := page.get("next_page_token")):
            return records
        query["page_token"] = token
    raise SourceError("osv", f"its reply has over {MAX_PAGES} pages")
