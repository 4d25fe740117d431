"""Which git repository a folder is in, read from its files so that no program has to start."""

import re
from pathlib import Path

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^\s"]+)', re.MULTILINE)
_HOST = re.compile(r"^(?:[a-z+]+://[^/]*/|[^/@\s]+@[^/:]+:|[\w-]+(?:\.[\w-]+)+[:/](?=.+/))")
_LONGEST_FILE = 200_000


def repository_name(text: str) -> str:
    """`acme/billing`, from that or from any form of its remote's address."""
    return _HOST.sub("", text.strip().lower()).strip("/").removesuffix(".git")


def current_repository(cwd: Path) -> str | None:
    """By its `origin` remote, else its first. None outside a repository, or with no remote."""
    for folder in (cwd, *cwd.parents):
        git = folder / ".git"
        if pointer := _read(git):  # a worktree or a submodule
            git = folder / pointer.removeprefix("gitdir:").strip()
        if config := _read(git / _read(git / "commondir").strip() / "config"):
            remotes = dict(_REMOTE.findall(config))
            address = remotes.get("origin") or next(iter(remotes.values()), None)
            return address and repository_name(address)
    return None


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_LONGEST_FILE)
    except (OSError, ValueError):
        return ""
