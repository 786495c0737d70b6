"""`results/published/`: the approved editions, each with a receipt that vouches for it.

Every page, and every file of the owner's, has a receipt of its own. So two clones that approve
different things change different files, and git merges them.

One approval changes many files. It first writes them all into one, `approval.pending`, and that
is the step that publishes. Readers look through that file, so a crash at any moment leaves the old
state or the new.

The build imports this module, which therefore stays clear of the database.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from filelock import FileLock
from pydantic import ConfigDict, Field, TypeAdapter

from bench.edition import EDITION_FORMAT, Edition, Public
from bench.errors import BenchError, Refused
from bench.files import Home, read_text, write_whole
from bench.upgrade.editions import read_edition
from bench.upgrade.published import receipts_in_index, staged_edition

STORE_FORMAT = 2
INDEX = "index.json"
RECEIPTS = "receipts"
PENDING = "approval.pending"

_MARKER_TEXT = (
    "Pages are published in published/. This file tells a deleted folder from a new site.\n"
)
_RESTORE = (
    "Restore it, for example with `git restore results/published`. After a merge, take a page's "
    "edition and its receipt from the same side"
)
_StoredName = Annotated[str, Field(pattern=r"^(receipts/)?[a-z0-9][a-z0-9.-]*\.json$")]
_Writes = dict[_StoredName, str | None]  # Each file's new text. None removes it.
_Sealed = TypeVar("_Sealed", bound=Public)


class Receipt(Public):
    """Says that a page's edition, or one of the owner's files, was approved with this content."""

    format: int = STORE_FORMAT
    kind: Literal["page", "file"]
    name: str  # The page, or the file's path from the site's root.
    sha256: str
    allowed: list[str] = []  # Values in it that look private and are not.
    text: str | None = None  # Of a text file, so that its next change can be shown as a diff.


class Index(Public):
    """Gives the folder's format. Anything else in it is for `bench.upgrade.published`."""

    model_config = ConfigDict(extra="allow")
    format: int = STORE_FORMAT


@dataclass(frozen=True)
class PublishedStore:
    index: Index | None = None  # None until the first approval.
    # By page. A withdrawn one still has its figures, so that they cannot come back changed unseen.
    editions: dict[str, Edition] = field(default_factory=dict)
    page_receipts: dict[str, Receipt] = field(default_factory=dict)
    file_receipts: dict[str, Receipt] = field(default_factory=dict)

    @cached_property
    def shown(self) -> list[Edition]:
        """What the site shows."""
        return [shown(edition) for edition in self.editions.values()]

    @property
    def allowed(self) -> set[str]:
        receipts = [*self.page_receipts.values(), *self.file_receipts.values()]
        return {value for receipt in receipts for value in receipt.allowed}

    def page_hash(self, page: str) -> str:
        """The hash of the page's edition, or an empty string if it has none."""
        receipt = self.page_receipts.get(page)
        return receipt.sha256 if receipt else ""


def shown(edition: Edition) -> Edition:
    """The edition as readers see it: of a withdrawn page, only its name and its notice."""
    if not edition.withdrawal:
        return edition
    naming = ("page", "former_pages", "kind", "dated", "varies")
    suite = ("suite", "suite_title", "suite_kind", "axes")
    notice = ("corrections", "approval", "withdrawal")
    return Edition(**{name: getattr(edition, name) for name in (*naming, *suite, *notice)})


def edition_text(edition: Edition) -> str:
    # Leaving defaults out keeps a draft's digest the same when a later version adds a field.
    body = edition.model_dump_json(indent=1, exclude_defaults=True, exclude={"format"})
    return f'{{\n "format": {edition.format},{body[1:]}\n'


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def read_published(home: Home) -> PublishedStore:
    """Read all that is approved. Refuses if something was edited, deleted or added by hand."""
    with ExitStack() as stack:
        if home.published.exists():
            with suppress(OSError):  # On a read-only disk, nobody else can be writing either.
                stack.enter_context(_lock(home))
        texts = _read_texts(home)
    return _verified(home, texts)


@contextmanager
def locked_store(home: Home) -> Iterator[PublishedStore]:
    """Give the store, which nobody else reads or changes until the block ends."""
    home.make(home.results)
    with _lock(home):
        store = _verified(home, _read_texts(home))
        _apply_pending(home)
        yield store


def restore_editions(home: Home, earlier_texts: Iterable[str]) -> list[str]:
    """Put back each edition that no longer matches its receipt, if its approved text is given.

    A commit of a hand edit leaves such a file, and so does git when it merges two editions.
    """
    by_hash = {sha256(text): text for text in earlier_texts}
    restored = []
    home.make(home.results)
    with _lock(home):
        texts = _read_texts(home)
        _, page_receipts, _ = _receipts(home, texts)
        for page, receipt in page_receipts.items():
            name = f"{page}.json"
            is_edited = name in texts and sha256(texts[name]) != receipt.sha256
            if is_edited and receipt.sha256 in by_hash:
                write_whole(home.published / name, by_hash[receipt.sha256])
                restored.append(page)
    return restored


def save(
    home: Home,
    store: PublishedStore,
    editions: Iterable[tuple[Edition, Iterable[str]]] = (),
    files: Iterable[Receipt] = (),
) -> None:
    """Publish editions and files, all or none. Call it within `locked_store`.

    Each edition comes with the values in it that look private and are not.
    """
    writes: _Writes = {}
    if store.index is None or store.index.format < STORE_FORMAT:
        # Every clone writes the same text here, so this never conflicts.
        index = (store.index or Index()).model_copy(update={"format": STORE_FORMAT})
        writes[INDEX] = _sealed_text(index)

    for edition, allowed in editions:
        text = edition_text(edition)
        page = Receipt(kind="page", name=edition.page, sha256=sha256(text), allowed=sorted(allowed))
        writes[f"{edition.page}.json"] = text
        writes[_receipt_name("page", edition.page)] = _sealed_text(page)
        for former in edition.former_pages:
            writes[f"{former}.json"] = None
            writes[_receipt_name("page", former)] = None

    for name in store.file_receipts:
        if not (home.root / name).exists():
            writes[_receipt_name("file", name)] = None
    for receipt in files:
        writes[_receipt_name("file", receipt.name)] = _sealed_text(receipt)

    write_whole(home.make(home.published) / PENDING, json.dumps(writes))
    _apply_pending(home)


def _lock(home: Home) -> FileLock:
    return FileLock(home.results / "publish.lock")


def _marker(home: Home) -> Path:
    return home.published.with_suffix(".txt")


def _receipt_name(kind: str, name: str) -> str:
    if kind == "page":
        return f"{RECEIPTS}/{name}.json"
    return f"{RECEIPTS}/file.{sha256(name)[:16]}.json"


def _read_pending(home: Home) -> _Writes:
    path = home.published / PENDING
    if not path.exists():
        return {}
    try:
        return TypeAdapter(_Writes).validate_json(read_text(path))
    except ValueError:
        raise _changed(path) from None


def _apply_pending(home: Home) -> None:
    """Carry out an approval that is written down, and clear up after one that was killed."""
    writes = _read_pending(home)
    for name, text in writes.items():
        if text is None:
            (home.published / name).unlink(missing_ok=True)
        else:
            write_whole(home.published / name, text)
    if writes and not _marker(home).exists():
        write_whole(_marker(home), _MARKER_TEXT)
    (home.published / PENDING).unlink(missing_ok=True)
    for partial in list(home.published.rglob(".*.partial")):
        partial.unlink(missing_ok=True)


def _read_texts(home: Home) -> dict[str, str]:
    """The text of each edition and receipt, and of the index, by its path within the folder."""
    texts = {}
    for path in [*home.published.glob("*.json"), *home.published.glob(f"{RECEIPTS}/*.json")]:
        if not path.name.startswith("."):
            texts[path.relative_to(home.published).as_posix()] = read_text(path)
    for name, text in _read_pending(home).items():
        if text is None:
            texts.pop(name, None)
        else:
            texts[name] = text
    return texts


def _verified(home: Home, texts: dict[str, str]) -> PublishedStore:
    if not texts and _marker(home).exists():
        raise Refused(
            f"{home.published} was deleted outside bench, though pages are published. Restore it, "
            "for example with `git restore results/published`. To start afresh instead, remove "
            f"{_marker(home)} too."
        )
    index, pages, files = _receipts(home, texts)
    editions = {}
    for page in sorted(name.removesuffix(".json") for name in texts if _is_edition(name)):
        name = f"{page}.json"
        editions[page] = _approved_edition(home.published / name, texts[name], pages.get(page))
    renamed = {former for edition in editions.values() for former in edition.former_pages}
    for page in pages:
        path = home.published / f"{page}.json"
        if page in renamed and page in editions:
            raise Refused(
                f"The page '{page}' was renamed in one clone and changed in another. Remove {path} "
                f"and {home.published / _receipt_name('page', page)}, and approve the change again."
            )
        if page not in renamed and page not in editions:
            raise Refused(f"The page '{page}' was deleted outside bench: {path}. {_RESTORE}.")
    return PublishedStore(index, editions, {page: pages[page] for page in editions}, files)


def _is_edition(name: str) -> bool:
    return name != INDEX and not name.startswith(f"{RECEIPTS}/")


def _receipts(
    home: Home, texts: dict[str, str]
) -> tuple[Index | None, dict[str, Receipt], dict[str, Receipt]]:
    """The index, and the receipts of pages and of files."""
    index = None
    if INDEX in texts:
        index = _unsealed(Index, home.published / INDEX, texts[INDEX])
    receipts = [Receipt(**fields) for fields in receipts_in_index(index)]
    for name, text in texts.items():
        if name.startswith(f"{RECEIPTS}/"):
            receipts.append(_unsealed(Receipt, home.published / name, text))
    pages = {receipt.name: receipt for receipt in receipts if receipt.kind == "page"}
    files = {receipt.name: receipt for receipt in receipts if receipt.kind == "file"}
    return index, pages, files


def _approved_edition(path: Path, text: str, receipt: Receipt | None) -> Edition:
    if receipt is None:
        raise Refused(
            f"The page '{path.stem}' has no receipt, so nothing says that it was approved. "
            f"Restore the folder with `git restore results/published`, or remove {path}."
        )
    if sha256(text) != receipt.sha256:
        text = staged_edition(path) or text
    if sha256(text) != receipt.sha256:
        raise Refused(
            f"The page '{path.stem}' was edited outside bench: {path}. {_RESTORE}. "
            "If the change is already committed, `bench mend` undoes it. "
            "Change a page with `bench approve` or `bench withdraw`."
        )
    stated = re.match(r'\{\s*"format": (\d+)', text)
    if stated and int(stated[1]) <= EDITION_FORMAT:
        with suppress(ValueError):
            return read_edition(text)
    raise _too_new(path)


def _sealed_text(model: Public) -> str:
    content = model.model_dump(exclude_none=True)
    content["seal"] = _seal(content)
    return json.dumps(content, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def _unsealed(kind: type[_Sealed], path: Path, text: str) -> _Sealed:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        content = json.loads(text)
        if content["format"] > STORE_FORMAT:
            raise _too_new(path)
        if content.pop("seal") == _seal(content):
            return kind.model_validate(content)
    raise _changed(path)


def _seal(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True))


def _changed(path: Path) -> Refused:
    return Refused(f"{path} was changed outside bench. {_RESTORE}.")


def _too_new(path: Path) -> BenchError:
    return BenchError(f"{path} was written by a newer version of bench. Upgrade homelab-bench.")
