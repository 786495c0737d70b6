"""Each page's state and what blocks it, found with as little drafting as will do."""

from collections.abc import Iterable
from contextlib import suppress

from pydantic import ValidationError

from bench.errors import BenchError
from bench.files import Home, read_text, write_whole
from bench.publish.describe import public_setup
from bench.publish.drafts import Desk, State, gates
from bench.publish.plan import Blocker
from bench.publish.scrubbing import Sieve
from bench.records import Record
from bench.store.database import RunInfo


class Standing(Record):
    state: State
    blockers: list[Blocker]


class _Saved(Record):
    pages: dict[str, Standing] = {}  # By fingerprint.


def overview(home: Home, desk: Desk) -> dict[str, Standing]:
    found = _plain_drafts(desk)
    found |= _drafted(home, desk, desk.plans.pages.keys() - found.keys())
    return dict(sorted(found.items()))


def _plain_drafts(desk: Desk) -> dict[str, Standing]:
    """New pages with nothing to compare against and nobody's words on them need no drafting."""
    reviewed = {run for (run,) in desk.db.query("SELECT DISTINCT run_id FROM reviews")}
    sql = "SELECT run_id, count(*) FROM counted WHERE metric = 'score' AND value < 1 GROUP BY ALL"
    penalised = dict(desk.db.query(sql))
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
    path = home.results / "pages.json"
    known = {}
    with suppress(BenchError, ValidationError):
        known = _Saved.model_validate_json(read_text(path)).pages
    marks = {page: desk.fingerprint(page) for page in pages}
    fresh = desk.draft(page for page, mark in marks.items() if mark not in known)
    known |= {marks[d.page]: Standing(state=d.state, blockers=d.blockers) for d in fresh}
    if fresh and desk.lab.runs:
        saved = _Saved(pages={mark: known[mark] for mark in marks.values()})
        with suppress(OSError):  # A full disk or a read-only folder only costs time.
            write_whole(home.make(home.results) / path.name, saved.model_dump_json())
    return {page: known[mark] for page, mark in marks.items()}
