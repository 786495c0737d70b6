"""What the database knows about the setups that pages show, fetched in bulk."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bench.analysis import answers, power
from bench.analysis.figures import Gap, Measured, measure
from bench.publish.lab import Lab, Stage
from bench.records import Case, Figure, Sample
from bench.store.among import AMONG, listed
from bench.store.database import Database, RunInfo

_RUNS_AT_ONCE = 100  # The rows behind a figure take more memory than the figure.


@dataclass
class Results:
    """One setup's results. Each case comes whole from the newest run that has it."""

    runs: list[RunInfo]  # Newest first.
    figures: dict[tuple[str, str | None], Figure] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    short_context: bool = False


@dataclass
class Telemetry:
    traces: list[power.Trace] = field(default_factory=list)
    throttling: dict[str, dict[str, float]] = field(default_factory=dict)
    links: dict[str, tuple[int, int]] = field(default_factory=dict)


class Evidence:
    def __init__(self, db: Database, lab: Lab, stages: Iterable[Stage]) -> None:
        self._db, self._lab = db, lab
        runs = {run.id: run for stage in stages for run in lab.sources(stage)}
        self._measured: dict[str, Measured] = {}
        self._cases: dict[str, list[Case]] = defaultdict(list)
        self._known_cases: dict[tuple[str | None, ...], Case] = {}
        self._answers: dict[str, list[answers.ScoredAnswer]] = defaultdict(list)
        in_order = sorted(runs.values(), key=lambda run: run.id)
        for start in range(0, len(in_order), _RUNS_AT_ONCE):
            self._fetch(in_order[start : start + _RUNS_AT_ONCE])
        sql = f"SELECT DISTINCT run_id FROM readings WHERE run_id {AMONG}"
        self._watched = {run for (run,) in db.query(sql, [listed(runs)])}
        self._telemetry: dict[str, Telemetry] = {}
        self._unread = answers.lost_points(db) | {
            run: sum(answer.unread for answer in self._answers[run])
            for run in answers.reviewed_runs(db)
        }

    def _fetch(self, runs: list[RunInfo]) -> None:
        self._measured |= measure(self._db, runs)
        for run, *case in self._db.query(
            f'SELECT run_id, id, question, "group" FROM cases WHERE run_id {AMONG} '
            "ORDER BY position",
            [listed([run.id for run in runs])],
        ):
            if (key := tuple(case)) not in self._known_cases:
                self._known_cases[key] = Case(id=case[0], question=case[1], group=case[2])
            self._cases[run].append(self._known_cases[key])
        if scored := [run.id for run in runs if self._measured[run.id].scores]:
            telling = answers.MAYBE_REVIEWED_OR_WITH_TOOLS
            self._answers |= answers.answers_by_run(self._db, scored, telling)

    def results(self, stage: Stage) -> Results:
        results = Results(self._lab.sources(stage))
        settled: set[str | None] = set()
        for run in results.runs:
            measured = self._measured[run.id]
            fresh = [figure for figure in measured.figures if figure.case not in settled]
            results.figures |= {(figure.metric, figure.case): figure for figure in fresh}
            results.gaps += [gap for gap in measured.gaps if gap.case not in settled]
            results.short_context |= measured.short_context
            if not run.setup.imported_from:  # Those add to a case, and replace nothing.
                settled.update(self._lab.cases.get(run.id, ()), (figure.case for figure in fresh))
        return results

    def cases(self, run: RunInfo) -> list[Case]:
        return self._cases[run.id]

    def telling_answers(self, run: RunInfo) -> list[answers.ScoredAnswer]:
        """At least those that were reviewed or used tools."""
        return self._answers[run.id]

    def unread(self, run: RunInfo) -> int:
        return self._unread.get(run.id, 0)

    def samples(self, run: RunInfo) -> list[Sample]:
        return self._db.samples(run.id)

    def telemetry(self, results: Results) -> Telemetry:
        """Of the run that gave the power figures, else of the newest that has any."""
        watched = [run.id for run in results.runs if run.id in self._watched]
        if not watched:
            return Telemetry()
        run = next((run for run in watched if "power" in self._lab.cases.get(run, ())), watched[0])
        if run not in self._telemetry:
            readings = self._db.readings(run)
            self._telemetry[run] = Telemetry(
                power.traces(readings), power.throttle_shares(readings), power.pcie_links(readings)
            )
        return self._telemetry[run]
