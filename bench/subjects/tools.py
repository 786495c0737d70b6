"""The tools of one or more MCP servers, as a model is offered them and shown their results."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from mcp.types import Tool

from bench.config import ToolServerConfig
from bench.errors import BenchError, suggestion
from bench.files import Home
from bench.records import ToolCall, ToolSpec, digest
from bench.subjects.mcp_client import Connection, connect

MAX_RESULT_CHARS = 12_000
MAX_NAME_CHARS = 64  # The longest that OpenAI's protocol allows.

_TAG = "untrusted_tool_output"


def fenced(text: str, limit: int = MAX_RESULT_CHARS) -> str:
    """A result as the model sees it: of bounded length, in a fence that it cannot close."""
    if len(text) > limit:
        # Half of an id or a version would read as another one.
        whole_words = text[:limit].rstrip("0123456789.-")
        text = f"{whole_words}\n[cut: {len(text) - len(whole_words)} more characters]"
    inside = re.sub(_TAG, _TAG.replace("_", " "), text, flags=re.IGNORECASE)
    return f"<{_TAG}>\n{inside}\n</{_TAG}>"


def read_arguments(text: str) -> dict[str, Any] | None:
    """None unless it is a JSON object that can be sent on. No text means no arguments."""
    try:
        given = json.loads(text.strip() or "{}")
        json.dumps(given, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return given if isinstance(given, dict) else None


class _OfferedTool(NamedTuple):
    connection: Connection
    own_name: str  # What its server calls it.
    spec: ToolSpec


def _is_destructive(tool: Tool) -> bool:
    hints = tool.annotations
    return bool(hints and hints.destructive_hint and not hints.read_only_hint)


class Toolbox:
    """The tools that a model is offered. One that says it destroys things is left out."""

    def __init__(self, connections: Sequence[Connection]) -> None:
        safe = []
        for connection in connections:
            safe += [(connection, tool) for tool in connection.tools if not _is_destructive(tool)]
        if not safe:
            names = ", ".join(connection.name for connection in connections)
            raise BenchError(f"The MCP servers ({names}) have no tool that is not destructive.")

        uses = Counter(tool.name for _, tool in safe)
        self._offered: dict[str, _OfferedTool] = {}
        for connection, tool in safe:
            name = tool.name if uses[tool.name] == 1 else f"{connection.name}__{tool.name}"
            name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:MAX_NAME_CHARS]
            if name in self._offered:
                raise BenchError(f"Two tools would be offered as '{name}'. Rename one of them.")
            about = tool.description or ""
            spec = ToolSpec(name=name, description=about, parameters=tool.input_schema)
            self._offered[name] = _OfferedTool(connection, tool.name, spec)
        self.specs = [self._offered[name].spec for name in sorted(self._offered)]
        self.sha256 = digest([spec.model_dump() for spec in self.specs])

    def run(self, call: ToolCall, limit: int = MAX_RESULT_CHARS) -> ToolCall:
        """The call with its result, of at most `limit` characters inside the fence."""
        if call.name not in self._offered:
            return refused(call, f"There is no such tool.{suggestion(call.name, self._offered)}")
        connection, own_name, spec = self._offered[call.name]
        given = read_arguments(call.arguments)
        if given is None:
            return refused(call, "The arguments are not a JSON object.")
        required = spec.parameters.get("required")
        if isinstance(required, list):
            missing = [str(name) for name in required if name not in given]
            if missing:
                return refused(call, f"Missing arguments: {', '.join(missing)}.")

        started = time.perf_counter()
        reply = connection.call(own_name, given)
        seconds = time.perf_counter() - started
        shown = fenced(reply.text, limit)
        return call.model_copy(
            update={
                "result": f"Error: the tool failed.\n{shown}" if reply.failed else shown,
                "fault": "failed" if reply.failed else None,
                "seconds": seconds,
                "waited_s": min(reply.waited_s, seconds),
            }
        )


def refused(call: ToolCall, reason: str) -> ToolCall:
    """A call that was not run, with the reason as its result."""
    return call.model_copy(update={"result": f"Error: {reason}", "fault": "malformed"})


@contextmanager
def open_tools(servers: Mapping[str, ToolServerConfig], home: Home) -> Iterator[Toolbox]:
    with ExitStack() as stack:
        connections = []
        for name, table in servers.items():
            connection = stack.enter_context(connect(name, table, home))
            connection.open()
            connections.append(connection)
        yield Toolbox(connections)
