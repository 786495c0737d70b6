"""Where pages live. An address is a path from the site's root, with no slash at either end."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache

from bench.edition import PublicHardware

# The site's own addresses, which no test may take.
RESERVED = frozenset(
    {"index", "tests", "models", "hardware", "method", "corrections"}
    | {"assets", "search", "en", "tr", "404"}
)
MAX_SLUG = 80
CORRECTIONS_FEED = "corrections/feed.xml"
PAGES_FEED = "feed.xml"


def unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.replace("ı", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def slug(name: str) -> str:
    """A name as part of an address. One that is too long or has no letters ends in a hash."""
    words = "-".join(re.findall(r"[a-z0-9]+", unaccented(name).lower()))
    if words and words != "index" and len(words) <= MAX_SLUG:
        return words
    ending = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{words[: MAX_SLUG - 9]}-{ending}".lstrip("-")


def model_address(name: str) -> str:
    return f"models/{slug(name)}"


def hardware_address(hardware: PublicHardware) -> str | None:
    known = hardware.origin in ("measured", "declared")
    return f"hardware/{slug(hardware.name)}" if known else None


def joined(*parts: str) -> str:
    return "/".join(part for part in parts if part)


def root_from(address: str) -> str:
    """The way from the page at an address back to the site's root, such as "../../"."""
    return "../" * (address.count("/") + 1) if address else ""


@dataclass(frozen=True)
class Links:
    """Relative links from one page, so that the site works under any sub-path."""

    root: str  # From this page to the site's root, such as "../../".
    prefix: str  # The language's folder; empty for the first language.
    index: str  # "index.html" where folders are not addresses, else empty.
    generated: frozenset[str] = frozenset()  # The addresses that exist in every language.

    def page(self, address: str, anchor: str = "") -> str:
        path = joined(self.prefix, address)
        folder = f"{path}/" if path else ""
        link = f"{self.root}{folder}{self.index}" or "./"
        return f"{link}#{anchor}" if anchor else link

    def named(self, address: str) -> str:
        """A page that a note names: in this language if generated, else the owner's own."""
        if address == "index":
            address = ""
        if address in self.generated:
            return self.page(address)
        return replace(self, prefix="").page(address)

    def file(self, path: str) -> str:
        return f"{self.root}{path}"

    def file_in_language(self, path: str) -> str:
        return self.file(joined(self.prefix, path))
