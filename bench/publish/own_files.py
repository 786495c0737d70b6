"""The owner's own pages, templates and settings. They go out as written, so approval is by hash."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bench import git
from bench.files import Home
from bench.publish.published import PublishedStore, Receipt
from bench.publish.site_settings import docs_folder, source_files
from bench.site.starter import is_starter, starter_files
from bench.upgrade.own_files import inherited_content, is_as_inherited, predates_settings_approval

MAX_KEPT_CHARACTERS = 200_000  # Of a longer file, no copy is kept to show its changes against.

# settled: approved as it stands, or a starter file as shipped.
# inherited: in use since before such files needed approval. It is scanned at every build.
FileState = Literal["settled", "inherited", "waiting"]


@dataclass(frozen=True)
class OwnFile:
    name: str  # Its path from the site's root.
    path: Path
    sha256: str
    text: str | None  # None if it is not UTF-8 text.
    state: FileState

    @property
    def is_starter(self) -> bool:
        return is_starter(self.name, self.text or "")

    def receipt(self, allowed: Iterable[str], keep_text: bool = True) -> Receipt:
        kept = self.text if keep_text and len(self.text or "") <= MAX_KEPT_CHARACTERS else None
        return Receipt(
            kind="file", name=self.name, sha256=self.sha256, allowed=sorted(allowed), text=kept
        )


def own_files(home: Home, store: PublishedStore, also: Iterable[Path] = ()) -> list[OwnFile]:
    """The files that the settings lead to, those approved before, and any in `also`."""
    approved_before = [home.root / name for name in store.file_receipts]
    paths: dict[str, Path] = {}
    for path in (*source_files(home), *approved_before, *also):
        if path.is_file():
            paths.setdefault(name_in_site(home, path), path)
    return [_own_file(home, store, name, path) for name, path in sorted(paths.items())]


def name_in_site(home: Home, path: Path) -> str:
    # macOS may hand back a Turkish name in another Unicode form than git does.
    return unicodedata.normalize("NFC", Path(os.path.relpath(path, home.root)).as_posix())


def earlier_text(home: Home, store: PublishedStore, name: str) -> str | None:
    """What a file said when it was last approved, or else as it was shipped, if that is known."""
    receipt = store.file_receipts.get(name)
    if receipt and receipt.text is not None:
        return receipt.text
    if receipt:
        committed = git.ask(home.root, "cat-file", "blob", f"HEAD:./{name}")
        for content in (committed, inherited_content(home, name)):
            if content is not None and _hash(content) == receipt.sha256:
                return _as_text(content)
        return None
    if _may_inherit(store) and (content := inherited_content(home, name)):
        return _as_text(content)
    return starter_files().get(name)


def _may_inherit(store: PublishedStore) -> bool:
    return predates_settings_approval(store.index, store.file_receipts)


def _own_file(home: Home, store: PublishedStore, name: str, path: Path) -> OwnFile:
    content = path.read_bytes()
    sha, text = _hash(content), _as_text(content)
    receipt = store.file_receipts.get(name)
    state: FileState = "waiting"
    if (receipt and receipt.sha256 == sha) or is_starter(name, text or ""):
        state = "settled"
    elif _may_inherit(store):
        is_page = path.is_relative_to(docs_folder(home))  # Those always needed approval.
        if not is_page and is_as_inherited(home, name, content):
            state = "inherited"
    return OwnFile(name, path, sha, text, state)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _as_text(content: bytes) -> str | None:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n")
