"""The keys and labels of a page's rows. Keys, once published, stay."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from bench.analysis import guard
from bench.analysis.naming import subject_name
from bench.catalog.model_names import model_family
from bench.edition import Edition
from bench.publish.compose.commands import job_of
from bench.publish.compose.display_names import DisplayNames
from bench.publish.plan.names import free_name
from bench.publish.plan.page import PagePlan, RowGroup
from bench.publish.plan.run_index import RowHistory, RunIndex, SetupKey, SetupRuns
from bench.publish.scrubbing import PageScrubber
from bench.site.addresses import slug
from bench.store.database import RunInfo

# What tells two rows of one name apart where no setting does, the plainest first.
_TELLING_FACETS = ("power_limit", "engine_version", "backend", "cpu", "driver", "model_sha256")
_SHORT_HASH = 8


@dataclass(frozen=True)
class NamedRow:
    key: str
    label: str
    group: str | None
    setups: RowHistory

    @property
    def current(self) -> SetupRuns:
        return self.setups[-1]


def setup_ids(index: RunIndex, editions: Iterable[Edition]) -> dict[SetupKey, str]:
    """A setup goes by the id of its first run, since a hash of it could give a label away.

    Published ids are found again through their runs, so they outlast a change in how setups are
    told apart.
    """
    published: dict[SetupKey, str] = {}
    for edition in editions:
        for series in edition.all_series:
            known_runs = [run for run in series.runs if run in index.keys]
            if known_runs:
                published.setdefault(index.keys[known_runs[0]], series.setup_id)
    return {key: run.id for key, run in index.first_run.items()} | published


def named_rows(
    plan: PagePlan,
    published: Edition | None,
    index: RunIndex,
    scrubber: PageScrubber,
    display_names: DisplayNames,
    other_keys: Collection[str],
) -> list[list[NamedRow]]:
    """Name the rows of a test or comparison, by group. Keys ignore display names.

    `other_keys` are those of the page's other sections.
    """
    shown = _Labeller(plan, scrubber, display_names)
    plain = _Labeller(plan, scrubber, DisplayNames())
    inherited = _inherited_keys(plan, published, index, scrubber) if published else {}
    unclaimed = set(inherited.values())
    taken = unclaimed.union(other_keys)
    prefix = f"{plan.section}-" if plan.section else ""

    def key_of(row: RowHistory, title: str | None, label: str) -> str:
        for setup in reversed(row):
            if inherited.get(setup.key) in unclaimed:
                unclaimed.remove(inherited[setup.key])
                return inherited[setup.key]
        if title:
            return free_name(taken, "-", prefix + slug(f"{title} {label}"))
        # The first row keeps its plain name when a namesake joins it.
        name = scrubber.text(subject_name(row[-1].newest.setup))
        return free_name(taken, "-", prefix + slug(name), prefix + slug(label))

    groups = []
    for group, title, plain_title in zip(plan.groups, shown.titles(), plain.titles(), strict=True):
        rows = []
        labels = zip(group.rows, shown.labels(group), plain.labels(group), strict=True)
        for row, label, plain_label in labels:
            rows.append(NamedRow(key_of(row, plain_title, plain_label), label, title, row))
        groups.append(rows)
    return groups


def _inherited_keys(
    plan: PagePlan, published: Edition, index: RunIndex, scrubber: PageScrubber
) -> dict[SetupKey, str]:
    """The row key that each setup inherits from the published page."""
    keys: dict[SetupKey, str] = {}
    for series in published.all_series:
        if scrubber.text(series.key) == series.key:  # A name in it may have become private.
            keys |= {index.keys[run]: series.key for run in series.runs if run in index.keys}

    # A row whose runs were all excluded leaves its key to their rerun.
    orphaned = set(keys.values()) - {keys.get(setup.key) for setup in plan.setups}
    for series in published.series:
        if series.key in orphaned:
            for setup in plan.setups:
                if index.is_rerun(series.runs[0], setup.newest.id):
                    keys.setdefault(setup.key, series.key)
    return keys


class _Labeller:
    """Labels are scrubbed before they are made unique, since scrubbing can make two names one."""

    def __init__(self, plan: PagePlan, scrubber: PageScrubber, names: DisplayNames) -> None:
        self.plan, self.scrubber, self.names = plan, scrubber, names

    def titles(self) -> Sequence[str | None]:
        """Of each group: on a comparison, the model whose rows it holds."""
        if self.plan.kind == "test":
            return [None] * len(self.plan.groups)
        baselines = [group.rows[0][-1] for group in self.plan.groups]
        titles = self._subjects(baselines)
        if self.plan.variables == ["quantisation"]:
            for position, baseline in enumerate(baselines):
                if baseline.newest.setup.model:
                    titles[position] = model_family(baseline.newest.setup.model.name)
        return self._unique(titles)

    def labels(self, group: RowGroup) -> list[str]:
        setups = [row[-1] for row in group.rows]
        if self.plan.kind == "test":
            return self._unique(self._subjects(setups))
        labels = []
        for setup in setups:
            values = [self._value(setup.newest, name) for name in self.plan.variables]
            labels.append(", ".join(values))
        return self._unique(labels)

    def _unique(self, labels: list[str]) -> list[str]:
        taken: set[str] = set()
        return [free_name(taken, " #", self.scrubber.text(label)) for label in labels]

    def _value(self, run: RunInfo, variable: str) -> str:
        value = guard.value_of(run, variable)
        if variable == "gpu":
            return self.names.hardware(run.setup.hardware) or value
        is_set = variable in run.setup.settings or variable in run.setup.labels
        if is_set or variable == "think" or value in ("none", "default"):
            return f"{variable}={value}"
        return value

    def _subjects(self, setups: Sequence[SetupRuns]) -> list[str]:
        """Each setup's model or target, with just enough to tell namesakes apart."""
        namesakes: dict[str, list[SetupRuns]] = defaultdict(list)
        for setup in setups:
            model = setup.newest.setup.model
            display_name = self.names.model(model) if model else None
            namesakes[display_name or subject_name(setup.newest.setup)].append(setup)
        labels = {}
        for name, alike in namesakes.items():
            facets = _telling_facets(alike) if len(alike) > 1 else []
            for setup in alike:
                details = _details(setup, facets)
                labels[setup] = f"{name} ({details})" if details else name
        return [labels[setup] for setup in setups]


def _telling_facets(alike: list[SetupRuns]) -> list[str]:
    """The facets to name: those the owner set that differ, then any that separate more rows."""

    def count_distinct(names: list[str]) -> int:
        return len({tuple(setup.facets.get(name) for name in names) for setup in alike})

    asked = set()
    for setup in alike:
        asked |= {f"label.{key}" for key in setup.newest.setup.labels}
        asked |= {f"setting.{key}" for key in job_of(setup.newest).settings}
    found = [name for name in sorted(asked) if count_distinct([name]) > 1]

    facets = sorted({name for setup in alike for name in setup.facets})
    settings = [name for name in facets if name.startswith("setting.")]
    for name in ("quantisation", "engine", *settings, *_TELLING_FACETS, *facets):
        if count_distinct([*found, name]) > count_distinct(found):
            found.append(name)
    return found


def _details(setup: SetupRuns, facets: list[str]) -> str:
    """Such as "Q8_0, flash_attn=on". A value that explains itself goes without its name."""
    parts = []
    for facet in facets:
        value = setup.facets.get(facet)
        if not value:
            continue
        if facet == "model_sha256":
            parts.append(value[:_SHORT_HASH])
        elif facet in ("quantisation", "engine", *_TELLING_FACETS):
            parts.append(value)
        else:
            parts.append(f"{guard.without_prefix(facet)}={value}")
    return ", ".join(parts)
