"""An Anima's tools for its own memory."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from anima.events.turns import episode_id
from anima.mind.priming.channels import line_of
from anima.mind.priming.consequences import revived
from anima.mind.prompts import untrusted
from anima.mind.tools.tool import Scene, ToolResult, tool
from anima.schemas.base import Value
from anima.schemas.errors import AnimaError
from anima.schemas.events import MemoriesWeighed, MemoryRecorded
from anima.schemas.memory import IMPORTANT, Lineage, Memory, links_in
from anima.schemas.requests.projector import RECALLABLE, Fetch, Search

HIT_TOKENS = 200
PAGE_CHARACTERS = 12_000

Words = Annotated[str, Meta(min_length=1)]


class UnknownMemoryError(AnimaError):
    pass


class Searching(Value, frozen=True):
    query: str
    include_forgotten: bool = False


class Reading(Value, frozen=True):
    id: str
    offset: Annotated[int, Meta(ge=0)] = 0


class Writing(Value, frozen=True):
    text: Words
    about: Annotated[str, Meta(description="The person it describes, if any.")] = ""
    important: bool = False
    sources: Annotated[tuple[str, ...], Meta(description="Ids of the memories it rests on.")] = ()


@tool
async def search_memory(scene: Scene, arguments: Searching) -> ToolResult:
    """Search your memory."""
    briefing = scene.moment.briefing
    search = Search(
        briefing.name,
        scene.position,
        query=arguments.query,
        viewer=scene.turn.ask.viewer,
        states=RECALLABLE if arguments.include_forgotten else (),
        without=(episode_id(scene.turn.id, scene.moment, "ask"),),
    )
    return listed(await scene.services.insist(search), scene)


@tool
async def read_memory(scene: Scene, arguments: Reading) -> ToolResult:
    """Read one memory or skill in full."""
    memory = await by_id_or_name(scene, arguments.id)
    end = arguments.offset + PAGE_CHARACTERS
    text = memory.text[arguments.offset : end]
    if end < len(memory.text):
        text += f"\n[It goes on at offset {end}.]"
    if memory.trust == "untrusted":
        text = untrusted(text)
    state = f"superseded by {memory.successor}" if memory.successor else memory.state
    heading = f"{memory.kind} from {memory.speaker}, {memory.at.astimezone(scene.moment.briefing.zone).date()}, {state}"
    read = MemoriesWeighed((memory.id,), "read", scene.moment.settings.memory.read)
    return ToolResult(f"{heading}:\n{text}", () if arguments.offset else (read, *revived([memory])), Lineage.of(memory))


@tool
async def write_memory(scene: Scene, arguments: Writing) -> ToolResult:
    """Remember one lasting fact."""
    moment = scene.moment
    if not arguments.text.strip():
        raise AnimaError("The text is empty.")
    lineage = scene.lineage | Lineage.of(*await _fetch(scene, arguments.sources))
    memory = Memory(
        id=scene.new_id(),
        kind="knowledge",
        text=arguments.text,
        speaker=moment.briefing.name,
        at=moment.now,
        recorded=moment.now,
        cause=scene.turn.id,
        about=moment.briefing.organisation.person(arguments.about) if arguments.about else None,
        type="user" if arguments.about else None,
        # What is important is in every prompt, which is no place for a stranger's words.
        important=(arguments.important or IMPORTANT in arguments.text) and lineage.trust == "trusted",
        sources=lineage.sources,
        links=links_in(arguments.text),
        trust=lineage.trust,
        supplied=scene.turn.supplied(len(scene.turn.steps)),
        owners=scene.turn.whose,
    )
    return ToolResult(f"Remembered as {memory.id}.", (MemoryRecorded(memory),))


def listed(memories: Sequence[Memory], scene: Scene) -> ToolResult:
    zone, memories = scene.moment.briefing.zone, [memory for memory in memories if not memory.withdrawn]
    lines = {
        trust: "\n".join(line_of(each).render(zone, HIT_TOKENS) for each in memories if each.trust == trust)
        for trust in ("trusted", "untrusted")
    }
    text = f"{lines['trusted']}\n{untrusted(lines['untrusted']) if lines['untrusted'] else ''}"
    return ToolResult(text.strip() or "Nothing was found.", shown=tuple(each.id for each in memories))


async def by_id_or_name(scene: Scene, id: str) -> Memory:
    """A skill is listed by its name, and models ask for it so."""
    try:
        return (await _fetch(scene, (id,)))[0]
    except UnknownMemoryError:
        if skill := await skill_called(scene, id):
            return skill
        raise


async def skill_called(scene: Scene, name: str) -> Memory | None:
    viewer = scene.turn.ask.viewer
    search = Search(scene.moment.briefing.name, scene.position, query=name, viewer=viewer, kinds=("skill",))
    skills = await scene.services.insist(search) if name.strip() else []
    return next((skill for skill in skills if skill.ref == name), None)


async def _fetch(scene: Scene, ids: tuple[str, ...]) -> list[Memory]:
    request = Fetch(scene.moment.briefing.name, scene.position, ids=ids, viewer=scene.turn.ask.viewer)
    memories = await scene.services.insist(request) if ids else []
    memories = [memory for memory in memories if not memory.withdrawn]
    if missing := set(ids) - {memory.id for memory in memories}:
        raise UnknownMemoryError(f"You have no memory with the id {min(missing)}.")
    return memories
