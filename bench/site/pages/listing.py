"""Every page of the site in one language, and the feeds beside them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import cached_property
from pathlib import Path

from bench.site.addresses import CORRECTIONS_FEED, PAGES_FEED, Links, joined
from bench.site.pages.article import Article
from bench.site.pages.context import LanguageContext
from bench.site.pages.corrections import LogEntry, log_entries
from bench.site.pages.overview import HomeOverview, TopicOverview
from bench.site.results import leads
from bench.site.results.catalogue import Topic
from bench.site.results.speeds import Speeds
from bench.site.tables.overviews import OverviewTables
from bench.site.templating import environment
from bench.site.text.language import message
from bench.site.text.titles import PageText, topic_summary

FEED_ENTRIES = 50
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Values = dict[str, object]


@dataclass(frozen=True)
class MenuPage:
    name: str
    template: str
    description: str


MENU = {
    "": MenuPage(
        message("Home"),
        "home.html",
        message("Measured speed, energy and answer quality of local language models."),
    ),
    "tests": MenuPage(
        message("Tests"), "tests.html", message("Every test and comparison, with its finding.")
    ),
    "models": MenuPage(message("Models"), "index.html", message("Every model that was measured.")),
    "hardware": MenuPage(
        message("Hardware"),
        "index.html",
        message("Every hardware configuration that was measured."),
    ),
    "method": MenuPage(
        message("Method"),
        "method.html",
        message("How each figure is measured, and what it can and cannot tell."),
    ),
    "corrections": MenuPage(
        message("Corrections"),
        "corrections.html",
        message("Every published figure that was changed or withdrawn, and why."),
    ),
}


@dataclass(frozen=True)
class PageSpec:
    address: str  # Within its language.
    title: str
    description: str
    template: str
    values: Callable[[Links], Values]  # What the template is given.
    keywords: Sequence[str] = ()
    pictured: str | None = None  # The published page whose preview picture it has.


class LanguageSite:
    """`shared` holds the values that every template is given, such as the site's name."""

    def __init__(
        self,
        context: LanguageContext,
        prefix: str,
        shared: Mapping[str, object],
        template_folders: Sequence[Path],
        placeholder: re.Pattern[str],
    ) -> None:
        self.context = context
        self.catalogue = context.catalogue
        self.wording = context.wording
        self.language = context.wording.language
        self.prefix = prefix
        self._shared = shared
        self._placeholder = placeholder
        self._templates = environment(context.wording, template_folders)
        self._entries = {name: log_entries(text) for name, text in context.texts.items()}
        self._newest = [context.texts[page.name] for page in self.catalogue.newest]

    def render(self, template: str, links: Links, **values: object) -> str:
        return self._templates.get_template(template).render(self._shared, links=links, **values)

    @cached_property
    def controls(self) -> str:
        """The words of the buttons that the script adds to a page."""
        return self._templates.get_template("controls.html").render()

    def feeds(self, site_url: str) -> dict[str, str]:
        """By their paths from the site's root."""
        new = [(text, _first_published(text)) for text in self._newest if text.edition.approval]
        new.sort(key=lambda pair: pair[1], reverse=True)
        contents: dict[str, tuple[str, Values]] = {
            CORRECTIONS_FEED: ("feed.xml", {"entries": self._log}),
            PAGES_FEED: ("new_pages.xml", {"pages": new[:FEED_ENTRIES]}),
        }
        feeds = {}
        for name, (template, values) in contents.items():
            path = joined(self.prefix, name)
            links = Links(site_url or "../" * path.count("/"), self.prefix, "")
            feeds[path] = _NOT_XML.sub("", self.render(template, links, **values))
        return feeds

    @cached_property
    def _log(self) -> list[LogEntry]:
        entries = [entry for entries in self._entries.values() for entry in entries]
        return sorted(entries, key=lambda entry: entry.at, reverse=True)

    @cached_property
    def pages(self) -> list[PageSpec]:
        pages = list(self._menu_pages())
        pages += map(self._published_page, self.context.texts.values())
        for address, topic in (self.catalogue.models | self.catalogue.hardware).items():
            pages.append(self._topic_page(address, topic))
        return pages

    def _menu_pages(self) -> Iterator[PageSpec]:
        say = self.language.say
        values: dict[str, Callable[[Links], Values]] = {
            "": self._home,
            "tests": lambda links: {"cards": self._newest},
            "models": lambda links: {"table": self._tables(links).models(self.catalogue)},
            "hardware": lambda links: {"table": self._tables(links).hardware(self.catalogue)},
            "method": self._method,
            "corrections": lambda links: {"entries": self._log},
        }
        fastest = leads.speed_test(self.catalogue.newest)
        for address, page in MENU.items():
            title = say(page.name) if address else str(self._shared["site_name"])
            pictured = fastest.page.page if fastest and not address else None
            description = say(page.description)
            yield PageSpec(
                address, title, description, page.template, values[address], pictured=pictured
            )

    def _home(self, links: Links) -> Values:
        speeds = Speeds(self.catalogue, self.catalogue.rows)
        overview = HomeOverview(self.context, links, speeds, self.catalogue.newest)
        return {"overview": overview, "cards": self._newest, "entries": self._log}

    def _tables(self, links: Links) -> OverviewTables:
        return OverviewTables(self.wording, links)

    def _method(self, links: Links) -> Values:
        """Each published suite and metric, as its newest edition describes it."""
        wording = self.wording
        suites: dict[str, str] = {}
        metrics: dict[str, str] = {}
        for page in self.catalogue.newest:
            for edition in page.edition.results:
                if edition.suite_about:
                    suites.setdefault(wording.suite(edition), edition.suite_about.say(wording.code))
                for metric in edition.metrics:
                    if metric.about:
                        metrics.setdefault(wording.metric(metric), wording.about(metric))
        return {"suites": suites, "metrics": metrics}

    def _published_page(self, text: PageText) -> PageSpec:
        edition = text.edition

        def values(links: Links) -> Values:
            article = Article(self.context, text, links, self._placeholder)
            return {
                "edition": edition,
                "text": text,
                "article": article,
                "report": article.reports[0],
                "entries": self._entries[edition.page],
            }

        if edition.withdrawal:
            return PageSpec(edition.page, text.title, text.summary, "withdrawn.html", values)
        template = f"{edition.kind}.html"
        return PageSpec(
            edition.page,
            text.title,
            text.description,
            template,
            values,
            text.keywords,
            edition.page,
        )

    def _topic_page(self, address: str, topic: Topic) -> PageSpec:
        speeds = Speeds(self.catalogue, self.catalogue.rows_with_siblings(topic))
        summary = topic_summary(self.wording, topic, speeds)

        def values(links: Links) -> Values:
            overview = TopicOverview(self.context, links, topic, speeds)
            return {"overview": overview, "topic": topic, "summary": summary}

        template = "model.html" if topic.is_model else "hardware.html"
        rows = speeds.comparable() or topic.rows
        pictured = rows[0].results.page.page if rows else None
        return PageSpec(address, topic.name, summary, template, values, pictured=pictured)


def _first_published(text: PageText) -> datetime:
    edition = text.edition
    assert edition.approval is not None
    if edition.dated:
        return datetime.combine(edition.dated, time(), UTC)
    return edition.approval.at
