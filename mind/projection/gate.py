"""The gate: recent real queries, run against the memory as a sleep would leave it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from anima.mind.projection.searching import Searcher
from anima.mind.projection.tables import Need, Row, Session
from anima.mind.recall.adjustments import FADED
from anima.mind.recall.embedder import Vectors
from anima.mind.recall.terms import terms
from anima.schemas.memory import Hit, part_id
from anima.schemas.owners import Viewer

CONTEXT = 2  # episodes on either side, which lend a memory part of its score
WIDTH = 4  # times the depth, which leaves enough hits once those that would go are taken out
AS_GOOD = 0.75  # of the cosine that a memory had with the query, for a successor in other words
LONGEST_LINE = 16  # of successors


class Query(NamedTuple):
    asked: Row
    needed: list[Row]

    @property
    def viewer(self) -> Viewer:
        return self.asked.memory.whose.person or self.asked.memory.whose.people


def recent_queries(session: Session, needs: Iterable[Need], organisation: str, anima: str) -> list[Query]:
    """A query's text is the episode that its turn began with, so a withdrawn one holds nothing back."""
    used: dict[str, list[str]] = {}
    for need in needs:
        used.setdefault(part_id(organisation, anima, need.turn, "ask"), []).extend(need.ids)
    rows = session.by_id({*used, *(id for ids in used.values() for id in ids)})
    for _ in range(LONGEST_LINE):
        rows |= session.by_id({row.memory.successor or row.memory.id for row in rows.values()} - rows.keys())

    def current(id: str) -> Row | None:
        row = rows.get(id)
        for _ in range(LONGEST_LINE):
            row = rows.get(row.memory.successor) if row and row.memory.successor else row
        return row if row and row.memory.state in ("active", "faded") else None

    return [Query(rows[ask], list(filter(None, map(current, ids)))) for ask, ids in used.items() if ask in rows]


@dataclass(frozen=True)
class Gate:
    fading: frozenset[str]
    leaving: Mapping[str, str | None]
    successors: Mapping[str, tuple[str, Vectors]]  # the text and the vector of each
    depth: int

    def around(self, session: Session, numbers: Iterable[int]) -> list[Row]:
        """Those near these that would go."""
        near = {number + step for number in numbers for step in range(-CONTEXT, CONTEXT + 1)}
        return [row for row in session.by_number(near).values() if row.memory.id in self.leaving]

    def concerns(self, session: Session, query: Query) -> bool:
        fades = any(row.memory.id in self.fading for row in query.needed)
        return fades or bool(self.around(session, (row.number for row in query.needed)))

    def objections(self, session: Session, query: Query, searcher: Searcher) -> list[str]:
        """The memories that must stay as they are for this query."""
        own = frozenset([query.asked.number])
        before = searcher.search(session, WIDTH * self.depth, without=own)
        cosines = {hit.id: hit.similarity for hit in before}
        lost = [
            row.memory.id
            for row in query.needed
            if row.memory.id in self.leaving and not self._succeeded(row, searcher, cosines.get(row.memory.id, 1.0))
        ]
        seen = [row.number for row in session.by_id(cosines).values()]
        gone = frozenset(row.number for row in self.around(session, seen) if row.memory.id not in lost)
        after = searcher.search(session, WIDTH * self.depth, without=own | gone) if gone else before
        found = self._best(hit for hit in after if hit.id in lost or hit.id not in self.leaving)
        was_found = {hit.id for hit in before[: self.depth]}
        for row in query.needed:
            id = row.memory.id
            if id in found or (id in self.leaving and id not in lost):
                continue
            if id in self.fading:
                lost.append(id)
            if id in was_found and row.memory.kind == "episode":
                lost += [near.memory.id for near in self.around(session, [row.number])]
        return lost

    def _best(self, hits: Iterable[Hit]) -> set[str]:
        ranked = sorted(hits, key=lambda hit: -hit.score * (1 + FADED * (hit.id in self.fading)))
        return {hit.id for hit in ranked[: self.depth]}

    def _succeeded(self, row: Row, searcher: Searcher, cosine: float) -> bool:
        """A successor is in no index yet. It counts as found if it matches the query about as well as the original."""
        if not (successor := self.successors.get(self.leaving[row.memory.id] or "")):
            return False
        text, vector = successor
        matched = set(terms(searcher.text)) & set(terms(row.memory.text))
        return (bool(matched) and matched <= set(terms(text))) or float(vector @ searcher.vector) >= AS_GOOD * cosine
