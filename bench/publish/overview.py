"""Each page's state in brief. Kept in a private file, so that only changed pages are redrafted."""

from contextlib import suppress

from pydantic import ValidationError

from bench.errors import BenchError
from bench.files import Home, read_text, write_whole
from bench.publish.drafts import Desk, Draft, State
from bench.publish.plan import Blocker
from bench.records import Record


class PageSummary(Record):
    page: str
    state: State
    kind: str
    suite: str  # As the owner knows it, which for a confidential set is not as it is published.
    varies: str
    confidential: bool
    digest: str
    rows: list[str]
    runs: list[str]
    blockers: list[Blocker]
    hints: list[str]


class _Saved(Record):
    pages: dict[str, PageSummary] = {}  # By fingerprint.


def summarise(desk: Desk, draft: Draft) -> PageSummary:
    edition, example = draft.edition, desk.plans.pages[draft.page].example
    return PageSummary(
        page=draft.page,
        state=draft.state,
        kind=edition.kind,
        suite=example.suite if example else edition.suite,
        varies=edition.varies,
        confidential=edition.confidential,
        digest=draft.digest,
        rows=[series.key for series in edition.series],
        runs=[run for series in edition.series for run in series.runs],
        blockers=draft.blockers,
        hints=draft.hints,
    )


def overview(home: Home, desk: Desk) -> list[PageSummary]:
    path = home.results / "pages.json"
    saved = _Saved()
    with suppress(BenchError, ValidationError):
        saved = _Saved.model_validate_json(read_text(path))
    marks = {page: desk.fingerprint(page) for page in desk.plans.pages}
    stale = [page for page, mark in marks.items() if mark not in saved.pages]
    fresh = {marks[draft.page]: summarise(desk, draft) for draft in desk.draft(stale)}
    pages = {mark: fresh.get(mark) or saved.pages[mark] for mark in marks.values()}
    if fresh and desk.lab.runs:
        with suppress(OSError):  # A full disk or a read-only folder only costs time.
            home.make(home.results)
            write_whole(path, _Saved(pages=pages).model_dump_json())
    return list(pages.values())
