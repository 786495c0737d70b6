"""What the sources said, kept so that every model is told the same."""

import gzip
import json
import time
import zlib
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.files import write_whole
from bench.records import digest, now

REPLY_FORMAT = 1
MAX_KEPT_REPLIES = 512
KEEP_S = 600.0

ReplyKey = tuple[str, str]  # The source, and the subject that it was asked about.


class ExpiringReplies:
    """Replies kept for a few minutes, for a server that follows the live sources."""

    def __init__(self) -> None:
        self._kept: dict[ReplyKey, tuple[float, Any]] = {}

    def __getitem__(self, key: ReplyKey) -> Any:
        at, reply = self._kept[key]
        if time.monotonic() - at > KEEP_S:
            raise KeyError(key)
        return reply

    def __setitem__(self, key: ReplyKey, reply: Any) -> None:
        self._kept.pop(key, None)  # So that it moves to the end, as the newest.
        self._kept[key] = time.monotonic(), reply
        for oldest in list(self._kept)[:-MAX_KEPT_REPLIES]:
            self._kept.pop(oldest, None)


class Recording:
    """A folder with a file for each reply. What a model is first to ask for is added to it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, key: ReplyKey) -> Path:
        source, _ = key
        return self._folder / f"{source}-{digest(key)[:24]}.json.gz"

    def __getitem__(self, key: ReplyKey) -> Any:
        path = self._path(key)
        if not path.exists():
            raise KeyError(key)
        try:
            stored = json.loads(gzip.decompress(path.read_bytes()))
            if stored["format"] > REPLY_FORMAT:
                raise BenchError(f"{path} was recorded by a newer bench. Upgrade bench.")
            return stored["reply"]
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
            raise unusable(path, "is damaged") from error

    def __setitem__(self, key: ReplyKey, reply: Any) -> None:
        source, subject = key
        stored = {
            "format": REPLY_FORMAT,
            "source": source,
            "subject": subject,
            "at": now().isoformat(),
            "reply": reply,
        }
        write_whole(self._path(key), gzip.compress(json.dumps(stored).encode(), compresslevel=3))

    def check(self, keys: list[ReplyKey]) -> None:
        """Refuse now, rather than as failing tools once a model is loaded."""
        for key in keys:
            try:
                self[key]
            except KeyError:
                raise unusable(self._path(key), "is missing") from None


# In each, a KeyError means never asked, and a stored None means that the source has no such thing.
Replies = dict[ReplyKey, Any] | ExpiringReplies | Recording


def unusable(path: Path, reason: str) -> BenchError:
    return BenchError(f"{path} {reason}. Restore it, or freeze again.")
