"""A subject that is offered tools, and whose calls are run until it answers."""

import re

from bench.records import Exchange, Message, Request, Setup, ToolCall
from bench.subjects.base import Subject
from bench.subjects.mcp_client import ServerDown
from bench.subjects.tools import MAX_RESULT_CHARS, Toolbox, read_arguments, refused

MAX_TURNS = 8
MAX_CALLS_PER_TURN = 16
CHARS_PER_TOKEN = 2  # Ids and versions take many tokens.
MIN_RESULT_CHARS = 500

_LAST_TURN = "\nNo more tools can be called. Give your final answer now."
# How Ollama and llama.cpp fail a request when they cannot read the call that the model wrote.
_UNPARSED = re.compile(
    r"error parsing tool call|xml syntax error"
    r"|failed to parse (tool (call )?arguments|function call|input at pos|xml)",
    re.IGNORECASE,
)


class ToolLoop:
    def __init__(self, subject: Subject, toolbox: Toolbox) -> None:
        self._subject = subject
        self._toolbox = toolbox

    def describe(self) -> Setup:
        return self._subject.describe().model_copy(update={"tools_sha256": self._toolbox.sha256})

    def answer(self, request: Request) -> list[Exchange]:
        messages = list(request.messages)
        turns: list[Exchange] = []
        must_answer = False  # No more tools are offered.
        while True:
            tools = [] if must_answer else self._toolbox.specs
            asked = request.model_copy(update={"messages": list(messages), "tools": tools})
            turn = _blame_model_for_unparsed_call(self._subject.answer(asked)[-1])
            if must_answer or turn.outcome != "stop" or not turn.tool_calls:
                unrun = [call.model_copy(update={"fault": "malformed"}) for call in turn.tool_calls]
                return [*turns, _with_calls(turn, unrun)]

            calls: list[ToolCall] = []
            room = _room(asked, turn)
            try:
                for place, call in enumerate(turn.tool_calls):
                    calls.append(self._run(call, len(turns), place, room))
                    room -= len(calls[-1].result or "")
            except ServerDown as error:
                # Not the model's doing, so it must not become a wrong answer.
                down = Exchange(outcome="failed", fault="down", error=str(error))
                return [*turns, _with_calls(turn, calls), down]

            next_turn = len(turns) + 2
            must_answer = next_turn >= MAX_TURNS or room < MIN_RESULT_CHARS
            if must_answer:
                result = f"{calls[-1].result}{_LAST_TURN}"
                calls[-1] = calls[-1].model_copy(update={"result": result})
            turns.append(_with_calls(turn, calls))
            messages += _history(turns[-1])

    def _run(self, call: ToolCall, turn: int, place: int, room: int) -> ToolCall:
        # Nine letters and digits, which some chat templates insist on.
        call = call.model_copy(update={"id": call.id or f"call{turn}{place:04d}"})
        if not call.name:
            named = call.model_copy(update={"name": "unreadable"})
            return refused(named, "Your tool call could not be parsed.")
        if place >= MAX_CALLS_PER_TURN:
            return refused(call, f"Not run: at most {MAX_CALLS_PER_TURN} calls a turn.")
        return self._toolbox.run(call, min(max(room, MIN_RESULT_CHARS), MAX_RESULT_CHARS))


def _with_calls(turn: Exchange, calls: list[ToolCall]) -> Exchange:
    return turn.model_copy(update={"tool_calls": calls})


def _blame_model_for_unparsed_call(turn: Exchange) -> Exchange:
    """An engine fails a request whose tool call it cannot read. Make that a call with no name."""
    if turn.outcome != "failed" or not _UNPARSED.search(turn.error or ""):
        return turn
    nameless = {"outcome": "stop", "fault": None, "tool_calls": [ToolCall(name="")]}
    return turn.model_copy(update=nameless)


def _room(request: Request, turn: Exchange) -> int:
    """Characters of results that still leave room for a reply.

    Past that, some engines silently drop the oldest messages, the question among them.
    """
    if request.context_tokens is None:
        return MAX_CALLS_PER_TURN * MAX_RESULT_CHARS
    prompt = turn.prompt_tokens or len(request.model_dump_json()) // CHARS_PER_TOKEN
    used = prompt + (turn.output_tokens or turn.chunks)
    # In a small context, keeping room for the longest reply would leave none for results.
    reply = min(request.sampling.max_tokens, request.context_tokens // 4)
    return (request.context_tokens - reply - used) * CHARS_PER_TOKEN


def _history(turn: Exchange) -> list[Message]:
    """The messages that show the model its own turn and the results of its calls."""
    calls = []
    for call in turn.tool_calls:
        # Engines refuse a conversation that holds arguments which are not a JSON object.
        arguments = call.arguments if read_arguments(call.arguments) else "{}"
        calls.append(call.model_copy(update={"arguments": arguments}))
    said = Message(role="assistant", content=turn.text, thinking=turn.thinking, tool_calls=calls)
    results = [Message(role="tool", content=call.result or "", tool_calls=[call]) for call in calls]
    return [said, *results]
