"""Answers in sleep that are cut short or refused."""

from support.model_server import Reply
from support.sleeper import CAT, FACT, consolidating, form_of, writing


async def test_an_answer_that_is_cut_short_is_asked_for_again_with_more_room(model, hire):
    ren = await hire()
    await ren.add(CAT)

    def script(asked):
        first = consolidating(asked) and asked is model.asked[0]
        return (
            Reply(calls=[("write_memory", '{"text": "The')], finish="length") if first else writing({CAT: FACT})(asked)
        )

    model.script = script
    journal = await ren.sleep()
    assert (journal.outcome, await ren.states()) == ("done", {CAT: "active", FACT: "active"})
    assert model.asked[1].body["max_tokens"] > model.asked[0].body["max_tokens"]
    assert journal.usage.total_tokens == 110 * len(model.asked)


async def test_what_cannot_be_finished_is_in_the_journal_and_waits_for_the_next_sleep(model, hire):
    ren = await hire()
    await ren.add(CAT)
    for reply, cause in ((Reply("The", finish="length"), "cut short"), (Reply("", finish="content_filter"), "refused")):
        model.script = lambda _, reply=reply: reply
        journal = await ren.sleep()
        assert (journal.outcome, journal.slept_on, cause in journal.error) == ("failed", 0, True)
    model.script = writing({CAT: FACT})
    assert ((await ren.sleep()).slept_on, FACT in await ren.states()) == (1, True)


async def test_one_refused_form_does_not_end_the_night(model, hire):
    ren = await hire()
    await ren.add(CAT, "No, that is wrong. Never send the invoice on a Friday.")
    model.script = lambda asked: (
        Reply("", finish="content_filter") if form_of(asked) == "correction" else writing({CAT: FACT})(asked)
    )
    journal = await ren.sleep()
    assert (journal.outcome, journal.slept_on, FACT in await ren.states()) == ("done", 1, True)
    assert any(note.startswith("A friction is left for the next sleep. The model") for note in journal.notes)
