"""The queue of sessions to be read and saved: a file for each, which stays until its work is done.

A hook writes to it before any settings are read, so it lies beside the vaults' folders.
"""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lore_notion.client.detach import start_detached
from lore_notion.files.atomic import write_private
from lore_notion.model.secrets import redacted
from lore_notion.settings.discovery import find_config, lasting_place
from lore_notion.settings.paths import vault_folder
from lore_notion.settings.variables import variable

# A job carries the user's identity and feature switches. It never carries the model's endpoint,
# which comes from the worker's own settings.
_JOB_VARIABLES = (
    *("LORE_AGENT_NAME", "LORE_USER_NAME", "LORE_ROLE", "LORE_DOMAIN", "LORE_REPO", "CLAUDECODE"),
    *("LORE_CONFIG_ROOT", "LORE_AUTO_DIGEST", "LORE_DISABLE_"),
)


def submit(event: Mapping[str, Any], *, is_last: bool, env: Mapping[str, str] = os.environ) -> None:
    chat = event.get("session_id") or event.get("transcript_path")
    is_off = (variable(env, "LORE_AUTOSAVE") or "").lower() in ("0", "false", "no", "off")
    if is_off or not chat or not find_config(Path.cwd(), env):
        return
    path = event.get("transcript_path")
    job = {
        "chat": chat[:200],
        "transcript": path and str(Path(path).expanduser().absolute()),
        "reply": "" if path else redacted(event.get("last_assistant_message", "")),
        "turns": [turn | {"text": redacted(turn["text"])} for turn in event.get("turns", ())],
        "isLast": is_last,
        "cwd": str(Path.cwd()),
        "lastingCwd": str(lasting_place(Path.cwd())),
        "env": {name: value for name, value in env.items() if name.startswith(_JOB_VARIABLES)},
        "nonce": os.urandom(8).hex(),  # a worker removes only the very job that it has done
    }
    name = hashlib.sha256(chat.encode()).hexdigest()[:24]
    # A job replaces the session's last one, unless it carries text. Those sort first, by time.
    order = f"-{time.time_ns()}" if job["turns"] or job["reply"] else ""
    write_private(folder(env) / f"{name}{order}.json", json.dumps(job))
    start_detached("sessions", "work", "--first", name, cwd=job["lastingCwd"])


def session_of(path: Path) -> str:
    """The part of a job's name that all of its session's jobs have."""
    return path.stem.partition("-")[0]


def folder(env: Mapping[str, str]) -> Path:
    return vault_folder("autosave-queue", env)


def waiting(env: Mapping[str, str], older_than: float = float("inf")) -> list[Path]:
    found = []
    for path in sorted(folder(env).glob("*.json")):
        try:
            found += [path] if path.stat().st_mtime < older_than else []
        except FileNotFoundError:
            continue  # a worker has just finished it
    return found


def environment_of(job: Mapping[str, Any], own: Mapping[str, str]) -> dict[str, str]:
    carried = {name: value for name, value in job["env"].items() if name.startswith(_JOB_VARIABLES)}
    return {
        name: value for name, value in own.items() if not name.startswith(_JOB_VARIABLES)
    } | carried
