"""MCP over HTTP. Each request has a server of its own, so that no session ties a client to one gateway."""

import asyncio
from importlib import import_module

from fastapi import APIRouter
from starlette.types import Receive, Scope, Send

from anima.gateway.caller import Caller
from anima.gateway.context import Gateway


class _Endpoint:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = Caller(self._gateway, scope["state"]["rights"])
        if anima := scope["path_params"].get("anima"):
            await caller.check_known(anima)
        await asyncio.to_thread(import_module, "anima.gateway.mcp_server")  # it takes a second, and few use it
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from anima.gateway.mcp_server import mcp_server

        server = mcp_server(caller, anima)
        sessions = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with sessions.run():
            await sessions.handle_request(scope, receive, send)


def router(gateway: Gateway) -> APIRouter:
    routes = APIRouter()
    for path in ("/mcp", "/mcp/", "/mcp/{anima}"):
        routes.add_route(path, _Endpoint(gateway), ["POST"])  # type: ignore[arg-type]
    return routes
