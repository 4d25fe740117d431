"""Real processes: the daemon's life, kills at every request, and many writers at once."""

import json
import os
import signal
import subprocess
import sys

import httpx
import pytest

from lore_notion.sandbox import Fault
from tests.support.shell import RUN_THEN, eventually

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")

WRITER = """
import sys
from lore_notion import Lore
with Lore() as lore:
    for n in range(12):
        lore.save(f"Writer {sys.argv[1]} row {n}", "Text")
        lore.call("memory", "reinforce", memoryId=sys.argv[2])
"""


@pytest.fixture
def lore(notion, shell):
    (shell.project / ".lore.yaml").write_text("sync: {pollSeconds: 0.2}\n")
    shell.run("init", notion.page)
    notion.db = notion.databases(notion.page)
    return shell


def start(lore):
    process = lore.spawn("daemon", stderr=subprocess.DEVNULL)
    eventually(lambda: (status := lore.json("status"))["daemon"]["url"] and status["lastSyncAt"])
    return process


def log(lore):
    return (lore.vault_folder / "daemon.log").read_text()


def titles(lore):
    return sorted(line["fields"]["Title"] for line in lore.export())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_mirrors_both_ways_and_exits_0_on_a_signal(notion, lore, number):
    daemon = start(lore)
    notion.ada.add_row(notion.db["Memories"], {"Title": "Theirs"})
    assert "daemon is pushing" in lore.run("memory", "save", "Ours", "--content", "Text").stderr
    eventually(
        lambda: titles(lore) == ["Ours", "Theirs"] and len(notion.rows(notion.db["Memories"])) == 2
    )
    assert lore.json("sync")["pending"] == 0
    daemon.send_signal(number)
    assert (daemon.wait(), lore.json("status")["daemon"]["running"]) == (0, False)
    assert lore.env["NOTION_API_TOKEN"].encode() not in b"".join(
        p.read_bytes() for p in lore.vault_folder.iterdir()
    )


def test_a_second_daemon_names_the_first_and_a_killed_one_is_replaced(lore):
    first = start(lore)
    second = lore.spawn("daemon")
    assert (f"process {first.pid}" in second.communicate()[1], second.returncode) == (True, 1)
    assert "Another process" in lore.run("forget", code=1).stderr
    first.kill()
    first.wait()
    assert lore.json("search", "anything")["results"] == []
    third = start(lore)
    assert lore.json("status")["daemon"]["pid"] == third.pid


def test_it_reloads_its_settings_and_a_broken_edit_keeps_the_old(notion, lore):
    start(lore)
    config = lore.project / ".lore.yaml"
    good = config.read_text()
    config.write_text(good + "oops: [\n")
    eventually(lambda: "settings in force are kept" in log(lore))
    config.write_text(good.replace("0.2", "0.2, readOnly: true"))
    eventually(lambda: "Settings reloaded" in log(lore))
    lore.run("memory", "save", "Held", "--content", "Text")
    assert lore.json("sync")["pending"] == 1


def test_it_starts_during_an_outage_and_catches_up(notion, lore):
    notion.inject(Fault.offline(times=None))
    lore.spawn("daemon", stderr=subprocess.DEVNULL)
    eventually(lambda: "Cannot reach Notion" in lore.run("status").stderr)
    notion.ada.add_row(notion.db["Memories"], {"Title": "Meanwhile"})
    notion.clear_faults()
    eventually(lambda: titles(lore) == ["Meanwhile"])


def test_its_port_needs_the_token_and_answers_as_the_caller_would_alone(lore):
    lore.run(
        "memory", "save", "For reviewers", "--content", "Check tenants", "--scope", "role:reviewer"
    )
    searches = [
        (("search", "tenants"), {"env": {"LORE_ROLE": role}}) for role in ("reviewer", "other")
    ]
    lore.run("sync")
    alone = [lore.json(*args, **how) for args, how in searches]
    start(lore)
    assert [lore.json(*args, **how) for args, how in searches] == alone
    assert [len(answer["results"]) for answer in alone] == [1, 0]
    probe = f"{RUN_THEN} print('pydantic' in sys.modules)"
    served = subprocess.run(
        [sys.executable, "-c", probe, "search", "x"],
        cwd=lore.project,
        env=os.environ | lore.env,
        capture_output=True,
    )
    assert served.stdout.split()[-1] == b"False"
    url = lore.json("status")["daemon"]["url"] + "/v1/call"
    token = {"Authorization": f"Bearer {(lore.vault_folder / 'daemon.token').read_text()}"}
    statuses = [
        httpx.post(url, json={}, headers=h, trust_env=False).status_code for h in ({}, token)
    ]
    assert statuses == [401, 400]


def killer(lore, count):
    """Kills the newest process at its `count`th request, counting from its first write."""
    seen = []

    def kill(entry):
        if entry.is_write or (entry.path.startswith("pages") and seen):
            seen.append(entry)
            if len(seen) == count:
                lore.processes[-1].kill()
                lore.processes[-1].wait()

    return kill


@pytest.mark.parametrize("moment", ["before_request", "after_request"])
def test_a_kill_at_every_request_of_a_push_loses_and_doubles_nothing(notion, lore, moment):
    old = lore.json("memory", "save", "Old", "--content", "Start")["id"]
    real_clock, offset = notion._clock, [0]
    notion._clock = lambda: real_clock() + offset[0]
    for count in range(1, 100):
        offline = {"env": {"LORE_OFFLINE": "1"}}
        lore.run(
            "memory", "save", f"New {count}", "--content", f"# Head\n\nText {count}", **offline
        )
        lore.run("memory", "reinforce", old, **offline)
        body = lore.json("memory", "get", old)["content"]
        lore.run("memory", "update", old, "--content", f"{body}\n\nLine {count}", **offline)
        setattr(notion, moment, killer(lore, count))
        process = lore.spawn("sync")
        process.communicate()
        setattr(notion, moment, None)
        offset[0] += 300  # a write that was recorded and never left is given up after three minutes
        lore.run("sync")
        if process.returncode == 0:
            break
    pages = {
        notion.cells(page)["Title"]: notion.body(page)
        for page in notion.rows(notion.db["Memories"])
    }
    wanted = {f"New {n}": f"# Head\nText {n}" for n in range(1, count + 1)}
    assert pages == wanted | {
        "Old": "\n".join(["Start", *(f"Line {n}" for n in range(1, count + 1))])
    }
    assert (len(notion.rows(notion.db["Memories"], True)), notion.cells(old)["Seen Count"]) == (
        count + 1,
    ) * 2
    assert (count > 5, lore.json("status")["conflicts"]) == (True, 0)


def test_eight_writers_beside_the_daemon_lose_and_double_nothing(notion, lore):
    shared = lore.json("memory", "save", "Shared", "--content", "Counted")["id"]
    start(lore)
    how = {
        "cwd": lore.project,
        "env": os.environ | lore.env,
        "stderr": subprocess.PIPE,
        "text": True,
    }
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, str(n), shared], **how) for n in range(8)
    ]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 8
    eventually(lambda: json.loads(lore.run("sync", "--json").stdout)["pending"] == 0)
    found = [notion.cells(page)["Title"] for page in notion.rows(notion.db["Memories"])]
    assert (len(found), len(set(found)), notion.cells(shared)["Seen Count"]) == (97, 97, 97)
    assert "locked" not in log(lore) and "ERROR" not in log(lore)
    lore.run("check", "--deep")


def test_an_offline_daemon_leaves_the_syncing_to_commands(notion, lore):
    lore.spawn("daemon", env={"LORE_OFFLINE": "1"}, stderr=subprocess.DEVNULL)
    eventually(lambda: lore.json("status")["daemon"]["url"])
    assert lore.json("memory", "save", "Pushed", "--content", "Text")["pending"] == 0
    lore.run("sync", "--timeout", "60")
    assert "Another process" in lore.run("forget", code=1).stderr
