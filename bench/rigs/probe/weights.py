"""A model's files and their hashes."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import Any

from .system import Facts, emit, listing, read

MAX_SHARDS = 10_000


def shards(name: str) -> list[str]:
    found = re.fullmatch(r"(.*-)(\d+)(-of-(\d+)\.(?:gguf|safetensors))", name, re.IGNORECASE)
    if not found or not 0 < int(found.group(4)) <= MAX_SHARDS:
        return [name]
    stem, number, rest, count = found.groups()
    return [stem + str(n + 1).zfill(len(number)) + rest for n in range(int(count))]


def stamp(path: str) -> list[Any] | None:
    """Changes whenever the content may have; the size comes second."""
    if not os.path.isfile(path):
        return None
    facts = os.stat(path)
    return [os.path.realpath(path), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]


def weights(path: str) -> list[Facts]:
    """Every file that the weights at `path` should have; one that is missing has no stamp."""
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        folder = path
        names = {name for name in listing(path) if re.fullmatch(r"[^.].*\.safetensors", name)}
        index = read(os.path.join(path, "model.safetensors.index.json"))
        # An index left over from the model before it was quantised names none of the files.
        indexed = set(re.findall(r':\s*"([^"/\\]+\.safetensors)"', index))
        names = names | indexed if names & indexed else {s for name in names for s in shards(name)}
    else:
        folder, name = os.path.split(path)
        names = set(shards(name))
    paths = [os.path.join(folder, name) for name in sorted(names)]
    files = [{"name": os.path.basename(one), "path": one, "stamp": stamp(one)} for one in paths]
    return files if any(file["stamp"] for file in files) else []


def sha256(path: str) -> str | None:
    """None for a file that cannot be read, or that changed meanwhile."""
    import hashlib

    before, state, block = stamp(path), hashlib.sha256(), memoryview(bytearray(2**20))
    told = time.monotonic()
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        for size in iter(lambda: file.readinto(block), 0):
            state.update(block[:size])
            if time.monotonic() - told > 5:
                told = time.monotonic()
                emit(progress=file.tell())
        return state.hexdigest() if stamp(path) == before else None
    return None
