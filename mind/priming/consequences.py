"""What having been in view does to the weights of the memories."""

from collections.abc import Sequence

from anima.events.memory import primed_lately
from anima.events.state import Moment
from anima.schemas.events import MemoriesWeighed, MemoryEvent, MemoryRestated
from anima.schemas.memory import Memory
from anima.schemas.requests.projector import Material
from anima.schemas.work import Ask

TOP_HITS = 3


def weighed(ask: Ask, material: Material, primed: Sequence[Memory], moment: Moment) -> list[MemoryEvent]:
    settings = moment.settings.memory
    hits = sorted((*material.knowledge, *material.episodes), key=lambda hit: -hit.score)
    top = hits[:TOP_HITS] if ask.kind != "heartbeat" else []
    fresh = [memory for memory in primed if not primed_lately(memory, moment.now)]
    raised = {memory.id for memory in material.raised}
    changes = [
        MemoriesWeighed(tuple(memory.id for memory in fresh), "primed", settings.primed),
        MemoriesWeighed(tuple(hit.id for hit in top if hit.id not in raised), "top hit"),
        MemoriesWeighed(tuple(memory.id for memory in material.raised), "brought up again", settings.raised),
    ]
    revived = [
        MemoryRestated(memory.id, "active", "brought up again")
        for memory in material.raised
        if memory.state != "active"
    ]
    return [*(change for change in changes if change.ids), *revived]


def followed(material: Material, primed: Sequence[Memory]) -> tuple[str, ...]:
    """What the turn's outcome will count for: its guidance, and the method and the procedure that matched best."""
    playbooks = [each for playing in material.playbooks for each in (playing.draft, *playing.methods) if each]
    ways = {hit.kind: hit for hit in reversed(material.knowledge[:TOP_HITS]) if hit.kind in ("method", "procedure")}
    guiding = {memory.id for memory in (*material.cases, *material.lessons, *playbooks, *ways.values())}
    return tuple(memory.id for memory in primed if memory.id in guiding)
