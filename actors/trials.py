"""Tries tools where the Animas run, since programs, variables, the kernel and the network differ between machines."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from anima.adapters.confinement.trial import try_confinement
from anima.adapters.tools.mcp.trial import try_servers
from anima.schemas.errors import AnimaError
from anima.schemas.findings import Finding
from anima.schemas.organisation import McpServer
from anima.schemas.requests.examination import TryConfinement
from anima.schemas.settings import RaySettings, Settings

T = TypeVar("T")
Trial = Callable[[], Coroutine[Any, Any, T]]


async def try_beside_animas(settings: RaySettings, servers: Sequence[McpServer]) -> list[str | None]:
    return await _beside_animas(settings, "MCP servers", partial(try_servers, servers))


async def examine_confinement(settings: Settings, request: TryConfinement) -> list[Finding]:
    trial = partial(try_confinement, settings.home, request.users)
    return await (_beside_animas(settings.ray, "commands", trial) if settings.ray.address else trial())


async def _beside_animas(settings: RaySettings, what: str, trial: Trial[T]) -> T:
    """In a process of its own, which takes no Anima's place: all of them may be taken."""
    task: Any = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(_try)
    if settings.placed:
        nodes = await asyncio.to_thread(ray.nodes)
        node = next((each["NodeID"] for each in nodes if each["Alive"] and each["Resources"].get("anima")), None)
        if not node:
            raise AnimaError(f"The {what} were not tried: no node that takes Animas is running.")
        task = task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False))
    try:
        return cast(T, await task.remote(trial))
    except RayError as error:
        raise AnimaError(f"The {what} were not tried: the process that tries them died.") from error


def _try(trial: Trial[T]) -> T:
    return asyncio.run(trial())
