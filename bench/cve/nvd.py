"""Records from NVD's CVE API 2.0."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bench.cve.sources import SourceError, Sources, Wire

MAX_IDS_PER_REQUEST = 100


class _Text(Wire):
    lang: str
    value: str


class _Cvss(Wire):
    version: str = ""
    base_score: float
    base_severity: str | None = None


class _Metric(Wire):
    type: str | None = None
    base_severity: str | None = None  # Where version 2 keeps it.
    cvss_data: _Cvss | None = None  # Absent from SSVC's entries.


class Match(Wire):
    vulnerable: bool
    criteria: str
    version_start_including: str | None = None
    version_start_excluding: str | None = None
    version_end_including: str | None = None
    version_end_excluding: str | None = None

    @property
    def product(self) -> str:
        """As "vendor:product"."""
        return ":".join(self.criteria.split(":")[3:5])

    @property
    def version(self) -> str:
        """The one version that it names; empty for a range."""
        return "-".join(part for part in self.criteria.split(":")[5:7] if part not in ("*", "-"))


class _Node(Wire):
    negate: bool = False
    cpe_match: list[Match] = []


class _Configuration(Wire):
    nodes: list[_Node] = []


class Score(NamedTuple):
    version: str
    value: float
    severity: str | None
    primary: bool


class Cve(Wire):
    id: str
    published: str = ""
    vuln_status: str = ""
    descriptions: list[_Text] = []
    metrics: dict[str, list[_Metric]] = {}
    configurations: list[_Configuration] = []

    @property
    def rejected(self) -> bool:
        return self.vuln_status == "Rejected"

    @property
    def description(self) -> str:
        return next((text.value for text in self.descriptions if text.lang == "en"), "")

    @property
    def scores(self) -> list[Score]:
        """NVD's own first, and the newest CVSS version first."""
        found = [
            Score(
                cvss.version,
                cvss.base_score,
                cvss.base_severity or metric.base_severity,
                metric.type == "Primary",
            )
            for metrics in self.metrics.values()
            for metric in metrics
            if (cvss := metric.cvss_data)
        ]
        return sorted(dict.fromkeys(found), key=lambda s: (s.primary, s.version), reverse=True)

    @property
    def matches(self) -> list[Match]:
        nodes = [node for group in self.configurations for node in group.nodes if not node.negate]
        return [match for node in nodes for match in node.cpe_match if match.vulnerable]


class _Item(Wire):
    cve: Cve


class _Page(Wire):
    total_results: int
    vulnerabilities: list[_Item]


def look_up(sources: Sources, ids: Sequence[str]) -> dict[str, Cve | None]:
    """None only where NVD answered, and has no such record."""
    found = sources.recall_each("nvd", ids, lambda missing: _fetch(sources, missing))
    return {name: Cve.model_validate(found[name]) if found[name] else None for name in ids}


def record_ahead(sources: Sources, ids: Sequence[str]) -> None:
    """Record in bulk what models would otherwise wait for, an id at a time."""
    sources.recall_each("nvd", ids, lambda missing: _fetch(sources, missing, singly=False))


def _fetch(sources: Sources, ids: list[str], singly: bool = True) -> Iterator[tuple[str, Any]]:
    """Ask in batches. With `singly`, a batch that is refused is asked an id at a time."""
    refusal = None
    for start in range(0, len(ids), MAX_IDS_PER_REQUEST):
        batch = ids[start : start + MAX_IDS_PER_REQUEST]
        try:
            yield from _ask(sources, "cveIds", batch).items()
            continue
        except SourceError as error:
            # A 404 is NVD's answer to a parameter that it does not know, or to one bad id.
            if error.status not in (400, 404) or not singly:
                raise
        for name in batch:
            try:
                yield from _ask(sources, "cveId", [name]).items()
            except SourceError as error:
                if error.status != 404:
                    raise
                refusal = error
    if refusal:
        raise refusal


def _ask(sources: Sources, parameter: str, ids: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(ids)
    query = {parameter: ",".join(ids)}
    for row in sources.request_rows(
        "nvd", _Page, query, rows="vulnerabilities", total="totalResults", offset="startIndex"
    ):
        if row["cve"]["id"] not in found:
            raise SourceError("nvd", f"it ignores the parameter {parameter}", status=400)
        found[row["cve"]["id"]] = row["cve"]
        if all(found.values()):
            break
    return found
