"""Ways in for browsers, programs and coding agents."""

import os
from typing import Annotated

import typer

from anima.cli.invocation import Invocation, Name, command, read_time
from anima.gateway.tokens import Rights, issue, operators_link, sign_in_link
from anima.schemas.errors import AnimaError

ReadOnly = Annotated[bool, typer.Option("--read-only", help="It can look, and change nothing.")]
Person = Annotated[str | None, typer.Option("--person", "--from", help="It speaks and recalls only as this person.")]


@command
async def console(
    invocation: Invocation, browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False
) -> None:
    """The link signs in as the operator, for seven days."""
    link = operators_link(*_door(invocation))
    invocation.show({"link": link}, link)
    if browser:
        typer.launch(link)


@command
async def token(
    invocation: Invocation,
    read_only: ReadOnly = False,
    person: Person = None,
    expires: Annotated[str | None, typer.Option(help="A time, or a duration such as 30d. Default: never.")] = None,
) -> None:
    """With --json it also prints a link that signs in to the console with it."""
    url, key = _door(invocation)
    until = await read_time(expires, await invocation.client(), ahead=True) if expires else None
    made = issue(key, Rights(read_only, _checked(person), until))
    invocation.show({"token": made, "link": sign_in_link(url, made), "expires": until}, made)


@command
async def mcp(invocation: Invocation, name: Name, read_only: ReadOnly = False, person: Person = None) -> None:
    """For a coding agent, as in: claude mcp add memory -- anima mcp NAME"""
    from mcp.server.stdio import stdio_server

    from anima.gateway.caller import Caller
    from anima.gateway.context import Gateway
    from anima.gateway.mcp_server import mcp_server
    from anima.schemas.requests.health import GetSettings

    client = await invocation.connect()
    gateway = Gateway(client, await client.ask(GetSettings()))
    await gateway.check_known(name)
    server = mcp_server(Caller(gateway, Rights(read_only, _checked(person))), name)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _door(invocation: Invocation) -> tuple[str, str]:
    """The gateway's address and the organisation's own token: of this home, or else from the environment."""
    if (run := invocation.home.running()) and run.ready:
        return run.http_url, run.token
    if (url := os.environ.get("ANIMA_HTTP_URL")) and (key := os.environ.get("ANIMA_HTTP_TOKEN")):
        return url, key
    raise invocation.not_running()


def _checked(person: str | None) -> str | None:
    if person is not None and not 0 < len(person.strip()) <= 200:
        raise AnimaError("A person's name has 1 to 200 characters.")
    return person
