"""Append-only JSON Lines. A record counts once its newline is on disk."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Lock
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json

from bench.errors import BenchError, CouldNotFinish
from bench.upgrade.journals import upgrade_line

MAX_RECORD_BYTES = 256 * 2**20

T = TypeVar("T")


def encode(records: Iterable[BaseModel]) -> bytes:
    return "".join(f"{record.model_dump_json()}\n" for record in records).encode()


class Appender:
    """Adds records to a file and syncs them. The caller must hold the file's lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        self._file = path.open("a+b", buffering=0)
        # A crash may have left half a record at the end.
        self._size = sum(map(len, _whole_lines(path)))
        self._file.truncate(self._size)

    def append(self, *records: BaseModel) -> None:
        content = encode(records)
        with self._lock:
            try:
                written = 0
                while written < len(content):
                    written += self._file.write(content[written:])
                os.fsync(self._file.fileno())
                self._size += written
            except OSError as error:
                raise CouldNotFinish(
                    f"Cannot write to {self.path}: {error.strerror}. What it held is safe."
                ) from error
            finally:
                # Half a record must not end up in front of the next one.
                if self._file.tell() > self._size:
                    self._file.truncate(self._size)
                    self._file.seek(self._size)

    def close(self) -> None:
        self._file.close()


def _whole_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        line = file.readline(MAX_RECORD_BYTES)
        while line.endswith(b"\n"):
            yield line
            line = file.readline(MAX_RECORD_BYTES)
    if len(line) == MAX_RECORD_BYTES:
        raise BenchError(f"{path} has a line of over {MAX_RECORD_BYTES >> 20} MB. Remove the file.")


def whole_records(path: Path) -> bytes:
    """The file up to its last newline, without the line endings that git on Windows adds."""
    content = path.read_bytes().replace(b"\r\n", b"\n")
    return content[: content.rfind(b"\n") + 1]


def read_records(path: Path, adapter: TypeAdapter[T], known_format: int) -> Iterator[T]:
    """Each record in today's format. A line that states no format has that of the one before."""
    stated = known_format
    for number, line in enumerate(_whole_lines(path), start=1):
        if line.isspace():
            continue
        try:
            content = from_json(line)
            if isinstance(content, dict):
                stated = int(content.get("format", stated))
                _check_format(path, stated, known_format)
                if stated < known_format:
                    content = upgrade_line(content)
            record = adapter.validate_python(content)
        except (ValueError, TypeError) as error:
            raise BenchError(
                f"{path}, line {number}: the record is damaged ({_fault(error)}). "
                "Restore the file from a backup, or delete that line to keep the rest."
            ) from error
        yield record


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return error.errors()[0]["msg"]
    return str(error)


def _check_format(path: Path, stated: int, known: int) -> None:
    if stated > known:
        raise BenchError(
            f"{path} is in format {stated}, from a newer bench; this one reads up to {known}. "
            "Upgrade bench."
        )
