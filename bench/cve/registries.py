"""A package's releases, from PyPI's simple API, the npm registry or a Maven repository."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from pypi_simple import (
    ACCEPT_JSON_PREFERRED,
    RepositoryPage,
    UnparsableFilenameError,
    UnsupportedRepoVersionError,
    parse_filename,
)

from bench.cve.addresses import Source
from bench.cve.names import canonical
from bench.cve.packages import Package
from bench.cve.sources import SourceError, SourceRecord, Sources


class Release(NamedTuple):
    version: str
    withdrawn: bool
    preview: bool

    @property
    def unstable(self) -> str | None:
        """Why it is not a stable release, in words for a model."""
        if self.withdrawn:
            return "yanked or deprecated"
        return "a pre-release" if self.preview else None


def releases(sources: Sources, package: Package) -> list[Release] | None:
    """Newest first. None only where the registry says that it has no such package."""
    source, path, accept, parse = _route(package)

    def checked(body: str) -> str:
        if not parse(package, body):
            raise ValueError("no versions")
        return body

    def fetch() -> str | None:
        try:
            return sources.request(source, checked, path, headers={"Accept": accept})
        except SourceError as error:
            if error.status == 404:
                return None
            raise

    body = sources.recall(source, package.name, fetch)
    if body is None:
        return None
    found = {}
    for version, withdrawn in parse(package, body).items():
        if package.can_order(version):
            found[canonical(version)] = Release(version, withdrawn, package.is_preview(version))
    return sorted(found.values(), key=lambda release: package.order(release.version), reverse=True)


# Each gives the versions, and whether each is withdrawn.
_Parser = Callable[[Package, str], dict[str, bool]]


def _route(package: Package) -> tuple[Source, str, str, _Parser]:
    """The package's registry, its path there, the Accept header, and the parser of the reply."""
    if package.ecosystem == "PyPI":
        return "pypi", f"/{package.name}/", ACCEPT_JSON_PREFERRED, _pypi
    if package.ecosystem == "npm":
        accept = "application/vnd.npm.install-v1+json, application/json;q=0.8"
        return "npm", f"/{quote(package.name, safe='@')}", accept, _npm
    group, artifact = package.name.split(":")
    return "maven", f"/{group.replace('.', '/')}/{artifact}/maven-metadata.xml", "*/*", _maven


class _File(SourceRecord):
    filename: str
    yanked: str | bool | None = None


class _Project(SourceRecord):
    files: list[_File]


def _pypi(package: Package, body: str) -> dict[str, bool]:
    if body.lstrip().startswith("{"):
        project = _Project.model_validate_json(body)
        files = {file.filename: bool(file.yanked) for file in project.files}
    else:
        try:
            links = RepositoryPage.from_html(body).links
        except UnsupportedRepoVersionError as error:
            raise ValueError(error) from error
        files = {link.text: "data-yanked" in link.attrs for link in links}
    yanked: dict[str, bool] = {}
    for name, withdrawn in files.items():
        with suppress(UnparsableFilenameError):
            _, version, _ = parse_filename(name, package.name)
            # A release is yanked when all of its files are.
            yanked[version] = yanked.get(version, True) and withdrawn
    return yanked


class _NpmVersion(SourceRecord):
    deprecated: str | bool | None = None


class _Packument(SourceRecord):
    versions: dict[str, _NpmVersion]


def _npm(package: Package, body: str) -> dict[str, bool]:
    versions = _Packument.model_validate_json(body).versions
    return {version: bool(about.deprecated) for version, about in versions.items()}


def _maven(package: Package, body: str) -> dict[str, bool]:
    # The list is unsorted, and <release> may name a beta, so only the list's members count.
    try:
        listed = ElementTree.fromstring(body).iterfind("{*}versioning/{*}versions/{*}version")
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    return {(version.text or "").strip(): False for version in listed}
