"""Makes routes of the operations."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import cache

import msgspec
from fastapi import APIRouter, Request, Response

from anima.gateway.api import bringing, history, learning, memory, organisation, retraction, sleep, tokens, work
from anima.gateway.api.openapi import describe
from anima.gateway.api.operation import Operation
from anima.gateway.caller import Caller
from anima.gateway.context import Gateway

MODULES = (organisation, work, history, memory, retraction, bringing, sleep, learning, tokens)
OPERATIONS = [operation for module in MODULES for operation in module.api]


def router(gateway: Gateway) -> APIRouter:
    routes, paths = APIRouter(), defaultdict[str, dict[str, Operation]](dict)
    for operation in OPERATIONS:
        paths[operation.path][operation.method] = operation
    for path, methods in paths.items():
        routes.add_route(path, _endpoint(gateway, methods), list(methods))
    for path in ("/api", "/api/openapi.json", "/openapi.json"):
        routes.add_route(path, _openapi, ["GET"])
    return routes


def _endpoint(gateway: Gateway, methods: dict[str, Operation]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        operation, caller = methods.get(request.method) or methods["GET"], Caller(gateway, request.state.rights)
        arguments = await operation.arguments(caller, request.path_params, request.query_params, await request.body())
        return json_response(await operation.run(caller, **arguments))

    return endpoint


def json_response(value: object) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(msgspec.json.encode(value), headers=headers, media_type="application/json")


@cache
def _description() -> object:
    return describe(OPERATIONS)


async def _openapi(_: Request) -> Response:
    return json_response(_description())
