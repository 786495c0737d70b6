"""The stored runs, grouped three times.

Runs of one setup make a `Stage`. The stages that one model or target went through, such as an
engine's versions, make a `Row`. Rows that may stand side by side make a `Table`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from bench.analysis import guard
from bench.analysis.naming import subject_name
from bench.store.database import Database, RunInfo

SetupKey = str
Table = tuple[str | None, ...]  # See `guard.table_key`.


@dataclass(eq=False)
class Stage:
    """The usable runs of one setup, oldest first."""

    key: SetupKey
    runs: list[RunInfo]

    @property
    def newest(self) -> RunInfo:
        return self.runs[-1]

    @property
    def at(self) -> datetime:
        return self.newest.started_at

    @cached_property
    def facets(self) -> guard.Facets:
        return guard.facets(self.newest)


Row = list[Stage]  # Oldest first, so the last is current.


class RunIndex:
    def __init__(self, db: Database, planned: Sequence[RunInfo] = ()) -> None:
        """`planned` runs are not made yet, and count as the newest."""
        self.runs = {run.id: run for run in (*db.runs(), *planned)}
        self.cases = db.measured_cases(self.runs)
        self.keys = {run.id: guard.setup_key(run) for run in self.runs.values()}
        self.twins = self._twins(db)
        self.first_run: dict[SetupKey, RunInfo] = {}
        self.stages: dict[SetupKey, Stage] = {}
        for run in self.runs.values():
            key = self.keys[run.id]
            self.first_run.setdefault(key, run)
            if self.usable(run):
                self.stages.setdefault(key, Stage(key, [])).runs.append(run)
        self.rows = self._rows()
        self.row_of = {s.key: row for rows in self.rows.values() for row in rows for s in row}

    def usable(self, run: RunInfo) -> bool:
        return run.status == "complete" and run.excluded is None and run.id not in self.twins

    def _twins(self, db: Database) -> dict[str, list[str]]:
        """Imported runs that repeat a test, which often hides a variable. None replaces another."""
        imported = [
            r.id for r in self.runs.values() if r.setup.imported_from and r.excluded is None
        ]
        if not imported:
            return {}
        tests: dict[object, list[str]] = defaultdict(list)
        sql = "SELECT DISTINCT run_id, metric, case_id FROM counted WHERE run_id IN ?"
        for run, metric, case in sorted(db.query(sql, [imported])):
            tests[self.keys[run], metric, case].append(run)
        return {run: runs for runs in tests.values() if len(runs) > 1 for run in runs}

    def _rows(self) -> dict[Table, list[Row]]:
        """A stage joins the closest row that it updates, or else starts a row."""
        tables: dict[Table, list[Row]] = defaultdict(list)
        namesakes: dict[object, list[Row]] = defaultdict(list)
        for stage in self.stages.values():
            table = guard.table_key(stage.facets)
            run = stage.newest
            rows = namesakes[table, stage.key if run.setup.imported_from else _intent(run)]
            if updated := [row for row in rows if _updates(stage, row[-1])]:
                min(updated, key=lambda row: _settings_changed(stage, row[-1])).append(stage)
            else:
                rows.append([stage])
                tables[table].append(rows[-1])
        for rows in tables.values():
            for row in rows:
                row.sort(key=lambda stage: stage.at)
        return dict(tables)

    def sources(self, stage: Stage) -> list[RunInfo]:
        """The runs that its figures come from, newest first: each is the newest with some case."""
        seen: set[str] = set()
        found: list[RunInfo] = []
        for run in reversed(stage.runs):
            cases = self.cases.get(run.id, ())
            if not found or run.setup.imported_from or not seen.issuperset(cases):
                found.append(run)
                seen.update(cases)
        return found


def twins_advice(runs: Sequence[str]) -> str:
    return (
        f"Runs {', '.join(runs)} repeat a test with the same recorded settings, so they are on no "
        "page. Say what differed with `bench import RUN --label KEY=VALUE` (one for each), or "
        "`bench exclude` the extra ones."
    )


def is_rerun(old: RunInfo, new: RunInfo) -> bool:
    """Whether `new` is a later run of what is, for all that is known, the same setup.

    A part that only one of them recorded is no change, nor is a driver within its major version.
    """
    if new.started_at <= old.started_at or _intent(old) != _intent(new):
        return False
    return old.setup.sampling == new.setup.sampling and all(
        name == "driver" and re.findall(r"\d+", first)[:1] == re.findall(r"\d+", second)[:1]
        for name, first, second in guard.check([old, new], None).mismatches
    )


def _intent(run: RunInfo) -> object:
    """What the owner asked for. Setups that differ in this are never one row."""
    return (
        subject_name(run.setup),
        run.setup.engine and run.setup.engine.name,
        frozenset(run.setup.labels.items()),
        frozenset(run.job.settings.items() if run.job else ()),
    )


def _settings_changed(a: Stage, b: Stage) -> int:
    """How many settings are known to differ."""
    return sum(
        value is not None and b.facets.get(name) not in (None, value)
        for name, value in a.facets.items()
        if name == "power_limit" or name.startswith("setting.")
    )


def _updates(new: Stage, old: Stage) -> bool:
    """Whether `new` takes over the row of `old`.

    A new engine or file may bring new defaults. Without one, a changed setting was meant.
    """
    if len({stage.facets.get("quantisation") for stage in (new, old)} - {None}) > 1:
        return False
    renewed = any(
        new.facets.get(n) != old.facets.get(n) for n in ("engine_version", "model_sha256")
    )
    return renewed or not _settings_changed(new, old)
