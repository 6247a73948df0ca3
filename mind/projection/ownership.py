"""Whose a memory is, if it does not say. Logs and exports of release 0.1 name an audience only under `per_person`."""

from collections.abc import Callable
from functools import reduce
from operator import and_

from anima.schemas.memory import Memory
from anima.schemas.owners import MIXED, OPERATOR, PUBLIC, Owners


def infer_owners(
    memory: Memory, turn: Owners | None, was_private: bool, owners_of: Callable[[str], Owners | None]
) -> Owners:
    """`turn` is of the turn that made it. `was_private` is whether the Anima was `per_person` under that release."""
    if turn:
        return turn
    if memory.audience:
        return Owners.of(memory.audience)
    if memory.sources:
        return reduce(and_, (owners_of(id) or MIXED for id in memory.sources))
    by_operator = memory.speaker == OPERATOR
    if (memory.kind == "skill" and by_operator) or (was_private and memory.trust == "trusted" and not memory.about):
        return PUBLIC
    if by_operator and (work := [owners for id in memory.links if (owners := owners_of(id)) and not owners.public]):
        return reduce(and_, work)  # feedback, or the note on an outcome
    return Owners.of(*{memory.speaker, memory.to or OPERATOR, memory.about or OPERATOR} - {OPERATOR})
