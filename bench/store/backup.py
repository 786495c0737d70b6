"""Copying a site's private files, which git does not keep, to a backup folder.

A backup is laid out like a site, so `bench import` restores it. Nothing in it is ever deleted or
overwritten by less: a site that has lost its files must not pass the loss on to its backup.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import AwareDatetime, ValidationError

from bench.errors import BenchError, CouldNotFinish
from bench.files import Home, file_stamp, read_text, visible_files, write_whole
from bench.records import Record, now
from bench.store.lines import whole_records

BACKUP_FORMAT = 1
MARKER = "bench-backup.json"  # At the top of every backup.
REPLACED = "replaced"  # The backup's folder for earlier versions of files that were edited.

# In results/: what git keeps, and what can be made again.
_LEFT_OUT = (
    "published", "published.txt", "logs", "pages.json", "last", "backed-up.json", "*.lock",
    "*.duckdb*",
)  # fmt: skip
# Beside results/: the configuration and the owner's test sets.
_BESIDE_RESULTS = (
    "bench.toml", "sets", "suites", "*.jsonl", "*.json", "*.csv", "*.tsv", "*.txt", "*.xlsx",
)  # fmt: skip


class LastBackup(Record):
    """What a site remembers of its last backup, so that `doctor` needs no access to it."""

    format: int = BACKUP_FORMAT
    folder: Path
    at: AwareDatetime
    stamps: dict[str, str]  # By path within the site, each file's stamp when it was copied.


@dataclass
class BackupReport:
    """Files are named by their path within the site."""

    folder: Path
    copied: list[str] = field(default_factory=list)
    copied_bytes: int = 0
    unchanged: int = 0
    replaced: list[str] = field(default_factory=list)  # Where their earlier versions now are.


def private_files(home: Home) -> dict[str, Path]:
    """The files that a backup holds, by their path within the site."""
    entries = []
    for entry in home.results.glob("[!.]*"):
        if not any(entry.match(pattern) for pattern in _LEFT_OUT):
            entries.append(entry)
    for pattern in _BESIDE_RESULTS:
        entries.extend(path for path in home.root.glob(pattern) if path.name != MARKER)
    return files_within(home.root, entries)


def files_within(folder: Path, entries: Iterable[Path]) -> dict[str, Path]:
    """These files, and the files in these folders, by their path within `folder`."""
    files = {}
    for entry in entries:
        for path in (entry, *visible_files(entry)):
            if path.is_file():
                files[path.relative_to(folder).as_posix()] = path
    return dict(sorted(files.items()))


def is_backup(folder: Path) -> bool:
    """Whether `bench backup` made this folder. Raises if a newer bench did."""
    marker = folder / MARKER
    if not marker.is_file():
        return False
    try:
        is_newer = json.loads(read_text(marker))["format"] > BACKUP_FORMAT
    except (ValueError, TypeError, KeyError) as error:
        raise BenchError(f'{marker} is damaged. Write {{"format": 1}} in it.') from error
    if is_newer:
        raise BenchError(f"{folder} is a backup from a newer bench. Upgrade bench.")
    return True


def last_backup(home: Home) -> LastBackup | None:
    try:
        return LastBackup.model_validate_json(home.backup_record.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def not_backed_up(home: Home) -> dict[str, Path]:
    """The private files that are new or have changed since the last backup."""
    last = last_backup(home)
    files = private_files(home)
    if last is None:
        return files
    can_look = (last.folder / MARKER).exists()  # Its disk may be unplugged.
    behind = {}
    for name, path in files.items():
        has_changed = last.stamps.get(name) != file_stamp(path.stat())
        if has_changed or (can_look and not (last.folder / name).exists()):
            behind[name] = path
    return behind


def back_up(home: Home, destination: Path) -> BackupReport:
    """Bring the backup in `destination` up to date, or start one there."""
    folder = destination.expanduser().resolve()
    files = private_files(home)
    if not files:
        raise BenchError(f"{home.root} has nothing to back up. Go to your site's folder.")
    _check_destination(home, folder)
    last = last_backup(home)
    earlier_stamps = last.stamps if last and last.folder == folder else {}
    report, stamps = BackupReport(folder), {}
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        if not is_backup(folder):
            write_whole(folder / MARKER, json.dumps({"format": BACKUP_FORMAT}))
        for name, path in files.items():
            status = path.stat()  # Taken first, so that a later write counts as a change.
            stamps[name] = file_stamp(status)
            if earlier_stamps.get(name) == stamps[name] and _has_size(folder / name, status):
                report.unchanged += 1
            else:
                _copy(home, name, report)
    except OSError as error:
        raise CouldNotFinish(
            f"The backup in {folder} is not complete: {error}. What it held is safe. "
            "Mend that, and repeat the command."
        ) from error
    record = LastBackup(folder=folder, at=now(), stamps=stamps)
    with suppress(OSError):  # A disk that is full or has turned read-only needs its backup most.
        write_whole(home.backup_record, record.model_dump_json())
    return report


def _check_destination(home: Home, folder: Path) -> None:
    if folder.is_relative_to(home.root.resolve()):
        raise BenchError(
            f"{folder} is inside the site, so it would be lost with it. Name a folder elsewhere."
        )
    if not folder.parent.is_dir():
        raise BenchError(f"There is no folder {folder.parent}. If it is a disk, mount it first.")
    if not folder.exists() or is_backup(folder):
        return
    if not folder.is_dir() or any(entry.name != "lost+found" for entry in folder.glob("[!.]*")):
        raise BenchError(
            f"{folder} is neither empty nor a backup. Name a new folder, an empty one, or one "
            "that `bench backup` made."
        )


def _has_size(copy: Path, original: os.stat_result) -> bool:
    return copy.is_file() and copy.stat().st_size == original.st_size


def _copy(home: Home, name: str, report: BackupReport) -> None:
    """Update the backup's copy of one file, and keep whatever only that copy holds."""
    source, target = home.root / name, report.folder / name
    only_grows = source.parent in (home.runs, home.reviews) and source.suffix == ".jsonl"
    read = whole_records if only_grows else Path.read_bytes
    content = read(source)
    if target.exists():
        held = read(target)
        if only_grows and source.parent == home.reviews:
            content = _joined_lines(held, content)
        if held == content or (only_grows and held.startswith(content)):
            report.unchanged += 1
            return
        if not (only_grows and content.startswith(held)):
            version = hashlib.sha256(held).hexdigest()[:8]
            kept = f"{REPLACED}/{name}.{version}"
            write_whole(report.folder / kept, held)
            report.replaced.append(kept)
    write_whole(target, content)
    report.copied.append(name)
    report.copied_bytes += len(content)


def _joined_lines(held: bytes, ours: bytes) -> bytes:
    """Two machines that share a backup may each have reviewed the same run."""
    lines = held.splitlines(keepends=True) + ours.splitlines(keepends=True)
    return b"".join(dict.fromkeys(lines))
