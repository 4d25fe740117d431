"""Once a write is durable its command succeeds, so that nobody repeats it."""

import errno
import json
import os
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from lore_notion import Lore, LoreError
from lore_notion.cache.database import Database
from lore_notion.mcp.backend import McpBackend
from lore_notion.ops.table import all_operations
from lore_notion.runtime import sync_now
from tests.support.shell import eventually

DECIDE = ("decision", "create", "Use Redis", "--rationale", "It is quick")


def decisions(notion):
    return notion.rows(notion.databases(notion.page)["Decisions"])


@contextmanager
def disk_filling(notion, monkeypatch):
    run = Database.run

    def full_once_notion_is_written(db, sql, parameters=()):
        if sql == "COMMIT" and db.connection.total_changes and decisions(notion):
            run(db, f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}")
            run(db, "INSERT INTO meta VALUES ('filler', zeroblob(10000000))")
        return run(db, sql, parameters)

    with monkeypatch.context() as patch:
        patch.setattr(Database, "run", full_once_notion_is_written)
        yield


def test_a_disk_that_fills_during_the_push(notion, lore, monkeypatch):
    with disk_filling(notion, monkeypatch):
        done = lore.run(*DECIDE, "--json")
    assert json.loads(done.stdout)["pending"] == 1
    assert "still pending" in done.stderr and "disk is full" in done.stderr
    lore.run("sync")
    assert len(decisions(notion)) == 1


def test_a_disk_that_fills_under_the_python_api(notion, lore, monkeypatch):
    with disk_filling(notion, monkeypatch), Lore(lore.project, env=os.environ | lore.env) as api:
        api.decide("Use Redis", "It is quick")
        with pytest.raises(LoreError, match="disk is full"):
            api.sync()
    lore.run("sync")
    assert len(decisions(notion)) == 1


def test_a_disk_that_fills_under_an_assistant(notion, lore, monkeypatch, capsys):
    monkeypatch.chdir(lore.project)
    for name, value in lore.env.items():
        monkeypatch.setenv(name, value)
    arguments = {"decision": "Use Redis", "rationale": "It is quick"}
    with disk_filling(notion, monkeypatch), closing(McpBackend()) as server:
        server.start()
        assert server.call(all_operations()["decision create"], arguments).result().data["id"]
        eventually(lambda: "disk is full" in capsys.readouterr().err)
    lore.run("sync")
    assert len(decisions(notion)) == 1


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyError("fault")])
@pytest.mark.parametrize("step", ["syncer_lock", "make_engine"])
def test_any_other_failure_of_the_push(notion, lore, monkeypatch, step, error):
    def fail(*_, **__):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(sync_now, step, fail)
        said = lore.run(*DECIDE).stderr
    assert "still pending" in said and error.args[-1] in said
    lore.run("sync")
    assert len(decisions(notion)) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_an_answer_that_cannot_be_printed(notion, lore):
    with Path("/dev/full").open("w") as full:
        command = lore.spawn(*DECIDE, stdout=full)
        said = command.communicate()[1]
    assert (command.returncode, len(decisions(notion))) == (0, 1) and "is saved" in said


@pytest.mark.skipif(os.name != "posix", reason="needs a closed file descriptor")
@pytest.mark.parametrize("command", [("sync",), ("memory", "save", "Limits", "--content", "Text")])
def test_a_command_works_with_stdout_closed(lore, command):
    process = lore.spawn(*command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.close(1))
    assert (process.communicate()[1], process.returncode) == ("", 0)
