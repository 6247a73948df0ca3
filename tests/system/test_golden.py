"""What format 1 stored opens whole, and its work goes on."""

import json
from pathlib import Path

from support.organisation import Organisation

GOLDEN = Path(__file__).parents[1] / "golden"


async def test_the_golden_backup_gives_its_memories_and_resumes_its_work(model, tmp_path):
    animas = {"sakura": {}, "ren": {"supervisor": "sakura"}, "mei": {}}
    org = Organisation(tmp_path, {"name": "golden", "models": {"main": model.spec()}, "animas": animas})
    await org.cli("log", "import", GOLDEN / "format-1.jsonl")
    expected = [json.loads(line) for line in (GOLDEN / "format-1-memories.jsonl").read_bytes().splitlines()]
    async with org:
        held = [{"anima": anima} | memory for anima in (*animas, "aoi") for memory in await org.memories(anima)]
        assert [{key: memory[key] for key in was} for memory, was in zip(held, expected, strict=True)] == expected
        recalled = {person: await org.recalled("sakura", "oolong Tanaka", sender=person) for person in ("kim", "eve")}
        assert "I drink oolong tea." in recalled["kim"] and recalled["eve"] == []
        spend = await org.cli("usage", "--by", "person", "--since", "2020-01-01")
        assert {"kim", "operator", None} <= {line["person"] for line in spend["lines"]}
        (question,) = await org.cli("approve")
        await org.cli("approve", question["id"], "Yes.")
        await org.cli("resume", "mei")
        assert [(await org.result(id))["text"] for id in ("t5", "t6")] == ["ok", "ok"]
