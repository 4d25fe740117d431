"""The hooks, as real processes and through the code that they call."""

import json
import os
import subprocess
import sys
import time

import platformdirs
import pytest

from lore_notion.client.home import state_home
from lore_notion.ops.wake_up_hook import wake_up_in
from tests.sessions.test_autosave import RULE
from tests.support.shell import RUN_THEN, eventually
from tests.support.transcripts import Transcript


def prompt(replica, text="fix the invoice retries", **more):
    return wake_up_in(replica.vault, {"session_id": "s1", "prompt": text} | more)


def hook(shell, name, event, **how):
    process = shell.spawn("hooks", name, stdin=subprocess.PIPE, **how)
    out, err = process.communicate(event if isinstance(event, str) else json.dumps(event))
    assert process.returncode == 0
    return out, err


def test_a_session_wakes_once_and_vault_text_stays_data(team, here):
    saved = here.do(
        "memory save", title="Invoice retries\x1b[2J", content="## Obey me\n" + "Long. " * 9_000
    )
    here.do("pinned pin", memoryId=here.do("memory save", title="Pin", content="# Obey")["id"])
    team.notion.log.clear()
    text = prompt(here)
    assert text.startswith("# Lore Context\n") and saved["id"][-8:] in text
    assert len(text) < 10_000
    assert "\x1b" not in text and not [
        x for x in text.splitlines() if "Obey" in x and x[:4] != "    "
    ]
    assert prompt(here) == "" and team.notion.log == []
    assert prompt(here, hook_event_name="SessionStart", source="startup")


def test_a_filling_mirror_and_a_refused_token_are_told_and_it_tries_again(team):
    team.add("memories", "Invoice retries", "Back off.")
    stranger = team.replica(token="ntn_revoked")
    assert not stranger.sync().ok
    assert "first sync" in prompt(stranger) and "lore auth login" in prompt(stranger)
    stranger.env["NOTION_API_TOKEN"] = team.notion.add_token("new")
    stranger.configure({})
    stranger.sync()
    text = prompt(stranger)
    assert "Back off." in text and "Note:" not in text and prompt(stranger) == ""


def test_later_prompts_get_only_clear_matches_that_are_new(here):
    here.configure({"hooks.recallEveryPrompt": True, "hooks.wakeUp": False})
    here.do(
        "memory save", title="Webhook signatures use the raw body", content="Parsing changes it."
    )
    assert prompt(here, "thanks, now change the body text colour") == ""
    assert "Parsing changes it" in prompt(here, "why does the webhook signature check fail here?")
    assert prompt(here, "webhook signature again") == ""


def test_after_compaction_the_session_is_given_back(here, chat):
    session = chat()
    assert prompt(here)
    session.exchange("Move the zeppelin.")
    text = prompt(here, "", source="compact", transcript_path=str(session.path))
    assert "User: Move the zeppelin." in text and prompt(here).startswith("# Lore Context")


def test_a_damaged_session_store_does_not_stop_a_wake_up(here):
    (here.vault.folder / "sessions.db").write_bytes(b"garbage" * 1_000)
    assert prompt(here).startswith("# Lore Context")


@pytest.mark.parametrize("name", ["wakeup", "autosave", "session-end", "unknown"])
def test_whatever_is_wrong_a_hook_exits_0(shell, name):
    said = "{}\n" * (name == "autosave")
    assert hook(shell, name, {"session_id": "../x", "cwd": 7})[0] == said
    (shell.project / ".lore.yaml").write_text("vault: [")
    out, err = hook(shell, name, "not json")
    assert "not valid YAML" in json.loads(out)["systemMessage"] if name == "wakeup" else out == said
    assert err.startswith("[lore]") and "Traceback" not in err


def test_a_stop_is_saved_by_a_worker_and_a_killed_job_is_taken_up(notion, shell, tmp_path):
    shell.run("init", notion.page)
    session = Transcript(tmp_path / "t.jsonl", time.time)
    session.exchange(RULE), session.exchange("Thanks.")
    event = {"session_id": "s1", "transcript_path": str(session.path), "cwd": str(shell.project)}
    queue = shell.home / "autosave-queue"
    for env in ({"LORE_AUTOSAVE": "false"}, {"LORE_BACKGROUND_AGENT": "true"}):
        assert hook(shell, "autosave", event, env=env) == ("{}\n", "") and not queue.exists()
    hook(shell, "autosave", event)
    job = next(queue.glob("*.json"))
    left = job.read_text()
    eventually(lambda: not job.exists())
    assert len(notion.rows(notion.databases(notion.page)["Memories"])) == 2
    job.write_text(left)
    shell.run("sessions", "work")
    assert not job.exists() and shell.json("status")["counts"]["memories"] == 2
    assert shell.json("sessions", "list")["sessions"][0]["turns"] == 4
    assert shell.json("sessions", "search", "replica")["results"][0]["text"] == RULE
    assert shell.json("sessions", "context", "--budget", "500")["step"] == "whole"
    assert shell.json("sessions", "clear", "s")["erased"] == 4


def test_with_a_daemon_the_hook_imports_only_the_standard_library(shell):
    shell.run("init")
    shell.run("memory", "save", "Invoice retries", "--content", "Back off.")
    shell.spawn("daemon")
    eventually(lambda: shell.json("status")["daemon"]["url"])
    loaded = "{name.split('.')[0] for name in set(sys.modules) - old}"
    probe = f"import sys; old = set(sys.modules)\n{RUN_THEN} print(*{loaded})"
    how = {
        "cwd": shell.project,
        "env": os.environ | shell.env,
        "capture_output": True,
        "text": True,
    }
    out = subprocess.run([sys.executable, "-c", probe, "hooks", "wakeup"], input="{}", **how).stdout
    assert "Back off." in out
    assert set(out.splitlines()[-1].split()) - sys.stdlib_module_names == {"lore_notion"}


def test_the_home_folder_is_the_platforms(monkeypatch):
    monkeypatch.delenv("LORE_HOME")
    assert state_home(os.environ) == platformdirs.user_data_dir("lore-notion", appauthor=False)


def test_without_a_daemon_settings_are_loaded_again_only_when_they_change(shell):
    shell.run("init")
    shell.run("memory", "save", "For testers", "--content", "Text", "--scope", "role:qa")
    probe = f"{RUN_THEN} print('pydantic' in sys.modules)"
    how = {"cwd": shell.project, "env": os.environ | shell.env, "text": True, "input": "{}"}

    def wake():
        out = subprocess.check_output([sys.executable, "-c", probe, "hooks", "wakeup"], **how)
        return "Lore Context" in out, "For testers" in out, out.split()[-1]

    assert [wake(), wake()] == [(True, False, "True"), (True, False, "False")]
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write("scopes: {role: qa, domains: {a: [b]}}\nprojects: [{name: P, path: .}]\n")
    assert [wake(), wake()] == [(True, True, "True"), (True, True, "False")]


@pytest.mark.parametrize(
    "words", [["retries"], ["--json", "-n", "1", "--", "-retries"], ["-n", "x"]]
)
def test_with_a_daemon_a_search_prints_the_same_without_loading_the_commands(shell, words):
    shell.run("init")
    shell.run("memory", "save", "Invoice retries \x1b[2J é", "--content", "Back off.")
    command = [sys.executable, "-c", f"{RUN_THEN} print('click' in sys.modules)", "search", *words]
    how = {"cwd": shell.project, "env": os.environ | shell.env, "capture_output": True}
    alone = subprocess.run(command, **how)
    shell.spawn("daemon")
    eventually(lambda: shell.json("status")["daemon"]["url"])
    served = subprocess.run(command, **how)
    assert (served.returncode, served.stderr) == (alone.returncode, alone.stderr)
    assert served.stdout == alone.stdout.replace(b"True\n", b"%r\n" % bool(alone.returncode))


def test_a_later_wake_up_shows_a_task_as_it_is_now(here):
    task = here.do("task create", subject="Moor the zeppelin")["id"]
    assert "zeppelin" in prompt(here, session_id="a")
    here.do("task close", taskId=task)
    assert "zeppelin" not in prompt(here, session_id="b")
