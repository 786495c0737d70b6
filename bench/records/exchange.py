"""Asking and answering."""

from typing import Literal

from pydantic import Field, JsonValue

from bench.records.base import Record
from bench.records.setup import Sampling


class ToolSpec(Record):
    name: str
    description: str = ""
    parameters: dict[str, JsonValue] = {}


class ToolCall(Record):
    id: str = ""
    name: str
    arguments: str = ""  # JSON as the model wrote it, which may be malformed.
    result: str | None = None  # Exactly what the model was shown.
    fault: Literal["malformed", "failed"] | None = None
    seconds: float | None = None
    waited_s: float = 0.0  # The part of `seconds` spent waiting on rate limits.


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    thinking: str = ""
    tool_calls: list[ToolCall] = []  # An assistant's calls, or the one call that a tool answers.


class Request(Record):
    messages: list[Message]
    sampling: Sampling = Field(default_factory=Sampling)
    seed: int | None = None
    tools: list[ToolSpec] = []
    context_tokens: int | None = None  # The context that this request needs, reply included.
    timed: bool = False  # Defeat every cache and, where the engine can, generate to the limit.
    json_schema: dict[str, JsonValue] | None = None  # The answer's shape, where engines enforce it.


Outcome = Literal[
    "stop",  # The model finished, or called tools.
    "limit",
    "loop",  # The engine gave up on a model that repeated itself.
    "beyond_context",
    "out_of_memory",
    "failed",
]


class Exchange(Record):
    """One request to an engine or target, as raw counts and durations."""

    outcome: Outcome
    error: str | None = None
    # passing: worth another try (429, 503, a reset). down: nothing is listening.
    fault: Literal["passing", "down"] | None = None
    retry_after_s: float | None = None
    retries: int = 0

    text: str = ""
    thinking: str = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tools_hidden: bool = False  # A target that does not tell which tools it called.
    sources: list[str] | None = None  # A target's ranked sources.

    # The engine's counters.
    prompt_tokens: int | None = None  # The whole prompt, cached or not.
    cached_tokens: int | None = None
    output_tokens: int | None = None  # Thinking included.
    thinking_tokens: int | None = None
    prefill_s: float | None = None
    decode_s: float | None = None  # From the first generated token to the last.
    load_s: float | None = None
    draft_tokens: int | None = None
    draft_accepted: int | None = None

    # The client's clock, from sending the request.
    first_token_s: float | None = None  # Thinking, answer or tool call; never an empty chunk.
    first_answer_s: float | None = None
    last_token_s: float | None = None
    total_s: float | None = None
    chunks: int = 0  # That carried text. A chunk is not a token.

    # For a timed request only: when each chunk came, and how long it was.
    chunk_times_s: list[float] = Field(default_factory=list)
    chunk_characters: list[int] = Field(default_factory=list)
    # When it was sent, by `time.perf_counter`. It lines up parallel streams, and is not stored.
    sent_clock_s: float | None = Field(default=None, exclude=True)

    @property
    def thought(self) -> bool:
        """Whether the model thought, even if the engine only counted it."""
        return bool(self.thinking.strip() or self.thinking_tokens)
