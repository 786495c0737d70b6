"""One tool of an MCP server as a target."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mcp.types import Tool

from bench.config import TargetConfig
from bench.errors import BenchError, suggestion
from bench.files import Home
from bench.subjects.mcp_client import Connection, ServerDown, ToolReply, connect
from bench.subjects.target_fields import Send, decode, failure

_PAUSE_S = 0.5


@contextmanager
def open_mcp_tool(name: str, table: TargetConfig, home: Home, wait_s: float) -> Iterator[Send]:
    with connect(name, table, home) as connection:
        _open_within(connection, wait_s)
        tools = {tool.name: tool for tool in connection.tools}
        if table.tool not in tools:
            hint = suggestion(table.tool or "", tools)
            raise BenchError(f"The target '{name}' has no tool '{table.tool}'.{hint}")
        tool = tools[table.tool]

        def ask(request: dict[str, Any]) -> object:
            try:
                reply = connection.call(tool.name, _arguments(name, tool, request))
            except ServerDown as error:
                return failure(str(error), fault="down")
            return failure(reply.text) if reply.failed else _decoded(reply)

        yield ask


def _open_within(connection: Connection, wait_s: float) -> None:
    deadline = time.monotonic() + wait_s
    while time.monotonic() < deadline:
        with suppress(ServerDown):
            connection.open()
            return
        time.sleep(_PAUSE_S)
    connection.open()


def _arguments(name: str, tool: Tool, request: dict[str, Any]) -> dict[str, Any]:
    """Keep only the arguments that the tool takes. Most have no use for `k` or a system prompt."""
    taken = tool.input_schema.get("properties") or request
    given = {key: value for key, value in request.items() if key in taken}
    missing = [key for key in tool.input_schema.get("required", []) if key not in given]
    if missing or not given:
        wanted = (missing or list(taken))[0]
        raise BenchError(
            f"The tool '{tool.name}' takes '{wanted}'. If that is the question, write "
            f'fields = {{ question = "{wanted}" }} under [targets.{name}] in bench.toml.'
        )
    return given


def _decoded(reply: ToolReply) -> object:
    # The SDKs wrap a result that is not an object as {"result": ...}.
    if isinstance(reply.structured, dict) and list(reply.structured) != ["result"]:
        return reply.structured
    with suppress(ValueError):
        parsed = decode(reply.text)
        if isinstance(parsed, dict):
            return parsed
    return {"answer": reply.text}
