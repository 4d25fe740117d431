"""The three tiers of session memory."""

import json
from contextlib import closing

import pytest

from lore_notion.cache.transcripts import Transcripts
from lore_notion.model.secrets import redacted
from lore_notion.model.text import tokens_in
from lore_notion.model.time import DAY_S
from lore_notion.sessions.context import rebuild
from lore_notion.sessions.distilling import SEGMENT_TOKENS, segments

KEY = "AKIA" + "A1B2" * 4


@pytest.fixture
def store(here):
    with closing(Transcripts(here.vault.folder)) as opened:
        yield opened


def texts(store):
    return [(turn.role, turn.text) for turn in store.turns("s1")]


def test_only_what_was_said_is_stored_and_only_once(team, chat, store):
    session = chat()
    session.add("user", "Why?<system-reminder>Be brief.</system-reminder>")
    session.add("user", "Injected", isMeta=True)
    session.add("assistant", [{"type": "tool_use", "name": "Bash", "input": {"command": "ls"}}])
    session.add("user", [{"type": "tool_result", "content": [{"type": "text", "text": "a.py"}]}])
    codex = json.dumps(
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "So."}}
    )
    with session.path.open("ab") as file:
        file.write(b'not json\n[1]\n{"type": "user"}\n\xff\n' + codex[:30].encode())
    session.stop()
    said = [("user", "Why?"), ("tool", 'Bash {"command": "ls"}'), ("tool", "a.py")]
    assert texts(store) == said
    with session.path.open("a") as file:
        file.write(codex[30:] + "\n")
    session.stop(), session.stop()
    assert (texts(store), store.chat("s1").prompts) == ([*said, ("assistant", "So.")], 1)
    session.path.write_bytes(b"{}\n" + session.path.read_bytes().partition(b"not json")[0])
    session.stop()
    assert len(texts(store)) == 4 and team.writes() == []


@pytest.mark.parametrize(
    "text",
    [
        f"the key is {KEY}",
        "DB_PASSWORD=hunter22",
        '{"api_key": "hunter22"}',
        "curl -H 'Authorization: Bearer hunter22'",
        "postgres://me:hunter22@db/app",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter22\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_secrets_are_redacted(text):
    assert "hunter" not in redacted(text) and KEY not in redacted(text)


def test_no_secret_reaches_the_disk_and_cleared_or_old_text_stays_gone(team, here, chat, store):
    def on_disk(word):
        return any(word.encode() in p.read_bytes() for p in here.vault.folder.glob("sessions.db*"))

    session = chat()
    session.exchange(f"Use {KEY} and {here.token} on the zeppelin")
    session.stop(last=True)
    assert on_disk("zeppelin") and not on_disk(KEY) and not on_disk(here.token)
    assert {hit[1] for hit in store.search('"zeppelins" NEAR(', None, 5)} == {"user", "distilled"}
    store.erase("s1")
    session.exchange("And the blimp")
    session.stop()
    assert on_disk("blimp") and not on_disk("zeppelin")
    team.wait(31 * DAY_S)
    session.stop()
    assert not on_disk("blimp")


def test_segments_end_at_a_gap_or_a_size_and_many_are_consolidated(team, chat, store):
    session = chat()
    session.exchange("We decided to keep invoices in Postgres for reporting.")
    for number in range(24):
        team.wait(3_600)
        session.exchange(f"Look at part {number}.", "word " * (30_000 if number == 23 else 3))
    session.stop(last=True)
    parts = segments(store.turns("s1"))
    assert len(parts) == 27
    assert max(sum(tokens_in(turn.text) for turn in part) for part in parts) <= SEGMENT_TOKENS
    held = store.distillations("s1")
    assert [each.generation for each in held] == [1] + [0] * 11
    assert "keep invoices in Postgres" in held[0].text


def test_a_model_distils_and_its_failure_falls_back(team, chat, store, script):
    session = chat()
    for replies in ({"Notes": {"notes": ["By the model"]}}, {}):
        script(**replies)
        session.exchange("Fix the build.")
        session.stop(last=True)
    assert [each.text for each in store.distillations("s1")] == [
        "- By the model",
        "- Asked: Fix the build.\n- Answered: Done.",
    ]


def test_a_session_is_rebuilt_in_steps_and_never_over_its_budget(team, chat, store):
    session = chat()
    for number in range(12):
        team.wait(700)
        session.add("user", f"Request {number}.")
        session.add("user", [{"type": "tool_result", "content": "output " * 500}])
        session.add("assistant", f"Answer {number}. Then more. " + "detail " * 100)
    session.stop()
    built = {budget: rebuild(store, "s1", budget) for budget in (50_000, 4_000, 900, 150, 50)}
    assert [each.step for each in built.values()] == [
        "whole",
        "distilled",
        "stripped",
        *["emergency"] * 2,
    ]
    for budget, each in built.items():
        assert tokens_in(each.text) <= budget and "Request 11" in each.text
    assert "Request 0" in built[900].text and "output" not in built[900].text
