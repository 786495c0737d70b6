"""Which pages there are, and what each is called."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from bench.analysis import guard
from bench.edition import Edition
from bench.errors import suggestion
from bench.files import Home
from bench.publish.notes.files import Notes, read_notes
from bench.publish.plan.from_note import plan_from_note
from bench.publish.plan.gpu_pairs import NearMiss, card, find_pairs, pair_key
from bench.publish.plan.names import page_names
from bench.publish.plan.page import (
    Blocker,
    PagePlan,
    RowGroup,
    published_parts,
)
from bench.publish.plan.run_index import RowHistory, RunIndex, run_order, twins_advice
from bench.publish.plan.sweeps import find_sweeps, is_only_swept, sweep_key
from bench.publish.scrubbing import PageScrubber, Secrets
from bench.publish.site_settings import docs_folder, site_languages
from bench.site.addresses import RESERVED

# The plans of the pages that draft themselves, by what each is about: a table, a pair or a sweep.
UnnamedPlans = dict[Hashable, PagePlan]


class SitePlan(NamedTuple):
    pages: dict[str, PagePlan]
    near_misses: list[NearMiss]
    hints: list[str]  # About no page in particular.
    taken: set[str]  # Every name that is in use: by a page, a note, a redirect or the site.


def plan_pages(
    home: Home, index: RunIndex, published: Mapping[str, Edition], secrets: Secrets
) -> SitePlan:
    """Plan every page. `published` has the stored editions by page, withdrawn ones too."""
    scrubber = PageScrubber(secrets)
    notes = read_notes(home, published, secrets)
    unnamed, near_misses = _plan_unnamed(index)

    # Published pages and articles come first, since their names are fixed.
    pages: dict[str, PagePlan] = {}
    for page in sorted(published.keys() | notes.keys()):
        edition, note = published.get(page), notes.get(page, Notes())
        if note.chosen or (edition and not edition.anchors):
            pages[page] = plan_from_note(index, note, edition, scrubber)
        elif edition:
            pages[page] = _take_plan_of(edition, index, unnamed)
    pages |= _name_new_pages(index, unnamed, pages, published, notes, scrubber)

    hints = list(dict.fromkeys(twins_advice(twins) for twins in index.twins.values()))
    for page, note in notes.items():
        if page not in pages and note.fault:
            pages[page] = PagePlan("test", example=None)
        elif page not in pages:
            hint = suggestion(page, pages)
            hints.append(f"{note.paths[0]} belongs to no page, and has no `runs`.{hint}")

    taken = _taken_addresses(home, published)
    languages = site_languages(home)
    for page, plan in pages.items():
        for part in (plan, *plan.sections):
            part.page, part.notes = page, notes.get(page, Notes())
        plan.hints += _unbuilt_notes(plan.notes, languages)
        if plan.notes.fault:
            plan.blockers.insert(0, Blocker("note", plan.notes.fault))
        if page in published:
            _continue_published(plan, published[page], index)
        elif page in taken:
            text = f"The site already has the address '{page}'. Rename the note or your own page."
            plan.blockers.append(Blocker("name", text))
    return SitePlan(dict(sorted(pages.items())), near_misses, hints, {*taken, *pages, *notes})


def _unbuilt_notes(notes: Notes, languages: list[str]) -> Iterator[str]:
    for file in notes.files:
        if file.language and file.language not in languages:
            wanted = ", ".join([*languages, file.language])
            yield f"Nobody sees {file.path.name} until mkdocs.yml has `languages: [{wanted}]`."


def _taken_addresses(home: Home, published: Mapping[str, Edition]) -> set[str]:
    """What no new page may be called: the site's own pages, the owner's, and former names."""
    own_pages = {path.name.partition(".")[0] for path in docs_folder(home).glob("*")}
    return own_pages | RESERVED | _former_pages(published)


def _former_pages(published: Mapping[str, Edition]) -> set[str]:
    return {name for edition in published.values() for name in edition.former_pages}


def _plan_unnamed(index: RunIndex) -> tuple[UnnamedPlans, list[NearMiss]]:
    plans: UnnamedPlans = {}
    for table, all_rows in index.tables.items():
        rows = [row for row in all_rows if not is_only_swept(row)]
        if rows:
            run = rows[0][-1].newest
            plans[table] = PagePlan("test", run, [RowGroup(rows)], anchors=[run.id])

    def first_measured(group: RowGroup) -> tuple[int, str]:
        whole_row = index.row_of[group.rows[0][-1].key]
        return min(run_order(run) for run in whole_row[0].runs)

    pairs, near_misses = find_pairs(index)
    for pair, groups in pairs.items():
        groups.sort(key=first_measured)
        runs = [row[-1].newest for row in groups[0].rows]
        anchors = [run.id for run in runs]
        plans[pair] = PagePlan("comparison", runs[0], groups, ["gpu"], anchors=anchors)
    return plans | find_sweeps(index), near_misses


def _take_plan_of(published: Edition, index: RunIndex, unnamed: UnnamedPlans) -> PagePlan:
    """Take the plan that a published page is about out of `unnamed`. It may have no row left."""
    empty = PagePlan(published.kind, None, variables=[published.varies], anchors=published.anchors)
    if not all(run in index.runs for run in published.anchors):
        return empty
    anchors = [index.runs[run] for run in published.anchors]
    is_pair = len(anchors) == 2
    if is_pair:
        plan = unnamed.pop(pair_key(*map(guard.facets, anchors)), empty)
    elif published.kind == "comparison":
        plan = unnamed.pop(sweep_key(anchors[0]), empty)
    else:
        plan = unnamed.pop(guard.table_key(guard.facets(anchors[0])), empty)
    plan.example = plan.example or anchors[0]
    if is_pair and card(plan.example) != card(anchors[0]):  # The baseline never moves.
        plan.anchors.reverse()
        for group in plan.groups:
            group.rows.reverse()
    return plan


def _name_new_pages(
    index: RunIndex,
    unnamed: UnnamedPlans,
    named: Mapping[str, PagePlan],
    published: Mapping[str, Edition],
    notes: Mapping[str, Notes],
    scrubber: PageScrubber,
) -> dict[str, PagePlan]:
    """Give each remaining plan the best name that is free, the oldest plan first."""
    taken = named.keys() | _former_pages(published)
    for page, edition in published.items():
        if edition.withdrawal and not named[page].example:
            taken.remove(page)  # Its journals were lost, so new runs may bring it back.

    # A table whose runs are all excluded keeps its name while a note has that name. Otherwise the
    # note would pass to another page.
    for key, run in index.first_run.items():
        if run.status == "complete" and key not in index.setups:
            table = guard.table_key(guard.facets(run))
            if table not in index.tables:
                unnamed.setdefault(table, PagePlan("test", run))

    def first_measured(plan: PagePlan) -> tuple[int, str]:
        runs = [plan.example, *(index.first_run[setup.key] for setup in plan.setups)]
        return min(run_order(run) for run in runs if run)

    pages = {}
    for plan in sorted(unnamed.values(), key=first_measured):
        assert plan.example
        names = page_names(plan, plan.example, scrubber)
        page = next(name for name in names if name not in taken)
        if plan.rows or (page in notes and page not in published):
            pages[page] = plan
            taken.add(page)
    return pages


def _continue_published(plan: PagePlan, published: Edition, index: RunIndex) -> None:
    for part, published_part in zip(plan.results, published_parts(plan, published), strict=True):
        if published_part:
            _keep_history(part, published_part, index)
            _keep_rows_apart(part, published_part, index)


def _keep_history(plan: PagePlan, published: Edition, index: RunIndex) -> None:
    """Add each setup that the page showed to the history of the row that has moved on from it."""
    planned = {setup.key for setup in plan.setups}
    for run in published.runs:
        setup = index.setups.get(index.keys.get(run, ""))
        if setup is None or setup.key in planned:
            continue
        for row in plan.rows:
            is_same_row = index.row_of.get(row[-1].key) is index.row_of[setup.key]
            if is_same_row and row[-1].order > setup.order:
                row.append(setup)
                row.sort(key=lambda member: member.order)
                planned.add(setup.key)
                break


def _keep_rows_apart(plan: PagePlan, published: Edition, index: RunIndex) -> None:
    """An assistant's versions that were published side by side stay so until the next version."""
    side_by_side = {index.keys.get(series.runs[0]) for series in published.series}
    for group in plan.groups:
        rows: list[RowHistory] = []
        for row in group.rows:
            if row[-1].key not in side_by_side:
                rows.append(row)
                continue
            piece = []  # The row is cut after each setup that has a row of its own on the page.
            for setup in row:
                piece.append(setup)
                if setup.key in side_by_side:
                    rows.append(piece)
                    piece = []
        group.rows = rows
