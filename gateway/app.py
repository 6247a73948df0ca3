"""The routes, behind their guards."""

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from anima.gateway.api import serving
from anima.gateway.context import Gateway
from anima.gateway.guards import Guards
from anima.gateway.refusals import respond
from anima.gateway.routes import completions, line, mcp, news, pages, probes
from anima.schemas.errors import AnimaError

ROUTES = (probes, serving, news, pages, completions, mcp, line)


def create_app(gateway: Gateway) -> ASGIApp:
    async def explain(request: Request, error: Exception) -> Response:
        return respond(request.scope["path"], error)

    app = FastAPI(openapi_url=None, exception_handlers=dict.fromkeys((AnimaError, HTTPException, Exception), explain))
    for module in ROUTES:
        app.include_router(module.router(gateway))
    settings = gateway.settings.http
    guarded = Guards(app, settings, gateway.key, gateway.tokens)
    return CORSMiddleware(guarded, allow_origins=settings.allowed_origins, allow_methods=["*"], allow_headers=["*"])
