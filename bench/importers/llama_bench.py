"""Adding llama-bench's results to a site: each measurement once, and none in another's place."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.analysis.guard import setup_key
from bench.config import Config
from bench.engines.identity import public_name
from bench.errors import BenchError
from bench.files import Home, write_whole
from bench.importers.plan import Imported, Plan
from bench.importers.rows import Row
from bench.importers.runs import Declared, make_run, rows_of, split
from bench.importers.setups import PROGRAM, recorded_setup
from bench.records import Exclusion, Review
from bench.store.journal import Run, journal_path, read_journal
from bench.store.lines import MAX_RECORD_BYTES, encode
from bench.store.reviews import append_reviews, read_reviews, review_path

REPLACED_BY = "Imported again, with more declared, as run "
# Besides the weights that llama-bench counts, a GGUF file holds its tokenizer.
MAX_METADATA_BYTES = 64 * 2**20


class Importer:
    def __init__(self, home: Home, config: Config, plan: Plan, say: Callable[[str], None]) -> None:
        self._home, self._config, self._plan, self._say = home, config, plan, say
        self._runs: dict[str, Run] = {}
        self._reviews: dict[str, list[Review]] = defaultdict(list)
        self._replaced: dict[str, str] = {}
        for path in sorted(home.runs.glob("*.jsonl")):
            with path.open("rb") as file:
                header = file.readline(MAX_RECORD_BYTES)
            if f'"imported_from":"{PROGRAM}"'.encode() in header:
                self._runs[path.stem] = read_journal(path)
                self._reviews[path.stem] = read_reviews(review_path(home, path.stem))
                if (reason := self._excluded(path.stem) or "").startswith(REPLACED_BY):
                    self._replaced[path.stem] = reason.removeprefix(REPLACED_BY)

    def find(self, prefix: str) -> str | None:
        """The imported run of that name, or the one that has since taken its place."""
        found = [run for run in self._runs if run.startswith(prefix.lower())]
        if len(found) > 1:
            raise BenchError(f"'{prefix}' fits {len(found)} runs. Type more of the id.")
        run_id = found[0] if found else None
        while self._replaced.get(run_id or "") in self._runs:
            run_id = self._replaced[run_id or ""]
        return run_id

    def add(
        self, files: Mapping[Path, list[Row]], run_ids: Iterable[str], declared: Declared
    ) -> None:
        holders: dict[str, list[str]] = defaultdict(list)
        for run_id, run in self._runs.items():
            for row in () if run_id in self._replaced else rows_of(run):
                holders[row.identity].append(run_id)
        known = dict.fromkeys(run_ids)
        fresh: list[list[Row]] = []
        seen: set[str] = set()
        for path, read in files.items():
            rows = {row.identity: row for row in read}
            known |= {run_id: None for identity in rows for run_id in holders.get(identity, ())}
            new = [row for key, row in rows.items() if key not in holders and key not in seen]
            if not declared.day and any(row.at is None for row in new):
                raise BenchError(
                    f"{path} does not say when it was measured. Add --date YYYY-MM-DD."
                )
            fresh += split(new)
            seen |= rows.keys()
        earlier = {run_id: rows_of(self._runs[run_id]) for run_id in known}
        fitting = self._with_weights([*fresh, *earlier.values()], declared)
        for rows_of_run in fresh:
            run = make_run(rows_of_run, fitting(rows_of_run), self._config)
            self._store(run, Imported(run.header, "new"))
        for run_id, rows_of_run in earlier.items():
            self._declare(self._runs[run_id], rows_of_run, fitting(rows_of_run))
        self._name_twins()

    def _with_weights(
        self, runs: list[list[Row]], declared: Declared
    ) -> Callable[[list[Row]], Declared]:
        """`--model-file` is for the one model that the rows have, or for the one of its name."""
        if not declared.files:
            return lambda _: declared
        given = public_name(declared.files[0].name)
        sizes = {_model_name(rows): int(rows[0].recorded.get("model_size", 0)) for rows in runs}
        name = next(iter(sizes)) if len(sizes) == 1 else given
        if name not in sizes:
            raise BenchError(
                f"These results are of several models ({', '.join(sorted(sizes))}), and none is "
                f"called {given}. Import them without --model-file, then give each run its own: "
                "`bench import RUN --model-file PATH`."
            )
        size = sum(file.size_bytes or 0 for file in declared.files)
        if sizes[name] and not 0 <= size - sizes[name] <= MAX_METADATA_BYTES:
            self._say(
                f"warning: {declared.files[0].name} has {size:,} bytes, but llama-bench measured "
                f"{sizes[name]:,} bytes of weights. Is it the right file?"
            )
        return lambda rows: declared if _model_name(rows) == name else replace(declared, files=[])

    def _declare(self, old: Run, rows: list[Row], declared: Declared) -> None:
        """A journal is never rewritten: a copy that says more takes its place."""
        old_id = old.header.id
        run = make_run(rows, declared.over(Declared.of(old)), self._config, replaces=old_id)
        said = {"rig", "setup", "started_at"}
        is_same = run.header.model_dump(include=said) == old.header.model_dump(include=said)
        if is_same or declared == Declared():
            self._plan.runs.setdefault(old_id, Imported(old.header, "unchanged"))
            return
        run_id = run.header.id
        # In this order, a crash at any step leaves what the same command can finish.
        if reviews := self._reviews[old_id]:
            self._reviews[run_id] = reviews
            self._plan.writes.append(partial(append_reviews, self._home, run_id, reviews))
        self._store(run, Imported(run.header, "declared", replaces=old_id))
        self._replaced[old_id] = run_id
        exclusion = Exclusion(reason=REPLACED_BY + run_id)
        self._plan.writes.append(partial(append_reviews, self._home, old_id, [exclusion]))

    def _store(self, run: Run, imported: Imported) -> None:
        def write() -> None:
            assert run.end
            self._home.make(self._home.runs)
            content = encode([run.header, *run.samples.values(), run.end])
            write_whole(journal_path(self._home, run.header.id), content)

        self._runs[run.header.id] = run
        self._plan.runs[run.header.id] = imported
        self._plan.writes.append(write)

    def _excluded(self, run_id: str) -> str | None:
        exclusions = [review for review in self._reviews[run_id] if isinstance(review, Exclusion)]
        return exclusions[-1].reason if exclusions and not exclusions[-1].undone else None

    def _name_twins(self) -> None:
        tests: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for run_id, run in self._runs.items():
            if run_id not in self._replaced and self._excluded(run_id) is None:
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
