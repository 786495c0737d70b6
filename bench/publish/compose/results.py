"""The results of the setups that pages show, read from the database in bulk."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bench.analysis.answers import ScoredAnswer, each_answer, unread_counts
from bench.analysis.figures import Measured, UncountedSamples, measure
from bench.publish.compose.telemetry import Telemetry
from bench.publish.plan.run_index import RunIndex, SetupRuns
from bench.records import Case, Figure
from bench.store.answers import Selection
from bench.store.database import Database, RunInfo

_RUNS_AT_ONCE = 100  # The rows behind a figure take more memory than the figure.


@dataclass
class SetupResults:
    """One setup's results. Each case comes whole from the newest run that has it."""

    runs: list[RunInfo]  # Newest first.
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

    def __init__(self, db: Database, index: RunIndex, setups: Iterable[SetupRuns]) -> None:
        """Reads the results of `setups` at once, which is quicker. Others are read on demand."""
        self.db, self.index = db, index
        self.cases: dict[str, list[Case]] = {}
        self.unread = unread_counts(db)
        self._answers: dict[str, dict[str, ScoredAnswer]] = {}
        self._measured: dict[str, Measured] = {}
        self._with_readings: set[str] = set()
        self._telemetry: dict[str, Telemetry] = {}
        self._read(run for setup in setups for run in index.sources(setup))

    def _read(self, wanted: Iterable[RunInfo]) -> None:
        missing = {run.id: run for run in wanted if run.id not in self._measured}
        ids = sorted(missing)
        for start in range(0, len(ids), _RUNS_AT_ONCE):
            batch = ids[start : start + _RUNS_AT_ONCE]
            self._measured |= measure(self.db, [missing[run_id] for run_id in batch])
            self.cases |= self.db.cases_by_run(batch)
            self._with_readings |= self.db.runs_with_readings(batch)
            self._read_answers([run_id for run_id in batch if self._measured[run_id].scores])

    def _read_answers(self, run_ids: list[str]) -> None:
        public = [run for run in run_ids if not self.index.runs[run].recipe.confidential]
        wanted = {Selection.MAYBE_REVIEWED_OR_WITH_TOOLS: run_ids, Selection.MAYBE_TO_READ: public}
        for selection, runs in wanted.items():
            for answer in each_answer(self.db, runs, selection) if runs else ():
                self._answers.setdefault(answer.run_id, {})[answer.name] = answer

    def answers(self, run: RunInfo) -> list[ScoredAnswer]:
        """At least those that were reviewed, used tools, or lost points on a public set."""
        return list(self._answers.get(run.id, {}).values())

    def results(self, setup: SetupRuns) -> SetupResults:
        results = SetupResults(self.index.sources(setup))
        self._read(results.runs)
        settled: set[str | None] = set()
        for run in results.runs:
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
