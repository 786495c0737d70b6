"""Step 3: a draft is what a page would say now, scrubbed, with what blocks its approval."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from bench import __version__, analysis, privacy, publish
from bench.config import load_config
from bench.edition import Change, Edition
from bench.errors import BenchError
from bench.files import Home
from bench.privacy.scrub import Replacement
from bench.publish import corrections
from bench.publish.compose.composer import Composer, public_suite
from bench.publish.compose.results import ResultReader
from bench.publish.compose.row_names import setup_ids
from bench.publish.plan.all_pages import plan_pages
from bench.publish.plan.page import Blocker, Plan, published_runs
from bench.publish.plan.run_index import RunIndex
from bench.publish.quotes import resolve_quotes
from bench.publish.scrubbing import PageScrubber, Secrets, decision_wanted
from bench.publish.shelf import Shelf, edition_text, read_shelf, sha256
from bench.records import digest
from bench.store.database import Database, open_database

DIGEST_LENGTH = 10
MAX_RUNS_NAMED = 5

State = Literal["draft", "published", "changed", "withdrawn"]


@dataclass
class Draft:
    edition: Edition  # Scrubbed, and with no approval.
    digest: str
    state: State
    blockers: list[Blocker] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # To figures that are public.
    replaced: list[Replacement] = field(default_factory=list)
    cleared: set[str] = field(default_factory=set)  # Values that only look private.

    @property
    def page(self) -> str:
        return self.edition.page


class Drafter:
    """Makes drafts from the runs, notes and published editions as they stood at one moment."""

    def __init__(self, home: Home, db: Database, shelf: Shelf) -> None:
        self.db, self.shelf = db, shelf
        self.index = RunIndex(db)
        self.secrets = Secrets(load_config(home), self.index.runs.values())
        self.plans = plan_pages(home, self.index, shelf, self.secrets)

    @cached_property
    def _setup_ids(self) -> dict[str, str]:
        return setup_ids(self.index, self.shelf.outlines.values())

    def missing_journal(self, page: str) -> Blocker | None:
        published = self.shelf.outlines.get(page)
        runs = published_runs(published) if published and not published.withdrawal else []
        if not (absent := [run for run in runs if run not in self.index.runs]):
            return None
        return Blocker(
            "runs",
            f"This machine lacks the journal of the published run {absent[0]}. Bring it with "
            "`bench import`, or approve where it is. If it is lost, withdraw the page.",
        )

    def draft(self, pages: Iterable[str]) -> Iterator[Draft]:
        plans = [self.plans.pages[page] for page in pages]
        if plans:
            stages = (stage for plan in plans for stage in plan.stages)
            reader = ResultReader(self.db, self.index, stages)
            yield from (self._draft(plan, reader) for plan in plans)

    def _draft(self, plan: Plan, reader: ResultReader) -> Draft:
        published = self.shelf.stored.get(plan.page)
        blockers = list(plan.blockers)
        if published and (lacking := self.missing_journal(plan.page)):
            edition = published.model_copy(update={"approval": None})
            return Draft(edition, _digest(edition), "published", [lacking])

        scrubber = PageScrubber(self.secrets)
        if plan.rows:
            composer = Composer(plan, reader, self._setup_ids, scrubber, published)
            edition = composer.compose()
            blockers += flag_blockers(plan, composer.unread())
        else:
            edition = _empty(plan, published)
            if not published and not blockers:
                blockers.append(Blocker("runs", "Every run of this page is excluded."))
        edition = scrubber.model(edition)

        # Quotes name the rows as they are published, so notes come second.
        notes = []
        for file in (file for file in plan.notes.files if file.title or file.body):
            try:
                notes.append(scrubber.model(resolve_quotes(file, edition)))
            except BenchError as error:
                blockers.append(Blocker("note", str(error)))
        record, changes = [], []
        if published:
            record = list(map(scrubber.model, corrections.carried_over(published)))
            changes = corrections.changes(published, edition, self.index.runs)
            changes = list(map(scrubber.model, changes))
        if edition.confidential and not plan.notes.show_text:
            record = corrections.number_groups_in(record)
            changes = corrections.number_groups(changes)
        edition = edition.model_copy(update={"notes": notes, "corrections": record})
        if not plan.rows and plan.blockers:
            changes = []  # The runs could not be chosen, which removes nothing yet.
        if changes:
            text = f"It changes {len(changes)} published figure(s), which takes --reason."
            blockers.append(Blocker("reason", text))
        if undecided := scrubber.undecided:
            blockers.append(Blocker("private", decision_wanted(undecided)))
        mark = _digest(edition)
        state = _state(published, mark, blockers)
        if state == "published":
            blockers = []
        return Draft(
            edition, mark, state, blockers, plan.hints, changes, scrubber.replaced, scrubber.cleared
        )

    def fingerprint(self, page: str) -> str:
        """Stays the same while the page's draft would. Approval never relies on it."""
        return self.input_fingerprint(page) + self.shelf.index.pages.get(page, "")

    def input_fingerprint(self, page: str) -> str:
        """The fingerprint of all but the page's published edition."""
        plan = self.plans.pages[page]
        stages = [
            [(self._setup_ids[s.key], [self._stamps[run.id] for run in s.runs]) for s in row]
            for row in plan.rows
        ]
        planned = plan.anchors, plan.blockers, plan.hints, repr(plan.notes)
        return digest([self._common, page, self.missing_journal(page), planned, stages])

    @cached_property
    def _stamps(self) -> dict[str, str]:
        return dict(self.db.query("SELECT run_id, run_id || stamp FROM loaded"))

    @cached_property
    def _common(self) -> str:
        secrets = self.secrets
        return digest([_code_stamp(), secrets.names, secrets.allow, secrets.public, secrets.paths])


@cache
def _code_stamp() -> list[object]:
    """The version and the newest source file, since a checkout can change within a version."""
    folders = [Path(package.__path__[0]) for package in (analysis, privacy, publish)]
    return [__version__, max(f.stat().st_mtime_ns for d in folders for f in d.rglob("*.py"))]


@contextmanager
def open_drafter(home: Home, shelf: Shelf | None = None) -> Iterator[Drafter]:
    # Editions are a great many small objects with no cycles: collecting took a third of the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        shelf = shelf or read_shelf(home)
        with open_database(home) as db:
            yield Drafter(home, db, shelf)
    finally:
        if collecting:
            gc.enable()


_remembered: dict[str, Draft] = {}


def drafts(home: Home) -> list[Draft]:
    """Every page's draft, for a preview. A later call redoes only the pages that have changed."""
    with open_drafter(home) as drafter:
        marks = {page: drafter.fingerprint(page) for page in drafter.plans.pages}
        stale = [page for page, mark in marks.items() if mark not in _remembered]
        fresh = {marks[draft.page]: draft for draft in drafter.draft(stale)}
    current = {mark: fresh.get(mark) or _remembered[mark] for mark in marks.values()}
    _remembered.clear()
    _remembered.update(current)
    return list(current.values())


def _digest(edition: Edition) -> str:
    content = edition.model_copy(update={"approval": None})
    return sha256(edition_text(content))[:DIGEST_LENGTH]


def _state(published: Edition | None, mark: str, blockers: list[Blocker]) -> State:
    if published is None:
        return "draft"
    if published.withdrawal:
        return "withdrawn"
    unreadable = any(blocker.gate == "note" for blocker in blockers)
    return "changed" if unreadable or _digest(published) != mark else "published"


def _empty(plan: Plan, published: Edition | None) -> Edition:
    """A page with no row left still has its corrections to show."""
    if published:
        kept = ("page", "kind", "suite", "varies", "anchors", "confidential")
        return Edition(**{name: getattr(published, name) for name in kept})
    suite = public_suite(plan.example, plan) if plan.example else ""
    return Edition(page=plan.page, kind=plan.kind, suite=suite)


def flag_blockers(plan: Plan, unread: dict[str, int]) -> Iterator[Blocker]:
    """What --unverified and --unreviewed lift. `unread` counts penalised answers by run."""
    if plan.unverified:
        remedy = (
            "Declare a hash with `bench import RUN --model-file PATH`"
            if plan.stages[0].newest.setup.imported_from
            else "Declare it in bench.toml and run again"
        )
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
