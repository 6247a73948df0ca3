"""The words just before a message: what came with it, the time, and what kind of message it is."""

import re
from collections.abc import Collection

from anima.events.state import Moment
from anima.mind.priming.budgets import is_question
from anima.mind.prompts import prompt
from anima.schemas.requests.projector import Material
from anima.schemas.work import Ask


def heading_of(ask: Ask, material: Material, tools: Collection[str], moment: Moment) -> str:
    """A weak model does not work out from its prompt that a tool is called for, so it is told."""
    weak = moment.briefing.chain(ask.lane).is_weak
    time = (moment.now if ask.kind == "heartbeat" else ask.at).astimezone(moment.briefing.zone)
    clock, kind = f"It is {time:%a %Y-%m-%d %H:%M}.", prompt(ask.kind, sender=ask.sender)
    handing_out = next((name for name in ("delegate_task", "submit_tasks") if name in tools), None)
    if weak and ask.kind == "heartbeat":
        if material.unanswered and handing_out:
            kind = prompt("heartbeat_unanswered", tool=handing_out)
        elif not (material.unanswered or ask.text or ask.attached):
            kind = prompt("heartbeat_quiet")
    elif weak and handing_out == "delegate_task" and is_question(ask.text) and not _knows_something(material):
        kind = prompt("ask_subordinates", kind=kind.rstrip(":."))
    return f"{clock} {kind}"


def attachment_of(ask: Ask) -> str:
    """What a person sends along is marked as theirs, in a block that it cannot end itself."""
    if not (ask.from_person and ask.attached):
        return ask.attached
    return prompt("sent_along", sender=ask.sender, lines=re.sub(r"(?i)(sent)_(along)", r"\1 \2", ask.attached))


def _knows_something(material: Material) -> bool:
    return bool(material.knowledge or material.episodes or material.history)
