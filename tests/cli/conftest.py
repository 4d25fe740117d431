import pytest


@pytest.fixture
def lore(notion, shell):
    """A machine that has made a vault, and synced."""
    shell.run("init", notion.page)
    shell.run("sync")
    notion.db = notion.databases(notion.page)
    return shell
