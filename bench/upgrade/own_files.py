"""Settings and templates in format 1, which used them without approval.

They count as approved as they were committed with the last approval of that format.
"""

from collections.abc import Collection

from bench import git
from bench.edition import Public
from bench.files import SITE_SETTINGS, Home
from bench.upgrade.published import receipts_in_index


def predates_settings_approval(index: Public | None, approved_files: Collection[str]) -> bool:
    """Whether all of a site's approvals were made in format 1."""
    return bool(receipts_in_index(index)) and SITE_SETTINGS not in approved_files


def is_as_inherited(home: Home, name: str, content: bytes) -> bool:
    """Whether a file has not changed since the last approval. Without git, nothing could tell."""
    if not _last_approval(home):
        return True
    inherited = inherited_content(home, name) or b""
    return inherited.replace(b"\r\n", b"\n") == content.replace(b"\r\n", b"\n")


def inherited_content(home: Home, name: str) -> bytes | None:
    """A file as it was committed with the last approval in format 1."""
    commit = _last_approval(home)
    if not commit:
        return None
    return git.ask(home.root, "cat-file", "blob", f"{commit}:./{name}")


def _last_approval(home: Home) -> str:
    """The last commit that changed one of the index's entries, which only format 1 did."""
    index = str(home.published / "index.json")
    return git.ask_text(home.root, "log", "-1", "--format=%H", "-s", '-G^  "', "--", index)
