"""Everything that can happen to an Anima. The tags and the fields are the log's format: add, never change."""

from datetime import date, datetime
from typing import Literal

from anima.schemas.base import Value
from anima.schemas.dialogue import Returned, Said, Usage
from anima.schemas.memory import Backtest, Lineage, Memory, MemoryState, Trust
from anima.schemas.sleep import Chore, Journal
from anima.schemas.trail import Trail
from anima.schemas.work import Ask, Borrowed, Notice, Report, Result


class Fact(Value, frozen=True, omit_defaults=True):
    """Something that happened."""


class TurnOpened(Fact, frozen=True, tag="turn_opened"):
    """Work was taken from the inbox, or a subtask was released."""

    ask: Ask


class ModelReplied(Fact, frozen=True, tag="model_replied"):
    """The model answered, with words or with calls of tools."""

    turn: str
    said: Said
    primed: tuple[str, ...] = ()
    lineage: Lineage = Lineage()  # of the memories in view that the reply cites or quotes
    followed: tuple[str, ...] = ()  # the memories in view that say how to go about it
    borrowed: tuple[Borrowed, ...] = ()
    takes_up: tuple[str, ...] = ()  # further people whose requests scheduled work has in view
    resembled: tuple[str, ...] = ()  # others in view that have a rare word or a few in common with it
    primed_at: datetime | None = None  # of a first reply with calls, so that the turn can be primed alike again


class CallLost(Fact, frozen=True, tag="call_lost"):
    """A model call timed out or was interrupted, and will be made again."""

    turn: str


class ReplyCut(Fact, frozen=True, tag="reply_cut"):
    """The model's reply ran out of room, and will be asked for again with more."""

    turn: str


class TurnStalled(Fact, frozen=True, tag="turn_stalled"):
    """The Anima gave up its process while a turn waited for a model that is down."""

    turn: str
    since: datetime
    due: datetime | None = None  # when to raise a notice or give up, if the model is not back
    told: bool = False  # a notice has been raised


class ToolReturned(Fact, frozen=True, tag="tool_returned"):
    """A call of a tool ended."""

    turn: str
    returned: Returned
    lineage: Lineage = Lineage()


class MessageSent(Fact, frozen=True, tag="message_sent"):
    """The Anima wrote to a colleague."""

    turn: str
    to: str
    ask: Ask


class WorkAssigned(Fact, frozen=True, tag="work_assigned"):
    """A delegation or a subtask."""

    turn: str
    to: str
    ask: Ask
    label: str  # what the model calls it
    after: tuple[str, ...] = ()  # ids


class WorkWithdrawn(Fact, frozen=True, tag="work_withdrawn"):
    """A delegation or a message was called off."""

    to: str
    ask: Ask


class ReportReceived(Fact, frozen=True, tag="report_received"):
    """A delegation or a subtask ended."""

    report: Report


class ReportsJoined(Fact, frozen=True, tag="reports_joined"):
    """All reports were in, and were put to the model as one message."""

    turn: str


class HumanAsked(Fact, frozen=True, tag="human_asked"):
    """A turn began to wait for an answer or an approval."""

    turn: str
    notice: Notice


class HumanAnswered(Fact, frozen=True, tag="human_answered"):
    """A human answered, granted or denied."""

    turn: str
    notice: str
    by: str
    granted: bool
    text: str = ""


class NoticeRaised(Fact, frozen=True, tag="notice_raised"):
    """A human was told something that needs no answer."""

    notice: Notice


class TurnClosed(Fact, frozen=True, tag="turn_closed"):
    """A turn ended, with its result."""

    result: Result
    lineage: Lineage = Lineage()
    trail: Trail | None = None


class EffectsSent(Fact, frozen=True, tag="effects_sent"):
    """These results, notices and letters left the outbox."""

    ids: tuple[str, ...]


class SpendReserved(Fact, frozen=True, tag="spend_reserved"):
    """The most that a model call could cost was set aside."""

    id: str  # of a turn, which may now call its model, or of a sleep
    lane: str
    model: str
    tokens: int
    usd: float = 0.0
    until: datetime | None = None  # when it counts as spent, if nobody has said otherwise


class SpendSettled(Fact, frozen=True, tag="spend_settled"):
    """A reservation was charged what was spent."""

    id: str
    lane: str
    model: str
    day: date
    usage: Usage


class MemoryRecorded(Fact, frozen=True, tag="memory_recorded"):
    """A memory was made."""

    memory: Memory


WeightReason = Literal["primed", "top hit", "read", "cited", "brought up again"]


class MemoriesWeighed(Fact, frozen=True, tag="memories_weighed"):
    """Memories were primed, used or brought up again."""

    ids: tuple[str, ...]
    reason: WeightReason
    by: float = 0.0


class MemoryRestated(Fact, frozen=True, tag="memory_restated"):
    """A memory faded, was forgotten or withdrawn, was superseded or came back into use."""

    id: str
    state: MemoryState
    reason: str
    successor: str | None = None
    since: datetime | None = None  # none: the time of the commit
    withdrawal: str | None = None  # that holds it out of use, or with any state but `forgotten` no longer does


class MemoryAmended(Fact, frozen=True, tag="memory_amended"):
    """A field that is left out stays as it was. The text never changes: a new memory supersedes the old."""

    id: str
    reason: str
    trust: Trust | None = None
    links: tuple[str, ...] | None = None
    backtest: Backtest | None = None
    public: bool | None = None


class MemoriesJudged(Fact, frozen=True, tag="memories_judged"):
    """They were part of something that turned out right or wrong."""

    ids: tuple[str, ...]
    right: bool
    corrects: bool = False  # the opposite outcome was counted before, and is taken back

    @property
    def reason(self) -> str:
        return f"turned out {'right' if self.right else 'wrong'}{' after all' * self.corrects}"


class ChoresMarked(Fact, frozen=True, tag="chores_marked"):
    """A sleep did a chore for these memories, or was undone."""

    chore: Chore
    ids: tuple[str, ...]
    done: bool = True


MemoryChange = MemoriesWeighed | MemoriesJudged | MemoryRestated | MemoryAmended
MemoryEvent = MemoryRecorded | MemoryChange | ChoresMarked


class PartStaged(Fact, frozen=True, tag="part_staged"):
    """A piece of a large change. It has no effect until the change is applied."""

    change: str
    index: int
    events: tuple[MemoryEvent, ...]


class ChangeApplied(Fact, frozen=True, tag="change_applied"):
    """Its staged parts take effect, in order, and then its own events."""

    change: str
    kind: str
    by: str
    parts: int = 0
    events: tuple[MemoryEvent, ...] = ()
    read: int | None = None  # the position that it was checked against; it is refused if that is out of date
    journal: Journal | None = None


Event = (
    TurnOpened
    | ModelReplied
    | CallLost
    | ReplyCut
    | TurnStalled
    | ToolReturned
    | MessageSent
    | WorkAssigned
    | WorkWithdrawn
    | ReportReceived
    | ReportsJoined
    | HumanAsked
    | HumanAnswered
    | NoticeRaised
    | TurnClosed
    | EffectsSent
    | SpendReserved
    | SpendSettled
    | MemoryEvent
    | PartStaged
    | ChangeApplied
)
