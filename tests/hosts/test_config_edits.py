"""Installing and uninstalling keep what else is in a host's settings."""

import json
import tomllib

import pytest

from lore_notion.hosts.codex import codex_config
from lore_notion.hosts.files import HostFiles
from lore_notion.hosts.launch import Launch
from lore_notion.hosts.registry import HOSTS
from tests.hosts.test_install import write


def test_install_keeps_somebodys_own_session_end_script(tmp_path):
    own = {"type": "command", "command": "$CLAUDE_PROJECT_DIR/.claude/hooks/session-end.sh"}
    settings = json.dumps({"hooks": {"SessionEnd": [{"hooks": [own]}]}})
    write(tmp_path, {".claude/settings.local.json": settings})
    made = HostFiles(HOSTS["claude"], tmp_path, {"HOME": str(tmp_path)}).edits(
        Launch(["lore"], [], None)
    )
    assert own["command"] in made[1].after


@pytest.mark.parametrize(
    "before",
    [
        'mcp_servers.other.command = "x"\nmodel = "m"\n',
        '[mcp_servers.lore]\ncommand = "x"\n\n[mcp_servers.lore.env]\nA = "y"\n\n# Mine\n[tui]\n',
    ],
)
def test_install_leaves_the_rest_of_codexs_settings_as_they_were(tmp_path, before):
    after = codex_config(before, Launch(["lore"], [], tmp_path))
    was, now = tomllib.loads(before), tomllib.loads(after)
    assert now["mcp_servers"].pop("lore")["args"] == ["mcp"], after
    was["mcp_servers"].pop("lore", None)
    assert now == was and after.count("# Mine") == before.count("# Mine"), after


def test_uninstall_keeps_the_comment_above_the_next_table():
    before = '[mcp_servers.lore]\ncommand = "lore"\n\n# Ask Ada first\n[tui]\nb = 1\n'
    assert "# Ask Ada first" in codex_config(before, None)


def test_installing_from_another_shell_keeps_what_is_passed_on(tmp_path):
    for host in ("claude", "codex"):
        for passed in (["NOTION_API_TOKEN"], []):
            files = HostFiles(HOSTS[host], tmp_path, {"HOME": str(tmp_path)})
            for edit in files.edits(Launch(["lore"], passed, None)):
                files.apply(edit)
        assert "NOTION_API_TOKEN" in (tmp_path / HOSTS[host].parts[0].project).read_text()
