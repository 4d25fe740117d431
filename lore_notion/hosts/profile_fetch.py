"""Reads the files of a profile's source, within limits.

A repository is never checked out. Its files are read from git's objects, so no hook, filter or
submodule can run.
"""

import io
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from lore_notion.hosts.profile_source import PROTOCOLS, GitSource
from lore_notion.model.errors import InvalidInput
from lore_notion.model.secrets import redacted
from lore_notion.model.text import one_line
from lore_notion.settings.profile_reading import symbolic_link

Files = dict[str, bytes | None]  # by path inside the source; None for what is no plain file

_MOST_FILES = 1_000
_MOST_MB = 10
_MOST_FETCHED_MB = 50
_MB = 1024 * 1024
_PATIENCE_S = 300
# Inside a git hook, these name the caller's repository.
_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_NAMESPACE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"),
    *("GIT_SHALLOW_FILE", "GIT_DEFAULT_HASH"),
)


def files_of_folder(folder: Path) -> Files:
    files: Files = {}
    size = 0
    for count, path in enumerate(_walk(folder), 1):
        if path.is_symlink():
            raise symbolic_link(path)
        size += path.stat().st_size if path.is_file() else 0
        _check_size(folder, count, size)
        if not path.is_dir():
            name = path.relative_to(folder).as_posix()
            files[name] = path.read_bytes() if path.is_file() else None
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (Path(parent, name) for name in (*folders, *names) if name != ".git")


def files_of_commit(source: GitSource) -> Files:
    with TemporaryDirectory(prefix="lore-git-", ignore_cleanup_errors=True) as scratch:
        git = _Git(Path(scratch), source)
        git.run("init", "--quiet", "--bare", "--template=")
        shallow = ("--depth=1", "--no-tags", "--no-recurse-submodules")
        git.run("fetch", "--quiet", *shallow, "--", source.url, source.commit)
        listing = git.run("ls-tree", "-r", "-l", "-z", f"{source.commit}^{{commit}}")
        entries = listing.split(b"\0")[:-1]
        files: Files = {}
        blobs, total = {}, 0
        for entry in entries:
            about, _, name = entry.decode(errors="replace").partition("\t")
            mode, kind, object_id, size = about.split()
            _check_entry(source, name, mode)
            total += int(size) if size.isdigit() else 0
            _check_size(source, len(entries), total)
            files[name] = None
            if kind == "blob":
                blobs[name] = object_id
        stream = io.BytesIO(git.run("cat-file", "--batch", lines=[*blobs.values()]))
    for name in blobs:
        *_, length = stream.readline().split()
        if not length.isdigit():
            raise InvalidInput(f"{source} lacks a file's content.", hint="Check the repository.")
        files[name] = stream.read(int(length) + 1)[:-1]
    return files


def _check_entry(source: GitSource, name: str, mode: str) -> None:
    if mode == "120000":
        raise InvalidInput(
            f"{source} has a symbolic link, {one_line(name, 80)}, which a profile may not have.",
            hint="Commit the file itself.",
        )
    parts = name.replace("\\", "/").split("/")
    if {"", ".", ".."} & {*parts} or Path(name).drive:
        raise InvalidInput(
            f'{source} has a path that leaves its folder: "{one_line(name, 80)}".',
            hint="Do not install it.",
        )


def _check_size(source: object, count: int, size: int) -> None:
    if count > _MOST_FILES or size > _MOST_MB * _MB:
        raise _too_large(source)


def _too_large(source: object) -> InvalidInput:
    return InvalidInput(
        f"{source} is over the limit of {_MOST_FILES:,} files and {_MOST_MB} MB.",
        hint="Give the profile a folder or a repository of its own.",
    )


class _Git:
    """Git, in a bare repository that is thrown away."""

    def __init__(self, scratch: Path, source: GitSource) -> None:
        self._scratch, self._source = scratch, source
        self._env = {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}
        self._env |= {"GIT_DIR": str(scratch / "git"), "GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)}

    def run(self, *arguments: str, lines: Sequence[str] = ()) -> bytes:
        settings = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false")
        command = ["git", *(word for each in settings for word in ("-c", each)), *arguments]
        # Files, so that one limit on the folder's size covers both the download and the output.
        given, said, errors = (self._scratch / name for name in ("in", "out", "errors"))
        given.write_bytes("".join(f"{line}\n" for line in lines).encode())
        with given.open("rb") as stdin, said.open("wb") as stdout, errors.open("wb") as stderr:
            try:
                process = subprocess.Popen(
                    command, env=self._env, stdin=stdin, stdout=stdout, stderr=stderr
                )
            except FileNotFoundError:
                raise InvalidInput(
                    "git is not installed.", hint="Install it, or give the profile's folder."
                ) from None
        with process:
            try:
                self._wait(process)
            finally:
                process.kill()
        if process.returncode:
            reason = one_line(redacted(errors.read_text("utf-8", "replace")), 300)
            raise InvalidInput(
                f"git could not fetch {self._source} ({reason}).",
                hint="Check the URL, that the commit is pushed, and that `git ls-remote` works.",
            )
        return said.read_bytes()

    def _wait(self, process: "subprocess.Popen[bytes]") -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while process.returncode is None:
            if time.monotonic() > deadline:
                raise InvalidInput(
                    f"git took over {_PATIENCE_S} seconds on {self._source}.",
                    hint="Check the network, and run the command again.",
                )
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
            with suppress(FileNotFoundError):  # git has just renamed a file
                used = sum(path.lstat().st_size for path in self._scratch.rglob("*"))
                if used > _MOST_FETCHED_MB * _MB:
                    raise _too_large(self._source)
