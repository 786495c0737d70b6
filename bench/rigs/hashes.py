"""The SHA-256 of a model's files on any rig, remembered on this machine."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bench.errors import BenchError, Say
from bench.files import cache_folder, read_text, write_whole
from bench.records import ModelFile, digest

CACHE_FROM_BYTES = 16 * 2**20  # Smaller files are hashed in the time it takes to look them up.
PROGRESS_FROM_BYTES = 2**30

Ask = Callable[..., Any]


def hash_files(found: list[dict[str, Any]], ask: Ask, identity: str, say: Say) -> list[ModelFile]:
    """Hash what the probe's `weights` found. With a shard missing, no file gets a hash."""
    missing = [file["name"] for file in found if not file["stamp"]]
    if missing:
        say(f"{missing[0]} is missing, so the model's SHA-256 is unknown.")
    files = []
    for file in found:
        sha256 = None if missing else _sha256(file, ask, identity, say)
        files.append(ModelFile(name=file["name"], size_bytes=_size(file), sha256=sha256))
    return files


def _size(file: dict[str, Any]) -> Any:
    """A file's stamp is its path, its size and its times of change. A missing file has none."""
    return file["stamp"][1] if file["stamp"] else None


def _sha256(file: dict[str, Any], ask: Ask, identity: str, say: Say) -> str | None:
    name, size = file["name"], _size(file)
    cached = None
    if size >= CACHE_FROM_BYTES:
        cached = cache_folder() / "sha256" / digest([identity, file["stamp"]])
        with suppress(BenchError):
            remembered = read_text(cached)
            if re.fullmatch(r"[0-9a-f]{64}", remembered):
                return remembered
    if size >= PROGRESS_FROM_BYTES:
        say(f"Hashing {name} ({size / 1e9:.1f} GB). This is done once.")
    value: str | None = ask(
        "sha256", lambda done: say(f"Hashing {name}: {done / size:.0%}"), path=file["path"]
    )
    if value is None:
        say(f"{name} cannot be read, or is being written, so its SHA-256 is unknown.")
    elif cached:
        with suppress(OSError):  # A cache that cannot be written only costs time.
            write_whole(cached, value)
    return value
