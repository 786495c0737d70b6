"""The way in: `render_site` turns editions into page bodies and the files beside them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from markupsafe import Markup, escape

from bench.edition import Edition
from bench.files import BUILD_COMMAND, PREVIEW_COMMAND
from bench.site.addresses import (
    CORRECTIONS_FEED,
    PAGES_FEED,
    Links,
    joined,
    root_from,
    unaccented,
)
from bench.site.charts.previews import preview_of
from bench.site.charts.store import ChartStore
from bench.site.pages.context import LanguageContext
from bench.site.pages.downloads import as_csv, as_json
from bench.site.pages.listing import MENU, LanguageSite, PageSpec
from bench.site.results.catalogue import Catalogue, IndexedPage
from bench.site.text.language import NAMES, language_of
from bench.site.text.titles import PageText
from bench.site.text.wording import Wording

LANGUAGES = NAMES
STATIC = Path(__file__).with_name("static")
DEFAULT_PICTURE = "assets/preview.png"

MenuItem = tuple[str, str, bool]  # A title, its link, and whether it is the current page.


@dataclass(frozen=True)
class Preview:
    """What a draft's page says of itself."""

    digest: str
    blockers: list[str]


@dataclass(frozen=True)
class SiteInput:
    name: str
    url: str  # Empty where the owner has not said.
    languages: Sequence[str]  # The first is at the root, and any other in a folder of its name.
    editions: Sequence[Edition]
    charts: ChartStore
    placeholder: re.Pattern[str]  # What the scrubber leaves in a text, such as [host].
    previews: Mapping[str, Preview] = field(default_factory=dict)  # Of the drafts, by page.
    template_folders: Sequence[Path] = ()  # The owner's, which shadow the shipped templates.
    directory_urls: bool = True  # Otherwise links end in index.html.
    source_url: str = ""  # Where readers can get bench.


class SitePage:
    def __init__(self, site: LanguageSite, spec: PageSpec, links: Links) -> None:
        self.address = joined(site.prefix, spec.address)
        self.language = site.language.code
        self.title = spec.title
        self.description = spec.description
        self.keywords = spec.keywords
        self._site = site
        self._spec = spec
        self._links = links

    def searchable(self) -> str:
        """A short stand-in for the body, for a theme's own search."""
        plain = [unaccented(word) for word in (*self.keywords, self.title) if not word.isascii()]
        parts = filter(None, [self.description, *self.keywords, *plain])
        return self._site.render("searchable.html", self._links, title=self.title, parts=parts)

    def body(self, intro_html: str = "") -> str:
        """`intro_html` comes from the owner's own file at the same address."""
        values = self._spec.values(self._links)
        values |= {"title": self.title, "intro": Markup(intro_html)}
        return self._site.render(self._spec.template, self._links, **values) + self._site.controls


class RenderedSite:
    def __init__(self, source: SiteInput) -> None:
        self.pages: list[SitePage] = []
        # What makes each file, by its path from the site's root. Together they are large.
        self.files: dict[str, Callable[[], bytes]] = {}
        self._source = source
        self._url = source.url.rstrip("/") + "/" if source.url else ""
        self._pictures: dict[str, str] = {}  # The path of each page's picture, by its address.
        self._frame_parts: dict[tuple[str, str, str], str] = {}

        catalogue = Catalogue(source.editions)
        self._sites = [self._language_site(catalogue, code) for code in source.languages]
        self._generated = frozenset(spec.address for spec in self._sites[0].pages)
        for site in self._sites:
            self._add_pages(site)
            self._add_redirects(site)
            self.files |= {path: feed.encode for path, feed in site.feeds(self._url).items()}
        for page in catalogue.newest:  # Every language links to the same downloads.
            self._add_downloads(page.name, page)

    def _add_downloads(self, address: str, page: IndexedPage) -> None:
        self.files[f"{address}/data.csv"] = partial(as_csv, page)
        self.files[f"{address}/data.json"] = partial(as_json, page.edition)

    def _language_site(self, catalogue: Catalogue, code: str) -> LanguageSite:
        source = self._source
        context = LanguageContext(Wording(language_of(code)), catalogue, source.charts)
        prefix = "" if code == source.languages[0] else code
        shared = {
            "site_name": source.name,
            "previews": source.previews,
            "source_url": source.source_url,
            "preview_command": PREVIEW_COMMAND,
            "build_command": BUILD_COMMAND,
        }
        return LanguageSite(context, prefix, shared, source.template_folders, source.placeholder)

    def _add_pages(self, site: LanguageSite) -> None:
        pictures = {}
        for page in site.catalogue.newest:
            stored = self._source.charts.stored_preview(preview_of(site.context.texts[page.name]))
            if stored:
                pictures[page.name] = f"{joined(site.prefix, page.name)}/preview.png"
                self.files[pictures[page.name]] = stored.read_bytes
        for spec in site.pages:
            address = joined(site.prefix, spec.address)
            self.pages.append(SitePage(site, spec, self._links(site, root_from(address))))
            if spec.pictured in pictures:
                self._pictures[address] = pictures[spec.pictured]

    def _add_redirects(self, site: LanguageSite) -> None:
        """A renamed page's old address leads to its new one."""
        for text in site.context.texts.values():
            for former in set(text.edition.former_pages) - self._generated:
                address = joined(site.prefix, former)
                html = site.render(
                    "redirect.html", self._links(site, root_from(address)), text=text
                )
                self.files[f"{address}/index.html"] = html.encode
                if not site.prefix and not text.edition.withdrawal:
                    self._add_downloads(former, text.page)

    def _links(self, site: LanguageSite, root: str) -> Links:
        index = "" if self._source.directory_urls else "index.html"
        return Links(root, site.prefix, index, self._generated)

    def _site_at(self, address: str) -> LanguageSite:
        folder = address.partition("/")[0]
        return next((site for site in self._sites if site.prefix == folder), self._sites[0])

    def language_at(self, address: str) -> str:
        return self._site_at(address).language.code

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
        """What the frame around a page is given as `bench`. Themes escape nothing, so this does.

        `own_pages` are the addresses of the owner's pages, among which a page may have a twin.
        """
        site = self._site_at(address)
        say = site.language.say
        links = self._links(site, root_from(address) if root is None else root)
        within = address.removeprefix(site.prefix).lstrip("/")
        is_generated = within in self._generated

        section = within.partition("/")[0]
        if is_generated and section not in MENU:
            section = "tests"
        menu = [(say(page.name), links.page(at), at == section) for at, page in MENU.items()]

        languages = []
        for other in self._sites:
            has_twin = is_generated or joined(other.prefix, within) in own_pages
            href = replace(links, prefix=other.prefix).page(within if has_twin else "")
            if other is not site:
                languages.append((other.language.code, NAMES[other.language.code], escape(href)))

        def once(name: str, caller: Callable[[], str]) -> str:
            """Render a part of the frame only once for each language and depth."""
            key = (name, site.prefix, links.root)
            if key not in self._frame_parts:
                self._frame_parts[key] = caller()
            return self._frame_parts[key]

        picture = self._pictures.get(address, DEFAULT_PICTURE)
        return {
            "once": once,
            "title": escape(title),
            "description": escape(description),
            "picture": escape(f"{self._url or links.root}{picture}"),
            "is_home": within == "",
            "is_generated": is_generated,
            "root": links.root,
            "feed": links.file_in_language(CORRECTIONS_FEED),
            "pages_feed": links.file_in_language(PAGES_FEED),
            "menu": [(escape(name), escape(href), here) for name, href, here in (*menu, *own_menu)],
            "languages": languages,
            "to_dark": say("Switch to dark colours"),
            "to_light": say("Switch to light colours"),
            "skip": say("Skip to the content"),
            "new_pages": say("New pages"),
            "corrections": say("Corrections"),
            "footer": say("Measured and published with homelab-bench."),
        }

    def not_found(self, root: str, own_menu: Sequence[MenuItem] = ()) -> dict[str, object]:
        """The frame of the one page that answers every wrong address, in every language."""
        title = self._sites[0].language.say("Page not found")
        values = self.frame("404", title=title, description=title, own_menu=own_menu, root=root)
        notices = [site.render("missing.html", self._links(site, root)) for site in self._sites]
        return values | {"missing": "".join(notices)}


def render_site(source: SiteInput) -> RenderedSite:
    return RenderedSite(source)


def summary(edition: Edition) -> str:
    """The sentence that a page opens with, in English, for a terminal."""
    return PageText(Wording(language_of("en")), IndexedPage(edition)).summary
