"""A hook's cached settings can be used wherever loaded ones can."""

import pytest
from pydantic import BaseModel

from lore_notion.settings.load import Settings, load_settings
from lore_notion.settings.settings_cache import settings_for

SECRET = "ntn_0123456789abcdef"
CONFIG = """\
vault: {localId: abc, databases: {tasks: {columns: {Tags: null}}, topics: false}}
projects: [{name: P, path: ., tags: [a]}]
scopes: {domains: {billing: [acme/api]}}
"""


@pytest.fixture
def arguments(tmp_path):
    (config := tmp_path / ".lore.yaml").write_text(CONFIG)
    env = {"LORE_HOME": str(tmp_path / "home"), "NOTION_API_TOKEN": SECRET}
    settings_for(config, tmp_path, env)
    return config, tmp_path, env


def assert_same(cached, real):
    if isinstance(real, BaseModel):
        assert cached.model_dump() == real.model_dump()
        for name, value in real:
            assert_same(vars(cached)[name], value)
    elif isinstance(real, tuple | dict):
        assert (type(cached), len(cached)) == (type(real), len(real))
        for key in real if isinstance(real, dict) else range(len(real)):
            assert_same(cached[key], real[key])
    else:
        assert (type(cached), cached) == (type(real), real)


def test_every_field_property_and_method_matches_the_loaded_settings(arguments):
    cached, real = settings_for(*arguments), load_settings(*arguments[1:])
    assert not isinstance(cached, Settings)
    assert_same(cached, real)
    assert (cached.vault_folder, cached.environ) == (real.vault_folder, real.environ)
    assert cached.notion.markdown_in_use == "v1"


@pytest.mark.parametrize("damage", ["", "[]", "{}", "7"])
def test_a_damaged_cache_is_written_again_without_the_token(arguments, tmp_path, damage):
    (file,) = (tmp_path / "home" / "hook-settings").iterdir()
    file.write_text(damage)
    assert settings_for(*arguments).vault.local_id == "abc"
    assert "acme/api" in file.read_text() and SECRET not in file.read_text()
