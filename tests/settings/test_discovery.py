import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lore_notion.model.errors import SettingsError
from lore_notion.settings.discovery import checkout_path, find_config


def config_in(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".lore.yaml").touch()
    return folder / ".lore.yaml"


def test_the_nearest_file_wins_unless_a_root_is_given(tmp_path):
    outer, inner = config_in(tmp_path), config_in(tmp_path / "a")
    assert find_config(tmp_path / "a" / "b", {"LORE_CONFIG_ROOT": " "}) == inner
    assert find_config(tmp_path / "a", {"LORE_CONFIG_ROOT": str(tmp_path)}) == outer
    with pytest.raises(SettingsError, match="LORE_CONFIG_ROOT"):
        find_config(tmp_path, {"LORE_CONFIG_ROOT": str(tmp_path / "a" / "b")})


def test_position_below_the_root(tmp_path):
    assert checkout_path(tmp_path / "a" / "b", tmp_path) == Path("a/b")
    assert checkout_path(tmp_path, tmp_path) == Path()
    assert checkout_path(tmp_path / "ab", tmp_path / "a") is None


@pytest.mark.skipif(not shutil.which("git"), reason="needs git to make a real worktree")
@pytest.mark.parametrize("place", ["beside", "main/.trees/inside"])
def test_a_worktree_borrows_its_main_checkouts_file(tmp_path, place):
    main, tree = tmp_path / "main", tmp_path / place
    config_in(tmp_path)
    config = config_in(main)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for args in (["init"], ["commit", "--allow-empty", "-m", "x"], ["worktree", "add", str(tree)]):
        subprocess.run([*git, *args], cwd=main, check=True, capture_output=True)

    assert find_config(tree / "api", {}) == config
    assert checkout_path(tree / "api", main) == Path("api")
    own = config_in(tree)
    assert find_config(tree / "api", {}) == own
    assert checkout_path(tree / "api", tree) == Path("api")


def test_discovery_and_paths_load_nothing_heavy():
    code = (
        "import os, sys\n"
        "from lore_notion.settings import discovery, paths\n"
        "paths.vault_folder('k', os.environ)\n"
        "print([m for m in ('pydantic', 'platformdirs', 'ruamel.yaml') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
