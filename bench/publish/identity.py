"""The keys and labels of a page's rows. Keys, once published, stay."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from bench.analysis.naming import model_family, subject_name
from bench.edition import Edition
from bench.publish.describe import subject_labels, variable_label
from bench.publish.lab import Lab, Row, SetupKey, is_rerun
from bench.publish.plan import Group, Plan, all_series
from bench.publish.scrubbing import Sieve
from bench.site.addresses import slug


@dataclass(frozen=True)
class NamedRow:
    key: str
    label: str
    group: str | None
    stages: Row


def setup_ids(lab: Lab, editions: Iterable[Edition]) -> dict[SetupKey, str]:
    """A setup goes by the id of its first run, since a hash of it could give a label away.

    Published ids are found again through their runs, so they outlast a change in how setups are
    told apart.
    """
    published: dict[SetupKey, str] = {}
    for edition in editions:
        for series in all_series(edition):
            if key := next((lab.keys[run] for run in series.runs if run in lab.keys), None):
                published.setdefault(key, series.setup_id)
    return {key: run.id for key, run in lab.first_run.items()} | published


def named_rows(
    plan: Plan, published: Edition | None, lab: Lab, sieve: Sieve
) -> list[list[NamedRow]]:
    """By group. Everything is scrubbed first, since scrubbing can make two names one."""
    earlier = {
        series.key: lab.runs[series.runs[0]]
        for series in (published.series if published else ())
        if series.runs[0] in lab.runs
    }
    kept = {
        lab.keys[run]: series.key
        for series in (all_series(published) if published else ())
        for run in series.runs
        if run in lab.keys and sieve.text(series.key) == series.key
    }
    # A row whose runs were all excluded leaves its key to their rerun.
    for left in earlier.keys() & set(kept.values()) - {kept.get(s.key) for s in plan.stages}:
        kept = {s.key: left for s in plan.stages if is_rerun(earlier[left], s.newest)} | kept
    free_key = _distinct("{}-{}", kept.values())
    unclaimed = set(kept.values())
    groups = []
    for group, title in zip(plan.groups, _group_titles(plan, sieve), strict=True):
        free_label = _distinct("{} #{}")
        rows = []
        for row, label in zip(group.rows, _labels(plan, group), strict=True):
            label = free_label(sieve.text(label))
            key = next((kept[s.key] for s in reversed(row) if kept.get(s.key) in unclaimed), None)
            if key:
                unclaimed.remove(key)
            elif title:
                key = free_key(slug(f"{title} {label}"))
            else:  # The first row keeps its plain name when a namesake joins it.
                key = free_key(slug(sieve.text(subject_name(row[-1].newest.setup))), slug(label))
            rows.append(NamedRow(key, label, title, row))
        groups.append(rows)
    return groups


def _labels(plan: Plan, group: Group) -> list[str]:
    if plan.kind == "test":
        return subject_labels([row[-1] for row in group.rows])
    return [variable_label(row[-1].newest, plan.varies) for row in group.rows]


def _group_titles(plan: Plan, sieve: Sieve) -> list[str | None]:
    if plan.kind == "test":
        return [None for _ in plan.groups]
    baselines = [group.rows[0][-1] for group in plan.groups]
    titles = subject_labels(baselines)
    if plan.varies == "quantisation":
        models = (stage.newest.setup.model for stage in baselines)
        titles = [model_family(m) if m else t for m, t in zip(models, titles, strict=True)]
    free = _distinct("{} #{}")
    return [free(sieve.text(title)) for title in titles]


def _distinct(numbered: str, taken: Iterable[str] = ()) -> Callable[..., str]:
    """Gives the first free one of some names, else the last with a number."""
    used = set(taken)

    def claim(*names: str) -> str:
        spares = (numbered.format(names[-1], number) for number in count(2))
        name = next((n for n in names if n not in used), None) or next(
            spare for spare in spares if spare not in used
        )
        used.add(name)
        return name

    return claim
