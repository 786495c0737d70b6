"""Each page's state and what blocks it, found with as little drafting as will do."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from pydantic import ValidationError

from bench.analysis.answers import lost_points, reviewed_runs
from bench.errors import BenchError
from bench.files import Home, read_text, write_whole
from bench.publish.describe import public_setup
from bench.publish.drafts import Desk, State, gates
from bench.publish.plan import Blocker
from bench.publish.scrubbing import Sieve
from bench.records import Record
from bench.store.database import RunInfo

_CACHE = "pages.json"


class Standing(Record):
    state: State
    blockers: list[Blocker]


class _Saved(Record):
    pages: dict[str, tuple[str, Standing]] = {}  # Each with its fingerprint.


def overview(home: Home, desk: Desk) -> dict[str, Standing]:
    found = _plain_drafts(desk)
    found |= _drafted(home, desk, desk.plans.pages.keys() - found.keys())
    return dict(sorted(found.items()))


def _plain_drafts(desk: Desk) -> dict[str, Standing]:
    """New pages with nothing to compare against and nobody's words on them need no drafting."""
    reviewed, penalised = reviewed_runs(desk.db), lost_points(desk.db)
    found = {}
    shown: dict[str, RunInfo] = {}
    for page, plan in desk.plans.pages.items():
        if page in desk.shelf.stored or plan.notes.paths or not plan.rows:
            continue
        runs = [run for stage in plan.stages for run in desk.lab.sources(stage)]
        if not any(run.id in reviewed or run.setup.judge for run in runs):
            unread = {run.id: penalised[run.id] for run in runs if run.id in penalised}
            found[page] = Standing(state="draft", blockers=[*plan.blockers, *gates(plan, unread)])
            shown |= {stage.key: stage.newest for stage in plan.stages}
    sieve = Sieve(desk.secrets)
    for run in shown.values():
        sieve.model(public_setup(run, {}))
    return {} if sieve.scrubber.undecided else found


def _drafted(home: Home, desk: Desk, pages: Iterable[str]) -> dict[str, Standing]:
    """Kept in a private file, so that only pages whose sources have changed are drafted again."""
    known = _recall(home)
    marks = {page: desk.fingerprint(page) for page in pages}
    stale = [page for page, mark in marks.items() if page not in known or known[page][0] != mark]
    for draft in desk.draft(stale):
        known[draft.page] = marks[draft.page], Standing(state=draft.state, blockers=draft.blockers)
    if stale and desk.lab.runs:
        _remember(home, {page: known[page] for page in marks})
    return {page: known[page][1] for page in marks}


def remember_approved(home: Home, fingerprints: Mapping[str, str]) -> None:
    """Spares the next build from drafting these pages again, to find them as they were left."""
    standing = Standing(state="published", blockers=[])
    _remember(home, _recall(home) | {page: (mark, standing) for page, mark in fingerprints.items()})


def _recall(home: Home) -> dict[str, tuple[str, Standing]]:
    with suppress(BenchError, ValidationError):
        return _Saved.model_validate_json(read_text(home.results / _CACHE)).pages
    return {}


def _remember(home: Home, pages: dict[str, tuple[str, Standing]]) -> None:
    with suppress(OSError):  # A full disk or a read-only folder only costs time.
        write_whole(home.make(home.results) / _CACHE, _Saved(pages=pages).model_dump_json())
