"""Which pages there are, and what each is called."""

from collections.abc import Hashable, Iterator
from datetime import datetime
from itertools import count
from typing import NamedTuple

from bench.analysis import guard
from bench.config import load_config
from bench.edition import Edition
from bench.errors import suggestion
from bench.files import Home
from bench.publish.notes import Notes, read_notes
from bench.publish.own_files import docs_folder
from bench.publish.plan.from_note import plan_from_note
from bench.publish.plan.gpu_pairs import NearMiss, card, find_pairs, pairing
from bench.publish.plan.page import Blocker, Group, Plan, published_runs
from bench.publish.plan.run_index import Row, RunIndex, Table, twins_advice
from bench.publish.scrubbing import PageScrubber, Secrets
from bench.publish.shelf import Shelf, read_shelf
from bench.records import Header, Job, Recipe, Setup, now
from bench.site.addresses import RESERVED, slug
from bench.store.database import RunInfo, open_database

SET_PREFIX = "set-"  # Begins the suite's name in a run of an owner's set.
TEST_SET = "testset"  # Stands for an owner's set, whose own name is that of a private file.


class Plans(NamedTuple):
    pages: dict[str, Plan]
    near_misses: list[NearMiss]
    hints: list[str]  # About no page in particular.


def plan_pages(home: Home, index: RunIndex, shelf: Shelf, secrets: Secrets) -> Plans:
    scrubber, outlines = PageScrubber(secrets), shelf.outlines
    notes = read_notes(home, lambda name: name if name in outlines else slug(scrubber.text(name)))
    pairs, near_misses = find_pairs(index)
    unnamed: dict[Hashable, Plan] = {table: _test_plan(rows) for table, rows in index.rows.items()}
    unnamed |= {about: _comparison_plan(index, groups) for about, groups in pairs.items()}

    # Published pages and notes come first, since their names are fixed.
    pages: dict[str, Plan] = {}
    for page in sorted(outlines.keys() | notes.keys()):
        published, note = outlines.get(page), notes.get(page, Notes())
        if note.runs or (published and not published.anchors):
            pages[page] = plan_from_note(index, note, published)
        elif published:
            pages[page] = _reclaim(index, published, unnamed)
    # A page that was withdrawn when its journals were lost leaves its name to the new runs.
    lost = {
        page: pages.pop(page)
        for page, published in outlines.items()
        if published.withdrawal and not pages[page].example
    }
    # An excluded run's page keeps its name while a note has it, lest the note pass to another.
    for table, run in _emptied_tables(index):
        unnamed.setdefault(table, Plan("test", run))
    for plan in sorted(unnamed.values(), key=lambda plan: _first_measured(index, plan)):
        page = next(name for name in _names(index, plan, scrubber) if name not in pages)
        if plan.rows or (page in notes and page not in outlines):
            pages[page] = plan
    pages = lost | pages

    hints = list(dict.fromkeys(map(twins_advice, index.twins.values())))
    for page, note in notes.items():
        if page not in pages and note.fault:
            pages[page] = Plan("test", example=None)
        elif page not in pages:
            hint = suggestion(page, pages)
            hints.append(f"{note.paths[0]} belongs to no page, and has no `runs`.{hint}")
    taken = RESERVED | {path.name.partition(".")[0] for path in docs_folder(home).glob("*")}
    for page, plan in pages.items():
        plan.page, plan.notes = page, notes.get(page, Notes())
        if plan.notes.fault:
            plan.blockers.insert(0, Blocker("note", plan.notes.fault))
        if page in outlines:
            _keep_history(plan, outlines[page], index)
        elif page in taken:
            text = f"The site already has the address '{page}'. Rename the note or your own page."
            plan.blockers.append(Blocker("name", text))
    return Plans(dict(sorted(pages.items())), near_misses, hints)


def _test_plan(rows: list[Row]) -> Plan:
    run = rows[0][-1].newest
    return Plan("test", run, [Group(rows)], anchors=[run.id])


def _comparison_plan(index: RunIndex, groups: list[Group]) -> Plan:
    groups.sort(key=lambda group: index.row_of[group.rows[0][-1].key][0].runs[0].started_at)
    runs = [row[-1].newest for row in groups[0].rows]
    return Plan("comparison", runs[0], groups, "gpu", [run.id for run in runs])


def _reclaim(index: RunIndex, published: Edition, unnamed: dict[Hashable, Plan]) -> Plan:
    """Take the plan that a published page is about. Its runs may all be gone from it."""
    anchors = [index.runs[run] for run in published.anchors if run in index.runs]
    empty = Plan(published.kind, None, varies=published.varies, anchors=published.anchors)
    if len(anchors) < len(published.anchors):
        return empty
    facets = [guard.facets(run) for run in anchors]
    plan = unnamed.pop(pairing(*facets) if len(facets) == 2 else guard.table_key(facets[0]), empty)
    plan.example = plan.example or anchors[0]
    if len(anchors) == 2 and card(plan.example) != card(anchors[0]):
        plan.anchors.reverse()  # The baseline never moves.
        for group in plan.groups:
            group.rows.reverse()
    return plan


def _keep_history(plan: Plan, published: Edition, index: RunIndex) -> None:
    """Put the setups that the page once showed behind the newer ones that took their place."""
    shown = {stage.key for stage in plan.stages}
    for run in published_runs(published):
        key = index.keys.get(run)
        if key in shown or key is None or (stage := index.stages.get(key)) is None:
            continue
        heirs = (row for row in plan.rows if index.row_of[row[-1].key] is index.row_of[key])
        if row := next((row for row in heirs if row[-1].at > stage.at), None):
            row.append(stage)
            row.sort(key=lambda stage: stage.at)
            shown.add(key)


def _emptied_tables(index: RunIndex) -> Iterator[tuple[Table, RunInfo]]:
    """The tables that have complete runs but no usable one, each with such a run."""
    for key, run in index.first_run.items():
        if run.status == "complete" and key not in index.stages:
            table = guard.table_key(guard.facets(run))
            if table not in index.rows:
                yield table, run


def _first_measured(index: RunIndex, plan: Plan) -> tuple[datetime, str]:
    runs = [plan.example, *(index.first_run[stage.key] for stage in plan.stages)]
    return min((run.started_at, run.id) for run in runs if run)


def _names(index: RunIndex, plan: Plan, scrubber: PageScrubber) -> Iterator[str]:
    """Names for a page that has none yet, the best first."""
    run = plan.example
    assert run
    cards = [card(index.runs[anchor]) for anchor in plan.anchors] or [card(run)]
    words = [TEST_SET if run.recipe.scorer == TEST_SET else run.suite]
    words.append(" vs ".join(name.replace("(CPU)", "cpu") or "assistant" for name in cards))
    words += ["imported"] if run.setup.imported_from else []
    base = slug(" ".join(map(scrubber.text, words)))
    yield base
    if run.setup.sampling_policy == "recommended":
        yield slug(f"{base} recommended")
    if run.recipe.truth_date:
        yield slug(f"{base} {run.recipe.truth_date}")
    yield from (slug(f"{base} {number}") for number in count(2))


def pages_joined(home: Home, setup: Setup, recipe: Recipe, job: Job | None = None) -> list[str]:
    """The pages that a run would be on, once it is made."""
    header = Header(started_at=now(), bench_version="", setup=setup, recipe=recipe, job=job)
    future = RunInfo.of(header)
    with open_database(home) as db:
        index = RunIndex(db, [future])
    secrets = Secrets(load_config(home), index.runs.values())
    plans = plan_pages(home, index, read_shelf(home), secrets)
    return [
        page
        for page, plan in plans.pages.items()
        if any(row[-1].newest is future for row in plan.rows)
    ]
