"""The tools as a read-only MCP server."""

import json
import socket
import threading
import time
from collections.abc import Callable
from datetime import date
from functools import wraps
from pathlib import Path
from typing import Any

import anyio.to_thread
import uvicorn
from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from bench import __version__
from bench.cve import WAITED_KEY
from bench.cve.sources import SourceError, Sources
from bench.cve.tools import Tools
from bench.errors import BenchError, Say

_READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, idempotent_hint=True)
_LOG_LOCK = threading.Lock()


def build_server(sources: Sources, frozen_on: date | None, log: Path | None) -> MCPServer:
    """With `log`, every call and its result is appended there as a line of JSON."""
    server = MCPServer(
        "homelab-bench-cve",
        version=__version__,
        instructions="Look-ups of vulnerabilities and package releases. This product uses the NVD "
        "API but is not endorsed or certified by the NVD.",
        log_level="WARNING",
    )
    for tool in Tools(sources, frozen_on).offered():
        server.add_tool(
            _served(tool, sources, log),
            description=" ".join((tool.__doc__ or "").split()),
            annotations=_READ_ONLY,
            structured_output=False,
        )
    return server


def serve_http(server: MCPServer, port: int, say: Say) -> None:
    """On loopback only, since the server asks nobody for a password."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BenchError(f"Cannot listen on port {port}. Choose another with --port.") from error
    with listener:
        say(f"Serving the CVE tools at http://127.0.0.1:{listener.getsockname()[1]}/mcp")
        app = server.streamable_http_app(stateless_http=True)
        config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _served(tool: Callable[..., str], sources: Sources, log: Path | None) -> Callable[..., Any]:
    """The tool as MCP calls it: in a thread, with its errors as results, and logged."""

    @wraps(tool)
    async def call(**arguments: Any) -> CallToolResult:
        # Abandoned, or a stalled look-up would keep the server alive after its client has gone.
        return await anyio.to_thread.run_sync(answer, arguments, abandon_on_cancel=True)

    def answer(arguments: dict[str, Any]) -> CallToolResult:
        waited_before_s = sources.waited_s
        failed = True
        try:
            text = tool(**arguments)
            failed = False
        except SourceError as error:
            text = f"{error} The look-up failed, so the answer is unknown."
        except BenchError as error:
            text = str(error)
        waited_s = sources.waited_s - waited_before_s
        if log:
            entry = {
                "at": time.time(),
                "name": tool.__name__,
                "arguments": arguments,
                "result": text,
                "failed": failed,
                "waited_s": waited_s,
            }
            with _LOG_LOCK, log.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
        return CallToolResult(
            content=[TextContent(type="text", text=text)],
            is_error=failed,
            _meta={WAITED_KEY: waited_s},
        )

    return call
