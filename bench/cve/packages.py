"""Packages, and the order of their versions in each ecosystem."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, get_args

import semver
from packaging.utils import canonicalize_name
from packaging.version import Version
from univers.versions import MavenVersion

Ecosystem = Literal["PyPI", "npm", "Maven"]
ECOSYSTEMS: tuple[Ecosystem, ...] = get_args(Ecosystem)
MAX_NAME_CHARS = 214  # npm's limit, and ample elsewhere.

_PART = r"[A-Za-z0-9_][A-Za-z0-9._-]*"
# The pattern of a name in each ecosystem, and how a message describes it.
_NAMES = {
    "PyPI": (_PART, "a project's name"),
    "npm": (rf"(@{_PART}/)?{_PART}", "NAME or @SCOPE/NAME"),
    "Maven": (rf"{_PART}:{_PART}", "GROUP:ARTIFACT"),
}
# By spelling, because Maven itself orders 2.9.0.pr1 above 2.9.0.
_MAVEN_PREVIEW = re.compile(
    r"(?<![a-z])(alpha|beta|milestone|rc|cr|pr|pre|preview|ea|snapshot|dev|[abm](?=[0-9]))(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Package:
    ecosystem: Ecosystem
    name: str

    @classmethod
    def named(cls, ecosystem: str, name: str) -> "Package":
        """From what a person or a model typed. Raises a ValueError that says what to write."""
        known = {system.lower(): system for system in ECOSYSTEMS}
        system = known.get(ecosystem.strip().lower())
        if system is None:
            raise ValueError(f"the ecosystem is one of {', '.join(ECOSYSTEMS)}")
        pattern, form = _NAMES[system]
        if len(name) > MAX_NAME_CHARS or not re.fullmatch(pattern, name.strip()):
            raise ValueError(f"a package in {system} is written as {form}")
        return cls(system, _spelling(system, name.strip()))

    def __str__(self) -> str:
        return f"{self.ecosystem} {self.name}"

    def is_named(self, ecosystem: str, name: str) -> bool:
        return ecosystem == self.ecosystem and _spelling(self.ecosystem, name) == self.name

    def order(self, version: str) -> Any:
        """What to compare versions by. Raises ValueError for text that is no version here."""
        return _order(self.ecosystem, version)

    def can_order(self, version: str) -> bool:
        try:
            self.order(version)
        except ValueError:
            return False
        return True

    def is_preview(self, version: str) -> bool:
        if self.ecosystem == "Maven":
            return _MAVEN_PREVIEW.search(version) is not None
        if self.ecosystem == "PyPI":
            return bool(self.order(version).is_prerelease)
        return bool(self.order(version).prerelease)


def _spelling(ecosystem: Ecosystem, name: str) -> str:
    return canonicalize_name(name) if ecosystem == "PyPI" else name


@lru_cache(maxsize=16_384)
def _order(ecosystem: Ecosystem, version: str) -> Any:
    if len(version) > MAX_NAME_CHARS:
        raise ValueError("too long for a version")
    if ecosystem == "PyPI":
        return Version(version)
    if ecosystem == "npm":
        return semver.Version.parse(version, optional_minor_and_patch=True)
    # The library takes any text for a version, and puts X.RELEASE above X where Maven has a tie.
    if not re.fullmatch(r"[0-9][\w.+-]*", version, re.ASCII):
        raise ValueError(f"'{version}' is no Maven version")
    return MavenVersion(re.sub(r"[.-]RELEASE$", "", version, flags=re.IGNORECASE))
