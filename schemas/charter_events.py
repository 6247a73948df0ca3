"""Everything that can happen to an organisation. Like an Anima's events, these are the log's format."""

from datetime import date, datetime

from anima.schemas.base import Value
from anima.schemas.erasure import Erasure
from anima.schemas.events import Fact
from anima.schemas.organisation import Member, Organisation


class MembersStaged(Fact, frozen=True, tag="members_staged"):
    """Animas who are hired or changed when the file is applied. Part 0 drops what an interrupted apply left."""

    part: int
    members: dict[str, Member]


class FileApplied(Fact, frozen=True, tag="file_applied"):
    """An organisation file took effect."""

    organisation: Organisation  # without its Animas
    parts: int = 0
    retired: tuple[str, ...] = ()
    owned: bool = False  # from here on, memories say whose they are. Release 0.1 wrote none that do


class Paused(Fact, frozen=True, tag="paused"):
    """Work was held in the inbox."""

    anima: str | None = None  # none: everyone


class Resumed(Fact, frozen=True, tag="resumed"):
    """Held work was let go on."""

    anima: str | None = None


class Share(Fact, frozen=True):
    """A part of the organisation's budget: tokens on that day, and money in that month."""

    day: date = date.min
    tokens: int = 0
    usd: float = 0.0

    def as_of(self, day: date) -> "Share":
        """A clock that is set back gives no budget back."""
        if day <= self.day:
            return self
        return Share(day, 0, self.usd if day.replace(day=1) <= self.day else 0.0)

    def plus(self, tokens: int, usd: float) -> "Share":
        return Share(self.day, self.tokens + tokens, self.usd + usd)


class Leased(Fact, frozen=True, tag="leased"):
    """An Anima was given a share of the organisation's budget, or gave some back."""

    anima: str
    share: Share  # what it may have spent in all


class PersonErased(Fact, frozen=True, tag="person_erased"):
    """A person was erased. It is the receipt, with counts and no name."""

    erasure: Erasure


class ListedToken(Value, frozen=True, kw_only=True):
    """What an HTTP token allows. The token cannot be told from this."""

    id: str
    at: datetime  # when it was made, or else first used
    person: str | None = None
    animas: tuple[str, ...] = ()  # none: all of them
    read_only: bool = False
    expires: datetime | None = None


class TokenListed(Fact, frozen=True, tag="token_listed"):
    """An HTTP token was made, or one that was not yet listed was used."""

    token: ListedToken


class TokensRevoked(Fact, frozen=True, tag="tokens_revoked"):
    """These HTTP tokens were ended for good."""

    ids: tuple[str, ...]


CharterEvent = MembersStaged | FileApplied | Paused | Resumed | Leased | PersonErased | TokenListed | TokensRevoked
