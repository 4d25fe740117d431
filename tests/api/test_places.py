"""Which folder, and which state, a `Lore` works in."""

import os
from pathlib import Path

import pytest

from lore_notion import Lore, LoreError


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
