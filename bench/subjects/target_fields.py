"""A target's own field names: how a question is sent, and where the reply holds the answer."""

import json
import re
from collections.abc import Callable, Mapping
from itertools import permutations
from typing import Any

from pydantic import ValidationError

from bench.errors import BenchError, suggestion
from bench.records import Exchange, Request, ToolCall

MAX_REPLY_BYTES = 16 * 2**20
SENT = ("question", "k", "system")
READ = ("answer", "sources", "thinking", "tool_calls", "error")
LEFT_OUT = "-"

_SENT_PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+)*")
_READ_PATH = re.compile(r"[^.\[\]]+(\[\d*\])*(\.[^.\[\]]+(\[\d*\])*)*")
_STEP = re.compile(r"\[\d*\]|[^.\[\]]+")
_ABSENT = object()

Send = Callable[[dict[str, Any]], object]  # Gives the decoded reply, or a failed `Exchange`.


def failure(error: str, **details: Any) -> Exchange:
    return Exchange(outcome="failed", error=error, **details)


def excerpt(reply: bytes) -> str:
    return " ".join(reply[:300].decode(errors="replace").split())


def decode(reply: str | bytes) -> object:
    """Raises ValueError, also for nesting beyond the interpreter's limit of about 1,000."""
    try:
        return json.loads(reply)
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def _check_field(name: str, path: str) -> None:
    if name not in SENT + READ:
        raise BenchError(f"A target has no field '{name}'.{suggestion(name, SENT + READ)}")
    if name in SENT and not _SENT_PATH.fullmatch(path):
        raise BenchError(f"Cannot send {name} as '{path}'. Write a name, or input.text.")
    if not _READ_PATH.fullmatch(path):
        raise BenchError(
            f"Cannot read {name} from '{path}'. Write a path such as data.text, "
            "choices[0].text or Kaynaklar[].Kaynak."
        )
    if path == LEFT_OUT and name in ("question", "answer"):
        raise BenchError(f"A target's {name} cannot be left out. Name its field.")


class Fields:
    """Builds a target's requests and reads its replies. `mapping` gives its path for a name."""

    def __init__(self, mapping: Mapping[str, str], k: int) -> None:
        self._k = k
        self._paths = {name: name for name in SENT + READ}
        for name, path in mapping.items():
            _check_field(name.lower(), path)
            self._paths[name.lower()] = path
        self._steps = {
            name: _STEP.findall(path) for name, path in self._paths.items() if path != LEFT_OUT
        }
        sent = [self._steps[name] for name in SENT if name in self._steps]
        for outer, inner in permutations(sent, 2):
            if inner[: len(outer)] == outer:
                raise BenchError(
                    "question, k and system are sent under clashing names. Rename one."
                )

    def payload(self, request: Request) -> dict[str, Any]:
        values: dict[str, object] = {"question": request.messages[-1].content, "k": self._k}
        if request.messages[0].role == "system":
            values["system"] = request.messages[0].content
        payload: dict[str, Any] = {}
        for name, value in values.items():
            if steps := self._steps.get(name):
                place = payload
                for step in steps[:-1]:
                    place = place.setdefault(step, {})
                place[steps[-1]] = value
        return payload

    def has_answer(self, message: object) -> bool:
        """Whether it has the field, whatever is in it."""
        return self._read(message, "answer", default=_ABSENT) is not _ABSENT

    def error(self, reply: object) -> str:
        """The error that the reply reports, or an empty string."""
        return _text(self._read(reply, "error") or "")

    def exchange(self, reply: object, seconds: float) -> Exchange:
        answer = self._read(reply, "answer")
        if error := self.error(reply):
            # An apology beside an error is a failed request, and no wrong answer.
            advice = " If that is no failure, pass --field error=-." if answer else ""
            return failure(f"The target reported an error: {error[:500]}.{advice}")
        if not isinstance(answer, str | int | float):
            known = ", ".join(list(reply)[:20]) if isinstance(reply, dict) else ""
            return failure(
                f"The reply has no text at '{self._paths['answer']}' (its fields: "
                f"{_text(known)[:300] or 'none'}). Run again with --field answer=PATH, and with "
                f"--field question=NAME if it does not read '{self._paths['question']}'."
            )
        calls = _tool_calls(self._read(reply, "tool_calls"))
        return Exchange(
            outcome="stop",
            text=_text(answer),
            thinking=_text(self._read(reply, "thinking") or ""),
            sources=self._sources(reply),
            tool_calls=calls or [],
            tools_hidden=calls is None,
            # The calls' own seconds are added back when the answer is timed.
            total_s=max(0.0, seconds - sum(call.seconds or 0 for call in calls or ())),
        )

    def _sources(self, reply: object) -> list[str] | None:
        """None unless the path leads to names. Null is how Go and C# write an empty list."""
        found = self._read(reply, "sources", default=_ABSENT)
        if found is _ABSENT:
            return None
        if found is None:
            return []
        names = found if isinstance(found, list) else [found]
        if any(isinstance(name, dict | list) for name in names):
            return None
        return ["" if name is None else _text(name) for name in names]

    def _read(self, reply: object, name: str, default: object = None) -> object:
        try:
            return _follow(reply, self._steps[name])
        except KeyError:
            return default


def _follow(node: object, steps: list[str]) -> object:
    """Raises KeyError where the path leads nowhere."""
    if not steps or (node is None and steps[0] == "[]"):
        return node
    step, rest = steps[0], steps[1:]
    if step == "[]" and isinstance(node, list):
        found = [_follow(item, rest) for item in node]
        if "[]" not in rest:
            return found
        leaves = []
        for branch in found:
            if isinstance(branch, list):
                leaves += branch
        return leaves
    if step[0] == "[" and isinstance(node, list) and int(step[1:-1]) < len(node):
        return _follow(node[int(step[1:-1])], rest)
    if isinstance(node, dict):
        if step in node:
            return _follow(node[step], rest)
        for key in node:
            if _caseless(key) == _caseless(step):
                return _follow(node[key], rest)
    raise KeyError(step)


def _caseless(name: str) -> str:
    """Web frameworks respell their users' names: Yanıt as YANIT, tool_calls as toolCalls."""
    return re.sub("(?<=.)_", "", name.replace("İ", "I").upper())


def _text(value: object) -> str:
    """Any value as text that can be stored. JSON can carry half of a character, which cannot."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def _tool_calls(told: object) -> list[ToolCall] | None:
    """None where the assistant reports its calls in another form. That does not fail it."""
    if not isinstance(told, list) or not all(isinstance(call, dict) for call in told):
        return None
    try:
        return list(map(_tool_call, told))
    except ValidationError:
        return None


def _tool_call(call: dict[str, Any]) -> ToolCall:
    fields = {key: call[key] for key in ToolCall.model_fields if call.get(key) is not None}
    for key in fields.keys() & {"id", "name", "arguments", "result"}:
        fields[key] = _text(fields[key])
    return ToolCall.model_validate(fields)
