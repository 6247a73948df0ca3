"""What the Projector is asked on behalf of somebody who leafs through memories."""

from anima.schemas.memory import Kind, MemoryState
from anima.schemas.owners import Viewer
from anima.schemas.requests.projector import Page, Reading


class Leaf(Reading[Page], frozen=True, kw_only=True):
    """Newest first. A filter that is empty lets everything through."""

    viewer: Viewer
    limit: int
    before: int | None = None
    kinds: tuple[Kind, ...] = ()
    states: tuple[MemoryState, ...] = ()
    thread: str | None = None
    ids: tuple[str, ...] | None = None  # these, in this order, in place of the filters
