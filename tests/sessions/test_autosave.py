"""What autosave keeps, and above all what it does not."""

import pytest

from lore_notion.cache.transcripts import Transcripts
from lore_notion.model.time import DAY_S
from lore_notion.model.transcript import Turn
from lore_notion.sessions.patterns import statements

RULE = "Never run schema migrations against the billing replica."
CAUSE = "The root cause was a stale DNS record in the staging cluster."


def saved(here, source="autosave_learning"):
    return [row for row in here.cache.rows.each("memories") if row.get("Source") == source]


def talk(chat, name, asked=RULE, answered="Done."):
    session = chat(name)
    session.exchange(asked, answered)
    assert session.stop(last=True) == ""
    return session


@pytest.mark.parametrize(
    "text",
    [
        "Can you fix the failing test in the billing module?",
        "Never mind, the build passes on the second try now.",
        "Always use the staging database for now, please.",
        "Should we always run migrations before the deploy?",
        "Never do that again with the billing tables.",
        "I prefer short answers with code samples first.",
        f"```\n{RULE}\n```\n> {RULE}",
        "Always log in with password=[redacted] on the staging box.",
    ],
)
def test_passing_remarks_are_no_learnings(text):
    assert statements([Turn("user", text, 0), Turn("tool", CAUSE, 0)]) == []


def test_it_saves_at_the_second_prompt_and_then_at_each_interval(team, here, chat):
    here.configure({"projects": [{"name": "Billing", "path": "."}], "hooks.autoDigest": False})
    session, counts = chat(), []
    for number in range(7):
        session.exchange(f"OK, always tag release {number} of the billing service.")
        session.stop()
        counts.append(len(saved(here)))
    assert counts == [0, 2, 2, 2, 2, 2, 7] and len(saved(here, "conversation")) == 1
    cells = team.notion.cells(saved(here)[0].id)
    assert (cells["Title"], cells["Session"]) == (
        "Always tag release 0 of the billing service",
        "s1",
    )
    assert cells["Project"] and [run.kind for run in here.cache.runs.all()] == ["autosave"] * 2


def test_a_learning_cites_the_file_that_it_names(here, chat):
    (here.project / "retry.py").write_text("tries = 5\n")
    talk(chat, "a", "Never raise the limit in retry.py for the billing service.")
    assert saved(here)[0].get("Citations").startswith("retry.py (text ")


def test_a_session_with_nothing_durable_saves_nothing(team, here, chat, script):
    talk(chat, "a", "Rename this variable.", "I renamed it, then ran the tests.")
    story = {"title": "Work", "content": "First we checked the logs, then we ran the tests."}
    script(
        Extraction={
            "synopsis": story,
            "learnings": [{"title": "Port", "content": "The service listens on 8443."}],
        }
    )
    talk(chat, "b", "Rename this variable.")
    assert team.writes() == []


def test_a_repeat_reinforces_and_a_paraphrase_goes_to_the_inbox(here, chat):
    talk(chat, "a"), talk(chat, "b", RULE.lower())
    (row,) = saved(here)
    assert (row.get("Seen Count"), len(saved(here, "conversation"))) == (2, 1)
    talk(chat, "c", "Never run any schema migration on the billing replica.")
    listed = [each for each in here.do("inbox list")["memories"] if each["resembles"]]
    assert [other["id"] for each in listed for other in each["resembles"]] == [row.id]
    here.acting_as(DISABLE_AUTOSAVE_LEARNING_DEDUP="1")
    talk(chat, "d")
    assert saved(here)[-1].get("Status") != "proposed" and len(saved(here)) == 3


def test_what_was_rejected_does_not_come_back(here, chat):
    here.configure({"hooks.proposeAutosaveLearnings": True})
    talk(chat, "a")
    assert here.do("query recall")["memories"] == []
    here.do("memory reject", memoryId=saved(here)[0].id)
    talk(chat, "b")
    assert [row.get("Status") for row in saved(here)] == ["rejected"]


@pytest.mark.parametrize(
    ("settings", "learnings", "synopses"),
    [
        ({}, ["informational"] * 2, 1),
        ({"hooks.memoryCaptureMode": "conversational"}, ["proposed"] * 3, 1),
        ({"hooks.memoryCaptureMode": "conversational", "hooks.learningExtraction": False}, [], 1),
        ({"features.learningExtraction": False}, [], 1),
        ({"hooks.autoSave": False}, [], 0),
        ({"sync.readOnly": True}, [], 0),
    ],
)
def test_each_switch(here, chat, settings, learnings, synopses):
    here.configure(settings)
    talk(chat, "a", f"{RULE} I prefer short answers with code samples first.", CAUSE)
    assert [row.get("Status") for row in saved(here)] == learnings
    assert len(saved(here, "conversation")) == synopses


def test_a_models_failure_is_shown_and_its_turns_are_tried_again(here, chat, script):
    script()
    session = chat()
    session.exchange(RULE)
    assert "did not answer" in session.stop(last=True)
    assert "Autosave failed" in here.ask("context status").warnings[0] and saved(here) == []
    rules = [
        {"title": word, "content": f"Keep {word} safe from migrations."}
        for word in ["a", "b", "c", "d", "e", "f"]
    ]
    asked = script(
        Extraction={"synopsis": {"title": "Replicas", "content": RULE}, "learnings": rules}
    )
    assert session.stop(last=True) == "" and RULE in asked[-1][1]["session"]
    assert (len(saved(here)), here.notices()) == (5, "")


def test_a_crash_after_the_write_saves_nothing_twice(here, chat, monkeypatch):
    talk(chat, "a")
    update, session = Transcripts.update, chat("b")

    def dying(store, chat_id, **values):
        if "saved_prompts" in values:
            raise OSError("The power went.")
        update(store, chat_id, **values)

    session.exchange(RULE)
    with monkeypatch.context() as patch:
        patch.setattr(Transcripts, "update", dying)
        assert session.stop(last=True)
    session.exchange("Thanks.", CAUSE)
    assert session.stop(last=True) == ""
    assert [row.get("Seen Count") for row in saved(here)] == [2, 1]


def test_with_no_runner_a_stop_writes_the_weekly_digest(team, here, chat):
    here.configure({"projects": [{"name": "Billing", "path": "."}]})
    for name, days in (("a", 1), ("b", 7), ("c", 0)):
        talk(chat, name, f"Always check queue {name} before a billing deploy.")
        assert len(saved(here, "digest")) == 1 + (name == "c")
        team.wait(days * DAY_S)
        here.do("memory save", title=f"News {name}", content="Text")
        here.sync()
