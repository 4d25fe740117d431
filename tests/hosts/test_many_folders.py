"""Several folders, sessions and installs on one machine."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

from lore_notion.client import hook_runs
from tests.hosts.test_contract import hosts_in_doctor
from tests.hosts.test_install import read, write
from tests.support.shell import eventually


def hook(shell, *words, **event):
    return shell.spawn("hooks", *words, stdin=subprocess.PIPE).communicate(json.dumps(event))[0]


def enter_a_worktree(shell):
    """Returns the main checkout."""
    main = shell.project
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in ("init", "commit --allow-empty -m First", "worktree add ../worktree"):
        subprocess.run([*git, *words.split()], cwd=main, check=True, capture_output=True)
    shell.project = main.with_name("worktree")
    return main


def test_the_last_write_reaches_notion_when_the_worktree_is_removed_at_exit(notion, shell):
    shell.run("init", notion.page)
    shell.run("sync")
    main = enter_a_worktree(shell)
    server = shell.spawn("mcp", stdin=subprocess.PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    save = {
        "name": "lore-memory",
        "arguments": {"action": "save", "title": "Last", "content": "Words"},
    }
    for number, (method, params) in enumerate([("initialize", hello), ("tools/call", save)]):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        assert not json.loads(server.stdout.readline())["result"].get("isError")
    server.kill()
    shutil.rmtree(shell.project)
    shell.project = main
    eventually(lambda: not shell.json("status")["pending"], 12)


def test_a_session_is_saved_when_its_worktree_is_removed_at_exit(notion, shell):
    shell.run("init", notion.page)
    shell.run("sync")
    main = enter_a_worktree(shell)
    turns = [{"id": "1", "role": "user", "text": "From now on, round only the invoice total."}]
    hook(shell, "session-end", session_id="a", cwd=str(shell.project), turns=turns)
    shutil.rmtree(shell.project)
    shell.project = main
    eventually(lambda: "round only" in shell.run("sessions", "search", "invoice").stdout, 12)


def test_doctor_does_not_count_a_hook_that_ran_in_another_project(machine, tmp_path):
    machine.run("install", "--client", "codex")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    hook(machine, "wakeup", "--agent", "Codex", session_id="a", cwd=str(elsewhere))
    assert "No hook has run" in hosts_in_doctor(machine)[0][1]


def test_cursor_gets_its_wake_up_when_the_vault_is_not_in_the_first_root(machine, tmp_path):
    machine.run("memory", "save", "Mooring", "--content", "Use the north mast.")
    (other := tmp_path / "other").mkdir()

    def wake_up(chat, *roots):
        event = {"hook_event_name": "sessionStart", "workspace_roots": [*map(str, roots)]}
        return hook(machine, "wakeup", "--agent", "Cursor", conversation_id=chat, **event)

    assert "Mooring" in wake_up("a", machine.project, other)
    assert "Mooring" in wake_up("b", other, machine.project)


def test_cursor_global_gives_the_vault_to_the_wake_up_alone(machine, tmp_path):
    machine.run("memory", "save", "Mooring", "--content", "Use the north mast.")
    machine.run("install", "--client", "cursor", "--cursor-global")
    files = read(Path.home())
    assert str(machine.project) in files[".cursor/mcp.json"]
    line = json.loads(files[".cursor/hooks.json"])["hooks"]["sessionStart"][0]["command"]
    (other := tmp_path / "other").mkdir()
    event = {"conversation_id": "a", "hook_event_name": "sessionStart"}
    event["workspace_roots"] = [str(other)]
    how = {"cwd": Path.home() / ".cursor", "env": os.environ | machine.env, "text": True}
    assert "Mooring" in subprocess.check_output(line, shell=True, input=json.dumps(event), **how)
    assert files[".cursor/hooks.json"].count("--config-root") == files[".cursor/hooks.json"].count(
        "hooks wakeup"
    )


def test_uninstalling_keeps_the_folder_that_codex_home_names(machine, tmp_path):
    (folder := tmp_path / "tools" / "codex").mkdir(parents=True)
    for more in ((), ("--uninstall",)):
        machine.run(
            "install", "--client", "codex", "--user", *more, env={"CODEX_HOME": str(folder)}
        )
    assert folder.is_dir()


def test_a_subagent_gets_one_wake_up_when_another_session_runs_between_its_two_hooks(machine):
    machine.run("memory", "save", "Mooring", "--content", "Use the north mast.")
    event = {"session_id": "a", "hook_event_name": "SubagentStart", "agent_id": "1"}
    assert "Mooring" in hook(machine, "wakeup", **event)  # the project's hook
    hook(machine, "wakeup", **event | {"agent_id": "2"})  # a subagent started with it
    assert "Mooring" not in hook(machine, "wakeup", **event)  # the user's hook


def test_shared_files_keep_nothing_of_an_earlier_local_install(machine):
    machine.run("install", "--client", "claude", env={"LORE_USER_NAME": "Ada"})
    machine.run("install", "--client", "claude", "--shared")
    assert "LORE_USER_NAME" not in read(machine.project)[".mcp.json"]


def test_opencode_is_uninstalled_from_either_of_its_two_files(machine):
    write(machine.project, {"opencode.jsonc": "// Mine\n{}\n"})
    machine.run("install", "--client", "opencode")
    write(machine.project, {"opencode.json": '{"model": "m"}\n'})
    machine.run("install", "--uninstall")
    assert "lore" not in read(machine.project)["opencode.jsonc"]


def test_of_two_hooks_at_once_the_earlier_may_get_the_lock_last(tmp_path, monkeypatch):
    monkeypatch.setenv("LORE_HOME", str(tmp_path))
    monkeypatch.setattr(hook_runs, "time", SimpleNamespace(time=iter([100.1, 100.0]).__next__))
    assert [hook_runs.record_run("", "wakeup", "event") for _ in range(2)] == [True, False]
