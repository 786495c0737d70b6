"""What each page would say now, and what keeps it from being approved."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from bench import __version__, analysis, privacy, publish
from bench.config import load_config
from bench.edition import Change, Correction, Edition
from bench.errors import BenchError
from bench.files import Home
from bench.privacy.scrub import Replacement
from bench.publish import corrections
from bench.publish.compose import Composer, public_suite
from bench.publish.evidence import Evidence
from bench.publish.identity import named_rows, setup_ids
from bench.publish.lab import Lab
from bench.publish.plan import Blocker, Plan, published_runs
from bench.publish.plans import plan_pages
from bench.publish.quotes import resolve_quotes
from bench.publish.scrubbing import Secrets, Sieve, decision_wanted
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


class Desk:
    """Everything that drafts are made from, as it stood at one moment."""

    def __init__(self, home: Home, db: Database, shelf: Shelf) -> None:
        self.db, self.shelf = db, shelf
        self.lab = Lab(db)
        self.secrets = Secrets(load_config(home), self.lab.runs.values())
        self.plans = plan_pages(home, self.lab, shelf, self.secrets)

    @cached_property
    def _setup_ids(self) -> dict[str, str]:
        return setup_ids(self.lab, self.shelf.outlines.values())

    def lacking(self, page: str) -> Blocker | None:
        published = self.shelf.outlines.get(page)
        runs = published_runs(published) if published and not published.withdrawal else []
        if not (absent := [run for run in runs if run not in self.lab.runs]):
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
            evidence = Evidence(self.db, self.lab, stages)
            yield from (self._draft(plan, evidence) for plan in plans)

    def _draft(self, plan: Plan, evidence: Evidence) -> Draft:
        published = self.shelf.stored.get(plan.page)
        blockers = list(plan.blockers)
        if published and (lacking := self.lacking(plan.page)):
            edition = published.model_copy(update={"approval": None})
            return Draft(edition, _digest(edition), "published", [lacking])

        sieve = Sieve(self.secrets)
        if plan.rows:
            rows = named_rows(plan, published, self.lab, sieve)
            composer = Composer(plan, rows, evidence, self._setup_ids, sieve, published)
            edition = composer.compose()
            blockers += gates(plan, composer.unread())
        else:
            edition = _empty(plan, published)
            if not published and not blockers:
                blockers.append(Blocker("runs", "Every run of this page is excluded."))
        edition = sieve.model(edition)

        # Quotes name the rows as they are published, so notes come second.
        notes = []
        for file in (file for file in plan.notes.files if file.title or file.body):
            try:
                notes.append(sieve.model(resolve_quotes(file, edition)))
            except BenchError as error:
                blockers.append(Blocker("note", str(error)))
        record = [sieve.model(correction) for correction in _record(published)]
        changes = corrections.changes(published, edition, self.lab.runs) if published else []
        changes = [sieve.model(change) for change in changes]
        if edition.confidential and not plan.notes.show_text:
            record, changes = corrections.nameless_record(record), corrections.nameless(changes)
        edition = edition.model_copy(update={"notes": notes, "corrections": record})
        if not plan.rows and plan.blockers:
            changes = []  # The runs could not be chosen, which removes nothing yet.
        if changes:
            text = f"It changes {len(changes)} published figure(s), which takes --reason."
            blockers.append(Blocker("reason", text))
        if undecided := sieve.scrubber.undecided:
            blockers.append(Blocker("private", decision_wanted(undecided)))
        mark = _digest(edition)
        state = _state(published, mark, blockers)
        if state == "published":
            blockers = []
        scrubber = sieve.scrubber
        return Draft(
            edition, mark, state, blockers, plan.hints, changes, scrubber.replaced, scrubber.cleared
        )

    def fingerprint(self, page: str) -> str:
        """Stays the same while the page's draft would. Approval never relies on it."""
        return self.sources(page) + self.shelf.index.pages.get(page, "")

    def sources(self, page: str) -> str:
        """The fingerprint of all but the page's published edition."""
        plan = self.plans.pages[page]
        stages = [
            [
                [self._setup_ids[stage.key], [self._stamps[run.id] for run in stage.runs]]
                for stage in row
            ]
            for row in plan.rows
        ]
        planned = plan.anchors, plan.blockers, plan.hints, repr(plan.notes)
        return digest([self._common, page, self.lacking(page), planned, stages])

    @cached_property
    def _stamps(self) -> dict[str, str]:
        return dict(self.db.query("SELECT run_id, run_id || stamp FROM loaded"))

    @cached_property
    def _common(self) -> str:
        secrets = self.secrets
        return digest([_code(), secrets.names, secrets.allow, secrets.public, secrets.paths])


@cache
def _code() -> list[object]:
    """A checkout's statistics can change while its version does not."""
    folders = [Path(package.__path__[0]) for package in (analysis, privacy, publish)]
    return [__version__, max(f.stat().st_mtime_ns for d in folders for f in d.glob("*.py"))]


@contextmanager
def open_desk(home: Home, shelf: Shelf | None = None) -> Iterator[Desk]:
    # Editions are a great many small objects with no cycles: sweeping took a third of the time.
    sweeping = gc.isenabled()
    gc.disable()
    try:
        shelf = shelf or read_shelf(home)
        with open_database(home) as db:
            yield Desk(home, db, shelf)
    finally:
        if sweeping:
            gc.enable()


_remembered: dict[str, Draft] = {}


def drafts(home: Home) -> list[Draft]:
    """Every page's draft, for a preview. A later call redoes only the pages that have changed."""
    with open_desk(home) as desk:
        marks = {page: desk.fingerprint(page) for page in desk.plans.pages}
        stale = [page for page, mark in marks.items() if mark not in _remembered]
        fresh = {marks[draft.page]: draft for draft in desk.draft(stale)}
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


def _record(published: Edition | None) -> list[Correction]:
    """The corrections that every later edition carries."""
    if published is None:
        return []
    record = list(published.corrections)
    if notice := published.withdrawal:
        name = sha256(f"{published.page}{notice.at}")[:12]
        record.append(Correction(id=name, at=notice.at, reason=notice.reason, withdrawn=True))
    return record


def gates(plan: Plan, unread: dict[str, int]) -> Iterator[Blocker]:
    """`unread` counts penalised answers by run."""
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
