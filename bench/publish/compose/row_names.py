"""The keys and labels of a page's rows. Keys, once published, stay."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count

from bench.analysis import guard
from bench.analysis.naming import model_family, subject_name
from bench.edition import Edition
from bench.publish.compose.public_setup import job_of
from bench.publish.plan.page import Group, Plan, all_series
from bench.publish.plan.run_index import Row, RunIndex, SetupKey, Stage, is_rerun
from bench.publish.scrubbing import PageScrubber
from bench.site.addresses import slug

# What tells two rows of one name apart where no setting does, the plainest first.
_DISTINGUISHING = ("power_limit", "engine_version", "backend", "cpu", "driver", "model_sha256")
_SHORT_HASH = 8


@dataclass(frozen=True)
class NamedRow:
    key: str
    label: str
    group: str | None
    stages: Row

    @property
    def current(self) -> Stage:
        return self.stages[-1]


def setup_ids(index: RunIndex, editions: Iterable[Edition]) -> dict[SetupKey, str]:
    """A setup goes by the id of its first run, since a hash of it could give a label away.

    Published ids are found again through their runs, so they outlast a change in how setups are
    told apart.
    """
    published: dict[SetupKey, str] = {}
    for edition in editions:
        for series in all_series(edition):
            if key := next((index.keys[run] for run in series.runs if run in index.keys), None):
                published.setdefault(key, series.setup_id)
    return {key: run.id for key, run in index.first_run.items()} | published


def named_rows(
    plan: Plan, published: Edition | None, index: RunIndex, scrubber: PageScrubber
) -> list[list[NamedRow]]:
    """By group. Everything is scrubbed first, since scrubbing can make two names one."""
    kept = _published_keys(plan, published, index, scrubber) if published else {}
    taken, unclaimed = set(kept.values()), set(kept.values())
    groups = []
    for group, title in zip(plan.groups, _group_titles(plan, scrubber), strict=True):
        labels: set[str] = set()
        rows = []
        for row, label in zip(group.rows, _labels(plan, group), strict=True):
            label = _claim(labels, " #", scrubber.text(label))
            key = next((kept[s.key] for s in reversed(row) if kept.get(s.key) in unclaimed), None)
            if key:
                unclaimed.remove(key)
            elif title:
                key = _claim(taken, "-", slug(f"{title} {label}"))
            else:  # The first row keeps its plain name when a namesake joins it.
                name = scrubber.text(subject_name(row[-1].newest.setup))
                key = _claim(taken, "-", slug(name), slug(label))
            rows.append(NamedRow(key, label, title, row))
        groups.append(rows)
    return groups


def _published_keys(
    plan: Plan, published: Edition, index: RunIndex, scrubber: PageScrubber
) -> dict[SetupKey, str]:
    """The row key that each setup inherits from the published page."""
    kept = {
        index.keys[run]: series.key
        for series in all_series(published)
        for run in series.runs
        if run in index.keys and scrubber.text(series.key) == series.key
    }
    # A row whose runs were all excluded leaves its key to their rerun.
    orphaned = set(kept.values()) - {kept.get(stage.key) for stage in plan.stages}
    for series in published.series:
        if series.key in orphaned and (run := index.runs.get(series.runs[0])):
            kept = {s.key: series.key for s in plan.stages if is_rerun(run, s.newest)} | kept
    return kept


def _claim(taken: set[str], separator: str, *names: str) -> str:
    """Take the first of `names` that is free, or else the last with a number after it."""
    numbered = (f"{names[-1]}{separator}{number}" for number in count(2))
    name = next(name for name in chain(names, numbered) if name not in taken)
    taken.add(name)
    return name


def _labels(plan: Plan, group: Group) -> list[str]:
    if plan.kind == "test":
        return _subject_labels([row[-1] for row in group.rows])
    labels = []
    for run in (row[-1].newest for row in group.rows):
        value = guard.value_of(run, plan.varies)
        is_named = plan.varies in run.setup.settings or plan.varies in run.setup.labels
        labels.append(f"{plan.varies}={value}" if is_named else value)
    return labels


def _group_titles(plan: Plan, scrubber: PageScrubber) -> list[str | None]:
    if plan.kind == "test":
        return [None for _ in plan.groups]
    baselines = [group.rows[0][-1] for group in plan.groups]
    titles = _subject_labels(baselines)
    if plan.varies == "quantisation":
        models = (stage.newest.setup.model for stage in baselines)
        titles = [model_family(m) if m else t for m, t in zip(models, titles, strict=True)]
    taken: set[str] = set()
    return [_claim(taken, " #", scrubber.text(title)) for title in titles]


def _subject_labels(stages: Sequence[Stage]) -> list[str]:
    """Each setup's model or target, with just enough to tell namesakes apart."""
    namesakes: dict[str, list[Stage]] = defaultdict(list)
    for stage in stages:
        namesakes[subject_name(stage.newest.setup)].append(stage)
    labels = {}
    for name, alike in namesakes.items():
        facets = _distinguishing(alike) if len(alike) > 1 else []
        for stage in alike:
            parts = [_part(facet, value) for facet in facets if (value := stage.facets.get(facet))]
            labels[stage] = f"{name} ({', '.join(parts)})" if parts else name
    return [labels[stage] for stage in stages]


def _distinguishing(alike: list[Stage]) -> list[str]:
    """The facets to name: those the owner set that differ, then any that separate more rows."""

    def kinds(names: list[str]) -> int:
        return len({tuple(stage.facets.get(name) for name in names) for stage in alike})

    asked = {f"label.{key}" for stage in alike for key in stage.newest.setup.labels}
    asked |= {f"setting.{key}" for s in alike for key in job_of(s.newest).settings}
    found = [name for name in sorted(asked) if kinds([name]) > 1]
    facets = sorted({name for stage in alike for name in stage.facets})
    settings = [name for name in facets if name.startswith("setting.")]
    for name in ("quantisation", "engine", *settings, *_DISTINGUISHING, *facets):
        if kinds([*found, name]) > kinds(found):
            found.append(name)
    return found


def _part(facet: str, value: str) -> str:
    if "." in facet:
        return f"{facet.partition('.')[2]}={value}"
    if facet == "model_sha256":
        return value[:_SHORT_HASH]
    return value if facet in ("quantisation", "engine", *_DISTINGUISHING) else f"{facet}={value}"
