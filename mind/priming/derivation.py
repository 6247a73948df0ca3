"""Which of the memories in view a reply derives from."""

from collections.abc import Sequence
from functools import lru_cache

from anima.mind.recall.echoes import distinctive, is_telling, spoken
from anima.schemas.dialogue import Said
from anima.schemas.events import MemoriesWeighed, MemoryEvent
from anima.schemas.memory import Lineage, Memory
from anima.schemas.work import Ask


def echoed(said: Said, ask: Ask, in_view: Sequence[Memory]) -> tuple[Lineage, list[MemoryEvent]]:
    """A reply derives from the memories that it cites, and from those whose distinctive words it repeats."""
    given = distinctive(ask.text)
    own = distinctive(spoken(said)) - given
    cited = tuple({memory.id: None for memory in in_view if memory.id in said.text})
    sources = [
        memory
        for memory in in_view
        if memory.id in cited or (own and _repeats(own, _remembered_words(memory.text) - given))
    ]
    lineage = Lineage.of(*sources)
    return lineage, [MemoriesWeighed(cited, "cited")] if cited else []


def _repeats(reply: frozenset[str], memory: frozenset[str]) -> bool:
    shared = reply & memory
    return bool(shared) and (is_telling(shared) or len(shared) >= len(memory) / 2)


_remembered_words = lru_cache(maxsize=256)(distinctive)
