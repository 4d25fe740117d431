"""Starts an installed server and hooks as their host would.

It runs only what `lore install` would write, so a checkout's files cannot make it run anything.
"""

import json
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from lore_notion.cache.file import CACHE_FILE
from lore_notion.client.hook_runs import DOCTOR_EVENT, last_runs
from lore_notion.hosts.launch import Launch
from lore_notion.hosts.parts import CodexServer
from lore_notion.hosts.registry import Host
from lore_notion.model.errors import LoreError
from lore_notion.model.text import one_line
from lore_notion.model.time import duration
from lore_notion.settings.discovery import find_config
from lore_notion.settings.load import Settings

HOOKS = ("wakeup", "autosave", "session-end")

_TIMEOUT_S = 30.0
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "lore doctor", "version": "1"},
}
_REQUESTS: list[tuple[str, object]] = [
    ("initialize", _HELLO),
    ("tools/list", {}),
    ("tools/call", {"name": "lore-project", "arguments": {"action": "list"}}),
]
_CODEX_ALWAYS_PASSES = (
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "TMPDIR",
    "TEMP",
    "SYSTEMROOT",
    "USERPROFILE",
)


def count_tools(host: Host, launch: Launch, settings: Settings) -> int:
    """Raises unless the server starts, lists its tools and, if there is a cache, can read it."""
    env = _server_env(host, settings.environ) | launch.server_env(host.agent)
    requests = _REQUESTS if (settings.vault_folder / CACHE_FILE).exists() else _REQUESTS[:-1]
    results = []
    with _started("server", launch.server_command, env | {"LORE_OFFLINE": "1"}, settings) as server:
        assert server.stdin and server.stdout
        for number, (method, params) in enumerate(requests):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            results.append(json.loads(server.stdout.readline())["result"])
        if results[-1].get("isError"):
            raise ValueError(results[-1]["content"][0]["text"])
        return len(results[1]["tools"])


def check_hooks(host: Host, launch: Launch, settings: Settings) -> None:
    """Raises unless each hook starts and finds this vault's settings."""
    event = json.dumps({"hook_event_name": DOCTOR_EVENT, "cwd": str(settings.cwd)})
    for hook in HOOKS:
        with _started(
            "hook", launch.hook_line(hook, host.agent), settings.environ, settings
        ) as run:
            if run.communicate(event)[0] != str(settings.config_file):
                raise ValueError(f"It does not find {settings.config_file}.")


def when_hooks_ran(host: Host, settings: Settings, now: float) -> str:
    """In the folders that these settings govern."""

    def last(hook: str) -> float:
        runs, env = last_runs(host.agent, hook, settings.environ).items(), settings.environ
        return max(
            (at for cwd, at in runs if find_config(Path(cwd), env) == settings.config_file),
            default=0,
        )

    times = ((hook, last(hook)) for hook in HOOKS)
    ran = [f"{hook} {duration(max(0, now - at))} ago" for hook, at in times if at]
    return f"Last run: {', '.join(ran)}." if ran else ""


def _server_env(host: Host, env: Mapping[str, str]) -> dict[str, str]:
    from lore_notion.hosts.codex import PASSED_VARIABLES

    if any(isinstance(part, CodexServer) for part in host.parts):
        return {
            name: env[name] for name in (*_CODEX_ALWAYS_PASSES, *PASSED_VARIABLES) if name in env
        }
    return dict(env)


@contextmanager
def _started(
    noun: str, command: list[str] | str, env: Mapping[str, str], settings: Settings
) -> Iterator[subprocess.Popen[str]]:
    """A hook is a line for the shell. Whatever goes wrong inside is reported with its stderr."""
    line = command if isinstance(command, str) else shlex.join(command)
    with tempfile.TemporaryFile() as errors:
        try:
            with subprocess.Popen(
                command,
                shell=isinstance(command, str),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
                cwd=settings.cwd,
                env=env,
            ) as process:
                (deadline := threading.Timer(_TIMEOUT_S, process.kill)).start()
                try:
                    yield process
                finally:
                    deadline.cancel()
                    process.kill()
        except (OSError, ValueError, LookupError, TypeError) as error:
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            reason = "It gave no answer." if isinstance(error, json.JSONDecodeError) else str(error)
            raise LoreError(
                f"Its {noun}, `{line}`, fails. {one_line(said or reason, 300)}"
            ) from None
