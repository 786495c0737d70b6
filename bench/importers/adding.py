"""Adding imported results to a site: each measurement once, and none in another's place.

A journal is never rewritten. When more is known about a run, a copy that says so takes its place,
and the earlier run is excluded.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

from bench.analysis.guard import setup_key
from bench.analysis.naming import subject_name
from bench.config import Config
from bench.engines.identity import public_name
from bench.errors import BenchError, Say
from bench.files import Home, write_whole
from bench.importers.plan import ImportedRun, ImportPlan
from bench.importers.results import (
    TABLE,
    ImportedResult,
    fingerprint,
    identity,
    is_same,
    reader_version,
)
from bench.importers.runs import Declared, make_run, recorded_setup, results_of, split_into_runs
from bench.records import Exclusion, ModelFile, Review, digest
from bench.store.journal import Run, journal_path, read_journal
from bench.store.lines import MAX_RECORD_BYTES, encode
from bench.store.reviews import append_reviews, exclusion_reason, read_reviews, review_path

# Besides the weights that llama-bench counts, a GGUF file holds its tokenizer.
MAX_METADATA_BYTES = 64 * 2**20

_REPLACED = re.compile(r"Imported again(?:, with more declared,)? as run (\w+)")

Results = list[ImportedResult]


class Importer:
    """Plans the writes. Its fields describe the site as it will be after them."""

    def __init__(self, home: Home, config: Config, plan: ImportPlan, say: Say) -> None:
        self._home, self._config, self._plan, self._say = home, config, plan, say
        self._runs: dict[str, Run] = {}  # Only the imported ones.
        self._results: dict[str, Results] = {}
        self._reviews: dict[str, list[Review]] = defaultdict(list)
        self._replaced_by: dict[str, str] = {}
        for path in sorted(home.runs.glob("[!.]*.jsonl")):
            if _is_imported(path):
                self._load(path)

    def _load(self, path: Path) -> None:
        run_id = path.stem
        self._runs[run_id] = read_journal(path)
        self._results[run_id] = results_of(self._runs[run_id])
        self._reviews[run_id] = read_reviews(review_path(self._home, run_id))
        replaced = _REPLACED.fullmatch(exclusion_reason(self._reviews[run_id]) or "")
        if replaced:
            self._replaced_by[run_id] = replaced[1]

    def find(self, prefix: str) -> str | None:
        """The imported run of that name, or the one that has since taken its place."""
        found = [run_id for run_id in self._runs if run_id.startswith(prefix.lower())]
        if len(found) > 1:
            raise BenchError(f"'{prefix}' fits {len(found)} runs. Type more of the id.")
        if not found:
            return None
        run_id = found[0]
        while self._replaced_by.get(run_id) in self._runs:
            run_id = self._replaced_by[run_id]
        return run_id

    def add(
        self, files: Mapping[Path, Results], named: Collection[str], declared: Declared
    ) -> None:
        """Make runs of the new results, and apply `declared` to the runs that hold the others.

        The `named` runs are read anew, whether or not anything is declared.
        """
        new_runs, earlier = self._sort_out(files, has_day=bool(declared.day))
        for run_id in named:
            earlier.setdefault(run_id, self._results[run_id])
        edited = self._apply_table_edits(new_runs, earlier)
        weighed_model = None
        if declared.files:
            weighed_model = self._model_of(declared.files, [*new_runs, *earlier.values()])

        def declared_for(results: Results) -> Declared:
            if _model_name(results) != weighed_model:
                return replace(declared, files=[])
            return declared

        for results in new_runs:
            run = make_run(results, declared_for(results), self._config)
            self._store(run, ImportedRun(run.header, "new"))
        for run_id, results in earlier.items():
            read_anew = run_id in named or run_id in edited
            self._update(self._runs[run_id], results, declared_for(results), read_anew)
        self._name_twins()

    def drop_duplicates(self) -> None:
        """Keep one of the runs that two machines, or two versions, made of the same results.

        The one from the earlier reader stays, since published pages may name it.
        """
        alike: dict[object, list[str]] = defaultdict(list)
        for run_id in filter(self._counts, self._runs):
            if self._results[run_id]:
                alike[tuple(map(fingerprint, self._results[run_id]))].append(run_id)
        for group in alike.values():
            group.sort(key=lambda run_id: (reader_version(self._results[run_id][0]), run_id))
            for kept, extra in combinations(group, 2):
                if self._counts(kept) and self._counts(extra) and self._are_one(kept, extra):
                    self._copy_reviews(extra, kept)
                    self._exclude(extra, kept)
                    self._say(f"Run {extra} holds the same results as {kept}, so it is excluded.")

    def _are_one(self, first: str, second: str) -> bool:
        if Declared.of(self._runs[first]) != Declared.of(self._runs[second]):
            return False
        return all(map(is_same, self._results[first], self._results[second]))

    def _counts(self, run_id: str) -> bool:
        return run_id not in self._replaced_by and exclusion_reason(self._reviews[run_id]) is None

    def _current_results(self) -> dict[str, Results]:
        """By run, for those that no other has replaced."""
        return {run: held for run, held in self._results.items() if run not in self._replaced_by}

    def _sort_out(
        self, files: Mapping[Path, Results], has_day: bool
    ) -> tuple[list[Results], dict[str, Results]]:
        """The results that no run holds yet, split into runs, and the runs that hold the others.

        Those runs come with all their results, as they were read now if the files have them.
        """
        held: dict[object, list[tuple[str, int]]] = defaultdict(list)
        for run_id, results in self._current_results().items():
            for position, result in enumerate(results):
                held[fingerprint(result)].append((run_id, position))

        new_runs: list[Results] = []
        earlier: dict[str, Results] = {}
        seen: set[str] = set()
        for path, results in files.items():
            new = []
            for result in results:
                if identity(result) in seen:
                    continue
                seen.add(identity(result))
                is_held = False
                for run_id, position in held.get(fingerprint(result), ()):
                    if is_same(self._results[run_id][position], result):
                        earlier.setdefault(run_id, list(self._results[run_id]))[position] = result
                        is_held = True
                if not is_held:
                    new.append(result)
            if not has_day and any(result.at is None for result in new):
                raise BenchError(
                    f"{path} does not say when it was measured. Add --date YYYY-MM-DD."
                )
            new_runs += split_into_runs(new)
        return new_runs, earlier

    def _apply_table_edits(self, new_runs: list[Results], earlier: dict[str, Results]) -> set[str]:
        """Move a table's new rows into the run of the same day and setup, if there is one.

        An owner who corrects a value in a table and imports it again means to replace that value.
        Returns the runs that gained or changed a row.
        """
        by_setup: dict[str, list[str]] = defaultdict(list)
        for run_id, results in self._current_results().items():
            if results and results[0].origin == TABLE and self._counts(run_id):
                by_setup[digest(results[0].recorded)].append(run_id)
        edits = Counter(digest(results[0].recorded) for results in new_runs)
        edited = set()
        for results in list(new_runs):
            setup = digest(results[0].recorded)
            if len(by_setup[setup]) == 1 and edits[setup] == 1:
                [run_id] = by_setup[setup]
                rows = [*earlier.get(run_id, self._results[run_id]), *results]
                earlier[run_id] = list({(row.metric, row.case): row for row in rows}.values())
                new_runs.remove(results)
                edited.add(run_id)
        return edited

    def _model_of(self, weights: list[ModelFile], runs: list[Results]) -> str:
        """`--model-file` is for the one model that the results have, or for the one of its name."""
        given = public_name(weights[0].name)
        sizes = {_model_name(run): int(run[0].recorded.get("model_size", 0)) for run in runs}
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

    def _update(self, old: Run, results: Results, declared: Declared, read_anew: bool) -> None:
        """Replace a run if the owner has declared more, or asked for it to be read anew."""
        old_id = old.header.id
        run = make_run(results, declared.over(Declared.of(old)), self._config, replaces=old_id)
        differs = _claims(run, results) != _claims(old, self._results[old_id])
        if not (differs and (read_anew or _declares_more(declared, old, run))):
            self._plan.runs.setdefault(old_id, ImportedRun(old.header, "unchanged"))
            if differs:
                self._plan.read_otherwise.append(old_id)
            return
        # In this order, a crash at any step leaves what the same command can finish.
        self._copy_reviews(old_id, run.header.id)
        self._store(run, ImportedRun(run.header, "declared", replaces=old_id))
        self._exclude(old_id, run.header.id)

    def _copy_reviews(self, source: str, target: str) -> None:
        known = {review.id for review in self._reviews[target]}
        reviews = [review for review in self._reviews[source] if review.id not in known]
        if reviews:
            self._reviews[target] += reviews
            self._plan.writes.append(partial(append_reviews, self._home, target, reviews))

    def _exclude(self, run_id: str, replacement: str) -> None:
        self._replaced_by[run_id] = replacement
        exclusion = Exclusion(reason=f"Imported again as run {replacement}")
        self._plan.writes.append(partial(append_reviews, self._home, run_id, [exclusion]))

    def _store(self, run: Run, imported: ImportedRun) -> None:
        def write() -> None:
            assert run.end
            self._home.make(self._home.runs)
            content = encode([run.header, *run.samples.values(), run.end])
            write_whole(journal_path(self._home, run.header.id), content)

        self._runs[run.header.id] = run
        self._results[run.header.id] = results_of(run)
        self._plan.runs[run.header.id] = imported
        self._plan.writes.append(write)

    def _name_twins(self) -> None:
        """Twins are runs that repeat a test on the same recorded setup."""
        by_test: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for run_id in filter(self._counts, self._runs):
            key = setup_key(self._runs[run_id].header)
            for result in self._results[run_id]:
                by_test[key, result.metric, result.case].append(run_id)
        for twins in {tuple(group) for group in by_test.values() if len(group) > 1}:
            for run_id in self._plan.runs.keys() & set(twins):
                imported = self._plan.runs[run_id]
                imported.twins = sorted({*imported.twins, *twins} - {run_id})


def _is_imported(journal: Path) -> bool:
    """Told without parsing the header, which may hold thousands of questions."""
    with journal.open("rb") as file:
        return b'"imported_from":"' in file.readline(MAX_RECORD_BYTES)


def _claims(run: Run, results: Results) -> object:
    """What a run says, without the descriptions that change with each version of bench."""
    header = run.header
    figures = [(result.metric, result.case, result.mean, result.count) for result in results]
    return header.rig, header.setup, header.started_at, figures


def _declares_more(declared: Declared, old: Run, new: Run) -> bool:
    if Declared.of(new) != Declared.of(old):
        return True
    # The rig is the same, but its table in bench.toml may have been corrected.
    return bool(declared.rig) and new.header.setup.hardware != old.header.setup.hardware


def _model_name(results: Results) -> str:
    return subject_name(recorded_setup(results[0]))
