"""Questions to git. A site need not be in git, and then every answer is empty."""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench.errors import CouldNotFinish

FETCH_TIMEOUT_S = 120

_BLOBS_AT_ONCE = 200


def ask(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """What a git command prints, or None if it fails or git is not installed."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return done.stdout if done.returncode == 0 else None


def ask_text(folder: Path, *arguments: str) -> str:
    return (ask(folder, *arguments) or b"").decode(errors="replace").strip()


def ask_paths(folder: Path, *arguments: str) -> list[str]:
    """The paths that a command prints when it is given -z."""
    return [path for path in ask_text(folder, *arguments).split("\0") if path]


def ignored(folder: Path, paths: Sequence[str]) -> list[str]:
    """Those of `paths` that `git add -A` would pass over."""
    listing = "\0".join(paths).encode()
    found = ask(folder, "check-ignore", "--stdin", "-z", stdin=listing) or b""
    return [path for path in found.decode(errors="replace").split("\0") if path]


def fetch_whole_history(folder: Path) -> None:
    """Try to complete a shallow clone from its remote. Neither git nor ssh may ask for anything."""
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(
            ["git", "fetch", "--unshallow", "--no-tags", "--no-recurse-submodules"],
            cwd=folder,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,  # So that there is no terminal to ask on.
            timeout=FETCH_TIMEOUT_S,
        )


def all_versions(
    folder: Path, pattern: str, is_wanted: Callable[[str], bool]
) -> Iterator[tuple[str, bytes]]:
    """Every version ever committed of the wanted files that match, newest first, with its path.

    It covers the current branch, and the upstream branch as it was last fetched.
    """
    branches = ["HEAD", *ask_text(folder, "rev-parse", "--verify", "-q", "@{upstream}").split()]
    options = ["--full-history", "--topo-order", "-m", "--root", "--raw", "--no-renames"]
    options += ["--no-abbrev", "--format=", "--relative"]
    log = ask(folder, "log", *options, *branches, "--", pattern)
    if log is None and ask_text(folder, "rev-parse", "--verify", "-q", "HEAD"):
        raise _damaged(folder)
    paths = {}
    for line in (log or b"").decode(errors="replace").splitlines():
        if line.startswith(":"):  # Such as ":100644 100644 OLD NEW M\tPATH".
            fields, _, path = line.partition("\t")
            blob = fields.split()[3]
            if blob.strip("0") and is_wanted(path):
                paths[blob] = path
    blobs = list(paths)
    for start in range(0, len(blobs), _BLOBS_AT_ONCE):
        for blob, content in _read_blobs(folder, blobs[start : start + _BLOBS_AT_ONCE]):
            yield paths[blob], content


def _read_blobs(folder: Path, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
    output = ask(folder, "cat-file", "--batch", stdin="\n".join(blobs).encode())
    if output is None:
        raise _damaged(folder)
    position = 0
    while position < len(output):
        line_end = output.index(b"\n", position)
        blob, *rest = output[position:line_end].decode().split()
        position = line_end + 1
        if rest == ["missing"]:
            raise _damaged(folder)
        size = int(rest[-1])
        yield blob, output[position : position + size]
        position += size + 1


def _damaged(folder: Path) -> CouldNotFinish:
    return CouldNotFinish(
        f"git cannot read all of the history of {folder}, so an undone correction could go "
        "unseen. See what `git fsck` says, or make a new clone without --filter."
    )
