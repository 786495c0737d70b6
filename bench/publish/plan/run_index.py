"""The stored runs, grouped three times.

The runs of one setup make a `SetupRuns`. The setups that one model or target went through, such as
an engine's versions, make a `RowHistory`. Rows that may stand side by side share a `TableKey`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.analysis import guard
from bench.analysis.naming import subject_name
from bench.store.database import Database, RunInfo

SetupKey = str  # See `guard.setup_key`.
TableKey = tuple[str | None, ...]  # See `guard.table_key`.

# On an assistant, these labels say which version it is. Any other label makes a row of its own.
VERSION_LABELS = ("version", "commit", "release", "build")


@dataclass(eq=False)
class SetupRuns:
    """The usable runs of one setup. The figures come from the last, and then from earlier ones."""

    key: SetupKey
    runs: list[RunInfo]

    @property
    def newest(self) -> RunInfo:
        return self.runs[-1]

    @property
    def order(self) -> tuple[int, str]:
        return run_order(self.newest)

    @cached_property
    def facets(self) -> guard.Facets:
        return guard.facets(self.newest)


RowHistory = list[SetupRuns]  # Oldest first, so the last is the row's current setup.


def run_order(run: RunInfo) -> tuple[int, str]:
    """Sorts runs from the oldest to the newest, whatever the clock showed."""
    return run.sequence, run.id


class RunIndex:
    """Its dicts are by run id, unless their type says otherwise."""

    def __init__(self, db: Database, planned: Sequence[RunInfo] = ()) -> None:
        """`planned` runs are not made yet, and count as the newest."""
        stored = db.runs()
        self.runs = {run.id: run for run in (*stored, *planned)}  # Oldest first.
        self.cases = db.measured_cases(self.runs)
        self.keys = {run.id: guard.setup_key(run) for run in self.runs.values()}
        self.twins = self._find_twins(db)
        # `confirmations.Reruns` fills these two, and then calls `regroup`.
        self.confirming: set[str] = set()  # Reruns that agree, and so replace no figure.
        self.retaken: dict[str, str] = {}  # See `mark_retaken`.
        for run in planned:  # It lacks the settings that its engine will report once it is loaded.
            repeated = [old for old in stored if self.is_rerun(old.id, run.id)]
            if repeated:
                self.keys[run.id] = self.keys[repeated[-1].id]
        self._group()

    def mark_retaken(self, runs: Sequence[RunInfo]) -> None:
        """Make these runs a setup of their own, since they were taken again in better conditions.

        All the runs of their setup, up to the last of these, get a new key. A later run keeps the
        plain key, and so is an update and no rerun. `retaken` maps each to that last run.
        """
        last = max(runs, key=run_order)
        keys = {self.keys[run.id] for run in runs if run.id not in self.retaken}
        for run in self.runs.values():
            if self.keys[run.id] in keys and run_order(run) <= run_order(last):
                self.keys[run.id] += f" until {last.id}"
                self.retaken[run.id] = last.id

    def regroup(self) -> None:
        if self.confirming or self.retaken:
            self._group()

    def usable(self, run: RunInfo) -> bool:
        return run.status == "complete" and run.excluded is None and run.id not in self.twins

    def is_rerun(self, old_id: str, new_id: str) -> bool:
        """Whether one run is a later run of what is, for all that is known, the other's setup.

        A part that only one of them recorded is no change, nor is a driver's minor version.
        """
        old, new = self.runs.get(old_id), self.runs.get(new_id)
        if old is None or new is None or run_order(new) <= run_order(old):
            return False
        if self.retaken.get(old_id) != self.retaken.get(new_id):
            return False
        if _intent(old) != _intent(new) or old.setup.sampling != new.setup.sampling:
            return False
        for name, first, second in guard.check([old, new]).mismatches:
            if name != "driver" or _major_version(first) != _major_version(second):
                return False
        return True

    def sources(self, setup: SetupRuns) -> list[RunInfo]:
        """The runs that a setup's figures come from, the leading one first."""
        return self.with_own_cases(setup.runs[::-1])

    def with_own_cases(self, runs: Sequence[RunInfo]) -> list[RunInfo]:
        """The first run, then each that has a case which none before it has."""
        seen: set[str] = set()
        found: list[RunInfo] = []
        for run in runs:
            cases = self.cases.get(run.id, ())
            if not found or run.setup.imported_from or not seen.issuperset(cases):
                found.append(run)
                seen.update(cases)
        return found

    def _find_twins(self, db: Database) -> dict[str, list[str]]:
        """Find imported runs that repeat a test on one recorded setup. Each maps to its group.

        Such a repeat often hides a variable, so neither run may replace the other.
        """
        imported = [
            run.id for run in self.runs.values() if run.setup.imported_from and run.excluded is None
        ]
        runs_by_test: dict[object, list[str]] = defaultdict(list)
        for run_id, metric, case in db.measured_tests(imported) if imported else ():
            runs_by_test[self.keys[run_id], metric, case].append(run_id)
        twins: dict[str, list[str]] = {}
        for group in runs_by_test.values():
            if len(group) > 1:
                twins |= dict.fromkeys(group, group)
        return twins

    def _group(self) -> None:
        self.first_run: dict[SetupKey, RunInfo] = {}
        for run in self.runs.values():
            self.first_run.setdefault(self.keys[run.id], run)
        self.setups = self._group_runs()
        self.tables = _group_setups(self.setups.values())
        self.row_of: dict[SetupKey, RowHistory] = {}
        for rows in self.tables.values():
            for row in rows:
                self.row_of |= {setup.key: row for setup in row}

    def _group_runs(self) -> dict[SetupKey, SetupRuns]:
        usable = [run for run in self.runs.values() if self.usable(run)]
        keys = [self.keys[run.id] for run in usable if run.id not in self.confirming]
        setups = {key: SetupRuns(key, []) for key in keys}
        for run in usable:
            for key in self._keys_served(run) & setups.keys():
                if run.id in self.confirming:
                    setups[key].runs.insert(0, run)  # There it only supplies the missing cases.
                else:
                    setups[key].runs.append(run)
        return setups

    def _keys_served(self, run: RunInfo) -> set[SetupKey]:
        """A run's own setup. A retaken one also supplies the cases that were not taken again."""
        if run.id not in self.retaken:
            return {self.keys[run.id]}
        plain_key = guard.setup_key(run)
        later = [other for other in self.runs.values() if run_order(other) >= run_order(run)]
        later_keys = {self.keys[other.id] for other in later}
        return {key for key in later_keys if key.startswith(plain_key)}


def _group_setups(setups: Iterable[SetupRuns]) -> dict[TableKey, list[RowHistory]]:
    """A setup joins the closest row that it updates, or else starts a row."""
    tables: dict[TableKey, list[RowHistory]] = defaultdict(list)
    rows_by_intent: dict[object, list[RowHistory]] = defaultdict(list)
    for setup in setups:
        table = guard.table_key(setup.facets)
        # An imported result never updates another.
        intent = setup.key if setup.newest.setup.imported_from else _intent(setup.newest)
        updated = [row for row in rows_by_intent[table, intent] if _updates(setup, row[-1])]
        if updated:
            closest = min(updated, key=lambda row: _settings_changed(setup, row[-1]))
            closest.append(setup)
        else:
            row = [setup]
            rows_by_intent[table, intent].append(row)
            tables[table].append(row)
    for rows in tables.values():
        for row in rows:
            row.sort(key=lambda setup: setup.order)
    return dict(tables)


def twins_advice(runs: Sequence[str]) -> str:
    return (
        f"Runs {', '.join(runs)} repeat a test with the same recorded settings, so they are on no "
        "page. Say what differed with `bench import RUN --label KEY=VALUE` (one for each), or "
        "`bench exclude` the extra ones."
    )


def _major_version(version: str) -> str | None:
    number = re.search(r"\d+", version)
    return number[0] if number else None


def _intent(run: RunInfo) -> object:
    """What the owner asked for. Setups that differ in this are never one row."""
    labels = run.setup.labels
    if run.setup.model is None:
        labels = {key: value for key, value in labels.items() if key.lower() not in VERSION_LABELS}
    return (
        subject_name(run.setup),
        run.setup.engine and run.setup.engine.name,
        frozenset(labels.items()),
        frozenset(run.job.settings.items() if run.job else ()),
    )


def _settings_changed(new: SetupRuns, old: SetupRuns) -> int:
    """How many settings are known to differ."""
    listed = new.facets.keys() & old.facets.keys()
    differing = guard.differences([new.newest, old.newest]).keys() & listed
    return sum(name == "power_limit" or name.startswith("setting.") for name in differing)


def _updates(new: SetupRuns, old: SetupRuns) -> bool:
    """Whether `new` takes over the row of `old`.

    A new engine or file may bring new defaults. Without one, a changed setting was meant.
    """
    quantisations = {new.facets.get("quantisation"), old.facets.get("quantisation")} - {None}
    if len(quantisations) > 1:
        return False
    for name in ("engine_version", "model_sha256"):
        if new.facets.get(name) != old.facets.get(name):
            return True
    return not _settings_changed(new, old)
