"""Spend is set aside before each call, so no budget is overrun."""

import psutil

from support.model_server import Reply, call, calls
from support.play import Hold, play
from support.web import Web

PRICE = {"input": 1000, "output": 1000}  # a dollar for a thousand tokens


def spend_most(asked):
    """As much as a real model could charge for the request, up to 2,000 tokens."""
    return Reply("ok", usage=(500, min(1500, asked.body["max_tokens"])))


async def outcomes(org, animas):
    ids = [await org.send(anima, "work") for anima in animas]
    results = [await org.result(id) for id in ids]
    refused = [each for each in results if each["status"] != "done"]
    assert refused and all(each["status"] == "failed" and "budget" in each["error"] for each in refused)
    return results


async def test_parallel_calls_stay_within_an_animas_budget_and_usage_shows_them(org, model):
    org.file["models"]["main"] |= {"price": PRICE}
    ren, model.script = await org.hire(ren={"budget": {"tokens_per_day": 9000}}), spend_most
    await org.chat(ren, "hello")
    results = await outcomes(org, [ren] * 8)

    spent = sum(each["usage"]["total_tokens"] for each in results)
    assert 4000 <= spent <= 7000
    lines = {line["lane"]: line for line in (await org.cli("usage", ren))["lines"]}
    assert {lane: line["usage"]["total_tokens"] for lane, line in lines.items()} == {"chat": 2000, "task": spent}
    assert lines["task"]["calls"] == len(model.about("work"))
    assert [ren, "main", "chat", "1", "2,000", "2.0000"] in map(str.split, (await org.run("usage")).stdout.splitlines())


async def test_parallel_animas_stay_within_the_organisations_budget(org, model):
    await org.hire(first={})  # whoever is retired now leaves before there is a budget to account to
    org.file["models"]["main"] |= {"price": {"input": 1e6, "output": 1e6}}
    org.file["budget"], model.script = {"usd_per_month": 20_000}, spend_most
    animas = await org.hire(ren={}, mei={})
    results = await outcomes(org, animas * 8)

    assert 16_000 <= sum(each["usage"]["usd"] for each in results) <= 20_000
    org.file["budget"] = {"usd_per_month": 10_000_000}
    await org.apply()
    assert (await org.task(animas[0], "raised"))["status"] == "done"
    org.file["budget"] = {"usd_per_month": 1}
    await org.apply()
    assert "budget of the organisation" in (await org.task(animas[0], "lowered"))["error"]


async def test_a_stranger_has_a_share_of_the_organisations_budget_through_delegations_too(org, model):
    org.file["budget"] = {"tokens_per_day": 10**12, "per_stranger": 2e-8}  # 20,000, whatever other tests have spent
    org.file["people"] = {"zoe": {"aliases": ["Zoe Z"]}}
    ren, mei = await org.hire(ren={}, mei={"supervisor": "ren"})
    delegate = calls(call("delegate_task", to=mei, text="work"))
    model.script = play({"Pass it on.": [delegate, "Soon.", "Done."], "work": [spend_most]})
    assert (await org.task(ren, "Pass it on.", sender="Zoe Z"))["text"] == "Done."
    ids = [await org.send(anima, "work", sender="zoe") for anima in (ren, mei) * 6]
    results = [await org.result(id) for id in ids]

    errors = [each["error"] for each in results if each["status"] != "done"]
    assert errors and all("share of the budget of the organisation" in error for error in errors)
    assert (await org.task(mei, "work", sender="yan\0"))["status"] == "done"
    zoe, yan = (await Web(org).get("usage/people", anima=[ren, mei]))["lines"]
    spent = 330 + 2000 + sum(each["usage"]["total_tokens"] for each in results)
    assert (zoe["person"], zoe["usage"]["total_tokens"], yan["person"], yan["calls"]) == ("zoe", spent, "yan\0", 1)
    assert 15_000 <= spent <= 20_000
    assert ["yan\ufffd", "1", "2,000", "0.0000"] in map(
        str.split, (await org.run("usage", mei, "--by", "person")).stdout.splitlines()
    )


async def test_a_money_budget_refuses_an_unpriced_model_also_as_a_fallback(org, model):
    org.file["models"]["priced"] = model.spec("priced", price=PRICE, fallback="main")
    ren = await org.hire(ren={"budget": {"usd_per_month": 50}, "model": "priced"})
    result = await org.task(ren, "work")

    assert result["status"] == "failed"
    assert "budget" in result["error"] and "hosted_vllm/scripted" in result["error"]
    assert model.asked == []
    assert "hosted_vllm/scripted has no `price`" in (await org.run("plan", org.write())).stdout


async def test_a_count_of_tokens_that_fits_no_table_does_not_stop_the_anima(org, model):
    ren, model.script = await org.hire(ren={}), lambda asked: Reply("ok", usage=(2**64 - 1, 0))
    assert [(await org.task(ren, "work"))["usage"]["total_tokens"] for _ in range(3)] == [10**9] * 3


async def test_a_call_lost_with_its_process_is_charged_its_reservation(org, model):
    ren, hold = await org.hire(ren={}), Hold()
    model.script = play({"work": [hold]})
    id = await org.send(ren, "work")
    await hold.reached()
    psutil.Process((await org.presence(ren))["pid"]).kill()
    await hold.reached(2)
    hold.release()

    charged = (await org.result(id))["usage"]["total_tokens"]
    assert charged == (await org.events(ren, "spend_reserved"))[0]["tokens"] + 110
    assert (await org.cli("usage", ren))["total"]["total_tokens"] == charged
