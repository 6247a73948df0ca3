"""What a request must pass before it reaches a route: Host, Origin, token, rate and size."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address
from math import ceil
from time import monotonic
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from anima.gateway.refusals import RefusalError, respond
from anima.gateway.routes.pages import cookie_name, sign_in_page
from anima.gateway.token_list import TokenList
from anima.gateway.tokens import Rights, rights_of
from anima.schemas.errors import AnimaError
from anima.schemas.settings import HttpSettings

PROBES = ("/healthz", "/readyz", "/metrics")
SIGNED = ("/line/",)  # their routes check a signature of their own
LINGER_SECONDS = 5


class Guards:
    def __init__(self, app: ASGIApp, settings: HttpSettings, key: str, tokens: TokenList) -> None:
        self._app = app
        self._settings = settings
        self._key = key
        self._tokens = tokens
        self._full_at: dict[str, float] = {}  # for each token, when its whole burst is available again

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        chunks, rights = request.stream(), None
        try:
            if path not in PROBES and not path.startswith(SIGNED):
                self._check_site(request)
                rights = await self._check_token(request)
            unread: list[Message] = [{"type": "http.request", "body": await self._body(request, chunks)}]
        except AnimaError as error:
            response = respond(path, error)
            return await _refuse(
                sign_in_page() if (path, response.status_code) == ("/", 401) else response, chunks, send
            )
        except ClientDisconnect:
            return None

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        if rights and not rights.owner:
            return await self._serve_while_in_force(request.state.token, rights, scope, replay, send)
        return await self._app(scope, replay, send)

    async def _serve_while_in_force(
        self, token: str, rights: Rights, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """A stream, or a wait for a result, ends with its token."""
        last: Message = {}

        async def noted(message: Message) -> None:
            nonlocal last
            await send(last := message)

        serving = asyncio.ensure_future(self._app(scope, receive, noted))
        ended = asyncio.create_task(self._tokens.until_ended(token, rights))
        try:
            await asyncio.wait([serving, ended], return_when=asyncio.FIRST_COMPLETED)
            if serving.done():
                return serving.result()
        finally:
            ended.cancel()
            serving.cancel()
        await asyncio.wait([serving])
        if not last:
            await respond(scope["path"], _unauthorised())(scope, receive, send)
        elif last["type"] == "http.response.start" or last.get("more_body"):
            await send({"type": "http.response.body"})
        return None

    def _check_site(self, request: Request) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_ours(host):
            raise RefusalError(403, f"The host {host} is not in the setting http.allowed_hosts.")
        if origin not in (None, f"http://{host}", f"https://{host}", *self._settings.allowed_origins):
            raise RefusalError(403, f"The origin {origin} is not in the setting http.allowed_origins.")

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine. An address they cannot."""
        name = ""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            ip_address(name)
        except ValueError:
            patterns = ("localhost", self._settings.host, *self._settings.allowed_hosts)
            return any(fnmatchcase(name, pattern.lower()) for pattern in patterns)
        return True

    async def _check_token(self, request: Request) -> Rights:
        if not (rights := rights_of(self._key, token := _token(request))):
            raise _unauthorised()
        self._check_rate(token)
        if not (rights.owner or await self._tokens.in_force(token, rights)):
            raise _unauthorised()
        request.state.rights, request.state.token = rights, token
        return rights

    def _check_rate(self, token: str) -> None:
        rate, time = self._settings.rate, monotonic()
        full_at = max(self._full_at.get(token, time), time)
        if (wait := full_at - time - (self._settings.burst - 1) / rate) > 0:
            message = f"This token may make {rate} requests a second: see the setting http.rate."
            raise RefusalError(429, message, "rate_limit_exceeded", {"Retry-After": str(ceil(wait))})
        self._full_at[token] = full_at + 1 / rate

    async def _body(self, request: Request, chunks: AsyncIterator[bytes]) -> bytes:
        limit, body = self._settings.body_bytes, bytearray()
        too_large = RefusalError(413, f"The body is larger than the limit of {limit:,} bytes.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        async for chunk in chunks:
            body += chunk
            if len(body) > limit:
                raise too_large
        return bytes(body)


def _unauthorised() -> RefusalError:
    message = "The bearer token is missing, wrong, expired or revoked."
    return RefusalError(401, message, "invalid_api_key", {"WWW-Authenticate": "Bearer"})


async def _refuse(response: Response, unread: AsyncIterator[bytes], send: Send) -> None:
    """Answers at once, and lets the body run out: a connection that closes on one is reset, and the answer lost."""
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError, ClientDisconnect):
        async with asyncio.timeout(LINGER_SECONDS):
            async for _ in unread:
                pass
    await send({"type": "http.response.body"})


def _token(request: Request) -> str:
    """A program sends a header. A browser comes with the sign-in link, and from then on with a cookie."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token
    if request.scope["path"] == "/" and "token" in request.query_params:
        return request.query_params["token"].strip()
    # A page on another port of this host gets the cookie sent along too.
    ours = request.scope["path"] == "/" or request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    return request.cookies.get(cookie_name(request), "") if ours else ""
