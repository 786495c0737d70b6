"""What every record is built on."""

import hashlib
import json
from datetime import UTC, datetime
from uuid import uuid4

from pydantic import BaseModel, ConfigDict


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid4().hex[-12:]


def digest(content: object) -> str:
    """SHA-256 of plain JSON data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Record(BaseModel):
    """One that is read by the thousand has default factories: pydantic deep-copies a plain `[]`."""

    # Building validators on first use keeps commands that need few of them quick to start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
