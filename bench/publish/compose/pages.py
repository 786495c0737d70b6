"""Builds whole pages: their results, their notes, and what an article has besides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

from bench.config import Config
from bench.edition import Edition
from bench.errors import BenchError
from bench.publish.compose import descriptions
from bench.publish.compose.composer import ResultsComposer, SiteFacts
from bench.publish.compose.display_names import DisplayNames
from bench.publish.compose.excerpts import Excerpts
from bench.publish.compose.results import ResultReader
from bench.publish.compose.row_names import setup_ids
from bench.publish.compose.scorecard import scorecard
from bench.publish.notes.quotes import resolve_note
from bench.publish.plan.page import Blocker, PagePlan, published_parts
from bench.publish.scrubbing import PageScrubber, Secrets

# What a page keeps when no row is left, so that it can still show its corrections.
_KEPT_WITHOUT_ROWS = (
    "page", "section", "kind", "anchors", "confidential", "suite", "suite_title", "suite_kind",
    "axes", "varies",
)  # fmt: skip


@dataclass(frozen=True)
class ComposedPage:
    edition: Edition  # Scrubbed. It has no corrections, confirmations or approval yet.
    unread: dict[str, int]  # How many penalised answers nobody has read, by run.
    blockers: list[Blocker]  # For faults in the notes' quotes.


class PageComposer:
    def __init__(
        self,
        reader: ResultReader,
        config: Config,
        published: Mapping[str, Edition],
        plans: Mapping[str, PagePlan],
    ) -> None:
        self.index, self.published, self.plans = reader.index, published, plans
        self.site = SiteFacts(
            reader=reader,
            setup_ids=setup_ids(self.index, published.values()),
            names=DisplayNames(config, self.index.runs.values()),
            prices=config.prices,
        )
        self._quoted_pages: dict[str, list[Edition]] = {}

    def read_ahead(self, plans: Sequence[PagePlan]) -> None:
        """Read what these pages need at once, which is quicker than page by page."""
        setups = [setup for plan in plans for setup in plan.setups]
        self.site.reader.read(run for setup in setups for run in self.index.sources(setup))
        self.site.reader.read_answers([row[-1].newest for plan in plans for row in plan.rows])

    def compose(self, plan: PagePlan, scrubber: PageScrubber) -> ComposedPage:
        published = self.published.get(plan.page)
        results, unread = self._results(plan, scrubber)
        page = results[0]
        if plan.sections:
            page = Edition(
                page=plan.page,
                kind="article",
                suite="",
                confidential=plan.confidential,
                sections=results,
            )
        if plan.is_article:
            dated = _date_of(plan, published, results)
            page = page.model_copy(update={"dated": dated, "scorecard": scorecard(results)})
        if published:
            page = page.model_copy(update={"former_pages": published.former_pages})
        # Quotes name the rows as they are published, so the notes come after the scrubbing.
        page, blockers = self._with_notes(page, plan, scrubber)
        return ComposedPage(page, unread, blockers)

    def _with_notes(
        self, page: Edition, plan: PagePlan, scrubber: PageScrubber
    ) -> tuple[Edition, list[Blocker]]:
        """Add the notes and what they quote. A faulty note is left out, and gives a blocker."""
        redraft = partial(self._redraft, secrets=scrubber.secrets)
        excerpts = Excerpts(self.published.get(plan.page), self.published, redraft, self.index)
        notes, blockers = [], []
        for file in plan.notes.files:
            if file.title or file.body:
                try:
                    notes.append(scrubber.model(resolve_note(file, page, excerpts.quote)))
                except BenchError as error:
                    blockers.append(Blocker("note", str(error)))
        quoted = [scrubber.model(excerpt) for excerpt in excerpts.editions]
        return page.model_copy(update={"notes": notes, "excerpts": quoted}), blockers

    def _results(
        self, plan: PagePlan, scrubber: PageScrubber
    ) -> tuple[list[Edition], dict[str, int]]:
        """The page's tests and comparisons, scrubbed, and the count of unread answers by run."""
        results: list[Edition] = []
        unread: dict[str, int] = {}
        published = self.published.get(plan.page)
        continued = published_parts(plan, published)
        for part, published_part in zip(plan.results, continued, strict=True):
            others = results + [old for old in continued if old and old is not published_part]
            other_keys = {series.key for other in others for series in other.series}
            if part.rows:
                composer = ResultsComposer(part, self.site, scrubber, published_part, other_keys)
                results.append(composer.compose())
                unread |= composer.unread()
            else:
                results.append(_without_rows(part, published_part))
        return [scrubber.model(result) for result in results], unread

    def _redraft(self, page: str, secrets: Secrets) -> list[Edition]:
        """Today's results of a published page. Empty if they cannot be worked out here."""
        plan = self.plans[page]
        has_journals = all(run in self.index.runs for run in self.published[page].runs)
        if not has_journals or (plan.blockers and not plan.rows):
            return []
        if page not in self._quoted_pages:
            self._quoted_pages[page], _ = self._results(plan, PageScrubber(secrets))
        return self._quoted_pages[page]


def _date_of(plan: PagePlan, published: Edition | None, results: list[Edition]) -> date | None:
    """The note's date, else the one that it was published with, else that of its newest run."""
    if plan.notes.dated:
        return plan.notes.dated
    if published and published.dated:
        return published.dated
    return max((series.measured_on for part in results for series in part.series), default=None)


def _without_rows(plan: PagePlan, published: Edition | None) -> Edition:
    if published:
        kept = {name: getattr(published, name) for name in _KEPT_WITHOUT_ROWS}
        return Edition(**kept | {"page": plan.page, "section": plan.section})
    suite = descriptions.public_suite(plan.example, plan.notes.show_text) if plan.example else ""
    return Edition(page=plan.page, section=plan.section, kind=plan.kind, suite=suite)
