"""The whole site in every language: its pages, and the files beside them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from markupsafe import Markup

from bench.site.addresses import FEED, Links, joined, unaccented
from bench.site.catalogue import Catalogue, Subject
from bench.site.charts.store import ChartStore
from bench.site.corrections import Entry, entries_of
from bench.site.downloads import as_csv, as_json
from bench.site.language import language_of, message
from bench.site.markdown import note_html
from bench.site.overview import Overview
from bench.site.report import Report
from bench.site.sheet import Sheet
from bench.site.templating import environment
from bench.site.wording import Wording

STATIC = Path(__file__).with_name("static")
# By address: the name, the template and the description.
MENU = {
    "": (message("Home"), "home.html",
         message("Measured speed, energy and answer quality of local language models.")),
    "tests": (message("Tests"), "tests.html",
              message("Every test and comparison, with its finding.")),
    "models": (message("Models"), "index.html", message("Every model that was measured.")),
    "hardware": (message("Hardware"), "index.html",
                 message("Every hardware configuration that was measured.")),
    "method": (message("Method"), "method.html",
               message("How each figure is measured, and what it can and cannot tell.")),
    "corrections": (message("Corrections"), "corrections.html",
                    message("Every published figure that was changed or withdrawn, and why.")),
}  # fmt: skip
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Preview:
    """What a draft's page says of itself."""

    digest: str
    blockers: list[str]


@dataclass(frozen=True)
class Page:
    address: str  # Within its language.
    title: str
    description: str
    template: str
    context: Callable[[Links], dict[str, object]]
    keywords: Sequence[str] = ()
    # What makes each download, by its path from the site's root.
    downloads: Mapping[str, Callable[[], str]] = field(default_factory=dict)

    @property
    def searchable(self) -> Markup:
        """What search should know. Tables would swell the index, which every page loads."""
        words = [*self.keywords, self.title]
        plain = [unaccented(word) for word in words if not word.isascii()]
        text = " · ".join(filter(None, [self.description, *self.keywords, *plain]))
        return Markup("<h1>{}</h1><p>{}</p>").format(self.title, text)


@dataclass
class Site:
    name: str
    url: str  # Empty where the owner has not said.
    catalogue: Catalogue
    previews: Mapping[str, Preview]
    charts: ChartStore
    overrides: Sequence[Path]
    placeholder: re.Pattern[str]  # What the scrubber leaves in a text, such as [host].


class Tree:
    """The site in one language."""

    def __init__(self, site: Site, code: str, prefix: str) -> None:
        self.site = site
        self.prefix = prefix
        self.frame_parts: dict[tuple[str, str], str] = {}
        self.language = language_of(code)
        catalogue = site.catalogue
        self._wordings = {s.edition.page: Wording(s, self.language) for s in catalogue.sheets}
        self._overview = Overview(catalogue, self._wordings, self.language)
        self._entries = {page: entries_of(wording) for page, wording in self._wordings.items()}
        self._templates = environment(self.language, site.overrides)

    def render(self, template: str, links: Links, **context: object) -> str:
        return self._templates.get_template(template).render(
            context, links=links, previews=self.site.previews, site_name=self.site.name
        )

    def body(self, page: Page, links: Links, intro: str = "") -> str:
        """`intro` is HTML from the owner's own file at the same address."""
        context = page.context(links)
        return self.render(page.template, links, title=page.title, intro=Markup(intro), **context)

    def feed(self) -> str:
        root = self.site.url or "../" * joined(self.prefix, FEED).count("/")
        feed = self.render("feed.xml", Links(root, self.prefix, ""), entries=self._log)
        return _NOT_XML.sub("", feed)

    @cached_property
    def _log(self) -> list[Entry]:
        entries = [entry for entries in self._entries.values() for entry in entries]
        return sorted(entries, key=lambda entry: entry.at, reverse=True)

    def _cards(self, sheets: Iterable[Sheet]) -> list[Wording]:
        return [self._wordings[sheet.edition.page] for sheet in sheets]

    @cached_property
    def pages(self) -> list[Page]:
        catalogue = self.site.catalogue
        return [
            *self._menu_pages(),
            *map(self._report, self._wordings.values()),
            *(self._subject(*pair, of_model=True) for pair in catalogue.models.items()),
            *(self._subject(*pair, of_model=False) for pair in catalogue.hardware.items()),
        ]

    def _menu_pages(self) -> Iterator[Page]:
        say, catalogue, overview = self.language.say, self.site.catalogue, self._overview
        cards, log = self._cards(catalogue.newest), self._log
        contexts: dict[str, Callable[[Links], dict[str, object]]] = {
            "": lambda links: {"grid": overview.grid(links), "cards": cards, "entries": log},
            "tests": lambda links: {"cards": cards},
            "models": lambda links: {"table": overview.index(links, of_model=True)},
            "hardware": lambda links: {"table": overview.index(links, of_model=False)},
            "method": lambda links: {},
            "corrections": lambda links: {"entries": log},
        }
        for address, (name, template, description) in MENU.items():
            title = say(name) if address else self.site.name
            yield Page(address, title, say(description), template, contexts[address])

    def _report(self, wording: Wording) -> Page:
        edition, site = wording.edition, self.site

        def context(links: Links) -> dict[str, object]:
            return {
                "edition": edition,
                "wording": wording,
                "report": Report(wording, site.charts, site.catalogue.colours, links),
                "note": note_html(wording, links, site.placeholder),
                "entries": self._entries[edition.page],
            }

        template = "withdrawn.html" if edition.withdrawal else f"{edition.kind}.html"
        # Every language links to those of the first.
        formats = {} if edition.withdrawal or self.prefix else {"csv": as_csv, "json": as_json}
        downloads = {
            f"{edition.page}/data.{end}": partial(f, edition) for end, f in formats.items()
        }
        return Page(
            edition.page,
            wording.title,
            wording.summary,
            template,
            context,
            wording.names,
            downloads,
        )

    def _subject(self, address: str, subject: Subject, of_model: bool) -> Page:
        def context(links: Links) -> dict[str, object]:
            sheets = subject.sheets.values()
            return {
                "latest": self._overview.latest(subject, of_model, links),
                "history": self._overview.history(subject, of_model, links),
                "cards": self._cards(s for s in sheets if s.edition.kind == "comparison"),
            }

        description = self.language.say("All that is published about %(name)s.", name=subject.name)
        template = "model.html" if of_model else "hardware.html"
        return Page(address, subject.name, description, template, context)
