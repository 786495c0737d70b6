"""The tools of one or more MCP servers, as a model is offered them and shown their results."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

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


class Toolbox:
    def __init__(self, connections: Sequence[Connection]) -> None:
        # A model under test is not to be trusted with a tool that says it destroys things.
        offered = [
            (connection, tool)
            for connection in connections
            for tool in connection.tools
            if not (tool.annotations and tool.annotations.destructive_hint)
            or tool.annotations.read_only_hint
        ]
        uses = Counter(tool.name for _, tool in offered)
        self._routes: dict[str, tuple[Connection, str, ToolSpec]] = {}
        for connection, tool in offered:
            full = tool.name if uses[tool.name] == 1 else f"{connection.name}__{tool.name}"
            name = re.sub(r"[^A-Za-z0-9_-]", "_", full)[:MAX_NAME_CHARS]
            if name in self._routes:
                raise BenchError(f"Two tools would be offered as '{name}'. Rename one of them.")
            about = tool.description or ""
            spec = ToolSpec(name=name, description=about, parameters=tool.input_schema)
            self._routes[name] = connection, tool.name, spec
        if not self._routes:
            names = ", ".join(connection.name for connection in connections)
            raise BenchError(f"The MCP servers ({names}) have no tool that is not destructive.")
        self.specs = [self._routes[name][2] for name in sorted(self._routes)]
        self.sha256 = digest([spec.model_dump() for spec in self.specs])

    def run(self, call: ToolCall, limit: int = MAX_RESULT_CHARS) -> ToolCall:
        """The call with its result, of at most `limit` characters inside the fence."""
        if call.name not in self._routes:
            return refused(call, f"There is no such tool.{suggestion(call.name, self._routes)}")
        connection, tool, spec = self._routes[call.name]
        if (given := read_arguments(call.arguments)) is None:
            return refused(call, "The arguments are not a JSON object.")
        required = spec.parameters.get("required")
        if isinstance(required, list) and (missing := [k for k in required if k not in given]):
            return refused(call, f"Missing arguments: {', '.join(map(str, missing))}.")

        started = time.perf_counter()
        reply = connection.call(tool, given)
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
    return call.model_copy(update={"result": f"Error: {reason}", "fault": "malformed"})


@contextmanager
def open_tools(servers: Mapping[str, ToolServerConfig], home: Home) -> Iterator[Toolbox]:
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(*server, home)) for server in servers.items()]
        for connection in connections:
            connection.open()
        yield Toolbox(connections)
