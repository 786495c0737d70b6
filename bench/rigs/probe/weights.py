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
    """All the parts of a file named like "model-00001-of-00003.gguf", else that one name."""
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


def safetensors_in(folder: str) -> set[str]:
    """Those that are there, and those that its index or their names say are missing."""
    names = {name for name in listing(folder) if re.fullmatch(r"[^.].*\.safetensors", name)}
    index = read(os.path.join(folder, "model.safetensors.index.json"))
    indexed = set(re.findall(r':\s*"([^"/\\]+\.safetensors)"', index))
    # An index left over from the model before it was quantised names none of the files.
    if names & indexed:
        return names | indexed
    return {shard for name in names for shard in shards(name)}


def weights(path: str) -> list[Facts]:
    """Every file that the weights at `path` should have; one that is missing has no stamp."""
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        folder = path
        names = safetensors_in(folder)
    else:
        folder, name = os.path.split(path)
        names = set(shards(name))
    paths = [os.path.join(folder, name) for name in sorted(names)]
    files = [{"name": os.path.basename(one), "path": one, "stamp": stamp(one)} for one in paths]
    return files if any(file["stamp"] for file in files) else []


def sha256(path: str) -> str | None:
    """None for a file that cannot be read, or that changed meanwhile."""
    import hashlib

    before = stamp(path)
    state = hashlib.sha256()
    block = memoryview(bytearray(2**20))
    told = time.monotonic()
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        for size in iter(lambda: file.readinto(block), 0):
            state.update(block[:size])
            if time.monotonic() - told > 5:
                told = time.monotonic()
                emit(progress=file.tell())
        return state.hexdigest() if stamp(path) == before else None
    return None
