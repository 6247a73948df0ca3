"""Primes a turn as it was primed before a crash or a dormancy. Claude refuses its own thinking under another prompt."""

from msgspec.structs import replace

from anima.events.state import State, Turn
from anima.schemas.requests.projector import Material

CHOSEN = (
    *("snapshot", "personalisation", "cases", "lessons", "unanswered", "profile"),
    *("recent", "important", "outbound", "knowledge", "skills", "episodes"),
)


def as_before(turn: Turn, material: Material, state: State) -> tuple[Material, State]:
    """It only leaves out and orders, so that what has since been withdrawn or closed to this turn stays out."""
    if not (turn.primed_at and any(said.reasoning for said in turn.replies)):
        return material, state
    then, places = turn.primed_at, {id: place for place, id in enumerate(turn.primed)}
    channels = {name: [each for each in getattr(material, name) if each.id in places] for name in CHOSEN}
    ordered = {name: tuple(sorted(all, key=lambda each: places[each.id])) for name, all in channels.items()}
    history = tuple(each for each in material.history if each.recorded <= then)
    turns = {id: other for id, other in state.turns.items() if other.ask.at <= then}
    return replace(material, history=history, **ordered), replace(state, turns=turns)
