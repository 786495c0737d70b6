"""`results/notes/`: the owner's words for a page, and the articles that they define."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path, PurePath
from typing import Any, get_args

from bench.edition import Edition, LanguageCode
from bench.errors import BenchError
from bench.files import Home, read_text
from bench.publish.notes.front_matter import ChosenRuns, read_front_matter
from bench.publish.scrubbing import PageScrubber, Secrets
from bench.site.addresses import slug

MAX_NOTE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class NoteFile:
    path: Path
    language: LanguageCode | None
    body: str
    first_line: int = 1  # Of the body.
    front_matter: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str | None:
        return self.front_matter.get("title")


@dataclass(frozen=True)
class Notes:
    """One page's notes in all languages. `fault` says why they could not be read."""

    files: tuple[NoteFile, ...] = ()
    chosen: tuple[ChosenRuns, ...] = ()  # Any make the page an article.
    dated: date | None = None
    show_text: bool = False
    fault: str | None = None
    paths: tuple[Path, ...] = ()

    @property
    def defining_path(self) -> Path | None:
        """The file that names the runs."""
        for file in self.files:
            if "runs" in file.front_matter or "comparisons" in file.front_matter:
                return file.path
        return None


def read_notes(home: Home, published: Collection[str], secrets: Secrets) -> dict[str, Notes]:
    """By page. A file's name is scrubbed to make the page's, unless that is `published` already."""
    scrubber = PageScrubber(secrets)
    paths: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(home.notes.glob("*")):
        if path.suffix.lower() == ".md" and not path.name.startswith("."):
            name, _ = split_file_name(path)
            page = name if name in published else slug(scrubber.text(name))
            paths[page].append(path)
    notes = {}
    for page, own_paths in paths.items():
        try:
            notes[page] = _read_page_notes(tuple(own_paths))
        except BenchError as error:
            notes[page] = Notes(fault=str(error), paths=tuple(own_paths))
    return notes


def note_path(home: Home, page: str, language: LanguageCode | None) -> Path:
    return home.notes / (f"{page}.{language}.md" if language else f"{page}.md")


def split_file_name(path: PurePath) -> tuple[str, LanguageCode | None]:
    """Split "Speed.tr.md" into "speed" and "tr"."""
    stem = unicodedata.normalize("NFC", path.stem).lower()
    for language in get_args(LanguageCode):
        if stem.endswith(f".{language}"):
            return stem.removesuffix(f".{language}"), language
    return stem, None


def chosen_runs_of(article: Edition) -> tuple[ChosenRuns, ...]:
    """What a note would have to say to define this published article."""
    chosen = []
    for part in article.results:
        baselines = {ratio.baseline for ratio in part.ratios}
        rows = sorted(part.series, key=lambda series: series.key not in baselines)
        runs = tuple(run for series in rows for run in series.runs)
        variables = tuple(part.varies.split(", ")) if len(rows) > 1 else ()
        if runs:
            chosen.append(ChosenRuns(part.section, runs, variables))
    return tuple(chosen)


def _read_page_notes(paths: tuple[Path, ...]) -> Notes:
    files = tuple(_read_note(path) for path in paths)
    if len({file.language for file in files}) < len(files):
        names = " and ".join(str(path) for path in paths)
        raise BenchError(f"{names} are for one page and language. Keep one.")

    runs, variables = _agreed(files, "runs"), _agreed(files, "varies")
    if variables and not runs:
        raise BenchError(f"{paths[0]}: `varies` needs `runs`, the runs to compare.")
    chosen = _agreed(files, "comparisons") or ()
    if runs:
        chosen = (ChosenRuns("", runs, variables or ()), *chosen)
    dated = _agreed(files, "date")
    if dated and not chosen:
        raise BenchError(f"{paths[0]}: `date` is for an article, which needs `runs`.")
    return Notes(files, chosen, dated, bool(_agreed(files, "show_text")), paths=paths)


def _agreed(files: tuple[NoteFile, ...], key: str) -> Any:
    """The value that the files give to a key, or None. They must not contradict each other."""
    saying = [file for file in files if file.front_matter.get(key) is not None]
    if len({file.front_matter[key] for file in saying}) > 1:
        names = " and ".join(str(file.path) for file in saying)
        raise BenchError(f"{names} disagree on `{key}`. Give it in one of them only.")
    return saying[0].front_matter[key] if saying else None


def _read_note(path: Path) -> NoteFile:
    text = unicodedata.normalize("NFC", read_text(path))
    if len(text) > MAX_NOTE_CHARACTERS:
        raise BenchError(f"{path} is over the limit of {MAX_NOTE_CHARACTERS:,} characters.")
    lines = text.split("\n")
    start = _next_line_with_text(lines, 0)
    front_matter = {}
    if start < len(lines) and lines[start].strip() == "---":
        end = _closing_line(path, lines, start)
        blank_lines = "\n" * (start + 1)  # So that a fault is reported at its line in the file.
        front_matter = read_front_matter(path, blank_lines + "\n".join(lines[start + 1 : end]))
        start = _next_line_with_text(lines, end + 1)
    _, language = split_file_name(path)
    return NoteFile(path, language, "\n".join(lines[start:]).rstrip(), start + 1, front_matter)


def _next_line_with_text(lines: list[str], start: int) -> int:
    while start < len(lines) and not lines[start].strip():
        start += 1
    return start


def _closing_line(path: Path, lines: list[str], opening: int) -> int:
    for number in range(opening + 1, len(lines)):
        if lines[number].rstrip() in ("---", "..."):
            return number
    raise BenchError(f"{path}, line {opening + 1}: close the front matter with a --- line.")
