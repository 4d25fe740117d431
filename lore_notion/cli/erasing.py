"""`lore purge` and `lore forget`."""

import shutil
import sys
from contextlib import suppress

import click

from lore_notion.admin.purge_traces import traces_of
from lore_notion.admin.snapshots import only_here
from lore_notion.cache.file import CACHE_FILE
from lore_notion.cli.common import finish_write, open_vault
from lore_notion.cli.output import say, warn
from lore_notion.document.read import parse
from lore_notion.document.tree import walk
from lore_notion.model import labels
from lore_notion.model.errors import CacheDamaged, InvalidInput
from lore_notion.model.filter import Filter
from lore_notion.model.ids import page_url
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line, printable
from lore_notion.runtime.linked_vaults import pending_promotions
from lore_notion.runtime.locks import running_daemon, syncer_lock
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import load_settings
from lore_notion.store.erase import purge, scrub_if_due
from lore_notion.store.restore import originals_of

_yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")


@click.command("purge")
@click.argument("row_id", metavar="ID")
@_yes_option
def purge_command(row_id: str, yes: bool) -> None:
    """Erase a row's text for good: in Notion, here, and on other machines as they sync.

    It is for a leaked secret, and cannot be undone. The page stays, empty, as the sign that tells
    other machines to erase theirs. Facts and digests that quote the row go with it. It
    names the other rows that may hold the secret, for you to purge too.

    \b
    Example:
      lore purge 1a2b3c4d-5e6f-4071-8293-a4b5c6d7e8f9
    """
    with open_vault() as vault:
        row = vault.store.require(row_id)
        _confirm(f"Erase the {one_line(row.label)} for good?", yes)
        quoting = _rows_quoting(vault, row)
        traces = traces_of(vault.cache, row, quoting)
        with vault.cache.transaction():
            erased = [purge(vault.store, r.id, vault.cause("lore purge")) for r in (row, *quoting)]
        finish_write(vault, [gone.key for gone in erased])
        if not scrub_if_due(vault.store):
            warn("Another program is reading the cache. The next sync clears its last traces.")
        originals = [lost for lost in originals_of(vault.store, row) if not lost.purged]
        kept = sorted(path.name for path in vault.folder.glob(f"{CACHE_FILE}.*"))
    say(
        f"Purged {row.id}"
        + (f", and {count_of(len(quoting), 'row')} made from it." if quoting else ".")
    )
    say("Treat a leaked secret as known, and replace it. The text may remain in:")
    if row.hidden:
        say("- the page itself, which this token cannot see; it is blanked if it is shared again")
    if row.base is not None:
        say(f"- Notion's page history and comments: {page_url(row.id)}")
        say("- other machines, until they next sync")
    for lost in originals:
        say(f"- the page that it was restored from: run `lore purge {lost.id}` on each machine")
    for trace in traces:  # by id alone, as a title may be the secret
        noun = COLLECTIONS[trace.row.collection].noun
        say(f"- the {noun} {trace.row.id}: {trace.why}; `lore purge {trace.row.id}` erases it")
    say("- other rows that quote it (`lore search` finds some), and the names of tags")
    say("- exports, snapshots, promoted copies, .lore.md files, and assistants' saved sessions")
    if kept:
        say(f"- damaged caches that were kept in {vault.folder}: {', '.join(kept)}")


def _rows_quoting(vault: OpenVault, row: Row) -> list[Row]:
    """The facts and digests that Lore made from its text."""
    if not row.record.has_body:
        return []
    cache = vault.cache
    titles = {c.after.get("Title") or row.title for c in cache.journal.of_row(row.key)} | {
        row.title
    }
    named = cache.listings.find(Filter(["facts"], labels=[*map(labels.about, titles)]))
    facts = {fact.key: fact for fact in (*named, *cache.rows.linking_to(row.id, "Source"))}
    made = [f for f in facts.values() if f.local.get("Predicate") in ("mentions", "conflicts_with")]
    digests = cache.listings.find(Filter(["memories"], labels=[labels.DIGEST]))
    starts = [one_line(title, 160).rstrip(".") for title in titles]
    return made + [
        digest
        for digest in digests
        if digest.key != row.key
        if any(
            b.plain == s or b.plain.startswith((f"{s}:", f"{s},"))
            for b in walk(parse(digest.body))
            for s in starts
        )
    ]


@click.command("forget")
@click.option("--force", is_flag=True, help="Even if that loses what is only on this machine.")
@_yes_option
def forget_command(force: bool, yes: bool) -> None:
    """Erase this machine's copy of the vault, with its journal and logs. Notion is untouched.

    It refuses while anything is only here: pending writes, conflicts, host-scoped rows, or
    values that have no column in Notion.

    \b
    Example:
      lore forget
    """
    settings = load_settings()
    folder = settings.vault_folder
    if not folder.is_dir():
        say("This machine holds no copy of the vault.")
        return
    with syncer_lock(folder).if_free(1) as free:
        if not free or running_daemon(folder):
            raise InvalidInput(
                "Another process is serving this vault.",
                hint="Stop the daemon and any `lore mcp`, then try again.",
            )
        _confirm(f"Erase {folder}?", yes)
        try:
            with OpenVault(settings) as vault:
                waiting = pending_promotions(vault)
                lost = only_here(vault) + [count_of(waiting, "pending promotion")] * bool(waiting)
        except CacheDamaged:
            lost = ["whatever was pending in its damaged cache"]
        if lost and not force:
            raise InvalidInput(
                f"That would lose {' and '.join(lost)}.",
                hint="Run `lore sync` and `lore sync conflicts` first, or add --force.",
            )
        for path in folder.iterdir():
            if path.suffix != ".lock":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    with suppress(OSError):  # another process may have taken a lock since
        shutil.rmtree(folder)
    say(f"Erased {folder}." + " `lore sync` makes a new copy." * bool(settings.vault.page_id))


def _confirm(question: str, yes: bool) -> None:
    if not yes and sys.stdin.isatty() and sys.stdout.isatty():
        click.confirm(printable(question), abort=True, err=True)
