"""What the database knows about the setups that pages show, fetched in bulk."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bench.analysis import power
from bench.analysis.answers import ScoredAnswer, scored_answers
from bench.analysis.figures import Gap, measure
from bench.publish.lab import Lab, Stage
from bench.records import Case, Figure, Sample
from bench.store.database import AMONG, Database, RunInfo, listed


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
        ids = [listed(runs)]
        self._measured = measure(db, list(runs.values()))
        self._cases: dict[str, list[Case]] = defaultdict(list)
        known: dict[tuple[str | None, ...], Case] = {}
        for run, *case in db.query(
            f'SELECT run_id, id, question, "group" FROM cases WHERE run_id {AMONG} '
            "ORDER BY position",
            ids,
        ):
            if (key := tuple(case)) not in known:
                known[key] = Case(id=case[0], question=case[1], group=case[2])
            self._cases[run].append(known[key])
        sql = f"SELECT DISTINCT run_id FROM readings WHERE run_id {AMONG}"
        self._watched = {run for (run,) in db.query(sql, ids)}
        self._telemetry: dict[str, Telemetry] = {}
        self._answers: dict[str, list[ScoredAnswer]] = {}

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

    def answers(self, run: RunInfo) -> list[ScoredAnswer]:
        if run.id not in self._answers:
            scored = self._measured[run.id].scores
            self._answers[run.id] = scored_answers(self._db, run.id) if scored else []
        return self._answers[run.id]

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
