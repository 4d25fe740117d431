import pytest


@pytest.fixture
def lore(notion, shell):
    shell.run("init", notion.page)
    return shell
