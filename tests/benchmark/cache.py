"""What is slow to make is kept between benchmark runs, outside the repository."""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tests.benchmark.timing import say

CACHE = user_cache_path("homelab-bench-benchmark")
ROOT = Path(__file__).parents[2]


def cached(name, key, make):
    """The folder that `make` filled. It is made again for another key, or after an interruption."""
    folder, marker = CACHE / name, CACHE / f"{name}.key"
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder.is_dir() and marker.exists() and marker.read_text("utf-8") == key):
            say(f"Making {folder}")
            marker.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            marker.write_text(key, "utf-8")
    return folder


def source_key(*patterns):
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    files = (path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()
