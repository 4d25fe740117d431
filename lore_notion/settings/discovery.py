"""Finds the `.lore.yaml` that governs a directory. Uses only the standard library."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from lore_notion.model.errors import SettingsError
from lore_notion.settings.variables import path_variable

CONFIG_NAME = ".lore.yaml"


def find_config(cwd: Path, env: Mapping[str, str]) -> Path | None:
    """The file in `LORE_CONFIG_ROOT`, where it then has to be, else the nearest one upwards."""
    if root := path_variable(env, "LORE_CONFIG_ROOT"):
        if not _has_config(root):
            raise SettingsError(
                f"LORE_CONFIG_ROOT is {root}, which has no {CONFIG_NAME}.",
                hint="Correct or unset the variable, or run `lore init` in that folder.",
            )
        return root.resolve() / CONFIG_NAME
    return next((f / CONFIG_NAME for f in _search_order(cwd.resolve()) if _has_config(f)), None)


def checkout_path(cwd: Path, config_root: Path) -> Path | None:
    """Where `cwd` is below the config root. A worktree counts as its main checkout."""
    cwd, config_root = cwd.resolve(), config_root.resolve()
    places = [cwd]
    if linked := _worktree(cwd):
        worktree, main = linked
        if not config_root.is_relative_to(worktree):
            # First, because worktrees are often kept inside the main checkout.
            places.insert(0, main / cwd.relative_to(worktree))
    return next((p.relative_to(config_root) for p in places if p.is_relative_to(config_root)), None)


def lasting_place(cwd: Path) -> Path:
    """`cwd`, or its like in the main checkout: a host may remove a worktree as its session ends."""
    if not (linked := _worktree(cwd)):
        return cwd
    place = linked[1] / cwd.relative_to(linked[0])
    return next(folder for folder in (place, *place.parents) if folder.is_dir())


def _search_order(cwd: Path) -> Iterator[Path]:
    # The file is not committed, so a new worktree has none and borrows its main checkout's.
    if linked := _worktree(cwd):
        worktree, main = linked
        inside = cwd.relative_to(worktree)
        for top in (worktree, main):
            yield from (top / folder for folder in (inside, *inside.parents))
        yield from worktree.parents
        yield from main.parents
    else:
        yield cwd
        yield from cwd.parents


def _has_config(folder: Path) -> bool:
    # Unlike Path.is_file, this does not raise for a folder that we may not enter.
    return os.path.isfile(folder / CONFIG_NAME)  # noqa: PTH113


def _worktree(cwd: Path) -> tuple[Path, Path] | None:
    """The linked worktree around `cwd`, and its main checkout."""
    for folder in (cwd, *cwd.parents):
        try:
            git_dir = folder / _first_line(folder / ".git").removeprefix("gitdir:").strip()
            common = (git_dir / _first_line(git_dir / "commondir")).resolve()
        except (OSError, ValueError):
            continue  # no repository here, an ordinary one, or a submodule
        if common.name == ".git":  # a bare repository has no checkout
            return folder, common.parent
    return None


def _first_line(path: Path) -> str:
    with path.open("rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
