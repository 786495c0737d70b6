"""What every record is built on."""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from pydantic import BaseModel, ConfigDict


def now() -> datetime:
    return datetime.now(UTC)


def sequence_at(at: datetime) -> int:
    """The place of a moment in the order of records. See `bench.store.order`."""
    return (at - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


def new_id() -> str:
    return uuid4().hex[-12:]


def digest(content: object) -> str:
    """SHA-256 of plain JSON data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Record(BaseModel):
    """An immutable record that refuses unknown fields.

    Give a list or dict field a `default_factory` if the record is read by the thousand, because
    pydantic deep-copies a plain default each time.
    """

    # Building validators on first use keeps commands that need few of them quick to start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
