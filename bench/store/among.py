"""Binding many ids to one SQL parameter."""

import json
from collections.abc import Collection

# For `column {AMONG}` with one parameter made by `listed`. Far quicker than binding a list.
AMONG = "IN (SELECT unnest(from_json(?, '[\"VARCHAR\"]')))"


def listed(ids: Collection[str]) -> str:
    return json.dumps(list(ids))
