"""Tools that reach other Animas, and humans."""

from datetime import datetime

from msgspec.structs import replace

from anima.events.turns import episode
from anima.mind.prompts import prompt
from anima.mind.tools.memory import Words
from anima.mind.tools.tool import Scene, ToolResult, tool
from anima.observability.turn_spans import send_span
from anima.schemas.base import Value, derive_id
from anima.schemas.durations import Duration, span
from anima.schemas.errors import AnimaError
from anima.schemas.events import MemoryRecorded, MessageSent, NoticeRaised, WorkAssigned
from anima.schemas.memory import Lineage
from anima.schemas.work import Ask, AskKind, Notice


class Addressed(Value, frozen=True):
    to: str
    text: Words


class Delegation(Addressed, frozen=True):
    within: Duration | None = None


class Question(Value, frozen=True):
    question: Words


@tool
async def send_message(scene: Scene, arguments: Addressed) -> ToolResult:
    """Send a message to a colleague. Any answer comes later, as a message."""
    turn, briefing, to = scene.turn, scene.moment.briefing, arguments.to
    if to not in briefing.colleagues:
        raise AnimaError(f"You have no colleague called {to}.")
    if len(turn.messages) >= scene.moment.settings.limits.assignments:
        raise AnimaError("You have sent as many messages as one turn may.")
    # Each further message in answer to a message costs a hop more, or two eager Animas would multiply them.
    hops = 1 + (len(turn.messages) if turn.ask.kind == "message" else 0)
    if refusal := past_hop_limit(scene, hops):
        return refusal
    said = _said(scene, to, arguments.text, thread=f"@{to}")
    ask = replace(
        passed_on(scene, "message", arguments.text, Lineage.of(said.memory), hops), thread=f"@{briefing.name}"
    )
    return ToolResult(f"Sent to {to}.", (said, MessageSent(turn.id, to, ask)))


@tool
async def delegate_task(scene: Scene, arguments: Delegation) -> ToolResult:
    """Give a subordinate a task, or ask one for facts that you lack. All reports come after your next reply."""
    turn, moment, to = scene.turn, scene.moment, arguments.to
    subordinates = [each.name for each in moment.briefing.subordinates]
    if to not in subordinates:
        raise AnimaError(f"{to} is not your subordinate. Yours are: {', '.join(subordinates[:50])}.")
    check_room(scene, 1)
    if refusal := past_hop_limit(scene, 1):
        return refusal
    deadline: datetime = moment.now + span(arguments.within or moment.settings.limits.delegation)
    said = _said(scene, to, arguments.text, thread=None)
    ask = passed_on(scene, "delegation", arguments.text, Lineage.of(said.memory), 1)
    ask = replace(ask, deadline=min(deadline, turn.ask.deadline or deadline))
    return ToolResult(f"Delegated to {to}.{_reminder(scene, to)}", (said, WorkAssigned(turn.id, to, ask, label=to)))


@tool
async def ask_human(scene: Scene, arguments: Question) -> ToolResult:
    """Ask a human and wait for the answer, which may take days."""
    return ToolResult(arguments.question, for_human=True)


def passed_on(scene: Scene, kind: AskKind, text: str, lineage: Lineage, hops: int, label: str = "") -> Ask:
    turn, id = scene.turn, scene.new_id(kind, label)
    origin = replace(turn.ask.origin, span=send_span(id), cause=turn.id, hops=turn.ask.origin.hops + hops)
    origin = replace(origin, takes_up=origin.takes_up + turn.takes_up)
    sender, now = scene.moment.briefing.name, scene.moment.now
    return Ask(
        id=id, kind=kind, text=text, sender=sender, at=now, origin=origin, lineage=lineage, borrowed=scene.borrowed
    )


def check_room(scene: Scene, more: int) -> None:
    limit = scene.moment.settings.limits.assignments
    if len(scene.turn.assigned) + more > limit:
        raise AnimaError(f"A turn waits for {limit} delegations and subtasks at most.")


def past_hop_limit(scene: Scene, hops: int) -> ToolResult | None:
    moment, origin = scene.moment, scene.turn.ask.origin
    limit = moment.settings.limits.hops
    if origin.hops + hops <= limit:
        return None
    notice = Notice(
        id=derive_id(origin.trace, origin.root, "hops"),
        anima=moment.briefing.name,
        kind="hop_limit",
        text=f"The conversation that began with {origin.root} reached the limit of {limit} hops and was ended.",
        at=moment.now,
        task=origin.root,
    )
    text = f"Not sent: this conversation has reached its limit of {limit} hops. A human has been told. Finish now."
    return ToolResult(text, (NoticeRaised(notice),))


def _reminder(scene: Scene, to: str) -> str:
    """A weak model stops after its first delegation. To name a large team would have it ask them all."""
    briefing, asked = scene.moment.briefing, {to, *(work.to for work in scene.turn.assigned)}
    others = [each for each in briefing.subordinates if each.name not in asked]
    if not (briefing.chain(scene.turn.ask.lane).is_weak and 0 < len(others) <= 3):
        return ""
    named = " or ".join(f"{each.name} ({each.role})" if each.role else each.name for each in others)
    return " " + prompt("ask_more", others=named, whom=others[0].name if len(others) == 1 else "them")


def _said(scene: Scene, to: str, text: str, thread: str | None) -> MemoryRecorded:
    speaker = scene.moment.briefing.name
    said = episode(scene.turn, scene.moment, scene.new_id(), text, speaker, scene.lineage, to=to)
    return MemoryRecorded(replace(said.memory, thread=thread))
