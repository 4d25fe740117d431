"""The daemon as a user service: the file and commands for systemd, launchd or schtasks."""

import os
import plistlib
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from lore_notion.client.detach import LORE
from lore_notion.hosts.launch import FORWARDED, TOKEN
from lore_notion.model.errors import InvalidInput
from lore_notion.settings.variables import home_folder, path_variable, variable

MANAGERS = {"linux": "systemd", "darwin": "launchd", "win32": "schtasks"}

_STOP_TIMEOUT_S = 90  # longer than a request to Notion can take


@dataclass(frozen=True, slots=True)
class Service:
    path: Path
    content: bytes
    start: list[list[str]]
    stop: list[list[str]]


def service_for(manager: str, root: Path, folder: Path, env: Mapping[str, str]) -> Service:
    """The service of one vault. `root` contains its .lore.yaml, and `folder` its cache."""
    names = (name for name in (*FORWARDED, "PATH") if name != TOKEN)
    variables = {name: value for name in names if (value := variable(env, name))}
    variables |= {
        n: str(path_variable(env, n)) for n in variables if n.endswith(("_HOME", "_FILE"))
    }
    if not all(text.isprintable() for text in (str(root), *variables.values())):
        raise InvalidInput("A path or a variable has a line break in it.", hint="Rename it.")
    name, home = f"lore-{folder.name[-8:]}", home_folder(env)
    if manager == "systemd":
        path = (
            path_variable(env, "XDG_CONFIG_HOME") or home / ".config"
        ) / f"systemd/user/{name}.service"
        user = ["systemctl", "--user"]
        start = [
            [*user, "daemon-reload"],
            [*user, "enable", path.name],
            [*user, "restart", path.name],
        ]
        return Service(
            path, _systemd_unit(root, variables), start, [[*user, "disable", "--now", path.name]]
        )
    if manager == "launchd":
        path, domain = (
            home / f"Library/LaunchAgents/{name}.plist",
            f"gui/{getattr(os, 'getuid', int)()}",
        )
        start = [["launchctl", "bootstrap", domain, str(path)]]
        return Service(
            path,
            _launchd_plist(name, root, variables),
            start,
            [["launchctl", "bootout", f"{domain}/{name}"]],
        )
    path, task = folder / "task.xml", ["/TN", name]
    start = [["schtasks", "/Create", "/F", *task, "/XML", str(path)], ["schtasks", "/Run", *task]]
    user_id = "\\".join(filter(None, (env.get("USERDOMAIN"), env.get("USERNAME"))))
    return Service(
        path, _windows_task(root, user_id), start, [["schtasks", "/Delete", "/F", *task]]
    )


def _systemd_unit(root: Path, env: Mapping[str, str]) -> bytes:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

    lines = [
        *("[Unit]", "Description=Lore for Notion", "", "[Service]"),
        f"WorkingDirectory={str(root).replace('%', '%%')}",
        f"ExecStart={' '.join(map(quoted, (*LORE, 'daemon'))).replace('$', '$$')}",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in env.items()),
        *(
            "Restart=on-failure",
            "RestartSec=10",
            f"TimeoutStopSec={_STOP_TIMEOUT_S}",
            "KillMode=mixed",
        ),
        *("NoNewPrivileges=true", "", "[Install]", "WantedBy=default.target", ""),
    ]
    return "\n".join(lines).encode()


def _launchd_plist(name: str, root: Path, env: Mapping[str, str]) -> bytes:
    return plistlib.dumps(
        {
            "Label": name,
            "ProgramArguments": [*LORE, "daemon"],
            "WorkingDirectory": str(root),
            "EnvironmentVariables": dict(env),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": _STOP_TIMEOUT_S,
        }
    )


def _windows_task(root: Path, user_id: str) -> bytes:
    """A scheduled task inherits the user's environment, and cannot be given variables."""
    return f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{escape(user_id)}</UserId></LogonTrigger></Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>99</Count></RestartOnFailure>
  </Settings>
  <Actions><Exec>
    <Command>{escape(LORE[0])}</Command>
    <Arguments>{escape(subprocess.list2cmdline([*LORE[1:], "daemon"]))}</Arguments>
    <WorkingDirectory>{escape(str(root))}</WorkingDirectory>
  </Exec></Actions>
</Task>
""".encode("utf-16")
