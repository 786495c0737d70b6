"""One imported figure. A run keeps these, so that it can be declared anew without its file."""

from datetime import datetime

from bench.records import Record, digest

LLAMA_BENCH, LLAMA_BENCHY, TABLE = "llama-bench", "llama-benchy", "table"

DECODE, PREFILL, TOTAL = "decode_tokens_per_s", "prefill_tokens_per_s", "total_tokens_per_s"
# Decode of this many tokens is the one that is charted against depth. It is llama-bench's default.
USUAL_GENERATION = 128


class _Measurement(Record):
    recorded: dict[str, str]  # What its file says of the setup. Results that agree share a run.
    at: datetime | None
    mean: float
    deviation: float | None = None
    count: int | None = None
    samples: list[float] = []  # Empty if the file has only their mean.


class NamedResult(_Measurement):
    """A figure of llama-benchy, or a row of a plain table."""

    origin: str  # LLAMA_BENCHY or TABLE.
    metric: str
    case: str
    unit: str = ""  # Of a metric that bench does not know.


class LlamaBenchTest(_Measurement):
    """One test of llama-bench, the same whichever format it came in."""

    prompt: int
    generated: int
    depth: int
    reader: int = 1  # The version of our reader. Later ones learn more from the same file.

    @property
    def origin(self) -> str:
        return LLAMA_BENCH

    @property
    def metric(self) -> str:
        if self.prompt and self.generated:
            return TOTAL
        return PREFILL if self.prompt else DECODE

    @property
    def case(self) -> str:
        """A length if the test is a point on a curve, else llama-bench's name for it."""
        if self.metric == PREFILL and not self.depth:
            return str(self.prompt)
        if self.metric == DECODE and self.generated == USUAL_GENERATION:
            return str(self.depth)
        parts = []
        if self.prompt:
            parts.append(f"pp{self.prompt}")
        if self.generated:
            parts.append(f"tg{self.generated}")
        name = "+".join(parts)
        return f"{name} @ d{self.depth}" if self.depth else name


ImportedResult = LlamaBenchTest | NamedResult


def identity(result: ImportedResult) -> str:
    """Equal for one measurement, also when it was saved both as JSON and as CSV."""
    return digest([result.recorded, result.metric, result.case, str(result.at), result.mean])


def fingerprint(result: ImportedResult) -> tuple[object, ...]:
    """Equal for results that may be one measurement. `is_same` decides."""
    return result.origin, result.at, result.mean


def reader_version(result: ImportedResult) -> int:
    return result.reader if isinstance(result, LlamaBenchTest) else 1


def is_same(one: ImportedResult, other: ImportedResult) -> bool:
    """Whether two results are one measurement, even if two versions of our reader read them."""
    if not (isinstance(one, LlamaBenchTest) and isinstance(other, LlamaBenchTest)):
        return identity(one) == identity(other)
    if one.reader == other.reader:
        return identity(one) == identity(other)
    earlier, later = sorted((one, other), key=reader_version)
    facts_before, facts_now = dict(earlier.recorded), dict(later.recorded)
    # The first reader could count a card twice, or take the prompt of tg64@pp512 for timed.
    cards_before = facts_before.pop("gpu_info", "")
    return (
        fingerprint(earlier) == fingerprint(later)
        and earlier.generated == later.generated
        and earlier.prompt + earlier.depth == later.prompt + later.depth
        and cards_before.endswith(facts_now.pop("gpu_info", ""))
        and facts_before.items() <= facts_now.items()
    )
