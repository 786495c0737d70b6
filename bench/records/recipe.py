"""What a suite asks, how its values are read and shown, and the figures that they make.

A recipe is stored in each journal. Pages are made from these descriptions alone, so nothing that
publishes needs to know a suite or a metric by name.
"""

from datetime import date
from typing import Literal

from pydantic import Field, JsonValue

from bench.records.base import Record

Source = Literal[
    "engine", "client", "stream", "estimated", "scorer", "meter", "typed", "imported", "transcribed"
]
Topic = Literal["quality", "speed", "effort", "energy", "memory"]
# How a figure was timed. quiet: the rig was watched, and nothing held the engine up. busy: it was
# held up, and the owner chose to measure anyway. unwatched: the rig could not be watched.
# virtual: quiet as far as could be seen, but on a virtual machine's CPU, so its interval is wider.
Conditions = Literal["quiet", "busy", "unwatched", "virtual"]


class Text(Record):
    """Words for readers, in English and Turkish. Without a translation, English is shown.

    They are published as they are, so they come from a suite's code and never from a user's file.
    """

    en: str
    tr: str | None = None

    def say(self, language: str) -> str:
        if language == "tr" and self.tr:
            return self.tr
        return self.en


class Metric(Record):
    """A quantity that a suite measures, and how pages show it."""

    name: str  # Of lower-case letters, digits and underscores.
    unit: str  # "tok/s", "s", "tokens", "W", "J", "Wh", "GiB", "share" (0 to 1), or "".
    better: Literal["higher", "lower"] | None = None
    # t: a mean. wilson: a share, over questions. range: lowest to highest. count: a total.
    interval: Literal["t", "wilson", "range", "count", "none"] = "t"
    per_case: bool = True  # It has a figure for each case.
    overall: bool = False  # It has a figure for the whole run.
    divided_by: str | None = None  # Its figure is its own total over the total of that metric.
    drift: float = 0.0  # The share by which a rerun may move it, beyond the spread within one run.

    label: Text | None = None  # Without one, the name is shown.
    about: Text | None = None  # A sentence for readers, where the label does not say enough.
    # number: about three significant digits. percent: a share times 100. decimal: two places.
    # ratio: four places, for a value near 1. bytes: a size in bytes, which is shown in GiB.
    format: Literal["number", "percent", "decimal", "ratio", "bytes"] = "number"
    # line: along the cases' axis. bars: the figure of the whole run, a bar for each row.
    chart: Literal["none", "line", "bars"] = "none"
    # It is also charted against each of these metrics: with a line through each row's cases on the
    # axis where both have figures there, and otherwise with a point for each row.
    against: list[str] = []
    headline: int | None = None  # A headline gets a finding. The lowest number opens the page.
    # Its finding is about the first case from this place on, or else about the furthest one.
    headline_from: float | None = None
    holds_above: float | None = None  # Pages say where along the axis each row falls below this.
    topic: Topic | None = None
    # Where a count above zero must be said. page: at its top. headline: in each finding too.
    warning: Literal["none", "page", "headline"] = "none"


class Axis(Record):
    """A numeric scale that cases lie on, such as prompt length, users or difficulty."""

    name: str
    label: Text  # "Prompt length (tokens)"
    place_label: Text  # Names one case: "%(place)s-token prompt".
    zero_label: Text | None = None  # Names the case at zero, where that needs other words.
    scale: Literal["linear", "log"] = "linear"


class Case(Record):
    """One question or prompt."""

    id: str
    question: str | None = None
    group: str | None = None  # A kind of question, by which scores are also shown.
    expected: dict[str, JsonValue] = {}  # All that the scorer needs besides the sample.
    label: Text | None = None
    axis: str | None = None  # The name of one of the recipe's axes.
    place: float | None = None  # Where on that axis it lies.
    translations: dict[str, str] = Field(default_factory=dict)  # Of the question, by language.
    answer: str | None = None  # The right one, as readers are shown it.


class Recipe(Record):
    """Everything that a suite asks in one run, and what its results mean."""

    suite: str  # "speed", "thinkbench", or the name of an owner's set.
    scorer: str  # The folder of `bench/suites` that ran it.
    sha256: str  # Of what was asked and expected. Not of lengths, repeats, seeds or nonces.
    title: Text | None = None  # Without one, the suite's name is shown.
    about: Text | None = None  # A paragraph on what the suite asks, and how it is scored.
    # questions: answers to read. timed: prompts that are only timed. own_set: an owner's questions,
    # whose `suite` comes from the name of a private file.
    kind: Literal["questions", "timed", "own_set"] = "questions"
    cases: list[Case] = []
    axes: list[Axis] = []
    groups: dict[str, Text] = {}  # What readers call each `Case.group`.
    metrics: list[Metric] = []
    system_prompt: str | None = None
    confidential: bool = False
    truth_date: date | None = None  # When the expected answers were frozen.
    seed: int | None = None  # From which the questions were generated.


class Deduction(Record):
    """Why an answer lost points. `bench.catalog.deductions` has the sentence for each code."""

    code: str
    arguments: dict[str, str | list[str]] = {}
    truth: "Deduction | None" = None  # What the right answer was, as a second sentence.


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
    conditions: Conditions | None = None  # The worst among its samples. None where none was told.
