"""An article: a page that a note defines, from the runs that it names."""

from collections import defaultdict
from collections.abc import Sequence

from bench.analysis import guard
from bench.catalog.labels import OWN_SET
from bench.edition import Edition
from bench.errors import BenchError
from bench.publish.notes.files import Notes, chosen_runs_of
from bench.publish.notes.front_matter import ChosenRuns
from bench.publish.plan.comparing import plan_comparison
from bench.publish.plan.names import free_name
from bench.publish.plan.page import Blocker, PagePlan, RowGroup
from bench.publish.plan.run_index import (
    RunIndex,
    SetupKey,
    SetupRuns,
    run_order,
    twins_advice,
)
from bench.publish.scrubbing import PageScrubber
from bench.records import sequence_at
from bench.site.addresses import slug
from bench.store.database import RunInfo


def plan_from_note(
    index: RunIndex, notes: Notes, published: Edition | None, scrubber: PageScrubber
) -> PagePlan:
    """Plan a section for each suite of each comparison. A single one is the whole page.

    A published article outlives its note, and then keeps the runs that it has.
    """
    choices = notes.chosen
    if published and not choices:
        choices = chosen_runs_of(published)
    try:
        sections = _plan_sections(index, choices, published, scrubber)
    except BenchError as error:
        where = notes.defining_path or "the published page"
        blocker = Blocker("note", f"{where}: {error}")
        return PagePlan("test", example=None, is_article=True, blockers=[blocker])

    if not sections:
        return PagePlan("test", example=None, is_article=True)
    if len(sections) == 1 and not choices[0].name:
        sections[0].section = ""
        return sections[0]
    plan = PagePlan("article", sections[0].example, sections=sections, is_article=True)
    for section in sections:
        plan.blockers += [Blocker(b.gate, f"{section.section}: {b.text}") for b in section.blockers]
        plan.hints += section.hints
    return plan


def _plan_sections(
    index: RunIndex,
    choices: Sequence[ChosenRuns],
    published: Edition | None,
    scrubber: PageScrubber,
) -> list[PagePlan]:
    sections = []
    taken: set[str] = set()
    for choice in choices:
        by_suite: dict[str, list[RunInfo]] = defaultdict(list)
        for prefix in choice.runs:
            run = _find_run(index, prefix)
            by_suite[run.suite].append(run)
        # Beside a suite that is compared, another may have a single run.
        must_vary = all(len({index.keys[r.id] for r in runs}) == 1 for runs in by_suite.values())
        for runs in by_suite.values():
            section = _plan_section(index, runs, choice.variables, published)
            if choice.variables and must_vary:
                text = f"{', '.join(choice.variables)} does not vary: the runs all have one setup."
                section.blockers.insert(0, Blocker("mismatch", text))
            words = [choice.name]
            if len(by_suite) > 1 or not choice.name:
                words.append(OWN_SET if runs[0].recipe.kind == "own_set" else runs[0].suite)
            section.section = free_name(taken, "-", slug(scrubber.text(" ".join(words).strip())))
            sections.append(section)
    return sections


def _plan_section(
    index: RunIndex, runs: list[RunInfo], variables: Sequence[str], published: Edition | None
) -> PagePlan:
    setups = _shown_setups(index, runs, published)
    if len(setups) > 1:
        plan = plan_comparison(setups, variables)
    else:
        plan = PagePlan("test", runs[0], [RowGroup([setups])] if setups else [])
    plan.is_article = True
    for run in runs:
        if run.excluded is not None:
            plan.hints.append(f"Run {run.id} is excluded, so it is left out.")
        elif run.id in index.twins:
            plan.blockers.append(Blocker("runs", twins_advice(index.twins[run.id])))
        elif not index.usable(run):
            advice = f"Run {run.id} is incomplete. Finish it with `bench resume {run.id}`."
            plan.blockers.append(Blocker("runs", advice))
    return plan


def _find_run(index: RunIndex, prefix: str) -> RunInfo:
    if prefix in index.runs:
        return index.runs[prefix]
    found = [run for run in index.runs.values() if run.id.startswith(prefix)]
    if not found:
        raise BenchError(f"there is no run '{prefix}'. `bench list` shows the runs.")
    if len(found) > 1:
        raise BenchError(f"'{prefix}' fits {len(found)} runs. Write more of the id.")
    return found[0]


def _shown_setups(
    index: RunIndex, named: Sequence[RunInfo], published: Edition | None
) -> list[SetupRuns]:
    """For each named setup, its named runs and the later runs that correct them."""
    named_by_setup: dict[SetupKey, list[RunInfo]] = defaultdict(list)
    for run in sorted(named, key=run_order):
        if run not in named_by_setup[index.keys[run.id]]:
            named_by_setup[index.keys[run.id]].append(run)
    newest_named = [runs[-1] for runs in named_by_setup.values()]

    shown = []
    for key in dict.fromkeys(index.keys[run.id] for run in named):
        own = named_by_setup[key]
        runs = [run for run in own if index.usable(run)]
        if published:
            reruns = _reruns(index, own[-1], newest_named)
            runs += _correcting(index, own, reruns, published)
        if runs:
            runs.sort(key=run_order)
            newest_key = index.keys[runs[-1].id]
            shown.append(SetupRuns(newest_key, [r for r in runs if index.keys[r.id] == newest_key]))
    return shown


def _reruns(index: RunIndex, chosen: RunInfo, all_chosen: list[RunInfo]) -> list[RunInfo]:
    """The later runs of this setup, also those that recorded it with more or less detail."""
    chosen_keys = {index.keys[run.id] for run in all_chosen}
    found = []
    for row in index.tables.get(guard.table_key(guard.facets(chosen)), ()):
        for setup in row:
            is_same = setup.key == index.keys[chosen.id]
            if setup.key not in chosen_keys and not chosen.setup.imported_from:
                # It must not be a rerun of another of the article's rows as well.
                repeated = [run for run in all_chosen if index.is_rerun(run.id, setup.newest.id)]
                is_same = repeated == [chosen]
            if is_same:
                found += [run for run in setup.runs if run_order(run) > run_order(chosen)]
    return found


def _correcting(
    index: RunIndex, named: list[RunInfo], reruns: list[RunInfo], published: Edition
) -> list[RunInfo]:
    """The reruns that take the place of the named runs on a published article.

    A rerun from before the approval does not, since the owner chose the older run knowingly.
    Nor does one that agrees with the published figures, or that measured other cases only.
    """
    if published.approval is None:
        return []
    approved_at = published.approval.newest_run or sequence_at(published.approval.at)
    already_shown = set(published.runs)
    named_cases = {case for run in named for case in index.cases.get(run.id, ())}
    found = []
    for run in reruns:
        is_due = run.sequence > approved_at or not index.usable(named[-1])
        repeats_a_case = not named_cases.isdisjoint(index.cases.get(run.id, ()))
        is_correction = is_due and repeats_a_case and run.id not in index.confirming
        if is_correction or run.id in already_shown:
            found.append(run)
    return found
