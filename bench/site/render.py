"""The way in: `render_site` turns editions into page bodies and the files beside them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup

from bench.edition import Edition
from bench.site import pages
from bench.site.addresses import FEED, Links, joined
from bench.site.catalogue import Catalogue
from bench.site.charts.store import ChartStore
from bench.site.frame import frame
from bench.site.language import NAMES as LANGUAGES
from bench.site.pages import STATIC, Preview

__all__ = ["LANGUAGES", "STATIC", "Preview", "RenderedSite", "SiteInput", "SitePage", "render_site"]

MenuItem = tuple[str, str, bool]  # Title, link, and whether it is the current page.


@dataclass(frozen=True)
class SiteInput:
    name: str
    url: str
    languages: Sequence[str]
    editions: Sequence[Edition]
    charts: ChartStore
    placeholder: re.Pattern[str]
    previews: Mapping[str, Preview] = field(default_factory=dict)
    template_folders: Sequence[Path] = ()
    directory_urls: bool = True


class SitePage:
    def __init__(self, tree: pages.Tree, page: pages.Page, links: Links) -> None:
        self.address = joined(tree.prefix, page.address)
        self.language = tree.language.code
        self.title = page.title
        self.description = page.description
        self.keywords = page.keywords
        self._tree, self._page, self._links = tree, page, links

    @property
    def searchable(self) -> Markup:
        return self._page.searchable

    def body(self, intro_html: str = "") -> str:
        return self._tree.body(self._page, self._links, intro_html)


class RenderedSite:
    def __init__(self, source: SiteInput) -> None:
        self._index = "" if source.directory_urls else "index.html"
        site = pages.Site(
            source.name, source.url, Catalogue(source.editions), source.previews, source.charts,
            source.template_folders, source.placeholder,
        )  # fmt: skip
        self._trees = [
            pages.Tree(site, code, code if n else "") for n, code in enumerate(source.languages)
        ]
        self._generated = frozenset(page.address for page in self._trees[0].pages)
        self.pages: list[SitePage] = []
        self.files: dict[str, bytes] = {}
        for tree in self._trees:
            self.files[joined(tree.prefix, FEED)] = tree.feed().encode()
            for page in tree.pages:
                links = self._links(tree, _root(joined(tree.prefix, page.address)))
                self.pages.append(SitePage(tree, page, links))
                for path, make in page.downloads.items():
                    self.files[path] = make().encode()

    def _links(self, tree: pages.Tree, root: str) -> Links:
        return Links(root, tree.prefix, self._index, self._generated)

    def _tree_at(self, address: str) -> pages.Tree:
        folder = address.partition("/")[0]
        return next((tree for tree in self._trees if tree.prefix == folder), self._trees[0])

    def language_at(self, address: str) -> str:
        return self._tree_at(address).language.code

    def frame(
        self,
        address: str,
        *,
        title: str,
        description: str,
        own_menu: Sequence[MenuItem] = (),
        own_pages: frozenset[str] = frozenset(),
        root: str | None = None,
    ) -> dict[str, object]:
        tree = self._tree_at(address)
        inner = address.removeprefix(tree.prefix).lstrip("/")
        links = self._links(tree, _root(address) if root is None else root)
        generated = inner if inner in self._generated else None
        return frame(self._trees, tree, links, own_menu, generated, title, description)

    def not_found(self, root: str, own_menu: Sequence[MenuItem] = ()) -> dict[str, object]:
        tree = self._trees[0]
        title = tree.language.say("Page not found")
        missing = "".join(t.render("missing.html", self._links(t, root)) for t in self._trees)
        values = frame(self._trees, tree, self._links(tree, root), own_menu, None, title, title)
        return values | {"missing": missing}


def render_site(source: SiteInput) -> RenderedSite:
    return RenderedSite(source)


def _root(address: str) -> str:
    return "../" * (address.count("/") + 1) if address else ""
