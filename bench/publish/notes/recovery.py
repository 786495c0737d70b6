"""Published pages whose note is no longer where it was.

Git does not track notes, so a clone or `git clean` leaves a page without its file. That must not
take the words off the page. Either the owner renamed the file, or it is written again.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher
from typing import get_args

from bench.edition import Edition, LanguageCode, Note
from bench.files import Home, write_whole
from bench.publish.notes.files import NoteFile, Notes, chosen_runs_of, note_path, split_file_name
from bench.publish.notes.front_matter import write_front_matter
from bench.publish.notes.quotes import unresolved_text
from bench.publish.plan.run_index import RunIndex
from bench.site.addresses import RESERVED

MIN_SAME_WORDS = 0.5  # Of a renamed note, the share that must be as it was published.


def find_renames(
    editions: Mapping[str, Edition], notes: Mapping[str, Notes], index: RunIndex
) -> dict[str, str]:
    """Map each article that has lost its note to the new name under which that note now stands."""
    renames: dict[str, str] = {}
    for page, edition in editions.items():
        # A translation that was left behind names no runs, and so does not hold the page.
        is_held = page in notes and (notes[page].chosen or notes[page].fault)
        if edition.anchors or edition.withdrawal or is_held:
            continue
        for name, candidate in notes.items():
            is_free = name not in (*editions, *renames.values(), *RESERVED)
            if is_free and _is_same_article(edition, candidate, index):
                renames[page] = name
                break
    return renames


def move_notes(home: Home, notes: Notes, page: str) -> None:
    """Give note files to another page, unless it has one in their language already."""
    for path in notes.paths:
        _, language = split_file_name(path)
        target = note_path(home, page, language)
        if not target.exists():
            path.rename(target)


def recover_notes(home: Home, edition: Edition, notes: Notes) -> Iterator[str]:
    """Write the page's missing note files again from its edition, and tell of each."""
    present = {file.language for file in notes.files}
    if edition.withdrawal or notes.fault or present >= set(get_args(LanguageCode)):
        return
    missing = [note for note in edition.notes if note.language not in present]
    if not present and not edition.notes:
        missing = [Note()]  # The file may have had front matter only.
    given = {key for file in notes.files for key in file.front_matter}
    for note in missing:
        path = note_path(home, edition.page, note.language)
        text = note_source(edition, note, given)
        given = {"date", "runs", "show_text"}  # These stand in one of a page's files only.
        if text:
            home.make(home.notes)
            write_whole(path, text)
            yield (
                f"{path} was missing, and is recovered from the published page. "
                "To take its words off the page, empty the file and approve."
            )


def note_source(edition: Edition, note: Note, given: Collection[str] = ()) -> str:
    """The file that gives a published note again, without the keys that are `given` in others."""
    names_runs = not edition.anchors and "runs" not in given and "comparisons" not in given
    front_matter = write_front_matter(
        note.title,
        None if "date" in given else edition.dated,
        chosen_runs_of(edition) if names_runs else (),
        show_text="show_text" not in given and _shows_private_text(edition),
    )
    text = unresolved_text(note)
    if not front_matter and text.startswith("---"):  # A rule, which must not open front matter.
        front_matter = "---\n---\n"
    return f"{front_matter}{text}\n" if text else front_matter


def _shows_private_text(edition: Edition) -> bool:
    cases = [case for part in edition.results if part.confidential for case in part.cases]
    return any(case.question for case in cases)


def _is_same_article(edition: Edition, notes: Notes, index: RunIndex) -> bool:
    # After a correction, the page shows a rerun of the run that its note names.
    setups = {index.keys.get(run) for run in edition.runs}
    runs = [run for run, setup in index.keys.items() if setup in setups]
    runs += [series.setup_id for series in edition.all_series]  # The id of its first run.
    named = [prefix for chosen in notes.chosen for prefix in chosen.runs]
    if not any(run.startswith(prefix) for run in runs for prefix in named):
        return False
    if not edition.notes:
        return all(any(run.startswith(prefix) for run in runs) for prefix in named)
    return any(_is_same_text(note, file) for note in edition.notes for file in notes.files)


def _is_same_text(note: Note, file: NoteFile) -> bool:
    published, written = _words(note.title, note.markdown), _words(file.title, file.body)
    return SequenceMatcher(None, published, written).ratio() >= MIN_SAME_WORDS


def _words(title: str | None, markdown: str) -> list[str]:
    return re.sub(r"\{\{.*?\}\}", " ", f"{title or ''} {markdown}").split()
