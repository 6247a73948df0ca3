"""The main job on each provider that `init` offers, against a server that refuses what that vendor refuses."""

import asyncio
import json
import threading
from contextlib import ExitStack, closing

import psutil
import pytest

from anima.conf.starters import PROVIDERS
from support.organisation import PATIENCE, eventually
from support.vendors import VENDORS
from vendors import job
from vendors.__main__ import main
from vendors.script import capable

pytestmark = pytest.mark.timeout(600)

SIGNING = ("anthropic", "openai-responses", "gemini")  # only these crash, since each new process costs a second


def vendor_of(provider):
    return provider.removesuffix("-responses")


@pytest.fixture(scope="module")
def servers():
    with ExitStack() as stack:
        yield {name: stack.enter_context(closing(kind(capable))) for name, kind in VENDORS.items()}


@pytest.fixture(scope="module")
async def org(servers, tmp_path_factory):
    env = {name: value for server in servers.values() for name, value in server.environment.items()}
    env["OPENAI_BASE_URL"] = ""  # a developer's own would win over OPENAI_API_BASE
    async with job.started(tmp_path_factory.mktemp("vendors"), {name: {} for name in PROVIDERS}, env) as org:
        yield org


@pytest.fixture(scope="module")
async def outcomes(org):
    return {name: (passed, words) async for name, passed, words in job.outcomes(org)}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_starter_does_a_task_with_two_rounds_of_tool_calls_and_then_sleeps(provider, outcomes, servers):
    assert outcomes[provider] == (True, "2 rounds of tool calls, and a sleep that wrote 3 memories.")
    server = servers[vendor_of(provider)]
    assert (server.refused, server.tolerated) == ([], [])
    asked = [each for each in server.asked if each.body["path"].endswith("/responses") == ("-responses" in provider)]
    assert any(each.after_tool for each in asked)
    assert any('"dreams"' in each.user for each in asked), "the sleep asked for no form"


async def test_the_checks_fail_for_a_model_that_does_not_do_the_job(org, outcomes, servers, monkeypatch):
    monkeypatch.setattr(servers["vllm"], "script", lambda _: "It is locker 4711.")
    with pytest.raises(job.CheckError, match="did not write a memory and then read it"):
        await job.task(org, "vllm")
    with pytest.raises(job.CheckError, match="wrote no knowledge"):
        await job.sleep(org, "vllm")


async def test_with_an_api_base_a_tool_loop_goes_on_after_a_crash_with_its_reasoning(org, outcomes):
    """A new server for each, which the variables do not lead to."""
    crashed = threading.Event()

    def script(asked):
        if sum(message["role"] == "tool" for message in asked.messages) == 2:
            crashed.wait(PATIENCE)
        return capable(asked)

    with ExitStack() as stack:
        servers = {name: stack.enter_context(closing(VENDORS[vendor_of(name)](script))) for name in PROVIDERS}
        stack.callback(crashed.set)
        for name, server in servers.items():
            org.file["models"][name]["api_base"] = server.url
        await org.apply()
        ids = [await org.send(name, job.TASK.replace("spare key", "van's fuel card")) for name in PROVIDERS]
        await eventually(lambda: all(len(server.asked) == 3 for server in servers.values()))
        for anima in (await org.cli("status"))["animas"]:
            if anima["name"] in SIGNING:
                psutil.Process(anima["pid"]).kill()
        crashed.set()
        results = await asyncio.gather(*map(org.result, ids))
    for (name, server), result in zip(servers.items(), results, strict=True):
        assert await job.check_task(org, name, result) == "2 rounds of tool calls"
        assert "] The van's" not in server.asked[-1].user, "it was primed with what it had just written"
        assert (name, server.refused, server.tolerated) == (name, [], [])
        steps = [len(asked.messages) for asked in server.asked if not asked.is_probe]
        assert steps == [2, 4, 6, *[6] * (name in SIGNING)], name


async def test_plan_warns_of_a_retired_model_and_of_no_starter(org):
    models = org.file["models"] | {"old": {"model": "anthropic/claude-sonnet-4-5"}}
    (org.folder / "old.yaml").write_text(json.dumps(org.file | {"models": models}))
    (warning,) = (await org.cli("plan", "old.yaml"))["warnings"]
    assert warning.startswith("The model old (anthropic/claude-sonnet-4-5) is deprecated") and "2026-11-30" in warning


async def test_the_command_skips_a_provider_with_no_key_and_refuses_an_unknown_one(monkeypatch, capsys):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    assert await main(["gemini"]) == 0
    assert capsys.readouterr().out.split()[:3] == ["skipped", "gemini", "GEMINI_API_KEY"]
    assert "no provider called bard" in await main(["bard"])
