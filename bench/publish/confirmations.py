"""Reruns that agree with what is published. They confirm its figures, and replace none."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC

from bench.analysis.agreement import LEVEL, chance_of_differences
from bench.analysis.figures import Measured, measure
from bench.analysis.naming import subject_name
from bench.catalog.metrics import POWER_METRICS
from bench.edition import Confirmation, Edition, Figure, Series
from bench.publish.compose.findings import rounded
from bench.publish.plan.page import all_series
from bench.publish.plan.run_index import RunIndex, SetupKey, is_rerun, run_order
from bench.records import Figure as RunFigure
from bench.store.database import Database, RunInfo


@dataclass
class _PublishedSetup:
    sources: list[RunInfo]  # The runs behind its published figures, the leading one first.
    pages: set[str]  # Those that show it.
    reruns: list[RunInfo] = field(default_factory=list)  # Newest first.
    # By kind of interval, the p-value of each figure that was measured again and awaits approval.
    chances: dict[str, list[float]] = field(default_factory=dict)


class Reruns:
    """Decides which reruns of published setups agree with them."""

    def __init__(
        self,
        db: Database,
        index: RunIndex,
        editions: Collection[Edition],
        replacing: Collection[str] = (),
    ) -> None:
        """The runs in `replacing` take the place of the published ones, even where they agree."""
        self._db, self._index = db, index
        self._measured: dict[str, Measured] = {}
        self._approved = {run for edition in editions for run in confirming_runs(edition)}
        self._confirmed: dict[str, list[RunInfo]] = {}  # By the leading published run.
        self.agreeing: set[str] = set()

        setups = _setups_with_reruns(index, editions)
        awaiting = [setup for setup in setups if self._unapproved(setup)]
        self._measure(run for setup in awaiting for run in (*setup.sources, *setup.reruns))
        tests: Counter[tuple[str, str]] = Counter()
        for setup in awaiting:
            setup.chances = self._compare(setup)
            for kind, chances in setup.chances.items():
                for page in setup.pages:
                    tests[page, kind] += len(chances)

        for setup in setups:
            if _agrees(setup, tests) and not any(run.id in replacing for run in setup.reruns):
                self.agreeing |= {run.id for run in setup.reruns}
                listed = self._approved | {run.id for run in self._unapproved(setup)}
                oldest_first = [run for run in reversed(setup.reruns) if run.id in listed]
                self._confirmed[setup.sources[0].id] = oldest_first

    def confirming(self, published_run: str) -> list[RunInfo]:
        """The reruns that confirm the figures led by this run, oldest first."""
        return self._confirmed.get(published_run, [])

    def with_confirmations(self, edition: Edition) -> Edition:
        """A copy of a draft that tells of each agreeing rerun."""
        if edition.sections:
            sections = [self.with_confirmations(section) for section in edition.sections]
            return edition.model_copy(update={"sections": sections})
        confirmations = []
        for series in all_series(edition):
            for run in self.confirming(series.runs[0]):
                confirmations.append(self._confirmation(edition, series, run))
        return edition.model_copy(update={"confirmations": confirmations})

    def _confirmation(self, edition: Edition, series: Series, run: RunInfo) -> Confirmation:
        """It gives the run's totals and its figures along an axis, but no single question's."""
        self._measure([run])
        cases = {None, *(case.id for case in edition.cases if case.axis)}
        metrics = {metric.name for metric in edition.metrics}
        figures = []
        for figure in self._measured[run.id].figures:
            if figure.metric in metrics and figure.case in cases:
                figures.append(_public_figure(series, figure))
        return Confirmation(
            series=series.key,
            setup_id=series.setup_id,
            measured_on=run.started_at.astimezone(UTC).date(),
            runs=[run.id],
            figures=figures,
        )

    def _measure(self, runs: Iterable[RunInfo]) -> None:
        if missing := {run.id: run for run in runs if run.id not in self._measured}:
            self._measured |= measure(self._db, list(missing.values()))

    def _with_own_cases(self, runs: list[RunInfo]) -> Iterator[tuple[RunInfo, set[str]]]:
        """Each run that has a case which none before it has, with the cases that those have."""
        taken: set[str] = set()
        for run in runs:
            cases = set(self._index.cases.get(run.id, ()))
            if not cases <= taken:
                yield run, taken
                taken = taken | cases

    def _unapproved(self, setup: _PublishedSetup) -> list[RunInfo]:
        """The reruns that no approval has seen, but for those that a newer one repeats."""
        newest = [run for run, _ in self._with_own_cases(setup.reruns)]
        return [run for run in newest if run.id not in self._approved]

    def _figures(
        self, runs: list[RunInfo], passed_over: Collection[str] = ()
    ) -> dict[tuple[str, str | None], RunFigure]:
        """Each case comes whole from the first run that has it, as on a page."""
        figures: dict[tuple[str, str | None], RunFigure] = {}
        for run, taken in self._with_own_cases(runs):
            for figure in self._measured[run.id].figures:
                if figure.case not in taken and run.id not in passed_over:
                    figures.setdefault((figure.metric, figure.case), figure)
        return figures

    def _compare(self, setup: _PublishedSetup) -> dict[str, list[float]]:
        old = self._figures(setup.sources)
        new = self._figures(setup.reruns, passed_over=self._approved)
        chances: dict[str, list[float]] = defaultdict(list)
        metrics = {m.name: m for m in (*POWER_METRICS, *setup.sources[0].recipe.metrics)}
        for metric in metrics.values():
            chances[metric.interval] += chance_of_differences(metric, old, new)
        if self._outcome_differs(setup, {case for _, case in old}, {case for _, case in new}):
            chances["outcome"].append(0.0)
        return chances

    def _outcome_differs(
        self, setup: _PublishedSetup, old_cases: set[str | None], new_cases: set[str | None]
    ) -> bool:
        """Whether the rerun did more than measure the published cases again.

        A case may have failed only once. Or the rerun may have nothing in common with the published
        runs, or bring a new case under a setup that was recorded otherwise.
        """
        reruns = self._unapproved(setup)
        failed_before = {g.case for run in setup.sources for g in self._measured[run.id].gaps}
        failed_now = {gap.case for run in reruns for gap in self._measured[run.id].gaps}
        if (failed_before - old_cases) & new_cases or (failed_now - new_cases) & old_cases:
            return True
        keys = {self._index.keys[run.id] for run in (*reruns, setup.sources[0])}
        return not old_cases & new_cases or (len(keys) > 1 and not new_cases <= old_cases)


def confirming_runs(edition: Edition) -> set[str]:
    confirmations = [entry for part in edition.results for entry in part.confirmations]
    return {run for entry in confirmations for run in entry.runs}


def _agrees(setup: _PublishedSetup, tests: Counter[tuple[str, str]]) -> bool:
    for kind, chances in setup.chances.items():
        on_a_page = max(tests[page, kind] for page in setup.pages)
        if chances and min(chances) < LEVEL / on_a_page:
            return False
    return True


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
            if own_key == key or (own_key not in setups and is_rerun(leading, run)):
                setup.reruns.append(run)
    return [setup for setup in setups.values() if setup.reruns]


def _published_setups(
    index: RunIndex, editions: Iterable[Edition]
) -> dict[SetupKey, _PublishedSetup]:
    """Where pages show different runs of a setup, a page that drafts itself decides."""
    candidates = []
    for edition in editions:
        for series in all_series(edition):
            runs = [index.runs.get(run) for run in series.runs]
            if runs[0] and index.usable(runs[0]) and not runs[0].setup.imported_from:
                rank = not edition.withdrawal, bool(edition.anchors), run_order(runs[0])
                sources = [run for run in runs if run and index.usable(run)]
                candidates.append((rank, edition.page, sources))

    setups: dict[SetupKey, _PublishedSetup] = {}
    for _, page, sources in sorted(candidates, key=lambda entry: entry[0], reverse=True):
        key = index.keys[sources[0].id]
        setups.setdefault(key, _PublishedSetup(sources, set())).pages.add(page)
    return setups


def _public_figure(series: Series, figure: RunFigure) -> Figure:
    public = Figure(
        series=series.key,
        metric=figure.metric,
        case=figure.case,
        value=rounded(figure.value),
        n=figure.n,
        source=figure.source,
        gpu_share=figure.gpu_share,
    )
    if figure.low is None or figure.high is None:
        return public
    return replace(public, low=rounded(figure.low), high=rounded(figure.high))
