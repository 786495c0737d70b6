"""What a suite asks, how its values are read, and the figures that they make."""

from datetime import date
from typing import Literal

from pydantic import JsonValue

from bench.records.base import Record

Source = Literal["engine", "client", "stream", "estimated", "scorer", "meter", "typed", "imported"]


class Metric(Record):
    name: str
    unit: str  # "tok/s", "s", "tokens", "W", "J", "Wh", "share" (0 to 1), or "" for a count.
    better: Literal["higher", "lower"] | None = None
    # t: a mean. wilson: a share, over questions. range: lowest to highest. count: a total.
    interval: Literal["t", "wilson", "range", "count", "none"] = "t"
    per_case: bool = True
    overall: bool = False


class Case(Record):
    id: str
    question: str | None = None
    group: str | None = None  # A kind of question, by which scores are also shown.
    expected: dict[str, JsonValue] = {}  # All that the scorer needs besides the sample.


class Recipe(Record):
    suite: str  # "speed", "thinkbench", or the name of an owner's set.
    scorer: str  # The folder of `bench/suites` that ran it.
    sha256: str  # Of what was asked and expected. Not of lengths, repeats, seeds or nonces.
    cases: list[Case] = []
    metrics: list[Metric] = []
    system_prompt: str | None = None
    confidential: bool = False
    truth_date: date | None = None  # When the expected answers were frozen.


class Figure(Record):
    """A number with its 95% interval or its range. `case` is None for the whole run."""

    metric: str
    case: str | None = None
    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None
    source: Source = "client"
    gpu_share: float | None = None  # The lowest among its samples.
