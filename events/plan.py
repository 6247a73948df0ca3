"""The difference between two organisation files."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from anima.schemas.organisation import Organisation, Privacy
from anima.schemas.requests.keeper import Difference

NAMED = 10


def differences(present: Organisation, wanted: Organisation) -> Iterator[Difference]:
    for key in _changed(present, wanted):
        before, after = getattr(present, key), getattr(wanted, key)
        if key in ("models", "people"):
            for name in before | after:
                if before.get(name) != after.get(name):
                    detail = "added" if name not in before else "removed" if name not in after else ""
                    yield Difference(
                        "change", f"{key}.{name}", detail or ", ".join(_changed(before[name], after[name]))
                    )
        elif key != "animas":
            yield Difference("change", key)
    for name, member in wanted.animas.items():
        if name not in present.animas:
            yield Difference("hire", name, f"under {member.supervisor}" if member.supervisor else "")
            continue
        keys = _changed(present.animas[name], member)
        if "supervisor" in keys:
            keys.remove("supervisor")
            yield Difference("move", name, f"under {member.supervisor or 'nobody'}")
        if keys:
            yield Difference("change", name, ", ".join(keys))
    for name in present.animas:
        if name not in wanted.animas:
            yield Difference("retire", name, "its memory is kept")


def privacy_changes(present: Organisation, wanted: Organisation) -> Iterator[str]:
    """These reach back, which nothing else in a file does."""
    moves = defaultdict[tuple[Privacy, Privacy], list[str]](list)
    for name in wanted.animas.keys() & present.animas.keys():
        moves[present.animas[name].privacy_in_force, wanted.animas[name].privacy_in_force].append(name)
    for (before, after), names in sorted(moves.items()):
        if before != after:
            whose = ", ".join(sorted(names)[:NAMED]) + f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
            yield f"The privacy of {whose} goes from {before} to {after}. It holds at once for all that is stored."
    for name in present.people | wanted.people if present.animas else ():
        if (trust := wanted.trust_in(wanted.person(name))) != present.trust_in(present.person(name)):
            joins = f"{name} joins the team, and at once sees all that it does, stored memories included."
            leaves = f"{name} leaves the team, and at once sees only their own stored memories and public ones."
            yield joins if trust == "trusted" else leaves


def _changed(before: Struct, after: Struct) -> list[str]:
    return [key for key in before.__struct_fields__ if getattr(before, key) != getattr(after, key)]
