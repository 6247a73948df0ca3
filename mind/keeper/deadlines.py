"""Keeps the deadlines of work that is still in the inbox, where its Anima does not see them."""

import asyncio
import heapq
from datetime import datetime, timedelta

from anima.events import submissions
from anima.mind.cancellation import stop_if_cancelled
from anima.mind.charter import CharterView
from anima.mind.ports import Delivery, Mailroom, Post
from anima.schemas.base import derive_id, now
from anima.schemas.control import Letter, Overdue
from anima.schemas.work import Ask

LOOK_SECONDS = 1.0
GRACE = timedelta(seconds=2)  # in which an Anima with a free slot takes its mail itself


async def keep_deadlines(view: CharterView, mailroom: Mailroom, post: Post) -> None:
    """Overdue work is passed on as control mail, so that it fails in its Anima's log and can be retried."""

    def ask_in(delivery: Delivery) -> Ask | None:
        work = submissions.read(delivery.published, view.organisation) if delivery.public else None
        return work if isinstance(work, Ask) and delivery.published.anima in view.organisation.animas else None

    read, due = 0, list[tuple[datetime, int]]()
    while True:
        stop_if_cancelled()
        while due and due[0][0] <= now():
            _, sequence = heapq.heappop(due)
            if (late := await mailroom.at(sequence)) and (ask := ask_in(late)):
                await post.send(derive_id("overdue", sequence, ask.at), Letter(late.published.anima, Overdue(ask)))
                await mailroom.remove(late)
        if delivery := await mailroom.first_from(read + 1):
            read = delivery.published.sequence
            if (ask := ask_in(delivery)) and ask.deadline:
                heapq.heappush(due, (max(ask.deadline, ask.at + GRACE), read))
            continue
        if due and not await mailroom.first_from(1):
            due.clear()
        await asyncio.sleep(LOOK_SECONDS)
