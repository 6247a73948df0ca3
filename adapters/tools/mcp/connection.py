"""Connects to one MCP server and lists its tools, or says why it cannot."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

from anima.adapters.tools.mcp.parameters import as_parameters, choices_in
from anima.schemas.base import Json
from anima.schemas.errors import AnimaError
from anima.schemas.organisation import McpServer

if TYPE_CHECKING:
    from mcp import Client
    from mcp.client import MCPMessage, SendNext
    from mcp.types import Tool

CONNECT_SECONDS = 30
PAGES = 20
DESCRIPTION_CHARACTERS = 1000
LAST_BYTES, LAST_CHARACTERS = 8000, 400  # of a program's stderr: how much is read, and how much is told
SHORTEST_SECRET = 8


class SilentServerError(AnimaError):
    """It neither answered nor failed."""


@asynccontextmanager
async def connected(server: McpServer) -> AsyncIterator[tuple["Client", list["Tool"]]]:
    """The SDK wants a connection opened and closed in one task."""
    statuses: list[int] = []
    with TemporaryFile("a+") as stderr:
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as connecting, AsyncExitStack() as stack:
                client = await _connect(server, stack, stderr, statuses)
                tools = await _listing(client)
                connecting.reschedule(None)
                yield client, tools
        except Exception as error:
            if connecting.expired():
                silence = f"It did not answer within {CONNECT_SECONDS} seconds."
                raise SilentServerError(silence + _last_words(server, stderr)) from error
            raise AnimaError(_why(server, _first(error), statuses) + _last_words(server, stderr)) from error


def cause_of(server: McpServer, error: BaseException) -> str:
    error = _first(error)
    return _without_secrets(server, str(error) or type(error).__name__)


async def _connect(server: McpServer, stack: AsyncExitStack, stderr: Any, statuses: list[int]) -> "Client":
    if unset := [name for name in _variables(server) if name not in os.environ]:
        raise AnimaError(f"It needs the variable {unset[0]}, which is not set.")
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses[:] = [response.status_code]

    if server.url:
        headers = {header: os.environ[name].strip() for header, name in server.headers_env.items()}
        http = httpx2.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [note]})
        transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
    else:
        program, *arguments = server.command
        environment = {name: os.environ[name] for name in server.env_from}
        transport = stdio_client(StdioServerParameters(command=program, args=arguments, env=environment), stderr)
    return await stack.enter_async_context(Client(transport, middleware=[_mend]))


async def _mend(message: "MCPMessage[Any]", call_next: "SendNext") -> Json:
    """Before the SDK checks it, which would lose every tool to one loose schema, and a result that has been had."""
    answer = await call_next(message)
    if message.method == "tools/list":
        for tool in answer.get("tools", ()):
            schema, description = tool.get("inputSchema"), (tool.get("description") or "")[:DESCRIPTION_CHARACTERS]
            tool["description"] = f"{description} {choices_in(schema)}".strip()
            tool["inputSchema"] = as_parameters(schema)
            tool.pop("outputSchema", None)
    elif message.method == "tools/call" and "structuredContent" in answer:
        answer.setdefault("content", [])
    return answer


async def _listing(client: "Client") -> list["Tool"]:
    tools: dict[str, Tool] = {}
    cursor = None
    for _ in range(PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return list(tools.values())


def _why(server: McpServer, error: BaseException, statuses: list[int]) -> str:
    if isinstance(error, AnimaError):
        return str(error)
    if isinstance(error, OSError) and server.command:
        return f"Its program {server.command[0]} cannot be run: {error.strerror}."
    if statuses and statuses[0] >= 300:
        return f"It answered with HTTP status {statuses[0]}."
    cause = " ".join(cause_of(server, error).split())[:LAST_CHARACTERS].rstrip(".")
    return f"{'The connection to it' if server.url else 'Its program'} failed: {cause}."


def _last_words(server: McpServer, stderr: IO[str]) -> str:
    size = os.fstat(stderr.fileno()).st_size
    text = os.pread(stderr.fileno(), LAST_BYTES, max(0, size - LAST_BYTES)).decode(errors="replace")
    words = " ".join(_without_secrets(server, text).split())
    return f" It printed: {'…' * (len(words) > LAST_CHARACTERS)}{words[-LAST_CHARACTERS:]}" if words else ""


def _without_secrets(server: McpServer, text: str) -> str:
    """A cause goes into notices and logs. An address is often a secret too."""
    for name in _variables(server):
        if len(value := os.environ.get(name, "").strip()) >= SHORTEST_SECRET:
            text = text.replace(value, f"${name}")
    return text.replace(server.url, "its url") if server.url else text


def _variables(server: McpServer) -> tuple[str, ...]:
    return tuple(server.headers_env.values()) if server.url else server.env_from


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
