"""How well a memory matches a query, on one scale for all queries. A score only compares the memories of one pool."""

import numpy as np

from anima.mind.recall import ranking
from anima.mind.recall.cues import Cues
from anima.mind.recall.pool import Column, Pool

# The match that a forgotten memory needs. See docs/ranking.md before changing these or the weights.
ASKED_FOR = 0.25  # to be found by a search or a question
ANSWERING = 0.4  # to be revived by being among the best hits; any memory needs it to take a forgotten one's place
UNBIDDEN = 0.6  # to come to mind at a message that asks nothing

_WORDS, _PERSON, _DATE = 0.8, 0.2, 0.2
_NEARBY = 0.7  # what a neighbour's match is worth: "Swordfish" answers by way of the question before it


def matches(pool: Pool, cues: Cues, signals: ranking.Signals, chance: float) -> Column:
    """`chance` is the cosine that the query has with texts on other subjects."""
    meaning = np.maximum(pool.cosines - chance, 0) / max(1 - chance, 0.01)
    held = np.asarray(signals.held > 0, float)
    # Squared, so that one word of three is next to nothing.
    words = (_with_neighbours(pool, held) @ cues.topics).max(axis=1) ** 2
    named = _PERSON * signals.by_name["person"] + _DATE * signals.by_name["date"]
    match: Column = _with_neighbours(pool, meaning) + _WORDS * words + named
    return match


def _with_neighbours(pool: Pool, own: Column) -> Column:
    before = pool.before(own)
    nearby: Column = np.maximum.reduce([before, pool.before(before), pool.after(own)])
    return np.maximum(own, _NEARBY * nearby)
