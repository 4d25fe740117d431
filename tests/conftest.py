import os

import pytest

pytest.register_assert_rewrite("tests.support")

_FOREIGN = ("LORE_", "NOTION_", "CLAUDE", "GITHUB_TOKEN", "GH_TOKEN", "XDG_")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's token, keyring or vaults, or can reach the real Notion."""
    for name in list(os.environ):
        if name.startswith(_FOREIGN) and not name.startswith("LORE_TEST_"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("LORE_HOME", str(tmp_path / "lore-home"))
    monkeypatch.setenv("LORE_NOTION_BASE_URL", "http://127.0.0.1:0")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.chdir(tmp_path)
