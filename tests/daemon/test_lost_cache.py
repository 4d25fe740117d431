"""A process that stays up, when its cache is deleted or replaced under it."""

import os
import shutil

import pytest

from lore_notion import Lore
from tests.daemon.test_processes import titles
from tests.mcp.test_server import connected
from tests.support.shell import eventually

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows cannot delete an open file")


@pytest.fixture(autouse=True)
def joined(notion, shell):
    shell.run("init", notion.page)
    notion.db = notion.databases(notion.page)


def delete_folder(folder):
    shutil.rmtree(folder.rename(folder.with_name("deleted")))


def delete_file(folder):
    (folder / "cache.db").unlink()


def replace_file(folder):
    shutil.copy(folder / "cache.db", folder / "copy").replace(folder / "cache.db")


@pytest.mark.parametrize("lose", [delete_folder, delete_file, replace_file])
def test_a_daemon_ends_with_the_reason(shell, lose):
    daemon = shell.spawn("daemon")
    eventually(lambda: shell.json("status")["daemon"]["url"])
    lose(shell.vault_folder)
    said = daemon.communicate(timeout=30)[1]
    assert daemon.returncode == 1 and "deleted or replaced" in said


def test_an_mcp_server_mirrors_again(notion, shell):
    with connected(shell) as assistant:
        assistant.call("lore-memory", "save", title="Before", content="One")
        eventually(lambda: notion.rows(notion.db["Memories"]))
        delete_folder(shell.vault_folder)
        eventually(lambda: titles(shell) == ["Before"], 30)
        assistant.call("lore-memory", "save", title="After", content="Two")
        eventually(lambda: len(notion.rows(notion.db["Memories"])) == 2, 30)


def test_the_python_api_writes_to_the_new_cache(shell):
    with Lore(shell.project, env=shell.env) as api:
        delete_folder(shell.vault_folder)
        api.save("After", "Text")
    assert titles(shell) == ["After"]
