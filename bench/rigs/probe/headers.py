"""What a GGUF file says about itself.

The gguf package builds an array for every token of the vocabulary, which takes seconds and
hundreds of megabytes for a recent model. Only the plain values are needed here.
"""

from __future__ import annotations

import mmap
import operator
import os
import struct
from functools import reduce
from typing import Any

from .system import Facts

MAX_HEADER_BYTES = 128 * 2**20

_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd"))
_LENGTH = struct.Struct("<Q")


def gguf_header(path: str) -> tuple[Facts, int] | None:
    """The metadata without its arrays, and this file's number of parameters. None if damaged."""
    size = min(os.stat(path).st_size, MAX_HEADER_BYTES)
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as m:
            return _Reader(m).header()
    except (ValueError, KeyError, OverflowError, RecursionError, struct.error):
        return None


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._at = 0

    def header(self) -> tuple[Facts, int]:
        magic, _version, tensors, entries = self._take("4sIQQ")
        if magic != b"GGUF" or max(tensors, entries) > 100_000:
            raise ValueError("not GGUF")
        # No dict comprehension: Python 3.7 would read each value before its key.
        pairs = [(self._value(_STRING), self._value(*self._take("I"))) for _ in range(entries)]
        parameters = 0
        for _ in range(tensors):
            self._value(_STRING)
            (dimensions,) = self._take("I")
            if dimensions > 8:
                raise ValueError("not a tensor")
            parameters += reduce(operator.mul, self._take(f"{dimensions}Q"), 1)
            self._take("IQ")
        return dict(pairs), parameters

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
