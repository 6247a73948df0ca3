"""Whether each MCP server starts and lists its tools."""

from anima.adapters.broker.client import Client
from anima.schemas.errors import AnimaError
from anima.schemas.findings import Finding, unchecked
from anima.schemas.organisation import Organisation
from anima.schemas.requests.examination import Servers, TryServers


async def check(client: Client, file: Organisation | None) -> list[Finding]:
    return await client.services.ask(TryServers(_servers(file or (await client.charter()).organisation)))


async def check_from_here(file: Organisation | None) -> list[Finding]:
    """With the variables of this shell, which an `up` from it would have."""
    if not file:
        return [unchecked("tools", "Only the running organisation knows its servers.", "Run `anima doctor ORG.yaml`.")]
    from anima.adapters.tools.mcp.trial import try_servers
    from anima.mind.keeper.tool_servers import findings, try_each

    return findings(await try_each(_servers(file), try_servers))


async def check_applied(client: Client, organisation: Organisation) -> list[str]:
    """What is wrong, of which a notice is raised too. It stops no `apply`, since a server may be away for a moment."""
    if not (servers := _servers(organisation)):
        return []
    try:
        return [each.text for each in await client.ask(TryServers(servers, notify=True)) if each.state != "ok"]
    except AnimaError as error:
        return [str(error)]


def _servers(organisation: Organisation) -> Servers:
    return {anima: member.tools.mcp for anima, member in organisation.animas.items() if member.tools.mcp}
