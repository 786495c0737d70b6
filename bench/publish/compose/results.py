"""The results of the setups that pages show, read from the database in bulk."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from bench.analysis import answers
from bench.analysis.figures import Gap, Measured, measure
from bench.publish.compose.telemetry import Telemetry
from bench.publish.plan.run_index import RunIndex, Stage
from bench.records import Case, Figure
from bench.store.database import Database, RunInfo

_RUNS_AT_ONCE = 100  # The rows behind a figure take more memory than the figure.


@dataclass
class Results:
    """One setup's results. Each case comes whole from the newest run that has it."""

    runs: list[RunInfo]  # Newest first.
    figures: dict[tuple[str, str | None], Figure] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    short_context: bool = False

    @property
    def cards(self) -> set[str | None]:
        return {gpu.id for run in self.runs for gpu in run.setup.hardware.used}


class ResultReader:
    """Holds what the runs of `stages` measured. Its dicts are by run id."""

    def __init__(self, db: Database, index: RunIndex, stages: Iterable[Stage]) -> None:
        self.db, self.index = db, index
        self.cases: dict[str, list[Case]] = defaultdict(list)
        # At least those that were reviewed or used tools.
        self.answers: dict[str, list[answers.ScoredAnswer]] = defaultdict(list)
        self._measured: dict[str, Measured] = {}
        self._shared_case = cache(Case)  # Runs share their questions.
        self._telemetry: dict[str, Telemetry] = {}
        runs = {run.id: run for stage in stages for run in index.sources(stage)}
        in_order = sorted(runs.values(), key=lambda run: run.id)
        for start in range(0, len(in_order), _RUNS_AT_ONCE):
            self._fetch(in_order[start : start + _RUNS_AT_ONCE])
        sql = "SELECT DISTINCT run_id FROM readings WHERE run_id IN ?"
        self._with_readings = {run for (run,) in db.query(sql, [list(runs)])}
        self.unread = answers.lost_points(db) | {
            run: sum(answer.unread for answer in self.answers[run])
            for run in answers.reviewed_runs(db)
        }

    def _fetch(self, runs: list[RunInfo]) -> None:
        self._measured |= measure(self.db, runs)
        for run, case, question, group in self.db.query(
            'SELECT run_id, id, question, "group" FROM cases WHERE run_id IN ? ORDER BY position',
            [[run.id for run in runs]],
        ):
            self.cases[run].append(self._shared_case(id=case, question=question, group=group))
        if scored := [run.id for run in runs if self._measured[run.id].scores]:
            where = answers.MAYBE_REVIEWED_OR_WITH_TOOLS
            self.answers |= answers.answers_by_run(self.db, scored, where)

    def results(self, stage: Stage) -> Results:
        results = Results(self.index.sources(stage))
        settled: set[str | None] = set()
        for run in results.runs:
            measured = self._measured[run.id]
            fresh = [figure for figure in measured.figures if figure.case not in settled]
            results.figures |= {(figure.metric, figure.case): figure for figure in fresh}
            results.gaps += [gap for gap in measured.gaps if gap.case not in settled]
            results.short_context |= measured.short_context
            if not run.setup.imported_from:  # Those add to a case, and replace nothing.
                settled.update(self.index.cases.get(run.id, ()), (figure.case for figure in fresh))
        return results

    def telemetry(self, results: Results) -> Telemetry:
        """Of the run that gave the power figures, else of the newest that has any."""
        runs = [run.id for run in results.runs if run.id in self._with_readings]
        if not runs:
            return Telemetry([])
        run = next((run for run in runs if "power" in self.index.cases.get(run, ())), runs[0])
        if run not in self._telemetry:
            self._telemetry[run] = Telemetry(self.db.readings(run))
        return self._telemetry[run]
