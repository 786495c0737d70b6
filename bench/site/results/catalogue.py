"""All the editions together: what is known of each model and card, and which colour is whose."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

from bench.edition import Earlier, Edition, Series
from bench.site.addresses import hardware_address, model_address
from bench.site.results.result_set import ResultSet
from bench.site.results.rows import card_name, family_tag, model_name

COLOURS = 12


class PublishedRow(NamedTuple):
    results: ResultSet
    series: Series

    @property
    def history(self) -> list[Earlier]:
        """The row's earlier setups, oldest first."""
        earlier = [e for e in self.results.edition.history if e.series.key == self.series.key]
        return sorted(earlier, key=lambda one: one.series.measured_on)


class IndexedPage:
    """An edition with the results of each of its sections."""

    def __init__(self, edition: Edition) -> None:
        self.edition = edition
        self.name = edition.page
        self.sections = [ResultSet(section, edition) for section in edition.results]
        self.day = edition.dated or max(results.measured_on for results in self.sections)

    def holding(self, series: str) -> ResultSet | None:
        """The section or the quoted excerpt that has this row."""
        for results in (*self.sections, *self._excerpts):
            if series in results.series:
                return results
        return None

    @cached_property
    def _excerpts(self) -> list[ResultSet]:
        return [ResultSet(excerpt, self.edition) for excerpt in self.edition.excerpts]


@dataclass
class Topic:
    """A model or a hardware configuration, which has a page of its own."""

    address: str
    is_model: bool
    names: list[str] = field(default_factory=list)
    rows: list[PublishedRow] = field(default_factory=list)  # Each run once.
    series: list[Series] = field(default_factory=list)  # From every page. Never empty.
    pages: dict[str, IndexedPage] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " / ".join(self.names)


class Catalogue:
    def __init__(self, editions: Iterable[Edition]) -> None:
        self.pages = {e.page: IndexedPage(e) for e in sorted(editions, key=lambda e: e.page)}
        shown = [page for page in self.pages.values() if not page.edition.withdrawal]
        self.newest = sorted(shown, key=lambda page: page.day, reverse=True)
        # By address. One weights file under two names is one model, at both addresses.
        self.models: dict[str, Topic] = {}
        self.hardware: dict[str, Topic] = {}
        self.rows: list[PublishedRow] = []  # Each run once: of test pages first, newest first.
        self._by_weights: dict[str, Topic] = {}

        # Comparisons and articles repeat the runs of test pages, which are their better home.
        seen = set()
        for page in sorted(self.newest, key=lambda page: not is_living_test(page.edition)):
            for results in page.sections:
                for series in results.edition.series:
                    runs = (results.edition.suite, series.setup.hardware.name, *series.runs)
                    self._add(page, PublishedRow(results, series), is_new=runs not in seen)
                    seen.add(runs)

    def _add(self, page: IndexedPage, row: PublishedRow, is_new: bool) -> None:
        setup = row.series.setup
        topics = []
        if setup.model:
            topic = self._model(model_address(setup.model.name), setup.model.sha256)
            topics.append((topic, model_name(row.series)))
        address = hardware_address(setup.hardware)
        if address:
            topic = self.hardware.setdefault(address, Topic(address, is_model=False))
            topics.append((topic, card_name(setup.hardware)))
        if is_new:
            self.rows.append(row)
        for topic, name in topics:
            if name not in topic.names:
                topic.names.append(name)
            topic.pages[page.name] = page
            topic.series.append(row.series)
            if is_new:
                topic.rows.append(row)

    def _model(self, address: str, sha256: str | None) -> Topic:
        topic = self.models.get(address) or self._by_weights.get(sha256 or "")
        if topic is None:
            topic = Topic(address, is_model=True)
        self.models[address] = topic
        if sha256:
            self._by_weights.setdefault(sha256, topic)
        return topic

    def model_of(self, series: Series) -> Topic | None:
        model = series.setup.model
        return self.models.get(model_address(model.name)) if model else None

    def rows_with_siblings(self, topic: Topic) -> list[PublishedRow]:
        """A topic's rows, and for a model those of its other quantisations too."""
        if not topic.is_model:
            return topic.rows
        rows = []
        for family in dict.fromkeys(family_tag(row.series) for row in topic.rows):
            rows += self._families[family]
        return rows

    @cached_property
    def _families(self) -> dict[str, list[PublishedRow]]:
        families = defaultdict(list)
        for row in self.rows:
            families[family_tag(row.series)].append(row)
        return families

    def newer_than(self, article: IndexedPage) -> list[IndexedPage]:
        """The test pages that have measured an article's models again, on the same hardware."""
        newer = {}
        for results in article.sections:
            for series in results.edition.series:
                for row in self._living_rows.get(_what_was_run(results, series), ()):
                    if _has_newer_runs(row, series):
                        newer[row.results.page.page] = self.pages[row.results.page.page]
        return list(newer.values())

    @cached_property
    def _living_rows(self) -> dict[tuple[str, str, str], list[PublishedRow]]:
        rows = defaultdict(list)
        for row in self.rows:
            if is_living_test(row.results.page):
                rows[_what_was_run(row.results, row.series)].append(row)
        return rows

    def colours_of(self, labels: Iterable[str]) -> dict[str, int]:
        """Each label's colour across the site, or a free one where two of these would clash."""
        colours: dict[str, int] = {}
        free = list(range(COLOURS))
        displaced = []
        for label in dict.fromkeys(labels):
            if self._colours.get(label) in free:
                colours[label] = self._colours[label]
                free.remove(colours[label])
            else:
                displaced.append(label)
        for label in displaced:
            free = free or list(range(COLOURS))
            colours[label] = free.pop(0)
        return colours

    @cached_property
    def _colours(self) -> dict[str, int]:
        """The oldest labels choose first, and avoid the colours of those they stand beside."""
        # For each label, a tally from each group of rows that it is in. A group shares its tally.
        uses_beside: dict[str, list[list[int]]] = defaultdict(list)
        first_seen: dict[str, date] = {}
        for page in self.pages.values():
            for results in page.sections:
                for group in results.groups.values():
                    uses = [0] * COLOURS  # How often this group has each colour so far.
                    for series in group:
                        uses_beside[series.label].append(uses)
                        before = first_seen.get(series.label, date.max)
                        first_seen[series.label] = min(before, series.measured_on)
        colours = {}
        for label in sorted(uses_beside, key=lambda label: first_seen[label]):
            clashes = [sum(counts) for counts in zip(*uses_beside[label], strict=True)]
            colours[label] = clashes.index(min(clashes))
            for uses in uses_beside[label]:
                uses[colours[label]] += 1
        return colours


def is_living_test(edition: Edition) -> bool:
    """Whether it is a test page that follows new runs, unlike an article or a comparison."""
    return edition.kind == "test" and edition.dated is None


def _what_was_run(results: ResultSet, series: Series) -> tuple[str, str, str]:
    return results.edition.suite, series.setup.hardware.name, model_name(series)


def _has_newer_runs(row: PublishedRow, series: Series) -> bool:
    has_other_runs = not set(row.series.runs) <= set(series.runs)
    return has_other_runs and row.series.measured_on >= series.measured_on
