"""A package's advisories from OSV, and which of its versions they affect."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, Self

from pydantic import Field, model_validator

from bench.cve.names import canonical, cve_ids
from bench.cve.packages import Package
from bench.cve.sources import MAX_PAGES, SourceError, SourceRecord, Sources


class OsvRange(SourceRecord):
    type: str
    events: list[dict[str, str]]

    def versions(self, *kinds: str) -> list[str]:
        """The versions of the events of these kinds."""
        return [event[kind] for event in self.events for kind in kinds if kind in event]

    def holds(self, package: Package, version: str) -> bool:
        """Walk through the events up to this version, as "Evaluation" in OSV's schema does."""
        order = package.order
        asked = order(version)
        limits = self.versions("limit")
        if limits and not any(limit == "*" or asked < order(limit) for limit in limits):
            return False

        # The events that the version has passed: where each lies, and whether it begins a span.
        passed = []
        for start in self.versions("introduced"):
            if start != "0" and order(start) <= asked:
                passed.append((order(start), True))
        for fix in self.versions("fixed"):
            if order(fix) <= asked:
                passed.append((order(fix), False))
        for last in self.versions("last_affected"):
            if order(last) < asked:
                passed.append((order(last), False))
        passed.sort(key=itemgetter(0))

        affected = "0" in self.versions("introduced")
        for _, events in groupby(passed, key=itemgetter(0)):
            # An end and a start at one version join two spans, or make an empty one.
            kinds = {begins for _, begins in events}
            if len(kinds) == 1:
                affected = kinds.pop()
        return affected


class _PackageName(SourceRecord):
    ecosystem: str = ""
    name: str = ""


class _Affected(SourceRecord):
    package: _PackageName = Field(default_factory=_PackageName)
    ranges: list[OsvRange] = []
    versions: list[str] = []


class Advisory(SourceRecord):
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
    ranges: list[OsvRange]
    listed: frozenset[str]  # Versions that an advisory names one by one.

    @classmethod
    def of(cls, package: Package, advisories: list[Advisory]) -> "Flaw":
        ranges: list[OsvRange] = []
        listed: set[str] = set()
        for advisory in advisories:
            for entry in _entries(package, advisory):
                listed.update(map(canonical, entry.versions))
                for span in entry.ranges:
                    if span.type == "GIT":
                        continue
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
        if canonical(version) in self.listed:
            return True
        return any(span.holds(self.package, version) for span in self.ranges)


def _names(advisory: Advisory) -> set[str]:
    return {advisory.id, *advisory.aliases}


def _entries(package: Package, advisory: Advisory) -> list[_Affected]:
    """The parts of an advisory that are about this package."""
    return [
        entry
        for entry in advisory.affected
        if package.is_named(entry.package.ecosystem, entry.package.name)
    ]


def merge(package: Package, advisories: list[Advisory]) -> list[Flaw]:
    """The live advisories of this package, joined by their aliases, newest first."""
    groups: list[tuple[set[str], list[Advisory]]] = []  # All of a flaw's names, and its advisories.
    for advisory in advisories:
        if advisory.withdrawn or not _entries(package, advisory):
            continue
        names = _names(advisory)
        members = [advisory]
        unrelated = []
        for other_names, other_members in groups:
            if other_names.isdisjoint(_names(advisory)):
                unrelated.append((other_names, other_members))
            else:
                names |= other_names
                members += other_members
        groups = [*unrelated, (names, members)]
    found = [Flaw.of(package, sorted(members, key=attrgetter("id"))) for _, members in groups]
    return sorted(found, key=lambda flaw: (flaw.advisories[0].published, flaw.ids), reverse=True)


class _OsvReply(SourceRecord):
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
        page = sources.request_json("osv", _OsvReply, json=query)
        records += page.get("vulns", [])
        token = page.get("next_page_token")
        if not token:
            return records
        query["page_token"] = token
    raise SourceError("osv", f"its reply has over {MAX_PAGES} pages")
