"""What a turn went by and what it did, kept for when its outcome is known."""

from anima.schemas.base import Value
from anima.schemas.memory import Trust
from anima.schemas.owners import Owners


class Deed(Value, frozen=True, omit_defaults=True):
    """One tool call, cut short."""

    tool: str
    arguments: str
    error: str | None = None


class Trail(Value, frozen=True, omit_defaults=True):
    followed: tuple[str, ...] = ()  # the methods, procedures and lessons that were put before it
    deeds: tuple[Deed, ...] = ()
    trust: Trust = "trusted"  # of the deeds
    audience: str | None = None  # which release 0.1 wrote in place of `owners`
    owners: Owners | None = None
