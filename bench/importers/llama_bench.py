"""Adding llama-bench's results to a site: each measurement once, and none in another's place."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.analysis.guard import setup_key
from bench.config import Config
from bench.engines.identity import public_name
from bench.errors import BenchError, Say
from bench.files import Home, write_whole
from bench.importers.plan import ImportedRun, ImportPlan
from bench.importers.rows import Row
from bench.importers.runs import Declared, make_run, rows_of, split
from bench.importers.setups import PROGRAM, recorded_setup
from bench.records import Exclusion, ModelFile, Review
from bench.store.journal import Run, journal_path, read_journal
from bench.store.lines import MAX_RECORD_BYTES, encode
from bench.store.reviews import append_reviews, exclusion_reason, read_reviews, review_path

REPLACED_BY = "Imported again, with more declared, as run "
# Besides the weights that llama-bench counts, a GGUF file holds its tokenizer.
MAX_METADATA_BYTES = 64 * 2**20


class Importer:
    """Plans the writes. `_runs` holds the imported runs that the site will have after them."""

    def __init__(self, home: Home, config: Config, plan: ImportPlan, say: Say) -> None:
        self._home, self._config, self._plan, self._say = home, config, plan, say
        self._runs: dict[str, Run] = {}
        self._reviews: dict[str, list[Review]] = defaultdict(list)
        self._replaced: dict[str, str] = {}  # A run's id, to that of the copy that says more.
        for path in sorted(home.runs.glob("*.jsonl")):
            with path.open("rb") as file:
                header = file.readline(MAX_RECORD_BYTES)
            if f'"imported_from":"{PROGRAM}"'.encode() in header:
                self._runs[path.stem] = read_journal(path)
                self._reviews[path.stem] = read_reviews(review_path(home, path.stem))
                reason = exclusion_reason(self._reviews[path.stem])
                if reason and reason.startswith(REPLACED_BY):
                    self._replaced[path.stem] = reason.removeprefix(REPLACED_BY)

    def find(self, prefix: str) -> str | None:
        """The imported run of that name, or the one that has since taken its place."""
        found = [run for run in self._runs if run.startswith(prefix.lower())]
        if len(found) > 1:
            raise BenchError(f"'{prefix}' fits {len(found)} runs. Type more of the id.")
        if not found:
            return None
        run_id = found[0]
        while self._replaced.get(run_id) in self._runs:
            run_id = self._replaced[run_id]
        return run_id

    def add(
        self, files: Mapping[Path, list[Row]], run_ids: Iterable[str], declared: Declared
    ) -> None:
        """New rows become runs. The runs in `run_ids`, and those that hold a row, are declared."""
        fresh, held_by = self._new_and_held(files, has_day=bool(declared.day))
        earlier = {run_id: rows_of(self._runs[run_id]) for run_id in (*run_ids, *held_by)}
        weighed = declared.files and self._model_of(declared.files, [*fresh, *earlier.values()])

        def declared_for(rows: list[Row]) -> Declared:
            is_other_model = declared.files and _model_name(rows) != weighed
            return replace(declared, files=[]) if is_other_model else declared

        for rows in fresh:
            run = make_run(rows, declared_for(rows), self._config)
            self._store(run, ImportedRun(run.header, "new"))
        for run_id, rows in earlier.items():
            self._declare(self._runs[run_id], rows, declared_for(rows))
        self._name_twins()

    def _new_and_held(
        self, files: Mapping[Path, list[Row]], has_day: bool
    ) -> tuple[list[list[Row]], list[str]]:
        """The rows that no run holds yet, split into runs, and the runs that hold the others."""
        holders: dict[str, list[str]] = defaultdict(list)
        for run_id, run in self._runs.items():
            for row in () if run_id in self._replaced else rows_of(run):
                holders[row.identity].append(run_id)
        fresh: list[list[Row]] = []
        held_by: dict[str, None] = {}
        for path, read in files.items():
            rows = {row.identity: row for row in read}
            new = [row for identity, row in rows.items() if identity not in holders]
            if not has_day and any(row.at is None for row in new):
                raise BenchError(
                    f"{path} does not say when it was measured. Add --date YYYY-MM-DD."
                )
            fresh += split(new)
            for identity in rows:  # From here on, a new row is known too.
                held_by |= dict.fromkeys(holders.setdefault(identity, []))
        return fresh, list(held_by)

    def _model_of(self, weights: list[ModelFile], runs: list[list[Row]]) -> str:
        """`--model-file` is for the one model that the rows have, or for the one of its name."""
        given = public_name(weights[0].name)
        sizes = {_model_name(rows): int(rows[0].recorded.get("model_size", 0)) for rows in runs}
        name = next(iter(sizes)) if len(sizes) == 1 else given
        if name not in sizes:
            raise BenchError(
                f"These results are of several models ({', '.join(sorted(sizes))}), and none is "
                f"called {given}. Import them without --model-file, then give each run its own: "
                "`bench import RUN --model-file PATH`."
            )
        size = sum(file.size_bytes or 0 for file in weights)
        if sizes[name] and not 0 <= size - sizes[name] <= MAX_METADATA_BYTES:
            self._say(
                f"warning: {weights[0].name} has {size:,} bytes, but llama-bench measured "
                f"{sizes[name]:,} bytes of weights. Is it the right file?"
            )
        return name

    def _declare(self, old: Run, rows: list[Row], declared: Declared) -> None:
        """A journal is never rewritten: a copy that says more takes its place."""
        old_id = old.header.id
        run = make_run(rows, declared.over(Declared.of(old)), self._config, replaces=old_id)
        said = {"rig", "setup", "started_at"}
        is_same = run.header.model_dump(include=said) == old.header.model_dump(include=said)
        if is_same or declared == Declared():
            self._plan.runs.setdefault(old_id, ImportedRun(old.header, "unchanged"))
            return
        run_id = run.header.id
        # In this order, a crash at any step leaves what the same command can finish.
        if reviews := self._reviews[old_id]:
            self._reviews[run_id] = reviews
            self._plan.writes.append(partial(append_reviews, self._home, run_id, reviews))
        self._store(run, ImportedRun(run.header, "declared", replaces=old_id))
        self._replaced[old_id] = run_id
        exclusion = Exclusion(reason=REPLACED_BY + run_id)
        self._plan.writes.append(partial(append_reviews, self._home, old_id, [exclusion]))

    def _store(self, run: Run, imported: ImportedRun) -> None:
        def write() -> None:
            assert run.end
            self._home.make(self._home.runs)
            content = encode([run.header, *run.samples.values(), run.end])
            write_whole(journal_path(self._home, run.header.id), content)

        self._runs[run.header.id] = run
        self._plan.runs[run.header.id] = imported
        self._plan.writes.append(write)

    def _name_twins(self) -> None:
        """Twins are runs that repeat a test on the same recorded setup."""
        tests: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for run_id, run in self._runs.items():
            if run_id not in self._replaced and exclusion_reason(self._reviews[run_id]) is None:
                key = setup_key(run.header)
                for row in rows_of(run):
                    tests[key, row.metric, row.case].append(run_id)
        for group in {tuple(group) for group in tests.values() if len(group) > 1}:
            for run_id in self._plan.runs.keys() & set(group):
                imported = self._plan.runs[run_id]
                imported.twins = sorted({*imported.twins, *group} - {run_id})


def _model_name(rows: list[Row]) -> str:
    model = recorded_setup(rows[0].recorded, None).model
    return model.name if model else ""
