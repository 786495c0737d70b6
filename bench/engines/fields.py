"""Values from an engine's JSON, where any of them may be missing or of the wrong type."""

import json
from typing import Any


def count(value: object) -> int | None:
    """An engine's number of tokens or bytes. Anything that cannot be one is unknown."""
    return value if type(value) is int and 0 <= value < 2**53 else None


def seconds(value: Any, per_second: float = 1) -> float | None:
    """A duration in a unit of which a second has `per_second`. Zero is taken for unknown."""
    usable = type(value) in (int, float) and 0 < value < 2**63
    return value / per_second if usable else None


def dig(data: Any, *keys: str) -> Any:
    """The value under nested keys, or None."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: Any, *keys: str) -> str | None:
    found = dig(data, *keys)
    return storable(found) if isinstance(found, str) and found else None


def objects_at(data: Any, *keys: str) -> list[dict[str, Any]]:
    found = dig(data, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def storable(text: str) -> str:
    """JSON may split a character into two escapes, or hold half of one, which cannot be stored."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def error_message(record: Any) -> str:
    """The text of an error, in any of the shapes that servers give it."""
    error = dig(record, "error") or dig(record, "detail") or record
    message = dig(error, "message") or error
    return storable(message if isinstance(message, str) else json.dumps(message))
