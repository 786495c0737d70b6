"""Searching a built site for leaks: the text of every file, and every file's name."""

import copy
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench.privacy.contents import NeverPublished, readable_content
from bench.privacy.decoded import PATH_DATA, DecodedText, fold
from bench.privacy.rules.known import find_name
from bench.privacy.scrub import Leak, Scrubber, leaks

MAX_FINDINGS = 200
BATCH_BYTES = 2**20


class FileLeak(NamedTuple):
    file: Path  # Relative to the folder, or a source from `owner_text`.
    line: int  # 0: the file's name or type is at fault.
    kind: str
    text: str


def scan_folder(
    folder: Path,
    scrubber: Scrubber,
    skip: Callable[[Path], bool] = lambda _: False,
    stock: Iterable[Path] = (),
    owner_text: Iterable[tuple[Path, str]] = (),
) -> list[FileLeak]:
    """The first `MAX_FINDINGS` findings. `skip` is given each file's full path.

    A machine may be named after a word that the theme or our own templates put on every page.
    `stock` names their folders. Such a name is not searched for in the site, but in `owner_text`:
    all the text that the owner and the runs gave to the site, each piece with its source file.
    """
    files = {name: path for name, path in _files(str(folder)) if not skip(Path(path))}
    findings = _scan(files, scrubber)
    if not any(finding.kind in ("host", "user") for finding in findings):
        return findings
    lenient = _without_stock_words(scrubber, stock)
    if lenient.names == scrubber.names:
        return findings
    findings = _scan(files, lenient)
    for source, text in owner_text:
        for leak in _find(text, scrubber):
            if leak.kind in ("host", "user"):
                findings.append(FileLeak(source, *leak))
    return findings[:MAX_FINDINGS]


def locate(text: str, sources: Iterable[Path]) -> tuple[Path, int] | None:
    """The first source file, and its line, that holds a finding's text."""
    wanted = DecodedText(text).folded
    for source in sources:
        content = source.read_text(encoding="utf-8", errors="replace")
        decoded = DecodedText(content)
        if (position := decoded.folded.find(wanted)) >= 0:
            return source, content.count("\n", 0, decoded.original(position)) + 1
    return None


def _files(folder: str) -> list[tuple[str, str]]:
    """Each file's relative and full path. As text, since making paths costs as much as reading."""
    return sorted(
        (f"{parent}/{name}"[len(folder) + 1 :].replace(os.sep, "/"), f"{parent}/{name}")
        for parent, _, names in os.walk(folder)
        for name in names
    )


def _scan(files: dict[str, str], scrubber: Scrubber) -> list[FileLeak]:
    names = list(files)
    listing = "\n".join(name.replace("\n", " ") for name in names)
    findings = [
        FileLeak(Path(names[leak.line - 1]), 0, leak.kind, leak.text)
        for leak in _find(listing, scrubber)
    ]
    findings += sorted(_in_contents(files, scrubber), key=lambda finding: finding.file.as_posix())
    return findings[:MAX_FINDINGS]


def _in_contents(files: dict[str, str], scrubber: Scrubber) -> list[FileLeak]:
    findings: list[FileLeak] = []
    repeats = _RepeatFilter()
    for batch in _batches(files, findings):
        # Only a batch that may hold something is searched again, file by file, for the lines.
        if any(_find(repeats.new_text(batch), scrubber)):
            findings += _with_lines(batch, scrubber)
            repeats = _RepeatFilter()
        if len(findings) >= MAX_FINDINGS:
            break
    return findings


def _batches(files: dict[str, str], refused: list[FileLeak]) -> Iterator[dict[str, bytes]]:
    batch: dict[str, bytes] = {}
    size = 0
    for name, path in files.items():
        try:
            content = readable_content(path)
        except NeverPublished as error:
            refused.append(FileLeak(Path(name), 0, str(error), Path(name).name))
            continue
        batch[name] = content
        size += len(content)
        if size >= BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch


class _RepeatFilter:
    """Drops the lines, tags and quoted strings that were searched before.

    Pages repeat most of each other's text, so this saves most of the work. No private value holds
    a line break, `<` or `"`, so cutting there hides none.
    """

    def __init__(self) -> None:
        self._seen: dict[bytes, set[bytes]] = {b"\n": set(), b"<": set(), b'"': set()}

    def new_text(self, batch: dict[str, bytes]) -> str:
        # JSON is one long line, whose objects repeat.
        lines = self._new(
            b"\n",
            b"\n".join(
                content.replace(b'{"', b"{\n") if name.endswith(".json") else content
                for name, content in batch.items()
            ),
        )
        tags = self._new(b"<", b"<".join(lines))
        strings = self._new(b'"', re.sub(PATH_DATA.encode(), b"", b'"'.join(tags)))
        return _decode(b"\n".join(strings))

    def _new(self, separator: bytes, content: bytes) -> set[bytes]:
        pieces = set(content.split(separator)) - self._seen[separator]
        self._seen[separator] |= pieces
        return pieces


def _find(text: str, scrubber: Scrubber) -> Iterator[Leak]:
    return leaks(text, scrubber.hits(text, worded=False, limit=MAX_FINDINGS))


def _with_lines(batch: dict[str, bytes], scrubber: Scrubber) -> list[FileLeak]:
    findings: list[FileLeak] = []
    for name, content in batch.items():
        found = dict.fromkeys(_find(_decode(content), scrubber))
        findings += [FileLeak(Path(name), *leak) for leak in found]
        if len(findings) >= MAX_FINDINGS:
            break
    return findings


def _decode(content: bytes) -> str:
    return content.decode("utf-8", errors="replace")


def _without_stock_words(scrubber: Scrubber, stock: Iterable[Path]) -> Scrubber:
    """A copy of the scrubber that has forgotten each name found in the files under `stock`."""
    kinds = (".html", ".j2", ".jinja", ".xml", ".po", ".md", ".py", ".css")
    sources = [path for folder in stock for path in folder.rglob("*") if path.suffix in kinds]
    words = {
        word
        for path in sources
        for word in re.findall(r"[^\W_]+", fold(path.read_text("utf-8", errors="replace")))
    }
    decoded = DecodedText(" ".join(words))
    lenient = copy.copy(scrubber)
    lenient.names = [name for name in scrubber.names if not any(find_name(decoded, name))]
    return lenient
