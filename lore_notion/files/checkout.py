"""The folder that a caller works in, and what git says of it. No path leads outside it."""

import os
import stat
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import one_line

LORE_MD = ".lore.md"  # at the top of a checkout

_GIT_TIMEOUT_S = 20
# A repository's own configuration must not make these commands run a program.
_GIT = ("git", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "-z")


class Origin(NamedTuple):
    """Of the commit that added a file."""

    author: str
    time: str


class Checkout:
    """Make one for each call: it takes the state of the branch only once."""

    def __init__(self, cwd: Path, config_root: Path | None) -> None:
        self.cwd = cwd
        top = next((each for each in (cwd, *cwd.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110
        self.is_repository = top is not None
        self.root = top or config_root or cwd
        self._top = str(self.root).removesuffix(os.sep) + os.sep
        self._inside: dict[str, bool] = {}

    def name_of(self, path: str | Path) -> str | None:
        """From the root, for a path from the working directory. None if it is outside."""
        absolute = Path(os.path.normpath(self.cwd / path))
        for spelt in (absolute, Path(os.path.realpath(absolute))):
            if spelt.is_relative_to(self.root):
                return spelt.relative_to(self.root).as_posix()
        return None

    def is_inside(self, name: str) -> bool:
        """Whether it stays in the checkout once links are followed, and out of git's own folder."""
        if name not in self._inside:
            self._inside[name] = self._stays_inside(name)
        return self._inside[name]

    def _stays_inside(self, name: str) -> bool:
        """With strings, as `Path` would take a quarter of a search's time."""
        if "\0" in name or "\\" in name or name.startswith("/") or ".." in name.split("/"):
            return False
        real = os.path.realpath(self._top + name) + os.sep
        below = real.removeprefix(self._top).lower().split(os.sep)  # noqa: PTH206
        return real.startswith(self._top) and ".git" not in below

    def file_status(self, name: str) -> os.stat_result | None:
        """None unless it is an ordinary file inside the checkout."""
        try:
            found = os.stat(self._top + name) if self.is_inside(name) else None  # noqa: PTH116
        except (OSError, ValueError):
            return None
        return found if found and stat.S_ISREG(found.st_mode) else None

    def has_commit(self, commit: str) -> bool:
        """Whether it is in the history of the branch that is checked out."""
        return self._ask("merge-base", "--is-ancestor", commit, "HEAD") is not None

    def last_commit(self, name: str | None = None) -> str:
        """The last to touch that file, as more branches have it than have the very last."""
        found = name and self.last_change(name)
        return found or (self._ask("rev-parse", "--verify", "-q", "HEAD") or "").strip()

    def last_change(self, name: str) -> str:
        """Empty if this branch has never had the file."""
        return (self._ask("log", "-1", "--format=%H", "--", name) or "").strip()

    def has_removed(self, name: str) -> bool:
        """Whether a commit of this branch has deleted or renamed the file."""
        return bool(self.last_change(name)) and not self._ask("ls-tree", "HEAD", "--", name)

    def renamed_since(self, commit: str) -> dict[str, str]:
        """New names by old."""
        asked = (*_DIFF, "-M", "-l0", "--diff-filter=R", "--name-status", commit, "--")
        words = (self._ask(*asked) or "").split("\0")
        return dict(zip(words[1::3], words[2::3], strict=False))

    def user_name(self) -> str:
        return (self._ask("config", "user.name") or "").strip()

    @cached_property
    def untracked(self) -> list[str]:
        return _names(self._run("ls-files", "-z", "--others", "--exclude-standard"))

    def files(self) -> list[str]:
        return [*_names(self._run("ls-files", "-z")), *self.untracked]

    def origins(self, names: list[str]) -> dict[str, Origin]:
        """Renames within their folders are followed. A shallow clone cannot tell."""
        if (
            not names
            or (self._ask("rev-parse", "--is-shallow-repository") or "").strip() != "false"
        ):
            return {}
        folders = {name.rpartition("/")[0] or name for name in names}
        asked = ("log", "-z", "-M", "--reverse", "--diff-filter=AR", "--name-status")
        log = self._run(*asked, "--format=%x01%aN%x02%aI", "--", *sorted(folders)[:1_000]) or ""
        found: dict[str, Origin] = {}
        for commit in log.split("\x01")[1:]:
            header, *changes = commit.split("\0")
            author, _, time = header.rpartition("\x02")
            origin, words = Origin(author, time), iter(changes)
            for status in filter(str.strip, words):
                old = next(words, "") if status.strip().startswith("R") else ""
                found[next(words, "")] = found.get(old, origin)
        return found

    def ignored(self, names: list[str]) -> set[str]:
        asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
        parts = (names[at : at + 200] for at in range(0, len(names), 200))
        return {name for part in parts for name in _names(self._run(*asked, *part))}

    def changed_since(self, reference: str) -> list[str]:
        """What this branch has changed since it left that one, committed or not."""
        base = self._run("merge-base", "--end-of-options", reference, "HEAD")
        if base is None:
            raise InvalidInput(
                f'Git cannot compare this checkout with "{one_line(reference, 80)}".',
                hint="Run this in a git repository, and name a branch, a tag or a commit of it.",
            )
        changed = self._run(*_DIFF, "--name-only", "--no-renames", base.strip(), "--")
        return [*_names(changed), *self.untracked]

    def uncommitted(self) -> list[str]:
        return _names(self._run(*_DIFF, "--name-only", "--no-renames", "HEAD", "--"))

    def _run(self, *arguments: str) -> str | None:
        return _git(self.root, arguments) if self.is_repository else None

    def _ask(self, *arguments: str) -> str | None:
        """For what changes only with the branch or the index, so need not be asked at each read."""
        return _remembered(self.root, arguments, self._state) if self.is_repository else None

    @cached_property
    def _state(self) -> tuple[object, ...]:
        own = self.root / ".git"
        if pointer := _text(own):  # a worktree or a submodule
            own = self.root / pointer.removeprefix("gitdir:").strip()
        common, head = own / _text(own / "commondir"), _text(own / "HEAD")
        stamped = (own / "index", common / "packed-refs", common / "reftable", own / "reftable")
        branch = _text(common / head.removeprefix("ref:").strip())
        return head, branch, *map(_stamp, stamped)


@lru_cache(512)
def _remembered(root: Path, arguments: tuple[str, ...], state: object) -> str | None:
    return _git(root, arguments)


def _git(root: Path, arguments: tuple[str, ...]) -> str | None:
    """None if it fails, or if there is no git."""
    import subprocess

    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            [*_GIT, *arguments],
            cwd=root,
            env=env | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_TIMEOUT_S,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout)


def _names(output: str | None) -> list[str]:
    return [name for name in (output or "").split("\0") if name]


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except (OSError, ValueError):
        return ""


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size
