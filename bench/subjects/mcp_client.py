"""One MCP server, over stdio or HTTP, for synchronous callers."""

import json
import logging
import math
import re
import shutil
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError, RequestTimeoutError
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents, Tool

from bench import net
from bench.config import ToolServerConfig, arguments, reveal
from bench.cve import WAITED_KEY
from bench.errors import BenchError, CouldNotFinish
from bench.files import Home
from bench.subjects import mcp_relay

MAX_REPLY_BYTES = 16 * 2**20
MAX_TOOLS = 512
START_TIMEOUT_S = 90.0
CALL_TIMEOUT_S = 300.0  # Room for a server that waits out a rate limit more than once.

# The SDK logs tracebacks for faults that are reported here in a sentence.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class ServerDown(CouldNotFinish):
    """The server cannot be started or reached."""


@dataclass(frozen=True)
class ToolReply:
    text: str
    failed: bool = False
    structured: Any = None
    waited_s: float = 0.0


class Connection:
    """Opens again after the server has gone away, so that one crash costs one call."""

    def __init__(
        self, name: str, table: ToolServerConfig, home: Home, portal: BlockingPortal
    ) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self._table = table
        self._home = home
        self._portal = portal
        self._session = ExitStack()
        self._client: Client | None = None
        self._calling = Lock()

    def open(self) -> Client:
        if self._client is None:
            try:
                session = self._portal.wrap_async_context_manager(self._connect())
                self._client = self._session.enter_context(session)
            except Exception as error:
                if isinstance(cause := _innermost(error), BenchError):
                    raise cause from None
                raise ServerDown(self._why_down(cause)) from error
        return self._client

    def close(self) -> None:
        self._client = None
        # A broken transport raises once more on the way out, about a fault already reported.
        with suppress(Exception):
            self._session.close()

    def call(self, tool: str, given: dict[str, Any]) -> ToolReply:
        """A failure of the tool is a reply. `ServerDown` means that the server stays away.

        Calls from parallel questions take turns. Otherwise one that broke the server would also
        fail the others, and their models would be scored on results that were not their doing.
        """
        with self._calling:
            return self._call(tool, given)

    def _call(self, tool: str, given: dict[str, Any]) -> ToolReply:
        client = self.open()
        try:
            return _reply(self._portal.call(client.call_tool, tool, given, CALL_TIMEOUT_S))
        except RequestTimeoutError:
            text = f"The tool did not answer within {CALL_TIMEOUT_S:.0f} s."
        except Exception as error:
            cause = _innermost(error)
            if type(cause) is MCPError:  # The server's own words. Subclasses are the SDK's.
                text = cause.message
            else:
                text = (
                    "The tool's server broke off, or its reply was unreadable or over "
                    f"{MAX_REPLY_BYTES >> 20} MB."
                )
        self.close()
        self.open()
        return ToolReply(text, failed=True)

    @property
    def _log(self) -> Path:
        return self._home.logs / f"mcp-{re.sub(r'[^A-Za-z0-9_-]', '_', self.name)}.log"

    def _why_down(self, cause: BaseException) -> str:
        reason = str(cause) or type(cause).__name__
        if self._table.url is not None:
            address = net.without_secrets(net.full_url(self._table.url))
            return (
                f"No MCP server '{self.name}' answers at {address} ({reason}). Start it, and check "
                "its headers and its address, which often ends in /mcp."
            )
        return f"The MCP server '{self.name}' did not start ({reason}). See {self._log}."

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        with anyio.fail_after(START_TIMEOUT_S) as start:
            async with AsyncExitStack() as stack:
                transport = await self._transport(stack)
                client = await stack.enter_async_context(
                    Client(transport, validate_tool_results=False, cache=None)
                )
                self.tools = await self._list(client)
                start.deadline = math.inf
                yield client

    async def _transport(self, stack: AsyncExitStack) -> Any:
        table = self._table
        if table.command is not None:
            program, *rest = arguments(table.command)
            found = shutil.which(self._home.root / program) or shutil.which(program)
            if found is None:
                raise BenchError(
                    f"Cannot start the MCP server '{self.name}': there is no program '{program}'. "
                    "Correct its command in bench.toml."
                )
            self._home.make(self._home.logs)
            server = StdioServerParameters(
                command=sys.executable,
                args=["-P", "-S", mcp_relay.__file__, str(MAX_REPLY_BYTES), str(found), *rest],
                env={key: reveal(value) for key, value in table.env.items()},
                cwd=self._home.root,
            )
            return stdio_client(server, stack.enter_context(self._log.open("a", encoding="utf-8")))
        url = net.full_url(table.url or "")
        headers = {key: reveal(value) for key, value in table.headers.items()}
        http = httpx2.AsyncClient(
            # The limit counts bytes on the wire, which compression would get round.
            headers=headers | {"Accept-Encoding": "identity"},
            timeout=httpx2.Timeout(30, read=CALL_TIMEOUT_S),
            trust_env=net.uses_proxy(url),
            event_hooks={"response": [_limit]},
        )
        await stack.enter_async_context(http)
        return streamable_http_client(
            url,
            http_client=http,
            max_sse_event_size=MAX_REPLY_BYTES,
            keep_open_on_network_error=True,
        )

    async def _list(self, client: Client) -> list[Tool]:
        tools: list[Tool] = []
        cursor = None
        for _ in range(MAX_TOOLS):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if len(tools) > MAX_TOOLS:
                break
            cursor = page.next_cursor
            if not cursor:
                return tools
        raise BenchError(f"The MCP server '{self.name}' lists over {MAX_TOOLS} tools. Offer fewer.")


@contextmanager
def connect(name: str, table: ToolServerConfig, home: Home) -> Iterator[Connection]:
    """A connection that is not open yet."""
    with start_blocking_portal() as portal:
        connection = Connection(name, table, home, portal)
        try:
            yield connection
        except KeyboardInterrupt:
            # Cancels the call in flight, which an orderly close would wait for.
            portal.call(portal.stop, True)
            raise
        finally:
            connection.close()


class _Limited(httpx2.AsyncByteStream):
    """A response body that breaks off at the limit."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise httpx2.ReadError(f"the reply is over {MAX_REPLY_BYTES >> 20} MB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit(response: httpx2.Response) -> None:
    if isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _Limited(response.stream)


def _innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _reply(result: CallToolResult) -> ToolReply:
    parts = []
    for block in result.content:
        content = block.resource if isinstance(block, EmbeddedResource) else block
        if isinstance(content, TextContent | TextResourceContents):
            parts.append(content.text)
        else:
            parts.append(f"[{block.type} left out]")
    if not parts and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    waited = (result.meta or {}).get(WAITED_KEY)
    return ToolReply(
        "\n".join(parts),
        failed=result.is_error,
        structured=result.structured_content,
        waited_s=waited if isinstance(waited, int | float) and waited > 0 else 0.0,
    )
