"""One message in a log."""

from datetime import datetime
from typing import Generic, TypeVar

from anima.schemas.base import Value
from anima.schemas.subjects import Lane

FORMAT = 1

E = TypeVar("E")


class Commit(Value, Generic[E], frozen=True, kw_only=True):
    format: int = FORMAT
    id: str  # tells a writer whether the last commit is its own
    number: int  # counts from 1 in each log
    at: datetime
    events: tuple[E, ...]


class Agenda(Value, frozen=True):
    """What a commit's header tells the Keeper."""

    open: bool = False  # it has work that needs a process
    turns: int = 0  # those that wait included
    due: datetime | None = None
    ready: bool = False  # it has turns that have not begun, and will unless it is paused
    stalled: tuple[Lane, ...] = ()  # lanes that wait for a model that is down


class Position(Value, frozen=True):
    """How far a log has been read."""

    number: int = 0
    sequence: int = 0  # in the stream: a fence for writers and a shortcut for readers, never an identity
