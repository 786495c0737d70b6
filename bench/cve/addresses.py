"""Where each source is."""

from typing import Literal
from urllib.parse import urlsplit

from packageurl.contrib.purl2url import DEFAULT_MAVEN_REPOSITORY, get_download_url
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from bench.config import CveSources
from bench.net import full_url

Source = Literal["nvd", "epss", "kev", "osv", "pypi", "npm", "maven", "search"]

TITLES: dict[Source, str] = {
    "nvd": "NVD",
    "epss": "EPSS",
    "kev": "CISA's KEV catalog",
    "osv": "OSV",
    "pypi": "PyPI",
    "npm": "The npm registry",
    "maven": "Maven Central",
    "search": "SearXNG",
}
# The library names npm's registry only as part of a download address.
_NPM_DOWNLOAD: str = get_download_url("pkg:npm/a@1")  # type: ignore[no-untyped-call]
DEFAULTS: dict[Source, str] = {
    "nvd": "https://services.nvd.nist.gov/rest/json/cves/2.0",
    "epss": "https://api.first.org/data/v1/epss",
    "kev": "https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json",
    "osv": "https://api.osv.dev/v1/query",
    "pypi": PYPI_SIMPLE_ENDPOINT.rstrip("/"),
    "npm": f"https://{urlsplit(_NPM_DOWNLOAD).netloc}",
    "maven": DEFAULT_MAVEN_REPOSITORY,
}


def addresses(configured: CveSources) -> dict[Source, list[str]]:
    """Where each source may be, the likeliest first. Search is only where the owner says."""
    found = {source: [address] for source, address in DEFAULTS.items()}
    for source in TITLES:
        typed = getattr(configured, source)
        if typed:
            found[source] = _endpoints(source, typed)
    return found


def _endpoints(source: Source, typed: str) -> list[str]:
    """The owner's base address, with whatever it lacks of the service's usual path."""
    base = full_url(typed).rstrip("/")
    path = urlsplit(base).path
    if source == "search":
        return [f"{base}/search"]
    if path.endswith((".json", "simple")):
        return [base]
    usual_path = urlsplit(DEFAULTS[source]).path
    whole = base + _missing_part(path, usual_path)
    # These two are plain files, and a mirror keeps them in a folder of its own choosing.
    if source == "kev":
        file_name = usual_path.rpartition("/")[2]
        return [whole, f"{base}/{file_name}"]
    if source == "maven" and whole != base:
        return [base, whole] if path else [whole, base]
    return [whole]


def _missing_part(path: str, usual_path: str) -> str:
    """For the path /mirror/rest and the usual /rest/json/cves, it is /json/cves."""
    start = usual_path
    while not path.endswith(start):
        start = start.rpartition("/")[0]
    return usual_path.removeprefix(start)
