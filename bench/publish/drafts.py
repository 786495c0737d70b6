"""A draft is what a page would say now, scrubbed, with what blocks its approval."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from bench import __version__, analysis, privacy, publish
from bench.config import load_config
from bench.edition import Edition
from bench.files import Home
from bench.privacy.scrub import Replacement
from bench.publish import corrections
from bench.publish.compose.pages import PageComposer
from bench.publish.compose.results import ResultReader, SetupReader
from bench.publish.confirmations import Reruns
from bench.publish.corrections import ChangedClaims
from bench.publish.doubts import DoubtFinder, question_about
from bench.publish.notes.files import Notes, read_notes
from bench.publish.notes.recovery import find_renames, move_notes, recover_notes
from bench.publish.owner_text import typed_text
from bench.publish.plan.all_pages import plan_pages
from bench.publish.plan.page import Blocker, PagePlan
from bench.publish.plan.run_index import RunIndex
from bench.publish.published import PublishedStore, edition_text, read_published, sha256
from bench.publish.scrubbing import PageScrubber, Secrets, decision_wanted
from bench.publish.site_settings import public_addresses
from bench.publish.undone import carried_over, renamed
from bench.records import digest
from bench.store.answers import reviewed_runs
from bench.store.database import Database, open_database
from bench.upgrade.editions import is_unchanged

DIGEST_LENGTH = 10
MAX_RUNS_NAMED = 5

DraftState = Literal["draft", "published", "changed", "withdrawn"]


@dataclass
class Draft:
    edition: Edition  # Scrubbed, and with no approval.
    digest: str
    state: DraftState
    published: Edition | None = None  # The page as it stands, also if under its former name.
    blockers: list[Blocker] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    changes: ChangedClaims = field(default_factory=ChangedClaims)
    replaced: list[Replacement] = field(default_factory=list)
    cleared: set[str] = field(default_factory=set)  # Values that only look private.

    @property
    def page(self) -> str:
        return self.edition.page

    @property
    def is_waiting(self) -> bool:
        return self.state in ("draft", "changed")

    @property
    def has_faulty_note(self) -> bool:
        """If so, the edition lacks that note, and perhaps the rows that it names."""
        return any(blocker.gate == "note" for blocker in self.blockers)


class Drafter:
    """Makes drafts from the runs, notes and published editions as they stood at one moment."""

    def __init__(
        self, home: Home, db: Database, store: PublishedStore, replacing: Collection[str] = ()
    ) -> None:
        """The runs in `replacing` take the place of published ones, even where they agree."""
        self.db, self.store = db, store
        self.config = load_config(home)
        self.index = RunIndex(db)
        self.secrets = Secrets(self.config, self.index.runs.values())
        self.public_addresses = public_addresses(home)

        notes = read_notes(home, store.editions, self.secrets)
        # By page. An article whose note was renamed stands under its new name in both. `_stored`
        # has it as it is on disk, and `editions` as it will be.
        self._stored = dict(store.editions)
        self.editions = dict(store.editions)
        for old, new in find_renames(store.editions, notes, self.index).items():
            self._stored[new] = self._stored.pop(old)
            self.editions[new] = renamed(self.editions.pop(old), new)
            move_notes(home, notes.get(old, Notes()), new)  # A translation that was left behind.
            notes = read_notes(home, store.editions, self.secrets)
        self.recovered: list[str] = []  # A sentence for each note file that was written again.
        for page, edition in self.editions.items():
            if not self.missing_journal(page):
                self.recovered += recover_notes(home, edition, notes.get(page, Notes()))

        self._reader = ResultReader(db, self.index)
        self._reruns = Reruns(self._reader, self.editions.values(), replacing)
        self.plans = plan_pages(home, self.index, self.editions, self.secrets)

    @cached_property
    def composer(self) -> PageComposer:
        return PageComposer(self._reader, self.config, self.editions, self.plans.pages)

    @cached_property
    def doubts(self) -> DoubtFinder:
        models = {run.setup.model.name for run in self.index.runs.values() if run.setup.model}
        public = [*self.secrets.public, *models, *self.plans.pages]
        return DoubtFinder(self.store, public, [*self.secrets.allow, *self.public_addresses])

    def missing_journal(self, page: str) -> Blocker | None:
        published = self.editions.get(page)
        if published is None or published.withdrawal:
            return None
        absent = [run for run in published.runs if run not in self.index.runs]
        if not absent:
            return None
        return Blocker(
            "runs",
            f"This machine lacks the journal of the published run {absent[0]}. Bring it with "
            "`bench import`, or approve where it is. If it is lost, withdraw the page.",
        )

    def draft(self, pages: Iterable[str]) -> Iterator[Draft]:
        plans = [self.plans.pages[page] for page in pages]
        if plans:
            self.composer.read_ahead(plans)
        return (self._draft(plan, self.composer) for plan in plans)

    def draft_for_state(self, pages: Iterable[str]) -> Iterator[Draft]:
        """Drafts that are good only for their state and blockers.

        Figures take most of the time, and a new page that has nobody's words on it needs none.
        """
        reviewed = reviewed_runs(self.db)
        reader = SetupReader(self.db, self.index)
        composer = PageComposer(reader, self.config, self.editions, self.plans.pages)
        others = []
        for page in pages:
            plan = self.plans.pages[page]
            runs = [row[-1].newest for row in plan.rows]
            has_words = plan.notes.paths or any(r.id in reviewed or r.setup.judge for r in runs)
            if has_words or page in self.editions:
                others.append(page)
            else:
                yield self._draft(plan, composer)
        yield from self.draft(others)

    def _draft(self, plan: PagePlan, composer: PageComposer) -> Draft:
        published, stored = self.editions.get(plan.page), self._stored.get(plan.page)
        if published and (lacking := self.missing_journal(plan.page)):
            edition = published.model_copy(update={"approval": None})
            return Draft(edition, _digest(edition), "published", stored, [lacking])

        scrubber = PageScrubber(self.secrets)
        composed = composer.compose(plan, scrubber)
        edition = self._reruns.with_confirmations(composed.edition)
        changes = ChangedClaims()
        if published:
            edition, changes = self._with_corrections(plan, edition, published, scrubber)

        blockers = list(plan.blockers)
        if not (published and _has_no_new_caveat(published, edition)):
            blockers += _flag_blockers(plan, composed.unread)
        blockers += composed.blockers
        if not (plan.rows or published or blockers):
            blockers.append(Blocker("runs", "Every run of this page is excluded."))
        if changes:
            count = len(changes.figures) or len(changes.ratios)
            text = f"It changes {count} published figure(s), which takes --reason."
            blockers.append(Blocker("reason", text))
        blockers += self._privacy_blockers(edition, scrubber)

        draft = Draft(
            edition=edition,
            digest=_digest(edition),
            state="draft",
            published=stored,
            blockers=blockers,
            hints=plan.hints,
            changes=changes,
            replaced=scrubber.replaced,
            cleared=scrubber.cleared,
        )
        draft.state = _state(draft)
        if draft.state == "published":
            draft.blockers = []
        return draft

    def _privacy_blockers(self, edition: Edition, scrubber: PageScrubber) -> Iterator[Blocker]:
        if scrubber.undecided:
            yield Blocker("private", decision_wanted(scrubber.undecided))
        doubts = []
        for text in typed_text(edition):
            doubts += self.doubts.find(text)
        if doubts:
            yield Blocker("private", question_about(doubts))

    def _with_corrections(
        self, plan: PagePlan, edition: Edition, published: Edition, scrubber: PageScrubber
    ) -> tuple[Edition, ChangedClaims]:
        """Add the page's earlier corrections to its draft, and find what it would correct now."""
        record = [scrubber.model(correction) for correction in carried_over(published)]
        changes = ChangedClaims()
        if plan.rows or not plan.blockers:  # Runs that could not be chosen remove nothing yet.
            changes = corrections.changed_claims(published, edition, self.index)
        changes.figures = [scrubber.model(change) for change in changes.figures]
        changes.ratios = [scrubber.model(change) for change in changes.ratios]
        changes.findings = [scrubber.model(change) for change in changes.findings]
        if edition.confidential and not plan.notes.show_text:
            record = corrections.number_groups_in(record)
            changes.figures = corrections.number_groups(changes.figures)
        return edition.model_copy(update={"corrections": record}), changes

    def fingerprint(self, page: str) -> str:
        """A hash of what the page's draft is made from. It is for caches, never for approval."""
        return self.input_fingerprint(page) + self.store.page_hash(page)

    def input_fingerprint(self, page: str) -> str:
        """The fingerprint of all but the page's own published edition."""
        plan = self.plans.pages[page]
        runs = []
        for setup in plan.setups:
            runs.append([self._stamps[run.id] for run in setup.runs])
            runs.append([self._stamps[run.id] for run in self._reruns.confirming(setup.newest.id)])
        planned = [plan.anchors, plan.blockers, plan.hints, repr(plan.notes), len(plan.rows)]
        # Words can quote any page, and what is already published is not asked about again.
        rest = self._whole_site if plan.notes.paths else ""
        return digest([self._settings, page, self.missing_journal(page), planned, runs, rest])

    @cached_property
    def _stamps(self) -> dict[str, str]:
        return self.db.stamps()

    @cached_property
    def _whole_site(self) -> str:
        receipts = [*self.store.page_receipts.values(), *self.store.file_receipts.values()]
        return digest([self._stamps, [receipt.sha256 for receipt in receipts]])

    @cached_property
    def _settings(self) -> str:
        secrets = self.secrets
        private = [secrets.names, secrets.public, secrets.paths, self.public_addresses]
        return digest([_code_stamp(), private, self.config.model_dump_json()])


@cache
def _code_stamp() -> list[object]:
    """The version and the newest source file, since a checkout can change within a version."""
    folders = [Path(package.__path__[0]) for package in (analysis, privacy, publish)]
    sources = [path for folder in folders for path in folder.rglob("*.py")]
    return [__version__, max(path.stat().st_mtime_ns for path in sources)]


@contextmanager
def open_drafter(home: Home, store: PublishedStore | None = None) -> Iterator[Drafter]:
    store = store or read_published(home)
    with open_database(home) as db:
        yield Drafter(home, db, store)


_previewed: dict[str, Draft] = {}  # By fingerprint.


def drafts(home: Home, store: PublishedStore | None = None) -> list[Draft]:
    """Every page's draft, for a preview. A later call redoes only the pages that have changed."""
    with open_drafter(home, store) as drafter:
        keys = {page: drafter.fingerprint(page) for page in drafter.plans.pages}
        stale = [page for page, key in keys.items() if key not in _previewed]
        for draft in drafter.draft(stale):
            _previewed[keys[draft.page]] = draft
    for outdated in _previewed.keys() - keys.values():
        del _previewed[outdated]
    return [_previewed[key] for key in keys.values()]


def _digest(edition: Edition) -> str:
    content = edition.model_copy(update={"approval": None})
    return sha256(edition_text(content))[:DIGEST_LENGTH]


def _state(draft: Draft) -> DraftState:
    stored = draft.published
    if stored is None:
        return "draft"
    if stored.withdrawal:
        return "withdrawn"
    if draft.has_faulty_note:
        return "changed"
    if is_unchanged(stored, draft.edition) or _digest(stored) == draft.digest:
        return "published"
    return "changed"


def _has_no_new_caveat(published: Edition, draft: Edition) -> bool:
    """Whether the page already says, of the same runs, what is unread and what is not verified."""
    if published.withdrawal or not set(draft.runs) <= set(published.runs):
        return False
    admitted = {name for part in published.results for name in part.unverified}
    if any(not admitted.issuperset(part.unverified) for part in draft.results):
        return False
    unread = sum(part.unreviewed for part in draft.results)
    return unread <= sum(part.unreviewed for part in published.results)


def _flag_blockers(plan: PagePlan, unread: dict[str, int]) -> Iterator[Blocker]:
    """What --unverified and --unreviewed lift. `unread` counts penalised answers by run."""
    if plan.unverified:
        remedy = "Declare it in bench.toml and run again"
        if plan.setups[0].newest.setup.imported_from:
            remedy = "Declare a hash with `bench import RUN --model-file PATH`"
        yield Blocker(
            "unverified",
            f"Not known: {', '.join(plan.unverified)}. {remedy}, "
            'or publish the page as "not verified" with --unverified.',
        )
    if unread:
        commands = ", ".join(f"`bench review {run}`" for run in sorted(unread))
        if len(unread) > MAX_RUNS_NAMED:
            commands = "`bench review`"
        yield Blocker(
            "unreviewed",
            f"{sum(unread.values())} penalised answer(s) are unread. Read them with {commands}, "
            "or have the page say so with --unreviewed.",
        )
