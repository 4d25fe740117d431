"""`lore install`."""

import json
import os
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lore_notion.hosts import jsonc

THEIRS = {
    ".mcp.json": '{\n    "mcpServers": {\n        "other": {"command": "x"}\n    }\n}\n',
    ".cursor/mcp.json": '// Ours\r\n{"mcpServers": {\r\n  "a": {"url": "http://x"}, // keep\r\n}}\r\n',
    ".codex/config.toml": '# Ours\nmodel = "m"  # keep\n\n[mcp_servers.other]\ncommand = "x"\n',
    ".claude/settings.local.json": '{"hooks": {"Stop": [{"hooks": [{"command": "explore hooks x"}]}]}}',
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def read(root):
    files = (p for p in root.rglob("*") if p.is_file() and p.name != ".lore.yaml")
    return {p.relative_to(root).as_posix(): p.read_bytes().decode() for p in files}


def parsed(name, text):
    return tomllib.loads(text) if name.endswith(".toml") else jsonc.loads(text)


def test_it_merges_syncs_and_uninstalls_leaving_the_rest_as_it_was(notion, shell):
    shell.run("init", notion.page)
    notion.ada.add_row(notion.databases(notion.page)["Memories"], {"Title": "From Notion"})
    write(shell.project, THEIRS)
    shell.run("install")
    files = read(shell.project)
    assert shell.env["NOTION_API_TOKEN"] not in "".join(files.values())
    assert '"${NOTION_API_TOKEN:-}"' in files[".mcp.json"]
    assert '"${env:NOTION_API_TOKEN}"' in files[".cursor/mcp.json"]
    assert (
        "NOTION_API_TOKEN"
        in tomllib.loads(files[".codex/config.toml"])["mcp_servers"]["lore"]["env_vars"]
    )
    assert shell.run("install").stdout.count("nothing to change") >= 3

    for name in (".claude/settings.local.json", ".codex/hooks.json"):
        (handler,) = json.loads(files[name])["hooks"]["UserPromptSubmit"][0]["hooks"]
        how = {"cwd": shell.project, "env": os.environ | shell.env, "text": True, "input": "{}"}
        assert "From Notion" in subprocess.check_output(shlex.split(handler["command"]), **how)
        assert handler["timeout"] <= 60

    shell.run("install", "--uninstall")
    left = read(shell.project)
    assert {n: parsed(n, t) for n, t in left.items()} == {
        n: parsed(n, t) for n, t in THEIRS.items()
    }
    assert left[".mcp.json"] == THEIRS[".mcp.json"]
    assert all(
        "Ours" in left[name] and "keep" in left[name] for name in THEIRS if "Ours" in THEIRS[name]
    )


def test_classics_entries_are_replaced(shell):
    shell.run("init")
    old = {"type": "command", "command": 'cd "$CLAUDE_PROJECT_DIR" && lore hooks wakeup'}
    hooks = {
        "PreCompact": [{"hooks": [{"command": "/opt/lore/hooks/autosave.sh"}, {"command": "mine"}]}]
    }
    home = Path.home() / ".claude/projects" / shell.project.as_posix().replace("/", "-")
    write(
        home,
        {"settings.json": json.dumps({"hooks": hooks | {"UserPromptSubmit": [{"hooks": [old]}]}})},
    )
    server = {"command": "yarn", "env": {"NOTION_API_TOKEN": "ntn_literal", "LORE_ROLE": "qa"}}
    write(
        shell.project,
        {
            ".mcp.json": json.dumps({"mcpServers": {"lore": server}}),
            ".codex/config.toml": '[mcp_servers.lore]\ncommand = "bash"\nargs = ["-lc", "lore mcp"]\n',
            ".codex/hooks.json": json.dumps(
                {
                    "hooks": {
                        "Stop": [
                            {"hooks": [{"command": "LORE_AGENT_NAME=Codex lore hooks autosave"}]}
                        ]
                    }
                }
            ),
        },
    )
    shell.run("install")
    text = "".join(read(shell.project).values())
    assert (
        not any(word in text for word in ("ntn_literal", "yarn", "bash", "=Codex")) and "qa" in text
    )
    assert json.loads(read(home)["settings.json"]) == {
        "hooks": {"PreCompact": [{"hooks": [{"command": "mine"}]}]}
    }


def test_a_file_or_a_vault_that_cannot_be_read_changes_nothing(notion, shell):
    shell.run("init", notion.page)
    assert (
        "Nothing was installed"
        in shell.run("install", env={"NOTION_API_TOKEN": "ntn_x"}, code=1).stderr
    )
    assert (
        "lore"
        in tomllib.loads(shell.run("install", "--print-config", "toml").stdout)["mcp_servers"]
    )
    assert read(shell.project) == {}
    write(shell.project, {".claude/settings.local.json": '{\n"hooks": }'})
    assert "line 2" in shell.run("install", code=1).stderr
    assert ".mcp.json" not in read(shell.project) and ".cursor/mcp.json" in read(shell.project)


VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.sampled_from("abc"), VALUES), VALUES, st.sampled_from([None, 1]))
def test_an_edit_of_json_means_what_it_says(document, value, indent):
    text = f"/* a */ {json.dumps(document, indent=indent)} // z"
    assert jsonc.loads(jsonc.put(text, ["b"], value)) == document | {"b": value}
    assert jsonc.loads(jsonc.drop(text, ["b"])) == {k: v for k, v in document.items() if k != "b"}


@pytest.mark.parametrize(
    "text", ["", "{", '{"a": 1 "b": 2}', '{"a": 1, "a": 2}', "[" * 5_000, "{} x"]
)
def test_what_is_not_json_is_refused(text):
    with pytest.raises(jsonc.JsonError):
        jsonc.loads(text)
