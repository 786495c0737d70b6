"""The last wall: every file of a built site, and every file's name."""

import copy
import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from bench.files import MAX_FILE_BYTES
from bench.parallel import forked_map, workers
from bench.privacy.known import find_name
from bench.privacy.scrub import Leak, Scrubber, leaks
from bench.privacy.view import PATH_DATA, View, fold

MAX_FINDINGS = 200
BATCH_BYTES = 2**20
PARALLEL_FROM_FILES = 200

_RAW_NAMES = {
    "log": r"\.log(?:\.\d+)?(?:\.gz)?$",
    "database": r"\.(?:duckdb|sqlite3?|db|wal)(?:\.gz)?$",
    "configuration": r"/bench\.toml$",
}
_RAW_STARTS = {
    "database": rb"(?s).{8}DUCK|SQLite format 3",
    "journal": rb'\{[^\n]{0,200}?"record": ?"(?:header|sample|verdict|rescoring|exclusion|watts)"',
}
_MARKUP = (".html", ".htm", ".svg", ".xml")


class Finding(NamedTuple):
    file: Path  # Relative to the folder.
    line: int  # 0: the file's name or type is at fault.
    kind: str
    text: str


def scan_folder(
    folder: Path,
    scrubber: Scrubber,
    skip: Callable[[Path], bool] = lambda _: False,
    stock: Iterable[Path] = (),
) -> list[Finding]:
    """The first `MAX_FINDINGS` findings. `skip` is given each file's full path.

    `stock` names the folders of the theme's and our own templates. A host that is called after one
    of their words is no finding where that word appears.
    """
    named = {name: path for name, path in _files(str(folder)) if not skip(Path(path))}
    findings = _scan(named, scrubber)
    if any(finding.kind in ("host", "user") for finding in findings):
        lenient = _without_stock_words(scrubber, stock)
        if lenient.names != scrubber.names:
            return _scan(named, lenient)
    return findings


def locate(text: str, sources: Iterable[Path]) -> tuple[Path, int] | None:
    """The first source file, and its line, that holds a finding's text."""
    wanted = View(text).low
    for source in sources:
        content = source.read_text(encoding="utf-8", errors="replace")
        view = View(content)
        if (position := view.low.find(wanted)) >= 0:
            return source, content.count("\n", 0, view.original(position)) + 1
    return None


def _files(folder: str) -> list[tuple[str, str]]:
    """Each file's relative and full path. As text, since making paths costs as much as reading."""
    return sorted(
        (f"{parent}/{name}"[len(folder) + 1 :].replace(os.sep, "/"), f"{parent}/{name}")
        for parent, _, names in os.walk(folder)
        for name in names
    )


def _scan(files: dict[str, str], scrubber: Scrubber) -> list[Finding]:
    names = list(files)
    listing = "\n".join(name.replace("\n", " ") for name in names)
    findings = [
        Finding(Path(names[leak.line - 1]), 0, leak.kind, leak.text)
        for leak in _find(listing, scrubber)
    ]
    processes = workers(len(files), PARALLEL_FROM_FILES)
    shares = [{name: files[name] for name in names[n::processes]} for n in range(processes)]
    found = forked_map(lambda share: _in_contents(share, scrubber), shares, processes)
    findings += sorted(chain(*found), key=lambda finding: finding.file.as_posix())
    return findings[:MAX_FINDINGS]


def _in_contents(files: dict[str, str], scrubber: Scrubber) -> list[Finding]:
    findings: list[Finding] = []
    sieve = _Unseen()
    for batch in _batches(files, findings):
        # Only a batch that may hold something is searched again, file by file, for the lines.
        if any(_find(sieve.new_text(batch), scrubber)):
            findings += _with_lines(batch, scrubber)
            sieve = _Unseen()
        if len(findings) >= MAX_FINDINGS:
            break
    return findings


def _batches(files: dict[str, str], refused: list[Finding]) -> Iterator[dict[str, bytes]]:
    batch: dict[str, bytes] = {}
    size = 0
    for name, path in files.items():
        content = _read(path)
        if isinstance(content, str):
            refused.append(Finding(Path(name), 0, content, Path(name).name))
            continue
        batch[name] = content
        size += len(content)
        if size >= BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch


class _Unseen:
    """Pages repeat most of each other's lines, tags and quoted strings. Each is searched only once.

    No private value needs a line break, `<` or `"` to be known, so cutting there loses none. It
    loses context, which only ever speaks for a value's innocence.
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


def _with_lines(batch: dict[str, bytes], scrubber: Scrubber) -> list[Finding]:
    findings: list[Finding] = []
    for name, content in batch.items():
        found = dict.fromkeys(_find(_decode(content), scrubber))
        findings += [Finding(Path(name), *leak) for leak in found]
        if len(findings) >= MAX_FINDINGS:
            break
    return findings


def _decode(content: bytes) -> str:
    return content.decode("utf-8", errors="replace")


def _read(path: str) -> bytes | str:
    """A file's text with its lines in place, or why no such file may be published."""
    name = path.lower()
    for kind, pattern in _RAW_NAMES.items():
        if re.search(pattern, name):
            return kind
    try:
        content = _unpacked(path)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        return "unreadable archive"
    if len(content) > MAX_FILE_BYTES:
        return f"file over {MAX_FILE_BYTES >> 20} MB"
    for kind, start in _RAW_STARTS.items():
        if re.match(start, content):
            return kind
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content.decode("utf-16", errors="replace").encode()
    if b"\0" in content:
        # A picture's metadata is text. Its pixels, in short stretches, only look like text.
        return b" ".join(re.findall(rb"[ -~]{16,}", content))
    if name.endswith(".json") and b"\\" in content:
        return re.sub(rb"\\(?:\\|[nrt])", _unescape, content)
    if name.endswith(_MARKUP):
        return re.sub(
            rb"<code\b[^<]*+<(?=span|a )(?:[^<]++|<(?!/?code))*+", _without_highlighting, content
        )
    return content


def _unpacked(path: str) -> bytes:
    if path.lower().endswith((".gz", ".tgz", ".svgz")):
        with gzip.open(path) as packed:
            return packed.read(MAX_FILE_BYTES + 1)
    if path.lower().endswith((".zip", ".xlsx", ".docx", ".ods", ".odt")):
        content = bytearray()
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                with archive.open(member) as file:
                    room = max(0, MAX_FILE_BYTES + 1 - len(content))
                    content += f"{member.filename}\n".encode() + file.read(room) + b"\n"
        return bytes(content)
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES) + 1)


def _unescape(found: re.Match[bytes]) -> bytes:
    """JSON's own backslashes would make LaTeX look like a Windows share."""
    return b"\\" if found[0] == b"\\\\" else b" "


def _without_highlighting(found: re.Match[bytes]) -> bytes:
    """Highlighting cuts code into pieces, and a reader puts them together again."""
    return re.sub(rb"</?(?:span|a)\b[^<>\n]*>", b"", found[0])


def _without_stock_words(scrubber: Scrubber, stock: Iterable[Path]) -> Scrubber:
    kinds = (".html", ".j2", ".jinja", ".xml", ".po", ".md", ".py", ".css")
    sources = [path for folder in stock for path in folder.rglob("*") if path.suffix in kinds]
    words = {
        word
        for path in sources
        for word in re.findall(r"[^\W_]+", fold(path.read_text("utf-8", errors="replace")))
    }
    view = View(" ".join(words))
    lenient = copy.copy(scrubber)
    lenient.names = [name for name in scrubber.names if not any(find_name(view, name))]
    return lenient
