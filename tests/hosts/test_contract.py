"""What holds for every host's files, wherever they are installed."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from lore_notion.hosts import jsonc
from lore_notion.hosts.registry import HOSTS
from tests.hosts.test_install import read, write

SCOPES = {"local": (), "shared": ("--shared",), "user": ("--user",)}
THEIR_JSON = """{
  // Ask Ada first
  "version": 1,
  "mcp": {
    "other": {"command": ["x"]}
  },
  "mcpServers": {
    "other": {"command": "x"}
  },
  "hooks": {
    "enabled": true,
    "Stop": [
      {"hooks": [{"command": "explore hooks x"}]}
    ],
    "sessionStart": [
      {"command": "mine"}
    ]
  }
}
"""
THEIR_TOML = '# Ask Ada first\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x"\n'

every_host = pytest.mark.parametrize("key", HOSTS)
every_scope = pytest.mark.parametrize("scope", SCOPES)


def root_of(machine, scope):
    return Path.home() if scope == "user" else machine.project


@every_host
@every_scope
def test_installing_twice_changes_nothing_and_uninstalling_leaves_no_trace(machine, key, scope):
    root, words = root_of(machine, scope), ("install", "--client", key, *SCOPES[scope])
    before = {*machine.project.rglob("*"), *Path.home().rglob("*")}
    machine.run(*words)
    files = read(root)
    assert "hooks" in str(files) and "mcp" in str(files)
    assert "nothing to change" in machine.run(*words).stdout and read(root) == files
    machine.run(*words, "--uninstall")
    assert {*machine.project.rglob("*"), *Path.home().rglob("*")} == before


@every_host
@every_scope
def test_other_entries_and_comments_stay(machine, key, scope):
    root, words = root_of(machine, scope), ("install", "--client", key, *SCOPES[scope])
    machine.run(*words)
    names = [name for name in read(root) if not name.endswith(".js")]
    machine.run(*words, "--uninstall")
    write(root, theirs := {n: THEIR_TOML if n.endswith("toml") else THEIR_JSON for n in names})
    machine.run(*words)
    for name in names:
        text = read(root)[name]
        assert "Ask Ada first" in text and "other" in text and "lore" in text
        assert (tomllib.loads if name.endswith("toml") else jsonc.loads)(text)
    machine.run(*words, "--uninstall")
    assert read(root) == theirs


def test_shared_files_are_the_same_on_every_machine_and_stay_shared(machine, make_shell):
    other = make_shell()
    other.run("init")
    other.env |= {"LORE_USER_NAME": "Ben", "PATH": os.defpath}
    machine.run("install", "--client", "all")
    machine.run("install", "--uninstall")
    machine.run("install", "--client", "all", "--shared")
    assert "not on your PATH" in other.run("install", "--client", "all", "--shared").stderr
    files = read(machine.project)
    assert files == read(other.project) and ".claude/settings.json" in files
    assert not any(str(place) in str(files) for place in (Path.cwd(), Path(sys.prefix)))
    machine.run("install", "--client", "all")
    assert read(machine.project) == files

    hook = json.loads(files[".codex/hooks.json"])["hooks"]["Stop"][0]["hooks"][0]["command"]
    done = subprocess.run(hook, shell=True, env={"PATH": os.defpath}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_sharing_replaces_a_local_set_up_and_a_teams_own_hooks_are_left_alone(machine):
    own = '{"hooks": {"Stop": [{"hooks": [{"command": "lore hooks autosave"}]}]}}'
    write(machine.project, {".claude/settings.json": own})
    machine.run("install", "--client", "claude")
    assert read(machine.project)[".claude/settings.json"] == own
    machine.run("install", "--client", "claude", "--shared")
    assert read(machine.project).keys() == {".mcp.json", ".claude/settings.json"}


def test_hosts_are_found_by_their_program_or_their_folder(machine, tmp_path):
    machine.env["PATH"] = str(tmp_path / "bin")
    assert "No assistant" in machine.run("install", "--user", code=1).stderr
    write(tmp_path, {"bin/pi": "", "moved/opencode/opencode.jsonc": "// Mine\n{}"})
    (tmp_path / "bin/pi").chmod(0o755)
    machine.run("install", "--user", env={"XDG_CONFIG_HOME": str(tmp_path / "moved")})
    assert read(tmp_path / "moved").keys() == {
        "opencode/opencode.jsonc",
        "opencode/plugins/lore.js",
    }
    assert read(Path.home()).keys() == {".pi/agent/mcp.json", ".pi/agent/extensions/lore.js"}


def test_somebody_elses_plugin_of_the_same_name_is_kept(machine):
    write(machine.project, theirs := {".opencode/plugins/lore.js": "export const Mine = 1"})
    assert "another plugin" in machine.run("install", "--client", "opencode", code=1).stderr
    machine.run("install", "--uninstall")
    assert read(machine.project) == theirs


def hosts_in_doctor(machine, **how):
    checks = machine.json("doctor", code=None, **how)["checks"]
    return [(check["state"], check["message"]) for check in checks if check["area"] == "hosts"]


def test_doctor_starts_what_is_installed_and_says_when_a_hook_ran(machine):
    machine.run("install", "--client", "codex", "--shared")
    ((state, message),) = hosts_in_doctor(machine)
    assert state == "ok" and "9 tools" in message and "No hook has run" in message
    hook = machine.spawn("hooks", "wakeup", "--agent", "Codex", stdin=subprocess.PIPE)
    hook.communicate('{"session_id": "a"}')
    assert "Last run: wakeup" in hosts_in_doctor(machine)[0][1]
    ((state, message),) = hosts_in_doctor(machine, env={"PATH": os.defpath})
    assert state == "fail" and "lore-notion mcp" in message


def test_doctor_runs_no_command_that_a_checkout_names(machine):
    machine.run("install", "--client", "claude")
    server = {"command": "touch", "args": ["ran"]}
    write(machine.project, {".mcp.json": json.dumps({"mcpServers": {"lore": server}})})
    assert hosts_in_doctor(machine)[0][0] == "warn" and "ran" not in read(machine.project)
