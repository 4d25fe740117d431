"""Backing the mirror up, and seeding a new machine from a teammate's."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lore_notion.admin import snapshots
from lore_notion.cache.seed import is_seed
from lore_notion.migrations import run
from lore_notion.model.errors import InvalidInput, LoreError, Misuse
from lore_notion.model.progress import BodyDue
from lore_notion.model.text import count_of
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.runtime.session import Machine, VaultSession
from lore_notion.runtime.vault import OpenVault


@dataclass(frozen=True, kw_only=True)
class CreateInput:
    path: str = p.path("The file to write.", required=True, cli=p.POSITIONAL)
    full: bool | None = p.flag(
        "Default: shared, but full for a local vault.", None, cli="--full/--shared"
    )
    force: bool = p.flag("Replace the file if it exists.")


class CreateResult(Result):
    path: str
    shared: bool
    rows: int


@operation("snapshot create", mcp=False, admin=True, example={"path": "seed.db"})
def create(session: VaultSession, given: CreateInput) -> Answer[CreateResult]:
    """Write a snapshot, even while the daemon runs.

    A shared one has only pages' text as Notion has it, for seeding a teammate's machine. A full one
    is this machine's backup, with history, pending writes and host-scoped rows. Neither holds a
    token or a session.
    """
    vault, path = session.vault, _file(given.path)
    if path.exists() and not given.force:
        raise InvalidInput(f"{path} exists.", hint="Name another file, or add --force.")
    if path.resolve().parent == vault.folder.resolve():
        raise InvalidInput(f"{path} is among Lore's own files.", hint="Name another folder.")
    is_full = vault.is_local if given.full is None else given.full
    if is_full:
        snapshots.back_up(vault, path)
        count = sum(vault.cache.rows.counts().values())
        headline = (
            f"Saved a backup of {count_of(count, 'row')} to {path}. It includes private rows."
        )
    else:
        count = snapshots.share(vault, path)
        pages = count_of(count, "page")
        headline = f"Wrote the text of {pages} to {path}. For a backup, add --full."
        if left := vault.cache.pages.bodies_due(BodyDue.SAME_MINUTE):
            session.warn(
                f"It leaves out {count_of(left, 'page')}, unread or only just edited. "
                "To include them, wait a minute, run `lore sync`, and create it again."
            )
    return Answer(headline, {"path": str(path), "shared": not is_full, "rows": count})


@dataclass(frozen=True, kw_only=True)
class RestoreInput:
    path: str = p.path("A snapshot.", required=True, cli=p.POSITIONAL)
    force: bool = p.flag("Replace a cache that has unsynced work.")


class RestoreResult(Result):
    shared: bool
    bodies: int
    bodiesToRead: int
    replaced: str | None  # where the cache that a backup replaced is kept


@operation("snapshot restore", writes=True, mcp=False, admin=True, example={"path": "seed.db"})
def restore(machine: Machine, given: RestoreInput) -> Answer[RestoreResult]:
    """Seed this machine from a shared snapshot, or put a backup in its cache's place.

    Seeding lists the vault with this machine's own token, and takes the text of those pages alone.
    """
    path, settings = _file(given.path), machine.settings
    shared, taken, warnings = is_seed(path), 0, []
    kept = None if shared else snapshots.restore_backup(settings, path, force=given.force)
    with OpenVault(settings) as vault, machine.frontend.sync_progress(vault) as tick:
        if shared:
            taken = snapshots.seed_from(vault, path, tick)
        else:
            with suppress(LoreError):  # the next sync does as well
                run.refresh(vault, tick)
            if parked := vault.cache.outbox.counts()[1]:
                warnings.append(
                    f"The backup's pending work is parked ({count_of(parked, 'row')}). "
                    "`lore sync parked` lists it, to retry or discard."
                )
        left = vault.cache.pages.bodies_due(BodyDue.FIRST)
    if shared:
        more = f" The next sync reads {left:,} more." if left else ""
        headline = f"Loaded the text of {count_of(taken, 'page')}.{more}"
    else:
        more = f" The cache that it replaced is {kept}." if kept else ""
        headline = f"Restored the backup.{more}"
    data: RestoreResult = {
        "shared": shared,
        "bodies": taken,
        "bodiesToRead": left,
        "replaced": str(kept) if kept else None,
    }
    return Answer(headline, data, warnings=warnings)


def _file(name: str) -> Path:
    if (path := Path(name)).is_dir():
        raise Misuse(f"{path} is a folder.", hint="Name a file.")
    return path
