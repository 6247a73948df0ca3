"""Tells a page whose log has grown, so that it can ask again."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from nats.aio.msg import Msg

from anima.adapters.broker.connection import BROKER_ERRORS, Broker
from anima.events.formats import decoder
from anima.gateway.caller import Caller
from anima.gateway.context import Gateway
from anima.gateway.routes.sse import event, event_stream
from anima.schemas import events as e
from anima.schemas.owners import Own, Owners
from anima.schemas.subjects import ORGANISATION_LOG

GATHER_SECONDS = 0.25
QUIET_SECONDS = 5
LASTS_SECONDS = 300  # then the page connects again


def router(gateway: Gateway) -> APIRouter:
    async def follow(request: Request) -> Response:
        return event_stream(_news(gateway.client.broker, await _concerns(Caller(gateway, request.state.rights))))

    routes = APIRouter()
    routes.add_route("/api/events", follow, ["GET"])
    return routes


async def _concerns(caller: Caller) -> Callable[[str, bytes], bool]:
    """Whether to tell of a commit. A stranger is not told when others are being served."""
    if await caller.trusted():
        return lambda anima, _: caller.reaches(anima)
    admits = (await caller.gateway.charter()).policy("").clearance(Own(await caller.person())).admits

    def concerns(anima: str, commit: bytes) -> bool:
        reached = anima != ORGANISATION_LOG and caller.reaches(anima)
        return reached and any(map(admits, _owners_in(decoder(e.Event)(commit).events)))

    return concerns


def _owners_in(events: Iterable[e.Event]) -> Iterator[Owners]:
    for each in events:
        match each:
            case e.MemoryRecorded(memory):
                yield memory.whose
            case e.TurnClosed() if each.lineage.owners:
                yield each.lineage.owners
            case e.ChangeApplied():
                yield Owners.of(each.by)
                yield from _owners_in(each.events)


async def _news(broker: Broker, concerns: Callable[[str, bytes], bool]) -> AsyncIterator[bytes]:
    animas, stirred, clock = set[str](), asyncio.Event(), asyncio.get_running_loop().time

    async def hear(message: Msg) -> None:
        if concerns(anima := message.subject.rpartition(".")[2], message.data):
            animas.add(anima)
            stirred.set()

    commits, end = (
        await broker.connection.subscribe(broker.subjects.of("committed", "*"), cb=hear),
        clock() + LASTS_SECONDS,
    )
    try:
        yield b"retry: 1000\n\n"
        while clock() < end:
            with suppress(TimeoutError):
                await asyncio.wait_for(stirred.wait(), QUIET_SECONDS)
            await asyncio.sleep(GATHER_SECONDS)
            names = sorted(animas)
            animas.clear()
            stirred.clear()
            yield event({"animas": names})
    finally:
        with suppress(*BROKER_ERRORS):
            await asyncio.shield(commits.unsubscribe())
