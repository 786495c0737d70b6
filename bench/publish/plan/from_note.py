"""A page that a note defines, from the runs that it names."""

from collections import defaultdict
from collections.abc import Sequence

from bench.analysis import guard
from bench.analysis.naming import model_family, subject_name
from bench.edition import Edition
from bench.errors import BenchError
from bench.publish.notes import Notes
from bench.publish.plan.page import Blocker, Group, Plan, published_runs
from bench.publish.plan.run_index import RunIndex, SetupKey, Stage, is_rerun, twins_advice
from bench.store.database import RunInfo


def plan_from_note(index: RunIndex, notes: Notes, published: Edition | None) -> Plan:
    """A published page outlives its note, and then keeps the runs that it has."""
    names, varies = notes.runs, notes.varies
    if published and not names:
        names = tuple(run for series in published.series for run in series.runs)
        varies = published.varies
    plan = Plan("test", example=None)
    try:
        runs = [_find_run(index, name) for name in names]
        plan.example = runs[0] if runs else None
        stages = _stages(index, runs, published)
        if notes.varies and len({index.keys[run.id] for run in runs}) == 1:
            text = f"{notes.varies} does not vary: the runs all have one setup."
            plan.blockers.append(Blocker("mismatch", text))
        if len(stages) > 1:
            _compare(plan, stages, varies)
        elif stages:
            plan.groups = [Group([stages])]
    except BenchError as error:
        where = next((file.path for file in notes.files if file.runs), "the published page")
        plan.blockers.append(Blocker("note", f"{where}: {error}"))
        return plan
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


def _stages(index: RunIndex, runs: Sequence[RunInfo], published: Edition | None) -> list[Stage]:
    """A stage for each chosen setup.

    A published page also follows later reruns of its setups, or it would miss their corrections.
    """
    named = {run.id for run in runs}
    followed = set(published_runs(published)) if published else set()
    approval = published and published.approval
    latest: dict[SetupKey, RunInfo] = {}
    for run in runs:
        other = latest.setdefault(index.keys[run.id], run)
        latest[index.keys[run.id]] = max(run, other, key=lambda run: run.started_at)

    def follows(run: RunInfo, chosen: RunInfo) -> bool:
        if not approval or run.started_at <= chosen.started_at:
            return False
        return run.id in followed or run.started_at > approval.at or not index.usable(chosen)

    def repeats(stage: Stage, chosen: RunInfo) -> bool:
        """It is that run's setup, recorded a little otherwise, and no other chosen run's."""
        if stage.key in latest or chosen.setup.imported_from:
            return False
        return [run for run in latest.values() if is_rerun(run, stage.newest)] == [chosen]

    stages = []
    for key, chosen in latest.items():
        found = [
            Stage(stage.key, kept)
            for row in index.rows.get(guard.table_key(guard.facets(chosen)), ())
            for stage in row
            if stage.key == key or (follows(stage.newest, chosen) and repeats(stage, chosen))
            if (kept := [run for run in stage.runs if run.id in named or follows(run, chosen)])
        ]
        if found:
            stages.append(max(found, key=lambda stage: stage.at))
    return stages


def _compare(plan: Plan, stages: list[Stage], typed: str | None) -> None:
    """Fill in the plan's variable and groups, with a blocker for any second difference."""
    runs = [stage.newest for stage in stages]
    plan.varies = _canonical(typed or guard.variable(runs) or "model", stages)
    plan.kind = "test" if plan.varies == "model" else "comparison"
    parts = _by_model(stages, plan.varies)
    first_seen = [*dict.fromkeys(guard.value_of(run, plan.varies) for run in runs)]
    mismatches = []
    for part in parts:
        # So that every model has the same baseline.
        part.sort(key=lambda stage: first_seen.index(guard.value_of(stage.newest, plan.varies)))
        fairness = guard.check([stage.newest for stage in part], plan.varies)
        if any(guard.value_of(stage.newest, plan.varies) == "unknown" for stage in part):
            fairness.unverified.append(plan.varies)
        plan.groups.append(Group([[stage] for stage in part], fairness))
        mismatches += fairness.mismatches
    mismatches += [m for m in guard.check(runs, plan.varies).mismatches if m.name in guard.TABLE]
    for mismatch in dict.fromkeys(mismatches):
        text = f"Only {plan.varies} may vary, but {mismatch}."
        plan.blockers.append(Blocker("mismatch", text))
    if len(first_seen) == 1 and plan.varies != "model" and not mismatches:
        text = f"{plan.varies} does not vary: every run has {first_seen[0]}."
        plan.blockers.append(Blocker("mismatch", text))


def _canonical(varies: str, stages: list[Stage]) -> str:
    """The variable as an edition spells it, such as "quantisation" for "Quantization"."""
    facets = {name for stage in stages for name in stage.facets}
    is_exact = any(name.endswith(f".{varies}") for name in facets)
    freed = guard.freed(varies if is_exact else varies.lower(), facets)
    named = (name for name, follows in guard.FOLLOWS.items() if follows == freed)
    return next(named, None) or min(freed).removeprefix("setting.").removeprefix("label.")


def _by_model(stages: list[Stage], varies: str) -> list[list[Stage]]:
    """Several models may each be compared on one page. One with no partner is a mismatch."""
    hashed = all(stage.facets.get("model_sha256") for stage in stages)
    parts: dict[str | None, list[Stage]] = defaultdict(list)
    for stage in stages:
        setup = stage.newest.setup
        if varies == "quantisation" and setup.model:
            parts[model_family(setup.model).lower()].append(stage)
        else:
            parts[stage.facets["model_sha256"] if hashed else subject_name(setup)].append(stage)
    if varies == "model" or any(len(part) < 2 for part in parts.values()):
        return [stages]
    return list(parts.values())
