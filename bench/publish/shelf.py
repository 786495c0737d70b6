"""`results/published/`: the approved editions, and the index that vouches for them.

Replacing the index is the one step that publishes. New editions are first written beside their
pages as `PAGE.next`, and moved into place afterwards; a reader takes whichever file the index
names by hash. So a crash at any moment leaves the old state or the new.

The build imports this module, which therefore stays clear of the database.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from bench.edition import EDITION_FORMAT, Edition, PageName, Public
from bench.errors import BenchError, Refused
from bench.files import Home, read_text, write_whole

INDEX_FORMAT = 1
_RESTORE = "Restore it, for example with `git restore results/published`"
# In `edition_text`, a list ends at the indentation where it began, and no string spans lines.
_FIGURES = re.compile(r'"figures": \[(\n +) \{')


class Index(Public):
    format: int = INDEX_FORMAT
    pages: dict[PageName, str] = {}  # The SHA-256 of each edition.
    files: dict[str, str] = {}  # The same for the owner's own files, by path within the site.
    allowed: list[str] = []  # Published values that look private and are not.


@dataclass(frozen=True)
class Shelf:
    index: Index
    stored: Mapping[str, Edition]  # By page. A withdrawn one still has figures, to compare against.
    outlines: Mapping[str, Edition]  # The same without figures, which are most of the reading.

    @cached_property
    def editions(self) -> list[Edition]:
        """What the site shows."""
        return [shown(edition) for edition in self.stored.values()]

    @property
    def allowed(self) -> list[str]:
        return self.index.allowed


class _OnDemand(Mapping[str, Edition]):
    """Parses a page when it is first asked for."""

    def __init__(self, texts: dict[str, str], parse: Callable[[str, str], Edition]) -> None:
        self._texts, self._parse = texts, parse
        self._parsed: dict[str, Edition] = {}

    def __getitem__(self, page: str) -> Edition:
        if page not in self._parsed:
            self._parsed[page] = self._parse(page, self._texts[page])
        return self._parsed[page]

    def __contains__(self, page: object) -> bool:
        return page in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


def _without_figures(text: str) -> str:
    parts, done = [], 0
    for found in _FIGURES.finditer(text):
        parts.append(text[done : found.start(1)])
        done = text.index(f"{found[1]}]", found.end())
    return "".join([*parts, text[done:]])


def shown(edition: Edition) -> Edition:
    """Of a withdrawn page, only the notice."""
    if not edition.withdrawal:
        return edition
    kept = ("page", "kind", "suite", "varies", "corrections", "approval", "withdrawal")
    return Edition(**{name: getattr(edition, name) for name in kept})


def edition_text(edition: Edition) -> str:
    # Leaving defaults out keeps a draft's digest the same when a later version adds a field.
    body = edition.model_dump_json(indent=1, exclude_defaults=True, exclude={"format"})
    return f'{{\n "format": {edition.format},{body[1:]}\n'


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def read_shelf(home: Home) -> Shelf:
    """Every approved edition. Refuses if one was edited, deleted or added outside bench."""
    while True:
        index = read_index(home)
        try:
            return _verified(home, index)
        except Refused:
            if read_index(home) == index:  # Otherwise an approval overtook us.
                raise


def read_index(home: Home) -> Index:
    path = _index_path(home)
    # The list is written after the index, so it is looked for first.
    pages = read_text(_list_path(home)).split() if _list_path(home).exists() else []
    if not path.exists():
        if pages:
            raise Refused(
                f"{path} was deleted outside bench, though pages are published: "
                f"{', '.join(pages)}. {_RESTORE}. To start afresh instead, and lose their "
                f"corrections, remove {home.published} and {_list_path(home)}."
            )
        return Index()
    try:
        content = json.loads(read_text(path))
        if content["format"] > INDEX_FORMAT:
            raise _too_new(path)
        seal = content.pop("seal")
        if seal == _seal(content):
            return Index.model_validate(content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise Refused(f"{path} was changed outside bench. {_RESTORE}.")


def _verified(home: Home, index: Index) -> Shelf:
    for path in home.published.glob("*.json"):
        if path.stem not in index.pages and path != _index_path(home):
            raise Refused(
                f"The page '{path.stem}' is not in {_index_path(home)}, which lists all that was "
                f"approved. {_RESTORE}, or remove {path}."
            )
    texts = {page: _approved_text(home, page, sha) for page, sha in index.pages.items()}

    def parse(page: str, text: str) -> Edition:
        try:
            return Edition.model_validate_json(text)
        except ValidationError:
            raise _too_new(home.published / f"{page}.json") from None

    outlines = _OnDemand(texts, lambda page, text: parse(page, _without_figures(text)))
    return Shelf(index, _OnDemand(texts, parse), outlines)


def _approved_text(home: Home, page: str, approved: str) -> str:
    path = home.published / f"{page}.json"
    # The staged file may be moved into place between two looks, hence the third.
    for candidate in (path, path.with_suffix(".next"), path):
        if (text := _text_if(candidate, approved)) is not None:
            found = re.match(r'\{\s*"format": (\d+)', text)
            if not found or int(found[1]) > EDITION_FORMAT:
                raise _too_new(path)
            return text
    raise Refused(
        f"The page '{page}' was {'edited' if path.exists() else 'deleted'} outside bench: "
        f"{path}. {_RESTORE}, then change it with `bench approve` or `bench withdraw`."
    )


def _text_if(path: Path, sha: str) -> str | None:
    try:
        text = read_text(path)
    except BenchError:
        return None
    return text if sha256(text) == sha else None


def _too_new(path: Path) -> BenchError:
    return BenchError(f"{path} was written by a newer version of bench. Upgrade homelab-bench.")


def _seal(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True))


def _index_path(home: Home) -> Path:
    return home.published / "index.json"


def _list_path(home: Home) -> Path:
    """Outside the folder, to tell a folder that was deleted from a site that is new."""
    return home.published.with_suffix(".txt")


@contextmanager
def locked_shelf(home: Home) -> Iterator[Shelf]:
    """The shelf, which nobody else changes until the block ends."""
    from filelock import FileLock

    with FileLock(home.make(home.results) / "publish.lock"):
        shelf = read_shelf(home)
        _settle(home, shelf.index)
        yield shelf


def store(
    home: Home,
    shelf: Shelf,
    editions: Iterable[Edition],
    files: Mapping[str, str],
    allowed: Iterable[str],
) -> Index:
    """Publish editions, all or none, within `locked_shelf`. `files` and `allowed` are whole."""
    home.make(home.published)
    pages = dict(shelf.index.pages)
    for edition in editions:
        text = edition_text(edition)
        write_whole(home.published / f"{edition.page}.next", text)
        pages[edition.page] = sha256(text)
    index = Index(pages=pages, files=dict(files), allowed=sorted(set(allowed)))
    content = index.model_dump()
    sealed = content | {"seal": _seal(content)}
    text = json.dumps(sealed, indent=1, sort_keys=True, ensure_ascii=False)
    write_whole(_index_path(home), f"{text}\n")
    write_whole(_list_path(home), "".join(f"{page}\n" for page in sorted(pages)))
    _settle(home, index)
    return index


def _settle(home: Home, index: Index) -> None:
    """Move approved editions into place, and drop what an interrupted approval left."""
    for staged in list(home.published.glob("*.next")):
        if _text_if(staged, index.pages.get(staged.stem, "")) is None:
            staged.unlink()
        else:
            staged.replace(staged.with_suffix(".json"))
    for partial in list(home.published.rglob(".*.partial")):
        partial.unlink(missing_ok=True)
