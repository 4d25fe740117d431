"""The Python API."""

import os
from pathlib import Path

import pytest

import lore_notion
from lore_notion import InvalidInput, Lore, LoreError, NotFound


def test_a_program_can_record_recall_and_sync(notion, shell):
    shell.run("init", notion.page)
    with Lore(shell.project, env=os.environ | shell.env) as lore:
        memory = lore.save("Billing rate limit", "100 a minute", tags=["api"])
        old = lore.decide("Poll", "Simple", affects=["Billing"])
        lore.decide("Use webhooks", "Cheaper", supersedes=[old.id])
        lore.add_fact("Billing", "uses", "Redis", source=memory.id)
        task = lore.close_task(
            lore.add_task("Raise the limit", due="2030-01-01").id, reason="Raised"
        )
        assert (lore.sync().pending, task.task_state, memory.url) == (0, "done", None)
        (found,) = lore.search("minute")
        assert (found.id, found.tags) == (lore.get(memory.id).id, ("api",))
        assert notion.body(found.id) == found.content
        assert sorted(fact.predicate for fact in lore.facts("billing")) == ["decided_by", "uses"]
        assert "Use webhooks" in lore.wake_up()
        assert lore.call("lore-decision", "list")["decisions"][0]["title"] == "Use webhooks"
        lore.archive(memory.id)
        assert lore.search("minute") == []
        with pytest.raises(NotFound, match="Did you mean memoryId"):
            lore.call("memory", "get", memory_id=memory.id)
        with pytest.raises(InvalidInput):
            lore.save(" ", "No title")


def test_every_public_name_loads():
    assert all(getattr(lore_notion, name) for name in lore_notion.__all__)
    assert not hasattr(lore_notion, "Session")


def test_mine_defaults_to_the_folder_that_was_opened(notion, shell, tmp_path, monkeypatch):
    shell.run("init", notion.page)
    (shell.project / "guide.md").write_text("For the team")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    Path("private.md").write_text("Not for the team")
    with Lore(shell.project, env=os.environ | shell.env) as lore:
        assert [step["title"] for step in lore.operations.mine()["changes"]] == ["guide.md"]


def test_a_closed_lore_erases_nothing(notion, shell):
    shell.run("init", notion.page)
    lore = Lore(shell.project, env=os.environ | shell.env)
    lore.close()
    with pytest.raises(LoreError, match="closed"):
        lore.operations.forget()
