"""`results/published/` in format 1, whose `index.json` held what receipts hold now.

Those entries stay in the index. A receipt takes the place of the entry that has its name.
"""

from pathlib import Path
from typing import Any

from bench.edition import Public
from bench.files import read_text


def receipts_in_index(index: Public | None) -> list[dict[str, Any]]:
    """The fields of a receipt for each page and file that the index lists."""
    stored = index.model_dump() if index else {}
    allowed = stored.get("allowed", [])
    receipts = []
    for kind, key in (("page", "pages"), ("file", "files")):
        for name, sha256 in stored.get(key, {}).items():
            receipts.append({"kind": kind, "name": name, "sha256": sha256, "allowed": allowed})
    return receipts


def staged_edition(path: Path) -> str | None:
    """The text that an approval left beside this edition, if it was killed before it moved it."""
    staged = path.with_suffix(".next")
    return read_text(staged) if staged.exists() else None
