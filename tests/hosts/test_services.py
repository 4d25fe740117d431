"""The user's service, against stand-ins for its managers, and the files in deploy/."""

import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"
STAND_IN = """#!/bin/sh
echo "$@" >> {folder}/asked
case "$*" in *restart*|bootstrap*|/Run*) "{python}" -m lore_notion daemon >/dev/null 2>&1 & esac
"""

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")


@pytest.fixture
def operator(notion, shell, tmp_path):
    shell.project = shell.project.rename(tmp_path / "50% of <a> $vault")
    shell.run("init", notion.page)
    (tmp_path / "token").write_text(shell.env["NOTION_API_TOKEN"])
    for name in ("systemctl", "launchctl", "schtasks"):
        (tmp_path / name).write_text(STAND_IN.format(folder=tmp_path, python=sys.executable))
        (tmp_path / name).chmod(0o755)
    shell.env |= {"PATH": str(tmp_path), "NOTION_API_TOKEN_FILE": str(tmp_path / "token")}
    yield shell
    shell.run("daemon", "stop")


def install(shell, manager):
    said = shell.run("daemon", "install", "--manager", manager).stdout
    return Path(said.splitlines()[0].removeprefix("Wrote ").removesuffix("."))


@pytest.mark.parametrize(
    ("manager", "starts", "stops"),
    [
        ("systemd", "--user restart", "--user disable --now"),
        ("launchd", "bootstrap gui/", "bootout gui/"),
        ("schtasks", "/Run /TN", "/Delete /F"),
    ],
)
def test_a_service_is_installed_with_no_token_and_removed(
    operator, tmp_path, manager, starts, stops
):
    path = install(operator, manager)
    assert operator.json("daemon", "status")["running"]
    content = path.read_bytes()
    assert operator.env["NOTION_API_TOKEN"].encode() not in content.replace(b"\0", b"")
    if manager == "launchd":
        assert plistlib.loads(content)["WorkingDirectory"] == str(operator.project)
    if manager == "schtasks":
        assert ElementTree.fromstring(content).findtext(".//{*}WorkingDirectory") == str(
            operator.project
        )
    assert (tmp_path / "asked").read_text().splitlines()[-1].startswith(starts)
    operator.run("daemon", "uninstall", "--manager", manager)
    assert (tmp_path / "asked").read_text().splitlines()[-1].startswith(stops)
    assert not path.exists() and not operator.json("daemon", "status", code=1)["running"]


def test_a_service_whose_daemon_never_starts_is_no_success(operator, tmp_path, monkeypatch):
    monkeypatch.setattr("lore_notion.cli.daemon._TIMEOUT_S", 0)
    (tmp_path / "systemctl").write_text("#!/bin/sh\n")
    said = operator.run("daemon", "install", "--manager", "systemd", code=1).stderr
    assert "has not started" in said and "`lore daemon`" in said


def test_a_service_that_could_not_work_says_why(operator, tmp_path):
    (tmp_path / "systemctl").unlink()
    command = ("daemon", "install", "--manager", "systemd")
    assert "daemon-reload` failed" in operator.run(*command, code=1).stderr
    assert "no token" in operator.run(*command, env={"NOTION_API_TOKEN_FILE": None}, code=1).stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="it needs systemd-analyze")
def test_systemd_accepts_both_units(operator, tmp_path):
    shipped = tmp_path / "lore.service"
    shipped.write_text(
        (DEPLOY / "lore.service").read_text().replace("/opt/lore/bin/lore", "/bin/true")
    )
    for unit in (shipped, install(operator, "systemd")):
        done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


def test_the_shipped_plist_reads_its_token_from_a_file():
    plist = plistlib.loads((DEPLOY / "lore.plist").read_bytes())
    assert plist["ProgramArguments"][1] == "daemon"
    assert "NOTION_API_TOKEN_FILE" in plist["EnvironmentVariables"]
