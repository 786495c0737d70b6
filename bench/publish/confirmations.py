"""Reruns that agree with what is published.

Such a rerun confirms the published figures, and replaces none. The exception is one that was made
under better conditions: on a quiet rig after a busy one, or one question at a time after several.
It has times that the page lacks or cannot rank, so it is a dated update, like a newer engine.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from bench.analysis.agreement import LEVEL, chance_of_differences
from bench.analysis.naming import subject_name
from bench.catalog.metrics import POWER_METRICS
from bench.edition import Confirmation, Edition, Series
from bench.publish.compose.composer import BETTER_CONDITIONS, day_of, public_figure
from bench.publish.compose.results import ResultReader, SetupResults
from bench.publish.plan.run_index import RunIndex, SetupKey, run_order
from bench.store.database import RunInfo

_OUTCOME = "outcome"  # Stands beside the kinds of interval, for a case that failed only once.


@dataclass
class _PublishedSetup:
    sources: list[RunInfo]  # The runs behind its published figures, the leading one first.
    pages: set[str] = field(default_factory=set)  # Those that show it.
    reruns: list[RunInfo] = field(default_factory=list)  # Newest first.
    # By kind of interval, the p-value of each figure that was measured again and awaits approval.
    chances: dict[str, list[float]] = field(default_factory=dict)
    has_better_conditions: bool = False


class Reruns:
    """Finds the reruns that agree with published figures, and regroups the index to match."""

    def __init__(
        self, reader: ResultReader, editions: Collection[Edition], replacing: Collection[str] = ()
    ) -> None:
        """The runs in `replacing` take the place of the published ones, even where they agree."""
        self._reader, self._index = reader, reader.index
        self._approved = {run for edition in editions for run in confirming_runs(edition)}
        self._confirmed: dict[str, list[RunInfo]] = {}  # By the leading published run.

        for runs in _retaken_earlier(self._index, editions):
            self._index.mark_retaken(runs)
        for setup in self._agreeing(_setups_with_reruns(self._index, editions)):
            if not any(run.id in replacing for run in setup.reruns):
                self._accept(setup)
        self._index.regroup()

    def confirming(self, published_run: str) -> list[RunInfo]:
        """The reruns that confirm the figures led by this run, oldest first."""
        return self._confirmed.get(published_run, [])

    def with_confirmations(self, edition: Edition) -> Edition:
        """A copy of a draft that tells of each agreeing rerun."""
        if edition.sections:
            sections = [self.with_confirmations(section) for section in edition.sections]
            return edition.model_copy(update={"sections": sections})
        confirmations = []
        for series in edition.all_series:
            for run in self.confirming(series.runs[0]):
                confirmations.append(self._confirmation(edition, series, run))
        return edition.model_copy(update={"confirmations": confirmations})

    def _confirmation(self, edition: Edition, series: Series, run: RunInfo) -> Confirmation:
        """It gives the run's totals and its figures along an axis, but no single question's."""
        cases = {None, *(case.id for case in edition.cases if case.axis)}
        metrics = {metric.name: metric for metric in edition.metrics}
        figures = []
        for (metric, case), figure in self._reader.results([run]).figures.items():
            if metric in metrics and case in cases:
                figures.append(public_figure(series.key, metrics[metric], case, figure))
        return Confirmation(
            series=series.key,
            setup_id=series.setup_id,
            measured_on=day_of(run),
            runs=[run.id],
            figures=figures,
        )

    def _unapproved(self, setup: _PublishedSetup) -> list[RunInfo]:
        """The reruns that no approval has seen, but for those that a newer one repeats."""
        newest = self._index.with_own_cases(setup.reruns)
        return [run for run in newest if run.id not in self._approved]

    def _agreeing(self, setups: list[_PublishedSetup]) -> list[_PublishedSetup]:
        awaiting = [setup for setup in setups if self._unapproved(setup)]
        self._reader.read(run for setup in awaiting for run in (*setup.sources, *setup.reruns))
        tests: Counter[tuple[str, str]] = Counter()  # By page and kind of interval.
        for setup in awaiting:
            self._compare(setup)
            for kind, chances in setup.chances.items():
                for page in setup.pages:
                    tests[page, kind] += len(chances)
        return [setup for setup in setups if _agrees(setup, tests)]

    def _compare(self, setup: _PublishedSetup) -> None:
        old = self._reader.results(setup.sources)
        new = self._reader.results(self._unapproved(setup))
        metrics = {m.name: m for m in (*POWER_METRICS, *setup.sources[0].recipe.metrics)}
        setup.chances = defaultdict(list)
        for metric in metrics.values():
            chances = chance_of_differences(metric, old.figures, new.figures)
            setup.chances[metric.interval] += chances
        if self._outcome_differs(old, new):
            setup.chances[_OUTCOME] = [0.0]
        setup.has_better_conditions = _has_better_conditions(old, new)

    def _outcome_differs(self, old: SetupResults, new: SetupResults) -> bool:
        """Whether the rerun did more than measure the published cases again."""
        old_cases = {case for _, case in old.figures}
        new_cases = {case for _, case in new.figures}
        failed_before = {gap.case for gap in old.gaps} - old_cases
        failed_now = {gap.case for gap in new.gaps} - new_cases
        if failed_before & new_cases or failed_now & old_cases:
            return True
        # A new case can join the published ones only if its setup was recorded in the same way.
        keys = {self._index.keys[run.id] for run in (*new.runs, old.runs[0])}
        if len(keys) > 1 and not new_cases <= old_cases:
            return True
        return old_cases.isdisjoint(new_cases)

    def _accept(self, setup: _PublishedSetup) -> None:
        """Record a setup's reruns as confirmations. Those in better conditions are an update."""
        approved = [run for run in setup.reruns if run.id in self._approved]
        agreeing = setup.reruns
        if setup.has_better_conditions:
            self._index.mark_retaken([*setup.sources, *approved])
            agreeing = [run for run in setup.reruns if run.id in self._index.retaken]
        self._index.confirming.update(run.id for run in agreeing)
        # Where several reruns await approval, the page tells of the newest only.
        told = [*approved, *self._unapproved(setup)]
        self._confirmed[setup.sources[0].id] = [run for run in reversed(agreeing) if run in told]


def confirming_runs(edition: Edition) -> set[str]:
    runs = set()
    for part in edition.results:
        for confirmation in part.confirmations:
            runs.update(confirmation.runs)
    return runs


def _agrees(setup: _PublishedSetup, tests: Counter[tuple[str, str]]) -> bool:
    """The level is divided among all the tests of one kind on a page. See `analysis.agreement`."""
    for kind, chances in setup.chances.items():
        on_a_page = max(tests[page, kind] for page in setup.pages)
        if chances and min(chances) < LEVEL / on_a_page:
            return False
    return True


def _has_better_conditions(old: SetupResults, new: SetupResults) -> bool:
    if new.runs[0].parallel > 1:
        return False
    if old.runs[0].parallel > 1:
        return True
    if any(figure.conditions == "busy" for figure in new.figures.values()):
        return False
    measured_again = old.figures.keys() & new.figures.keys()
    return any(old.figures[key].conditions == "busy" for key in measured_again)


def _retaken_earlier(index: RunIndex, editions: Iterable[Edition]) -> list[list[RunInfo]]:
    """The runs of each setup that some page has moved to its history for better conditions."""
    found = []
    for edition in editions:
        for earlier in edition.history:
            if BETTER_CONDITIONS not in earlier.changed:
                continue
            ids = list(earlier.series.runs)
            for confirmation in edition.confirmations:
                if confirmation.setup_id == earlier.series.setup_id:
                    ids += confirmation.runs
            if all(run in index.runs for run in ids):
                found.append([index.runs[run] for run in ids])
    return sorted(found, key=lambda runs: max(map(run_order, runs)))


def _setups_with_reruns(index: RunIndex, editions: Iterable[Edition]) -> list[_PublishedSetup]:
    setups = _published_setups(index, editions)
    by_subject = defaultdict(list)
    for run in reversed(index.runs.values()):
        if index.usable(run) and not run.setup.imported_from:
            by_subject[run.suite, subject_name(run.setup)].append(run)

    for key, setup in setups.items():
        leading = setup.sources[0]
        for run in by_subject[leading.suite, subject_name(leading.setup)]:
            if run_order(run) <= run_order(leading):
                break
            own_key = index.keys[run.id]
            if own_key == key or (own_key not in setups and index.is_rerun(leading.id, run.id)):
                setup.reruns.append(run)
    return [setup for setup in setups.values() if setup.reruns]


def _published_setups(
    index: RunIndex, editions: Iterable[Edition]
) -> dict[SetupKey, _PublishedSetup]:
    """Where pages show different runs of a setup, a page that drafts itself decides."""
    candidates = []
    for edition in editions:
        for series in edition.all_series:
            leading = index.runs.get(series.runs[0])
            if leading is None or not index.usable(leading) or leading.setup.imported_from:
                continue
            runs = [index.runs[run] for run in series.runs if run in index.runs]
            drafts_itself = bool(edition.anchors)
            rank = (not edition.withdrawal, drafts_itself, run_order(leading))
            candidates.append((rank, edition.page, [run for run in runs if index.usable(run)]))

    setups: dict[SetupKey, _PublishedSetup] = {}
    for _, page, sources in sorted(candidates, key=lambda entry: entry[0], reverse=True):
        key = index.keys[sources[0].id]
        setups.setdefault(key, _PublishedSetup(sources)).pages.add(page)
    return setups
