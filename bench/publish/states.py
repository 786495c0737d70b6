"""Each page's state and blockers, for `bench pages` and the build.

They come from the page's draft, and are cached in a private file under its fingerprint.
"""

from collections.abc import Mapping
from contextlib import suppress

from pydantic import ValidationError

from bench.errors import BenchError
from bench.files import Home, read_text, write_whole
from bench.publish.drafts import Drafter, DraftState
from bench.publish.plan.page import Blocker
from bench.records import Record

_CACHE = "pages.json"


class PageState(Record):
    state: DraftState
    blockers: list[Blocker]


class _StateCache(Record):
    pages: dict[str, tuple[str, PageState]] = {}  # Each with its fingerprint.


def page_states(home: Home, drafter: Drafter) -> dict[str, PageState]:
    cached = _read_cache(home)
    keys = {page: drafter.fingerprint(page) for page in drafter.plans.pages}
    stale = [page for page, key in keys.items() if page not in cached or cached[page][0] != key]
    if stale:
        for draft in drafter.draft_for_state(stale):
            state = PageState(state=draft.state, blockers=draft.blockers)
            cached[draft.page] = keys[draft.page], state
        if drafter.index.runs:
            _write_cache(home, {page: cached[page] for page in keys})
    return {page: cached[page][1] for page in keys}


def remember_approved(home: Home, fingerprints: Mapping[str, str]) -> None:
    """Spare the next build from drafting these pages again, only to find them published."""
    state = PageState(state="published", blockers=[])
    approved = {page: (fingerprint, state) for page, fingerprint in fingerprints.items()}
    _write_cache(home, _read_cache(home) | approved)


def _read_cache(home: Home) -> dict[str, tuple[str, PageState]]:
    with suppress(BenchError, ValidationError):
        return _StateCache.model_validate_json(read_text(home.results / _CACHE)).pages
    return {}


def _write_cache(home: Home, pages: dict[str, tuple[str, PageState]]) -> None:
    with suppress(OSError):  # A full disk or a read-only folder only costs time.
        write_whole(home.make(home.results) / _CACHE, _StateCache(pages=pages).model_dump_json())
