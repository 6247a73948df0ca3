"""The main job on each provider: `init`, `up`, a task with two rounds of tool calls, and a sleep that writes knowledge.

It asks only what any capable model will do, so the same checks serve for scripted servers and for the real ones.
"""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from secrets import token_hex

import yaml

from support.organisation import Organisation

NOTE = "The spare key is in locker 4711."
FACTS = (
    "Our customer Tanaka has moved to Osaka.",
    "The warehouse closes at 17:00 on Fridays.",
    "Invoices are approved by Kim.",
)
TASK = (
    f'Call write_memory once, with exactly this text: "{NOTE}" It returns an id. Then call read_memory with that id. '
    "Then reply with the number of the locker that you read. "
    f"The rest needs no tool call now, but will matter for years. {' '.join(FACTS)}"
)


class CheckError(Exception):
    """What went wrong, as a sentence."""


def require(condition, complaint):
    if not condition:
        raise CheckError(complaint)


@asynccontextmanager
async def started(folder, providers, env=None):
    """One organisation with an Anima for each provider, named after it. Each provider maps to changes to its model."""
    org = Organisation(folder, {"name": "vendors", "models": {}, "animas": {}}, env=env)

    async def init(name):
        written = await org.cli("init", "assistant", "--provider", name, "--output", f"{name}.yaml")
        return yaml.safe_load((org.folder / written["path"]).read_text())

    for name, file in zip(providers, await asyncio.gather(*map(init, providers)), strict=True):
        (member,) = file["animas"].values()
        org.file["models"][name] = file["models"]["main"] | providers[name]
        org.file["animas"][name] = member | {"model": name}
    try:
        yield await org.up()
    finally:
        await org.down()


async def outcomes(org):
    """Each provider as it ends, whether it passed, and a sentence. The doctor spares a wait for one that is down."""
    findings = json.loads((await org.run("doctor", "--json")).stdout)["findings"]

    async def outcome(name):
        try:
            for finding in findings:
                if finding["text"].startswith(f"The model {name} ("):
                    require(finding["state"] != "problem", finding["text"])
            return name, True, f"{await task(org, name)}, and {await sleep(org, name)}."
        except CheckError as error:
            return name, False, str(error)

    for ended in asyncio.as_completed(map(outcome, org.file["animas"])):
        yield await ended


async def task(org, name):
    result = await _command(org, "task", name, TASK, "--id", f"{name}-{token_hex(4)}", "--deadline", "10m")
    return await check_task(org, name, result)


async def check_task(org, name, result):
    require(result["status"] == "done", f"The task ended as {result['status']}: {result['error']}")
    events = [event for event in await org.events(name) if event.get("turn") == result["id"]]
    replies = [event["said"] for event in events if event["type"] == "model_replied"]
    rounds = [said["calls"] for said in replies if said.get("calls")]
    worked = {e["returned"]["call"] for e in events if e["type"] == "tool_returned" and not e["returned"].get("failed")}
    tools = {call["tool"] for calls in rounds for call in calls if call["id"] in worked}
    require(
        len(rounds) >= 2 and {"write_memory", "read_memory"} <= tools,
        f"The task did not write a memory and then read it. It answered: {result['text']!r}",
    )
    require("4711" in result["text"], f"The task's answer is wrong: {result['text']!r}")
    require(result["usage"]["total_tokens"], "The task was charged no tokens.")
    return f"{len(rounds)} rounds of tool calls"


async def sleep(org, name):
    journal = await _command(org, "sleep", name)
    notes = " ".join(journal["notes"])
    written = [line for line in journal["consolidated"] if line.get("id")]
    require(written, f"The sleep wrote no knowledge. {notes}")
    # A sleep goes on after an answer that is malformed, cut short or refused, and only notes it.
    require(not re.search(rf"useless|The model {name} \(", notes), f"The sleep could not use an answer. {notes}")
    hits = (await org.recall(name, written[0]["text"]))["hits"]
    require(
        any((hit["id"], hit["kind"]) == (written[0]["id"], "knowledge") for hit in hits),
        "What the sleep wrote is not recalled as knowledge.",
    )
    return f"a sleep that wrote {len(written)} {'memory' if len(written) == 1 else 'memories'}"


async def _command(org, *arguments):
    done = await org.run(*arguments, "--json")
    require(done.returncode == 0, f"`anima {arguments[0]}` failed. {done.stderr.strip()}")
    return json.loads(done.stdout)
