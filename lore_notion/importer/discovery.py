"""Finds the files in a checkout that hold knowledge: agents' rules and decision records."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from lore_notion.files.checkout import LORE_MD, Checkout
from lore_notion.importer.adr import is_adr_folder
from lore_notion.importer.agent_files import is_agent_file
from lore_notion.importer.folder import NOTES

_DEPTH_WITHOUT_GIT = 4
_NOT_OURS = {"node_modules", "vendor", "third_party", "site-packages", "fixtures", "testdata"}
_HIDDEN_BUT_READ = (".cursor", ".claude", ".github")


def discovered(checkout: Checkout) -> list[str]:
    """From its top. What git ignores is left out, and so is a person's own CLAUDE.local.md."""
    names = checkout.files() if checkout.is_repository else _walk(checkout.root)
    return sorted(
        name
        for name in set(names)
        if is_agent_file(name) or name == LORE_MD or _is_record(name)
        if not name.lower().endswith(".local.md") and _NOT_OURS.isdisjoint(name.split("/"))
        if checkout.file_status(name) and not (checkout.root / name).is_symlink()
    )


def auto_memory_folder(checkout: Checkout, env: Mapping[str, str]) -> Path | None:
    """Claude Code names it after the checkout's path."""
    home = env.get("HOME") or env.get("USERPROFILE") or Path.home()
    config = Path(env.get("CLAUDE_CONFIG_DIR") or Path(home, ".claude"))
    folder = config / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(checkout.root)) / "memory"
    return folder if folder.is_dir() and any(folder.glob("*.md")) else None


def _is_record(name: str) -> bool:
    return name.lower().endswith(NOTES) and is_adr_folder(posixpath.dirname(name))


def _walk(root: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(root):
        here = Path(folder).relative_to(root)
        subfolders[:] = [
            name
            for name in subfolders
            if len(here.parts) < _DEPTH_WITHOUT_GIT and name not in _NOT_OURS
            if not name.startswith(".") or name in _HIDDEN_BUT_READ
        ]
        yield from ((here / name).as_posix() for name in names)
