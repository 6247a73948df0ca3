"""One person's chat behind another's flood, and recall in an Anima that has heard from many strangers."""

import asyncio

from benchmarks.corpora import sentences
from benchmarks.measuring import milliseconds, organisation, percentile, seconds

FLOOD = 2000
STRANGERS = 5000


async def run() -> dict[str, float]:
    async with organisation(["ren", "desk"]) as (org, _):
        texts, figures = sentences(2 * STRANGERS), {}
        await org.remember("desk", [{"text": text, "from": f"p{n % STRANGERS}"} for n, text in enumerate(texts)])
        for viewer in ("p1", "operator"):
            times = await milliseconds(lambda query: org.recall("desk", query, viewer), sentences(100, seed=1))  # noqa: B023
            figures[f"recall for {viewer} among {STRANGERS:,} strangers, p95 ms"] = percentile(times, 95)
            times = [await seconds(org.chat("desk", text, sender=viewer)) for text in sentences(30, seed=2)]
            figures[f"a chat of {viewer} there, p50 ms"] = 1000 * percentile(times, 50)
        await org.turn("ren", "Hello.")
        await asyncio.gather(*(org.send("ren", text, lane="chat", sender="ann") for text in texts[:FLOOD]))
        figures[f"a chat behind {FLOOD:,} of another's, s"] = await seconds(org.chat("ren", "Hello.", sender="bob"))
        return figures | {"of those, still waiting": (await org.presence("ren"))["waiting"]}
