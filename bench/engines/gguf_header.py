"""What a GGUF file says about itself.

The gguf package builds an array for every token of the vocabulary, which takes seconds and
hundreds of megabytes for a recent model. Only the plain values are needed here.
"""

import math
import mmap
import struct
from pathlib import Path
from typing import Any

from bench.errors import BenchError

MAX_HEADER_BYTES = 128 * 2**20

_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_LENGTH = struct.Struct("<Q")


def read_header(path: Path) -> tuple[dict[str, Any], int]:
    """The metadata without its arrays, and the number of parameters in this file."""
    try:
        with path.open("rb") as file:
            size = min(path.stat().st_size, MAX_HEADER_BYTES)
            with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as data:
                return _Reader(data).header()
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, OverflowError, RecursionError, struct.error) as error:
        raise BenchError(f"{path} is not a whole GGUF file. Download it again.") from error


def quantisation(metadata: dict[str, Any]) -> str | None:
    from gguf import LlamaFileType

    names = {kind.value: kind.name.partition("_")[2] for kind in LlamaFileType}
    return names.get(metadata.get("general.file_type", -1)) or None


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._at = 0

    def header(self) -> tuple[dict[str, Any], int]:
        magic, _version, tensors, entries = self._take("4sIQQ")
        if magic != b"GGUF" or max(tensors, entries) > 100_000:
            raise ValueError("not GGUF")
        metadata = {self._value(_STRING): self._value(*self._take("I")) for _ in range(entries)}
        parameters = 0
        for _ in range(tensors):
            self._value(_STRING)
            (dimensions,) = self._take("I")
            if dimensions > 8:
                raise ValueError("not a tensor")
            parameters += math.prod(self._take(f"{dimensions}Q"))
            self._take("IQ")
        return metadata, parameters

    def _take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def _value(self, kind: int) -> Any:
        if kind == _STRING:
            (length,) = self._take("Q")
            return self._take(f"{length}s")[0].decode(errors="replace")
        if kind != _ARRAY:
            return self._take(_NUMBERS[kind])[0]
        inner, length = self._take("IQ")
        if inner in _NUMBERS:
            self._at += length * struct.calcsize(f"<{_NUMBERS[inner]}")
            return None
        for _ in range(length):
            if inner == _STRING:
                self._at += _LENGTH.size + _LENGTH.unpack_from(self._data, self._at)[0]
            else:
                self._value(inner)
        return None
