"""One CVE as NVD's API 2.0 gives it."""

import re
from typing import NamedTuple

from bench.cve.sources import SourceRecord

_NO_VERSION = ("", "0", "*", "-", "n/a", "unspecified", "unknown", "all")
_BOUND = re.compile(r"(>=|>|<=|<)\s*v?([0-9][\w.+-]*)")


class CvssScore(NamedTuple):
    version: str
    value: float
    severity: str | None
    primary: bool


class AffectedRange(NamedTuple):
    """Some affected versions of one product. With no bound and no `version`, it means all."""

    product: str  # As "vendor:product".
    version: str = ""  # The one version that it names.
    start_including: str | None = None
    start_excluding: str | None = None
    end_including: str | None = None
    end_excluding: str | None = None  # Which is the fix.


class _Description(SourceRecord):
    lang: str
    value: str


class _Cvss(SourceRecord):
    version: str = ""
    base_score: float
    base_severity: str | None = None


class _Rating(SourceRecord):
    type: str | None = None
    base_severity: str | None = None  # Where version 2 of CVSS keeps it.
    cvss_data: _Cvss | None = None  # Absent from SSVC's entries.


class _CpeMatch(SourceRecord):
    """A range as NVD's analysts give it."""

    vulnerable: bool
    criteria: str  # cpe:2.3:PART:VENDOR:PRODUCT:VERSION:UPDATE:...
    version_start_including: str | None = None
    version_start_excluding: str | None = None
    version_end_including: str | None = None
    version_end_excluding: str | None = None

    def as_range(self) -> AffectedRange:
        parts = self.criteria.split(":")
        return AffectedRange(
            product=":".join(parts[3:5]),
            version="-".join(part for part in parts[5:7] if part not in ("*", "-")),
            start_including=self.version_start_including,
            start_excluding=self.version_start_excluding,
            end_including=self.version_end_including,
            end_excluding=self.version_end_excluding,
        )


class _Node(SourceRecord):
    negate: bool = False
    cpe_match: list[_CpeMatch] = []


class _Configuration(SourceRecord):
    nodes: list[_Node] = []


class _StatusChange(SourceRecord):
    at: str = ""
    status: str = ""


class _ReportedVersions(SourceRecord):
    """A version or a range as the CVE's reporter gives it, in the CVE record format 5."""

    version: str = ""
    status: str = ""
    version_type: str = ""
    less_than: str | None = None
    less_than_or_equal: str | None = None
    changes: list[_StatusChange] = []

    def as_ranges(self, product: str) -> list[AffectedRange]:
        """The parts of it that are affected."""
        start = _bound(self.version)
        if not (self.less_than or self.less_than_or_equal):
            return [_written_range(product, start or "")] if self.status == "affected" else []
        ranges = []
        status = self.status
        for change in self.changes:
            if status == "affected" and change.status != "affected":
                ranges.append(AffectedRange(product, "", start, end_excluding=change.at))
            elif status != "affected":
                start = change.at
            status = change.status
        if status == "affected":
            last, fix = _bound(self.less_than_or_equal), _bound(self.less_than)
            if start in (last, fix):  # Some reporters repeat the end where they mean "any".
                start = None
            ranges.append(AffectedRange(product, "", start, None, last, fix))
        return ranges


class _ReportedProduct(SourceRecord):
    vendor: str = ""
    product: str = ""
    package_name: str = ""
    default_status: str = ""
    versions: list[_ReportedVersions] = []

    def as_ranges(self) -> list[AffectedRange]:
        # Spelt as NVD spells a product, so that one question serves before and after its analysis.
        name = f"{self.vendor}:{self.product or self.package_name}".lower().replace(" ", "_")
        numbered = [versions for versions in self.versions if versions.version_type != "git"]
        ranges = []
        for versions in numbered:
            ranges += versions.as_ranges(name)
            # The Linux kernel lists the first release of each branch that is not affected.
            is_an_exception = self.default_status == "affected" and versions.status == "unaffected"
            if is_an_exception and _bound(versions.version):
                ranges.append(AffectedRange(name, end_excluding=versions.version))
        if self.default_status == "affected" and not numbered:
            ranges.append(AffectedRange(name))
        return ranges


class _Report(SourceRecord):
    affected_data: list[_ReportedProduct] = []


class Cve(SourceRecord):
    id: str
    published: str = ""
    vuln_status: str = ""
    descriptions: list[_Description] = []
    metrics: dict[str, list[_Rating]] = {}
    configurations: list[_Configuration] = []
    affected: list[_Report] = []

    @property
    def rejected(self) -> bool:
        return self.vuln_status == "Rejected"

    @property
    def description(self) -> str:
        return next((text.value for text in self.descriptions if text.lang == "en"), "")

    @property
    def scores(self) -> list[CvssScore]:
        """NVD's own first, and the newest CVSS version first."""
        scores = []
        for ratings in self.metrics.values():
            for rating in ratings:
                cvss = rating.cvss_data
                if cvss is None:
                    continue
                severity = cvss.base_severity or rating.base_severity
                score = CvssScore(cvss.version, cvss.base_score, severity, rating.type == "Primary")
                if score not in scores:
                    scores.append(score)
        return sorted(scores, key=lambda score: (score.primary, score.version), reverse=True)

    @property
    def ranges(self) -> list[AffectedRange]:
        """Those of NVD's analysis, else the reporter's. Few records are analysed now."""
        return self._analysed_ranges() or self._reported_ranges()

    def _analysed_ranges(self) -> list[AffectedRange]:
        ranges = []
        for configuration in self.configurations:
            for node in configuration.nodes:
                if not node.negate:
                    ranges += [match.as_range() for match in node.cpe_match if match.vulnerable]
        return ranges

    def _reported_ranges(self) -> list[AffectedRange]:
        ranges = []
        for report in self.affected:
            for product in report.affected_data:
                ranges += product.as_ranges()
        return [each for each in ranges if each.product != "n/a:n/a"]


def _bound(version: str | None) -> str | None:
    """None for the reporters' many ways to say that a range has no end there."""
    if version is None or version.lower() in _NO_VERSION or version.endswith("*"):
        return None
    return version


def _written_range(product: str, text: str) -> AffectedRange:
    """One version, or a range in GitHub's notation: ">= 1.0, < 1.2.3"."""
    bounds = dict(_BOUND.findall(text))
    if not bounds:
        return AffectedRange(product, text.removeprefix("= "))
    return AffectedRange(
        product, "", bounds.get(">="), bounds.get(">"), bounds.get("<="), bounds.get("<")
    )
