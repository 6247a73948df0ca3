"""Tries MCP servers where the Animas run, since programs, variables and the network differ between machines."""

import asyncio
from collections.abc import Sequence
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from anima.adapters.tools.mcp.trial import try_servers
from anima.schemas.errors import AnimaError
from anima.schemas.organisation import McpServer
from anima.schemas.settings import RaySettings


async def try_beside_animas(settings: RaySettings, servers: Sequence[McpServer]) -> list[str | None]:
    """In a process of its own, which takes no Anima's place: all of them may be taken."""
    task: Any = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(_try)
    if settings.placed:
        nodes = await asyncio.to_thread(ray.nodes)
        node = next((each["NodeID"] for each in nodes if each["Alive"] and each["Resources"].get("anima")), None)
        if not node:
            raise AnimaError("The MCP servers were not tried: no node that takes Animas is running.")
        task = task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False))
    try:
        return list(await task.remote(servers))
    except RayError as error:
        raise AnimaError("The MCP servers were not tried: the process that tries them died.") from error


def _try(servers: Sequence[McpServer]) -> list[str | None]:
    return asyncio.run(try_servers(servers))
