"""An owner's own MCP server, with tools that misbehave to order. A port makes it speak HTTP."""

import os
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("own", log_level="CRITICAL")


@server.tool()
def echo(text: str, times: int = 1) -> str:
    return text * times


@server.tool()
def ask(query: str) -> dict[str, object]:
    return {"answer": f"{query} {os.environ.get('OWN_ANSWER')}", "sources": ["a.md"]}


@server.tool()
def fail() -> str:
    raise ToolError("the index is locked")


@server.tool()
def stall() -> str:
    Path("stalled").touch()
    time.sleep(120)
    return "late"


@server.tool()
def crash() -> str:
    os._exit(1)


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def wipe() -> str:
    return "wiped"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]), json_response=True)
    else:
        server.run()
