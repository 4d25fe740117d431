"""`lore snapshot`."""

from contextlib import suppress
from pathlib import Path

import click

from lore_notion.admin import snapshots
from lore_notion.cache.seed import is_seed
from lore_notion.cli.common import open_vault, sync_progress
from lore_notion.cli.output import json_option, say, say_json, warn
from lore_notion.migrations import run
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.model.progress import BodyDue
from lore_notion.model.text import count_of
from lore_notion.settings.load import load_settings

_path_argument = click.argument("path", type=click.Path(dir_okay=False, path_type=Path))


@click.group("snapshot")
def snapshot_command() -> None:
    """Back this machine's mirror up, or spare a new machine its hour of reading."""


@snapshot_command.command("create")
@_path_argument
@click.option("--full/--shared", default=None, help="Default: shared, but for a local vault.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@json_option
def create_command(path: Path, full: bool | None, force: bool, as_json: bool) -> None:
    """Write a snapshot, even while the daemon runs.

    A shared one has only pages' text as Notion has it, for seeding a teammate's machine. A full one
    is this machine's backup, with history, pending writes and host-scoped rows. Neither holds a
    token or a session.

    \b
    Example:
      lore snapshot create seed.db
    """
    if path.exists() and not force:
        raise InvalidInput(f"{path} exists.", hint="Name another file, or add --force.")
    with open_vault() as vault:
        if path.resolve().parent == vault.folder.resolve():
            raise InvalidInput(f"{path} is among Lore's own files.", hint="Name another folder.")
        if full := vault.is_local if full is None else full:
            snapshots.back_up(vault, path)
            count = sum(vault.cache.rows.counts().values())
        else:
            count = snapshots.share(vault, path)
            if left := vault.cache.pages.bodies_due(BodyDue.SAME_MINUTE):
                fresh = f"It leaves out {count_of(left, 'page')}, unread or only just edited."
                warn(f"{fresh} To have them too, sync in a minute and make it again.")
    if as_json:
        say_json({"path": str(path), "shared": not full, "rows": count})
    elif full:
        say(f"Backed {count_of(count, 'row')} up in {path}. It holds private rows too.")
    else:
        say(f"Wrote the text of {count_of(count, 'page')} to {path}. For a backup, add --full.")


@snapshot_command.command("restore")
@_path_argument
@click.option("--force", is_flag=True, help="Replace a cache that has unsynced work.")
@json_option
def restore_command(path: Path, force: bool, as_json: bool) -> None:
    """Seed this machine from a shared snapshot, or put a backup in its cache's place.

    Seeding lists the vault with this machine's own token, and takes the text of those pages alone.

    \b
    Example:
      lore snapshot restore seed.db
    """
    shared, taken = is_seed(path), 0
    kept = None if shared else snapshots.restore_backup(load_settings(), path, force=force)
    with open_vault() as vault, sync_progress(vault) as tick:
        if shared:
            taken = snapshots.seed_from(vault, path, tick)
        else:
            with suppress(LoreError):  # the next sync does as well
                run.refresh(vault, tick)
            if parked := vault.cache.outbox.counts()[1]:
                held = f"The backup's pending work is parked ({count_of(parked, 'row')})."
                warn(f"{held} `lore sync parked` lists it, to retry or discard.")
        left = vault.cache.pages.bodies_due(BodyDue.FIRST)
    if as_json:
        say_json(
            {
                "shared": shared,
                "bodies": taken,
                "bodiesToRead": left,
                "replaced": kept and str(kept),
            }
        )
    elif shared:
        more = f" The next sync reads {left:,} more." * bool(left)
        say(f"Took the text of {count_of(taken, 'page')}.{more}")
    else:
        say("Restored the backup." + f" The cache that it replaced is {kept}." * bool(kept))
