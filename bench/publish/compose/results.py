"""The results of the setups that pages show, read from the database in bulk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bench.analysis.answers import ScoredAnswer, each_answer, unread_counts
from bench.analysis.figures import Measured, UncountedSamples, measure_each
from bench.publish.compose.telemetry import Telemetry
from bench.publish.plan.run_index import RunIndex
from bench.records import Case, Figure
from bench.store.answers import Selection
from bench.store.database import Database, RunInfo


@dataclass
class SetupResults:
    """One setup's results. Each case comes whole from the first of its runs that has it."""

    runs: list[RunInfo]  # See `RunIndex.sources`.
    figures: dict[tuple[str, str | None], Figure] = field(default_factory=dict)
    gaps: list[UncountedSamples] = field(default_factory=list)
    short_context: bool = False

    @property
    def cards(self) -> set[str | None]:
        return {gpu.id for run in self.runs for gpu in run.setup.hardware.used}

    @property
    def cases(self) -> list[str]:
        """Those that have a figure or a gap."""
        with_figures = [case for _, case in self.figures if case]
        return list(dict.fromkeys([*with_figures, *(gap.case for gap in self.gaps)]))


class ResultReader:
    """Holds what runs measured. Its dicts are by run id."""

    def __init__(self, db: Database, index: RunIndex) -> None:
        self.db, self.index = db, index
        self.cases: dict[str, list[Case]] = {}
        self._measured: dict[str, Measured] = {}
        self._answers: dict[str, dict[str, ScoredAnswer]] = {}
        self._with_readings: set[str] = set()
        self._telemetry: dict[str, Telemetry] = {}

    @cached_property
    def unread(self) -> dict[str, int]:
        """How many penalised answers nobody has read."""
        return unread_counts(self.db)

    def read(self, runs: Iterable[RunInfo]) -> None:
        """Read many runs at once, which is quicker than reading each when it is asked for."""
        missing = {run.id: run for run in runs if run.id not in self._measured}
        if not missing:
            return
        for run, measured in measure_each(self.db, list(missing.values())):
            self._measured[run.id] = measured
        self.cases |= self.db.cases_by_run(missing)
        self._with_readings |= self.db.runs_with_readings(missing)

    def results(self, sources: list[RunInfo]) -> SetupResults:
        self.read(sources)
        results = SetupResults(sources)
        settled: set[str | None] = set()
        for run in sources:
            measured = self._measured[run.id]
            fresh = [figure for figure in measured.figures if figure.case not in settled]
            for figure in fresh:
                results.figures[figure.metric, figure.case] = figure
            results.gaps += [gap for gap in measured.gaps if gap.case not in settled]
            results.short_context |= measured.short_context
            if not run.setup.imported_from:  # Those add to a case, and replace nothing.
                settled.update(self.index.cases.get(run.id, ()))
                settled.update(figure.case for figure in fresh)
        return results

    def read_answers(self, runs: Sequence[RunInfo]) -> None:
        """As `read`, for the answers that a page may tell of."""
        self.read(runs)
        scored = {run.id: run for run in runs if self._measured[run.id].scores}
        missing = [run_id for run_id in scored if run_id not in self._answers]
        self._answers |= {run_id: {} for run_id in missing}
        public = [run_id for run_id in missing if not scored[run_id].recipe.confidential]
        wanted = {Selection.MAYBE_REVIEWED_OR_WITH_TOOLS: missing, Selection.MAYBE_TO_READ: public}
        for selection, run_ids in wanted.items():
            if run_ids:
                for answer in each_answer(self.db, run_ids, selection):
                    self._answers[answer.run_id][answer.name] = answer

    def answers(self, run: RunInfo) -> list[ScoredAnswer]:
        """At least those that were reviewed, used tools, or lost points on a public set."""
        self.read_answers([run])
        return list(self._answers.get(run.id, {}).values())

    def telemetry(self, results: SetupResults) -> Telemetry:
        """Of the run that gave the power figures, else of the newest that has any readings."""
        runs = [run.id for run in results.runs if run.id in self._with_readings]
        if not runs:
            return Telemetry([])
        with_power = [run for run in runs if "power" in self.index.cases.get(run, ())]
        run_id = (with_power or runs)[0]
        if run_id not in self._telemetry:
            self._telemetry[run_id] = Telemetry(self.db.readings(run_id))
        return self._telemetry[run_id]


class SetupReader(ResultReader):
    """Reads no result, so that a page can be composed quickly from its rows' setups alone."""

    def read(self, runs: Iterable[RunInfo]) -> None:
        self._measured |= {run.id: Measured() for run in runs}
