"""An answer as it streams in, whatever the protocol, and what an engine's error means."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from time import perf_counter
from typing import Any, Literal

from bench.engines.fields import storable
from bench.records import Exchange, Outcome, Request, ToolCall
from bench.records.thinking import split_thinking

MAX_LINE_BYTES = 8 * 2**20
MAX_LINES = 2_000_000
MAX_ANSWER_CHARACTERS = 8_000_000
MAX_TOOL_CALLS = 1_000
MAX_ERROR_CHARACTERS = 500

OUT_OF_MEMORY = re.compile(
    r"out ?of ?(device ?|host ?)?memory|(insufficient|not enough|more system) memory|bad_alloc"
    r"|(failed|unable) to allocate|malloc failed|memory layout cannot be allocated"
    r"|cannot allocate memory|insufficient (system resources|vram)",
    re.IGNORECASE,
)
_BEYOND_CONTEXT = re.compile(
    r"(exceed|longer than|greater than|overflow).{0,60}(context|max_seq_len|model length)"
    r"|maximum context length|context (length|size|window).{0,40}exceed",
    re.IGNORECASE,
)
# What reading a line raises when its JSON has another shape than the protocol gives it.
_NOT_THE_PROTOCOL = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


class Unreadable(ValueError):
    """The stream is past a limit, or is not what the protocol says."""


@dataclass
class StreamedCall:
    """A tool call, whose arguments may come in fragments."""

    id: str
    name: str
    fragments: list[str] = field(default_factory=list)


def outcome_of(error: str) -> Outcome:
    if _BEYOND_CONTEXT.search(error):
        return "beyond_context"
    if OUT_OF_MEMORY.search(error):
        return "out_of_memory"
    if "token repeat limit" in error:
        return "loop"
    return "failed"


def _lines(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, float]]:
    """Each line that is not blank, with the moment when its end arrived."""
    # Not httpx-sse: it bounds no line, and Ollama's stream is no event stream.
    unfinished = bytearray()
    line_count = 0
    for chunk in chunks:
        at = perf_counter()
        *lines, rest = chunk.split(b"\n")
        if unfinished and lines:
            lines[0] = bytes(unfinished) + lines[0]
            unfinished.clear()
        unfinished += rest
        line_count += len(lines)
        if len(unfinished) > MAX_LINE_BYTES:
            raise Unreadable(f"a line is over the limit of {MAX_LINE_BYTES >> 20} MB")
        if line_count > MAX_LINES:
            raise Unreadable(f"it is over the limit of {MAX_LINES:,} lines")
        for line in lines:
            if len(line) > 1:  # A blank line may still hold a carriage return.
                yield line, at
    if unfinished.strip():
        yield bytes(unfinished), perf_counter()


class StreamedAnswer(ABC):
    """Collects one stream. A subclass says how to read a line of its protocol."""

    def __init__(self, request: Request | None = None) -> None:
        self.request = request or Request(messages=[])
        self.started = perf_counter()
        self.last_token_at: float | None = None
        self.model: str | None = None  # Who says that it is answering.
        self.outcome: Outcome | None = None  # Set by the closing record, or by an error.
        self.error: str | None = None
        self.error_status: int | None = None
        self.fault: Literal["passing", "down"] | None = None
        self.retry_after_s: float | None = None
        self.streamed = True
        self.over = False  # The protocol's last line has come.
        self.text: list[str] = []
        self.thinking: list[str] = []
        self.calls: list[StreamedCall] = []
        self._text_times: list[float] = []
        self._chunk_times: list[float] = []
        self._chunk_characters: list[int] = []
        self._characters = 0

    def read_stream(self, chunks: Iterable[bytes]) -> None:
        """Read lines, however the bytes are cut, up to the last one or the first error."""
        try:
            for line, at in _lines(chunks):
                self.read(line, at)
                if self.over or self.error is not None:
                    break
        except _NOT_THE_PROTOCOL as error:
            self.fail(f"The engine's reply cannot be read: {error}.")
        self.ended()
        if self.outcome is None:
            self.fail("The stream ended before its closing record.")

    @abstractmethod
    def read(self, line: bytes, at: float) -> None:
        """Take in one line, which arrived at this moment."""

    @abstractmethod
    def counters(self) -> dict[str, Any]:
        """The engine's own counts and times, as fields of `Exchange`."""

    @abstractmethod
    def malformed_call(self, error: str) -> str | None:
        """What the model wrote, if this error is the engine failing to parse a tool call."""

    def ended(self) -> None:  # noqa: B027
        """Called when the server has closed the stream in good order."""

    def fail(self, error: str, status: int | None = None) -> None:
        # A status under 500 blames our request, which is not the model's doing.
        written = self.malformed_call(error) if status is None or status >= 500 else None
        if written is not None:
            self.calls.clear()
            self.add_to_call(self.start_call("", ""), written, perf_counter())
            self.outcome = "stop"
            self.over = True
            return
        self.error = error[:MAX_ERROR_CHARACTERS]
        self.error_status = status
        self.outcome = "failed" if status == 429 else outcome_of(self.error)

    def add(self, text: object, thinking: object, at: float) -> None:
        text = text or ""
        thinking = thinking or ""
        if not (isinstance(text, str) and isinstance(thinking, str)):
            raise Unreadable("its content is not text")
        if text:
            self.text.append(text)
            self._text_times.append(at)
        if thinking:
            self.thinking.append(thinking)
        if text or thinking:
            self._heard(len(text) + len(thinking), at)

    def start_call(self, id: str, name: str) -> StreamedCall:
        if len(self.calls) == MAX_TOOL_CALLS:
            raise Unreadable(f"it holds over {MAX_TOOL_CALLS:,} tool calls")
        self._characters += len(id) + len(name)
        self.calls.append(StreamedCall(id, name))
        return self.calls[-1]

    def add_to_call(self, call: StreamedCall, arguments: str, at: float) -> None:
        call.fragments.append(arguments)
        self._heard(len(arguments), at)

    def _heard(self, characters: int, at: float) -> None:
        self.last_token_at = at
        self._chunk_times.append(at)
        self._chunk_characters.append(characters)
        self._characters += characters
        if self._characters > MAX_ANSWER_CHARACTERS:
            raise Unreadable(f"it is over the limit of {MAX_ANSWER_CHARACTERS:,} characters")

    def exchange(self, ended_at: float) -> Exchange:
        text = "".join(self.text)
        thinking = "".join(self.thinking)
        answer = text
        # Where the engine has already set the thinking apart, a tag in the answer is only text.
        if not thinking.strip():
            thinking, answer = split_thinking(text)

        counters = self.counters() if self.error is None else {}
        if self.error is None and not thinking and not counters.get("thinking_tokens"):
            counters["thinking_tokens"] = 0
        calls = [
            ToolCall(id=call.id, name=call.name, arguments=storable("".join(call.fragments)))
            for call in self.calls
        ]
        return Exchange(
            outcome=self._outcome(counters.get("output_tokens")),
            error=self.error,
            fault=self.fault,
            retry_after_s=self.retry_after_s,
            text=storable(answer),
            thinking=storable(thinking),
            tool_calls=calls,
            total_s=ended_at - self.started,
            chunks=len(self._chunk_times),
            **counters,
            **self._clock(text, answer.strip()),
        )

    def _outcome(self, output_tokens: int | None) -> Outcome:
        # Some servers say "stop" of an answer that they cut off.
        if self.outcome == "stop" and output_tokens == self.request.sampling.max_tokens:
            return "limit"
        return self.outcome or "failed"

    def _clock(self, text: str, answer: str) -> dict[str, Any]:
        """The fields of `Exchange` that tell when the tokens came."""
        # A reply that came in one piece says nothing about when its tokens were made.
        if not self.streamed or not self._chunk_times:
            return {}
        clock: dict[str, Any] = {
            "first_token_s": self._chunk_times[0] - self.started,
            "last_token_s": self._chunk_times[-1] - self.started,
        }
        if answer:
            chunk_ends = list(accumulate(map(len, self.text)))
            first_chunk = bisect_right(chunk_ends, text.rfind(answer))
            clock["first_answer_s"] = self._text_times[first_chunk] - self.started
        if self.request.timed:
            clock["sent_clock_s"] = self.started
            clock["chunk_times_s"] = [round(at - self.started, 6) for at in self._chunk_times]
            clock["chunk_characters"] = self._chunk_characters
        return clock
