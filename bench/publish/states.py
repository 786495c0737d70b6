"""Each page's state and blockers, for `bench pages` and the build, with little drafting.

A new page with no note and no review needs no draft. The states of the others are cached in a
private file, under their fingerprints.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from pydantic import ValidationError

from bench.analysis.answers import lost_points, reviewed_runs
from bench.errors import BenchError
from bench.files import Home, read_text, write_whole
from bench.publish.compose.public_setup import public_setup
from bench.publish.drafts import Drafter, State, flag_blockers
from bench.publish.plan.page import Blocker
from bench.publish.scrubbing import PageScrubber
from bench.records import Record
from bench.store.database import RunInfo

_CACHE = "pages.json"


class PageState(Record):
    state: State
    blockers: list[Blocker]


class _Cache(Record):
    pages: dict[str, tuple[str, PageState]] = {}  # Each with its fingerprint.


def page_states(home: Home, drafter: Drafter) -> dict[str, PageState]:
    found = _without_drafting(drafter)
    found |= _from_drafts(home, drafter, drafter.plans.pages.keys() - found.keys())
    return dict(sorted(found.items()))


def _without_drafting(drafter: Drafter) -> dict[str, PageState]:
    reviewed, penalised = reviewed_runs(drafter.db), lost_points(drafter.db)
    found = {}
    shown: dict[str, RunInfo] = {}
    for page, plan in drafter.plans.pages.items():
        if page in drafter.shelf.stored or plan.notes.paths or not plan.rows:
            continue
        runs = [run for stage in plan.stages for run in drafter.index.sources(stage)]
        if not any(run.id in reviewed or run.setup.judge for run in runs):
            unread = {run.id: penalised[run.id] for run in runs if run.id in penalised}
            blockers = [*plan.blockers, *flag_blockers(plan, unread)]
            found[page] = PageState(state="draft", blockers=blockers)
            shown |= {stage.key: stage.newest for stage in plan.stages}
    # Only their drafts can tell which pages hold a value that the scrubber cannot decide.
    scrubber = PageScrubber(drafter.secrets)
    for run in shown.values():
        scrubber.model(public_setup(run, {}))
    return {} if scrubber.undecided else found


def _from_drafts(home: Home, drafter: Drafter, pages: Iterable[str]) -> dict[str, PageState]:
    known = _read_cache(home)
    marks = {page: drafter.fingerprint(page) for page in pages}
    stale = [page for page, mark in marks.items() if page not in known or known[page][0] != mark]
    for draft in drafter.draft(stale):
        known[draft.page] = marks[draft.page], PageState(state=draft.state, blockers=draft.blockers)
    if stale and drafter.index.runs:
        _write_cache(home, {page: known[page] for page in marks})
    return {page: known[page][1] for page in marks}


def remember_approved(home: Home, fingerprints: Mapping[str, str]) -> None:
    """Spares the next build from drafting these pages again, to find them as they were left."""
    state = PageState(state="published", blockers=[])
    approved = {page: (mark, state) for page, mark in fingerprints.items()}
    _write_cache(home, _read_cache(home) | approved)


def _read_cache(home: Home) -> dict[str, tuple[str, PageState]]:
    with suppress(BenchError, ValidationError):
        return _Cache.model_validate_json(read_text(home.results / _CACHE)).pages
    return {}


def _write_cache(home: Home, pages: dict[str, tuple[str, PageState]]) -> None:
    with suppress(OSError):  # A full disk or a read-only folder only costs time.
        write_whole(home.make(home.results) / _CACHE, _Cache(pages=pages).model_dump_json())
