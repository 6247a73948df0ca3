"""The order in which waiting work is taken: its senders in turn, and each thread in the order of arrival."""

from collections import deque
from collections.abc import Callable
from heapq import heappop, heappush
from typing import NamedTuple


class Waiting(NamedTuple):
    sequence: int
    sender: str
    thread: str | None


class Backlog:
    def __init__(self) -> None:
        # Each sender's messages that have no earlier one in their thread. The sender whose turn it is comes first.
        self._heads: dict[str, list[Waiting]] = {}
        self._threads: dict[str, deque[Waiting]] = {}

    def __bool__(self) -> bool:
        return bool(self._heads)

    def add(self, waiting: Waiting) -> None:
        if waiting.thread:
            (thread := self._threads.setdefault(waiting.thread, deque())).append(waiting)
            if len(thread) > 1:
                return
        heappush(self._heads.setdefault(waiting.sender, []), waiting)

    def next(self, welcome: Callable[[str], bool], free: Callable[[str | None], bool]) -> Waiting | None:
        """The message to take, of a sender who is `welcome` and in a thread that is `free`. It stays until removed."""
        for sender, heads in self._heads.items():
            if welcome(sender):
                found = heads[0] if free(heads[0].thread) else min((w for w in heads if free(w.thread)), default=None)
                if found:
                    return found
        return None

    def remove(self, waiting: Waiting) -> None:
        """Its sender goes to the back."""
        heads, passed = self._heads.pop(waiting.sender), []
        while (head := heappop(heads)) != waiting:
            passed.append(head)
        for head in passed:
            heappush(heads, head)
        if heads:
            self._heads[waiting.sender] = heads
        if waiting.thread:
            (thread := self._threads[waiting.thread]).popleft()
            if thread:
                heappush(self._heads.setdefault(thread[0].sender, []), thread[0])
            else:
                del self._threads[waiting.thread]
