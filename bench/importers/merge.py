"""Merging what bench itself wrote: another machine's `results/`, or a backup."""

import re
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from bench.errors import BenchError
from bench.files import Home, write_whole
from bench.importers.plan import ImportedRun, ImportOutcome, ImportPlan
from bench.records import Review
from bench.store.backup import files_within, is_backup, private_files
from bench.store.journal import is_running, journal_path, read_journal
from bench.store.lines import whole_records
from bench.store.locks import writing
from bench.store.reviews import append_reviews, read_reviews, review_path

# Of another machine's results/, these are copied where the site lacks them.
_SHARED_FILES = ("notes", "corrected", "freshbench-seed.txt")
_KEEP_ONE = "Nothing was imported. Find out which is right, and move the other out of its folder."


def is_journal(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb'\{\s*"record":\s*"header"', file.read(64)))


def results_folder(folder: Path) -> Path | None:
    """The `results/` of a site, or the folder itself if it is one."""
    for candidate in (folder / "results", folder):
        if is_backup(candidate.parent) and candidate.name == "results":
            return candidate
        if any(candidate.glob("runs/*.jsonl")) or any(candidate.glob("reviews/*.jsonl")):
            return candidate
        if candidate.name == "results" and any(candidate.glob("notes/*.md")):
            return candidate
    return None


class Merger:
    """Adds to the plan whatever the site lacks. Nothing that the site holds is overwritten."""

    def __init__(self, home: Home, plan: ImportPlan) -> None:
        self._home, self._plan = home, plan
        # What the site will hold once the plan is carried out, so that two sources are also
        # checked against each other.
        self._longest: dict[str, Path] = {}
        self._reviews: dict[str, dict[str, Review]] = {}
        self._copies: dict[Path, Path] = {}  # Each new file of the site, and its source.

    def add_results(self, results: Path) -> None:
        for path in sorted(results.glob("truth/*/truth.json")):
            self._add_truth(path.parent)
        for path in sorted(results.glob("runs/[!.]*.jsonl")):
            self._add_journal(path)
        for path in sorted(results.glob("reviews/[!.]*.jsonl")):
            self._add_reviews(path)
        for name, path in _other_files(results).items():
            self._add_file(name, path)

    def add_journal(self, path: Path) -> None:
        """One journal, with its reviews if it still lies in its `results/`."""
        reviews = path.resolve().parent.parent / "reviews" / f"{self._add_journal(path)}.jsonl"
        if path.resolve().parent.name == "runs" and reviews.is_file():
            self._add_reviews(reviews)

    def _add_journal(self, path: Path) -> str:
        header = read_journal(path).header
        header.recipe.cases.clear()  # The plan keeps every header, and these are most of one.
        target = journal_path(self._home, header.id)
        outcome: ImportOutcome = "extended" if target.exists() else "new"
        if _goes_further(path, self._longest.get(header.id, target), header.id):
            if is_running(self._home, header.id):
                raise BenchError(f"Run {header.id} is being written here. Wait for it to finish.")
            self._longest[header.id] = path
            self._plan.runs[header.id] = ImportedRun(header, outcome)
            self._plan.writes.append(partial(self._copy_journal, path, header.id))
        self._plan.runs.setdefault(header.id, ImportedRun(header, "unchanged"))
        return header.id

    def _copy_journal(self, path: Path, run_id: str) -> None:
        self._home.make(self._home.runs)
        target = journal_path(self._home, run_id)
        # A run that is here already may have been resumed since it was checked.
        with writing(self._home, run_id) if target.exists() else nullcontext():
            if _goes_further(path, target, run_id):
                write_whole(target, whole_records(path))

    def _add_reviews(self, path: Path) -> None:
        run_id = path.stem
        if not re.fullmatch(r"[0-9a-f]{12}", run_id):
            raise BenchError(f"{path} is not named after a run. Move it out of that folder.")
        target = review_path(self._home, run_id)
        if run_id not in self._reviews:
            self._reviews[run_id] = {review.id: review for review in read_reviews(target)}
        known, new = self._reviews[run_id], []
        for review in read_reviews(path):
            if review.id not in known:
                known[review.id] = review
                new.append(review)
            elif known[review.id] != review:
                raise BenchError(
                    f"Review {review.id} says one thing in {path} and another in {target}. "
                    f"{_KEEP_ONE}"
                )
        if new:
            self._plan.reviews += len(new)
            self._plan.writes.append(partial(append_reviews, self._home, run_id, new))

    def _add_truth(self, folder: Path) -> None:
        # `truth.json` goes last, because a folder without it is not a freeze.
        for source in (*sorted(folder.glob("replies/[!.]*")), folder / "truth.json"):
            target = self._home.truth / source.relative_to(folder.parent)
            held = self._copies.get(target, target)
            is_new = not held.exists()
            if is_new:
                self._add_copy(source, target)
            if source.name != "truth.json":
                continue  # Both machines may have fetched a reply since. No answer rests on it.
            if is_new:
                self._plan.truths.append(folder.name)
            elif held.read_bytes().split() != source.read_bytes().split():
                raise BenchError(f"{source} and {held} are one freeze, but differ. {_KEEP_ONE}")

    def _add_file(self, name: str, source: Path) -> None:
        target = self._home.root / name
        held = self._copies.get(target, target)
        if not held.exists():
            self._add_copy(source, target)
            self._plan.restored.append(name)
        elif held.read_bytes().splitlines() != source.read_bytes().splitlines():
            self._plan.differing.append(name)

    def _add_copy(self, source: Path, target: Path) -> None:
        self._copies[target] = source
        self._plan.writes.append(partial(self._copy, source, target))

    def _copy(self, source: Path, target: Path) -> None:
        self._home.make(target.parent)
        write_whole(target, source.read_bytes())


def _other_files(results: Path) -> dict[str, Path]:
    """What there is besides runs, reviews and freezes, by its path within a site."""
    if not is_backup(results.parent):
        shared = files_within(results, [results / name for name in _SHARED_FILES])
        return {f"results/{name}": path for name, path in shared.items()}
    files = {}
    for name, path in private_files(Home(results.parent)).items():
        is_merged = name.startswith(("results/runs/", "results/reviews/", "results/truth/"))
        if not is_merged or name == "results/truth/last":
            files[name] = path
    return files


def _goes_further(path: Path, held: Path, run_id: str) -> bool:
    """Whether `path` continues `held`. It is an error if neither starts with the other."""
    theirs, ours = whole_records(path), whole_records(held) if held.exists() else b""
    if ours.startswith(theirs):
        return False
    if theirs.startswith(ours):
        return True
    pairs = zip(theirs.split(b"\n"), ours.split(b"\n"), strict=False)
    line = next(number for number, (one, other) in enumerate(pairs, start=1) if one != other)
    raise BenchError(
        f"Run {run_id} has conflicting content: {path} and {held} differ from line {line} on. "
        f"{_KEEP_ONE}"
    )
