"""Which pages there are, and what each is called."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import count

from bench.analysis import guard
from bench.config import load_config
from bench.edition import Edition
from bench.errors import suggestion
from bench.files import Home
from bench.publish.chosen import chosen_plan
from bench.publish.lab import Lab, Table, twins_advice
from bench.publish.notes import Notes, read_notes
from bench.publish.own_files import docs_folder
from bench.publish.pairs import NearMiss, Pairing, card, find_pairs, pairing
from bench.publish.plan import Blocker, Group, Plan, keep_history
from bench.publish.scrubbing import Secrets, Sieve
from bench.publish.shelf import Shelf, read_shelf
from bench.records import Job, Recipe, Setup, now
from bench.site.addresses import RESERVED, slug
from bench.store.database import RunInfo, open_database

SET_PREFIX = "set-"  # Begins the suite's name in a run of an owner's set.
TEST_SET = "testset"  # Stands for an owner's set, whose own name is that of a private file.


@dataclass
class Plans:
    pages: dict[str, Plan] = field(default_factory=dict)
    near_misses: list[NearMiss] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # About no page in particular.


def plan_pages(home: Home, lab: Lab, shelf: Shelf, secrets: Secrets) -> Plans:
    sieve = Sieve(secrets)
    pairs = find_pairs(lab)
    plans = Plans(near_misses=pairs.near_misses)
    plans.hints += dict.fromkeys(map(twins_advice, lab.twins.values()))
    waiting: dict[Hashable, Plan] = {table: _test_plan(lab, table) for table in lab.rows}
    waiting |= {about: _comparison_plan(lab, groups) for about, groups in pairs.groups.items()}
    notes = read_notes(
        home, lambda name: name if name in shelf.outlines else slug(sieve.text(name))
    )

    for page in sorted(shelf.outlines.keys() | notes.keys()):
        published, note = shelf.outlines.get(page), notes.get(page, Notes())
        if note.runs or (published and not published.anchors):
            plans.pages[page] = chosen_plan(lab, note, published)
        elif published:
            plans.pages[page] = _reclaim(lab, published, waiting)
    # A page that was withdrawn when its journals were lost leaves its name to the new runs.
    lost = {
        page: plans.pages.pop(page)
        for page, published in shelf.outlines.items()
        if published.withdrawal and not plans.pages[page].example
    }
    # An excluded run's page keeps its name while a note has it, lest the note pass to another.
    for table, run in _emptied(lab):
        waiting.setdefault(table, Plan("test", run))
    for plan in sorted(waiting.values(), key=lambda plan: _since(lab, plan)):
        page = next(name for name in _names(lab, plan, sieve) if name not in plans.pages)
        if plan.rows or (page in notes and page not in shelf.outlines):
            plans.pages[page] = plan
    plans.pages = lost | plans.pages

    for page, note in notes.items():
        if page not in plans.pages and note.fault:
            plans.pages[page] = Plan("test", example=None)
        elif page not in plans.pages:
            hint = suggestion(page, plans.pages)
            plans.hints.append(f"{note.paths[0]} belongs to no page, and has no `runs`.{hint}")
    taken = RESERVED | {path.name.partition(".")[0] for path in docs_folder(home).glob("*")}
    for page, plan in plans.pages.items():
        plan.page, plan.notes = page, notes.get(page, Notes())
        if plan.notes.fault:
            plan.blockers.insert(0, Blocker("note", plan.notes.fault))
        if page in shelf.outlines:
            keep_history(plan, shelf.outlines[page], lab)
        elif page in taken:
            text = f"The site already has the address '{page}'. Rename the note or your own page."
            plan.blockers.append(Blocker("name", text))
    plans.pages = dict(sorted(plans.pages.items()))
    return plans


def _test_plan(lab: Lab, table: Table) -> Plan:
    rows = lab.rows[table]
    run = rows[0][-1].newest
    return Plan("test", run, [Group(rows)], anchors=[run.id])


def _comparison_plan(lab: Lab, groups: list[Group]) -> Plan:
    groups.sort(key=lambda group: lab.row_of[group.rows[0][-1].key][0].runs[0].started_at)
    runs = [row[-1].newest for row in groups[0].rows]
    return Plan("comparison", runs[0], groups, "gpu", [run.id for run in runs])


def _reclaim(lab: Lab, published: Edition, waiting: dict[Hashable, Plan]) -> Plan:
    """Take the plan that a published page is about. Its runs may all be gone from it."""
    anchors = [lab.runs[run] for run in published.anchors if run in lab.runs]
    empty = Plan(published.kind, None, varies=published.varies, anchors=published.anchors)
    if len(anchors) < len(published.anchors):
        return empty
    about: Table | Pairing = (
        pairing(*map(guard.facets, anchors))
        if len(anchors) == 2
        else lab.table_of[lab.keys[anchors[0].id]]
    )
    plan = waiting.pop(about, empty)
    plan.example = plan.example or anchors[0]
    if len(anchors) == 2 and plan.example and card(plan.example) != card(anchors[0]):
        plan.anchors.reverse()  # The baseline never moves.
        for group in plan.groups:
            group.rows.reverse()
    return plan


def _emptied(lab: Lab) -> Iterator[tuple[Table, RunInfo]]:
    for key, run in lab.first_run.items():
        if run.status == "complete" and lab.table_of[key] not in lab.rows:
            yield lab.table_of[key], run


def _since(lab: Lab, plan: Plan) -> list[object]:
    runs = [plan.example, *(lab.first_run[stage.key] for stage in plan.stages)]
    return min([run.started_at, run.id] for run in runs if run)


def _names(lab: Lab, plan: Plan, sieve: Sieve) -> Iterator[str]:
    """Names for a page that has none yet, the best first."""
    run = plan.example
    assert run
    cards = [card(lab.runs[anchor]) for anchor in plan.anchors] or [card(run)]
    words = [TEST_SET if run.recipe.scorer == TEST_SET else run.suite]
    words.append(" vs ".join(name.replace("(CPU)", "cpu") or "assistant" for name in cards))
    words += ["imported"] if run.setup.imported_from else []
    base = slug(" ".join(map(sieve.text, words)))
    yield base
    if run.setup.sampling_policy == "recommended":
        yield slug(f"{base} recommended")
    if run.recipe.truth_date:
        yield slug(f"{base} {run.recipe.truth_date}")
    yield from (slug(f"{base} {number}") for number in count(2))


def pages_joined(home: Home, setup: Setup, recipe: Recipe, job: Job | None = None) -> list[str]:
    """The pages that a run would be on, once it is made."""
    future = RunInfo(
        id="0" * 12,
        suite=recipe.suite,
        status="complete",
        detail=None,
        started_at=now(),
        ended_at=None,
        setup=setup,
        recipe=recipe,
        job=job,
        job_suite=None,
        job_model=None,
        rig=None,
        private_names=[],
        bench_version="",
        excluded=None,
    )
    with open_database(home) as db:
        lab = Lab(db, [future])
    plans = plan_pages(home, lab, read_shelf(home), Secrets(load_config(home), lab.runs.values()))
    return [
        page
        for page, plan in plans.pages.items()
        if any(row[-1].newest is future for row in plan.rows)
    ]
