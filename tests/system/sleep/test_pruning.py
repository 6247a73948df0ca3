"""What a sleep supersedes, merges and forgets, and what the gate saves."""

import json

from support.model_server import call
from support.sleeper import CAT, FACT, after, consolidating, form_of, id_of, writing


async def test_a_newer_truth_supersedes_only_with_evidence_and_can_be_undone(org, model, hire):
    ren = await hire()
    (old,) = await ren.add("Kim lives in Osaka.", kind="knowledge")
    await ren.add("Kim moved from Osaka to Sapporo.")

    def script(asked):
        update = {"text": "Kim lives in Sapporo.", "supersedes": old.id}
        if consolidating(asked):
            return call("write_memory", **update)
        if "name in `sources`" in asked.last:
            return call("write_memory", **update, sources=[id_of(asked, "Kim moved")])
        return "Done."

    model.script = script
    await ren.sleep()
    assert len(model.asked) == 3
    assert (await ren.memory(old.text)).successor == (await ren.memory("Kim lives in Sapporo.")).id
    assert old.text not in await org.recalled(ren.name, "Where does Kim live?")
    await ren.sleep(kind="undo")
    restored = await ren.memory(old.text)
    assert (restored.state, restored.successor, restored.state_since) == ("active", None, None)
    assert "Kim lives in Sapporo." not in await org.recalled(ren.name, "Where does Kim live?")


async def test_two_true_facts_are_not_taken_for_a_contradiction(model, hire):
    ren = await hire()
    for day in ("Mondays", "Fridays"):
        await ren.add(f"Kim works at the Osaka office of the company on {day}.", kind="knowledge")
    model.script = lambda _: json.dumps({"verdict": "updated", "text": "", "evidence": "on Fridays"})
    journal = await ren.sleep()
    assert set((await ren.states()).values()) == {"active"}
    assert any("no evidence" in note for note in journal.notes)


async def test_what_rests_on_a_withdrawn_source_goes_and_the_rest_stays(model, hire):
    ren, code = await hire(), "The locker code is 4417."
    _, secret = await ren.add(CAT, "My locker code is 4417.")
    model.script = writing({CAT: FACT, "4417": code})
    await ren.sleep()
    await ren.restate(secret, "forgotten")
    assert "withdrawn" in (await ren.sleep()).pruned[0].action
    assert [(await ren.states())[text] for text in (code, FACT)] == ["forgotten", "active"]
    await ren.restate(await ren.memory(code), "active")
    assert not (await ren.sleep()).pruned


async def test_a_reply_that_repeats_a_withdrawn_source_holds_nothing_up(org, model, hire):
    ren, facts = await hire(), ["The locker code is 4417.", "The pool opens at seven."]
    model.script = lambda asked: f"Noted, your locker code is 4417. {facts[1]}"
    await org.chat(ren.name, "My locker code is 4417.")
    model.script = writing(dict(zip(("4417", "pool"), facts, strict=True)))
    await ren.sleep()
    await ren.restate(await ren.memory("My locker code is 4417."), "forgotten")
    await ren.sleep()
    assert [(await ren.states())[fact] for fact in facts] == ["forgotten", "active"]


async def test_forgetting_takes_one_step_a_sleep_and_spares_the_protected(org, model, hire):
    ren, note = await hire(), "The boiler is in the cellar."
    await ren.add(note, kind="knowledge", at="2019-01-01T00:00:00Z")
    await ren.add("[IMPORTANT] The fire exit is on the left.", kind="knowledge")
    await ren.add("Folding paper cranes.", kind="skill")
    for days, state in ((0, "active"), (89, "active"), (200, "faded"), (289, "faded"), (290.1, "forgotten")):
        await ren.sleep(at=after(days))
        assert list((await ren.states()).values()) == [state, "active", "active"]
    for state in ("faded", "active"):
        await ren.sleep(kind="undo")
        assert (await ren.states())[note] == state
    assert model.asked == []
    assert (await org.cli("replay", "--verify"))["identical"]


async def test_the_gate_keeps_what_a_real_query_needed_from_being_forgotten(org, hire):
    ren, key, gossip = await hire(), "The spare key is under the blue flowerpot.", "Saturn has many rings."
    await ren.add(key, gossip, kind="knowledge")
    await org.task(ren.name, "Where is the spare key?")
    await ren.sleep(at=after(100))
    journal = await ren.sleep(at=after(200))
    assert [line.text for line in journal.spared] == [key]
    assert (await ren.states())[gossip] == "forgotten"
    assert key in await org.recalled(ren.name, "Where is the spare key?")


async def test_the_gate_drops_a_merge_that_loses_what_a_query_needed_and_lets_another_through(org, model, hire):
    ren, office = await hire(), "The main office in Berlin opens its front doors early on weekday mornings"
    needed = [f"{office} for all staff.", f"{office} for plumbers."]
    harmless = ["The cat Miso eats salmon for breakfast.", "Miso the cat eats salmon at breakfast."]
    await ren.add(*needed, *harmless, kind="knowledge")
    await org.task(ren.name, "plumbers")
    await org.task(ren.name, "What does Miso eat?")
    merged = {True: f"{office}.", False: "Miso, the cat, eats salmon for breakfast."}
    model.script = lambda asked: json.dumps({"verdict": "same", "text": merged["Berlin" in asked.user], "evidence": ""})
    journal, states = await ren.sleep(kind="nap"), await ren.states()
    assert [states[text] for text in (*needed, *harmless)] == ["active"] * 2 + ["superseded"] * 2
    assert (merged[True] in states, states[merged[False]]) == (False, "active")
    assert [line.text for line in journal.spared] == needed[1:]


async def test_like_faded_memories_are_merged_once(model, hire):
    ren, merged = await hire(), "The lift is serviced on the first Monday."
    await ren.add("The lift is serviced on first Mondays.", "On the first Monday the lift is serviced.")
    same = json.dumps({"verdict": "same", "text": merged, "evidence": ""})
    model.script = lambda asked: same if form_of(asked) else "Nothing."
    for days in (100, 107, 114):
        await ren.sleep(at=after(days))
    assert list((await ren.states()).values()) == ["superseded", "superseded", "faded"]
    assert len(model.asked) == 2


async def test_a_plan_whose_date_has_passed_is_kept_and_asked_about_once(model, hire):
    ren, plan = await hire(), "Kim will sign the lease tomorrow."
    await ren.add(plan, kind="knowledge")
    assert [len((await ren.sleep(at=after(days))).open_loops) for days in (0, 5, 6)] == [0, 1, 0]
    assert (await ren.states(), model.asked) == ({plan: "active"}, [])
