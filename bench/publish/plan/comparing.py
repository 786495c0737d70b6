"""Arranges chosen setups as one comparison, under the one-variable rule."""

from collections import defaultdict
from collections.abc import Sequence

from bench.analysis import guard
from bench.analysis.naming import subject_name
from bench.catalog.model_names import model_family
from bench.publish.plan.page import Blocker, PagePlan, RowGroup
from bench.publish.plan.run_index import SetupRuns
from bench.store.database import RunInfo

_ROWS_FOR_A_CHART = 3  # Fewer values of a setting are simply set side by side.


def plan_comparison(setups: list[SetupRuns], typed_variables: Sequence[str]) -> PagePlan:
    """Plan a page of the setups, with a blocker for any difference besides the variables.

    Without `typed_variables`, the variable is inferred. The first setup is the baseline.
    """
    runs = [setup.newest for setup in setups]
    if not typed_variables:
        typed_variables = _swept_by_all(runs) or [guard.variable(runs) or "model"]
    facets = list(dict.fromkeys(guard.facet_of(typed, runs) for typed in typed_variables))
    variables = [guard.without_prefix(facet) for facet in facets]
    plan = PagePlan("test" if facets == ["model"] else "comparison", runs[0], variables=variables)

    values = {setup: _values(setup.newest, variables) for setup in setups}
    value_order = list(dict.fromkeys(values.values()))
    mismatches = []
    for same_model in _split_by_model(setups, variables):
        # Every model gets the same baseline.
        same_model.sort(key=lambda setup: value_order.index(values[setup]))
        fairness = guard.check([setup.newest for setup in same_model], *variables)
        for name in variables:
            if any(guard.value_of(setup.newest, name) == guard.UNKNOWN for setup in same_model):
                fairness.unverified.append(name)
        plan.groups.append(RowGroup([[setup] for setup in same_model], fairness))
        mismatches += fairness.mismatches
    # Different models may have different settings, but one table needs one suite and one card.
    mismatches += [m for m in guard.check(runs, *variables).mismatches if m.name in guard.TABLE]

    for mismatch in dict.fromkeys(mismatches):
        plan.blockers.append(Blocker("mismatch", f"Only {plan.varies} may vary, but {mismatch}."))
    if plan.kind == "comparison" and not mismatches:
        for name in variables:
            if not varying([name], runs):
                text = f"{name} does not vary: every run has {guard.value_of(runs[0], name)}."
                plan.blockers.append(Blocker("mismatch", text))

    is_sweep = all(_was_swept(setup) for setup in setups)
    has_own_axis = not any(facet in guard.FOLLOWS or facet == "sampling" for facet in facets)
    if has_own_axis and (is_sweep or len(value_order) >= _ROWS_FOR_A_CHART):
        plan.swept = facets
    elif len(facets) > 1:
        text = f"{plan.varies} make no grid, which takes two settings and three or more runs."
        plan.blockers.append(Blocker("mismatch", text))
    return plan


def _values(run: RunInfo, variables: list[str]) -> tuple[str, ...]:
    return tuple(guard.value_of(run, name) for name in variables)


def _swept_by_all(runs: list[RunInfo]) -> list[str]:
    """What `--sweep` varied, if all the runs come from such a sweep and still differ in it."""
    first = runs[0].job
    if first is None or any(run.job is None or run.job.swept != first.swept for run in runs):
        return []
    return varying(first.swept, runs)


def varying(variables: list[str], runs: list[RunInfo]) -> list[str]:
    """Those of the variables that have more than one value among the runs."""
    return [name for name in variables if len({guard.value_of(run, name) for run in runs}) > 1]


def _split_by_model(setups: list[SetupRuns], variables: list[str]) -> list[list[SetupRuns]]:
    """Several models may each be compared on one page. One with no partner is a mismatch."""
    parts = group_by_model(setups, by_family=variables == ["quantisation"])
    if variables == ["model"] or any(len(part) < 2 for part in parts):
        return [list(setups)]
    return parts


def group_by_model(setups: list[SetupRuns], by_family: bool = False) -> list[list[SetupRuns]]:
    """By the hash of the weights if all are known, else by name. A family ignores quantisation."""
    all_hashed = all(setup.facets.get("model_sha256") for setup in setups)
    groups: dict[str | None, list[SetupRuns]] = defaultdict(list)
    for setup in setups:
        model = setup.newest.setup.model
        if model and by_family:
            groups[model_family(model.name).lower()].append(setup)
        elif model and all_hashed:
            groups[model.sha256].append(setup)
        else:
            groups[subject_name(setup.newest.setup)].append(setup)
    return list(groups.values())


def _was_swept(setup: SetupRuns) -> bool:
    """A later plain run of one value leaves its sweep a sweep."""
    return any(run.job and run.job.swept for run in setup.runs)
