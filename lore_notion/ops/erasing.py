"""Erasing a row's text everywhere, or this machine's whole copy."""

import shutil
from contextlib import suppress
from dataclasses import dataclass

from lore_notion.admin.purge_traces import rows_made_from, traces_of
from lore_notion.admin.snapshots import only_here
from lore_notion.cache.file import CACHE_FILE
from lore_notion.hygiene.dream import records as dream_records
from lore_notion.model.errors import CacheDamaged, InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import page_url
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs
from lore_notion.ops import params as p
from lore_notion.ops.catching_up import pull_dreams
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.runtime.comments import comments_quoting
from lore_notion.runtime.linked_vaults import pending_promotions
from lore_notion.runtime.locks import running_daemon, syncer_lock
from lore_notion.runtime.session import Machine, VaultSession
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings
from lore_notion.store import erase
from lore_notion.store.quoted_titles import rows_that_may_quote
from lore_notion.store.restore import originals_of


@dataclass(frozen=True, kw_only=True)
class AsksFirst:
    yes: bool = p.flag("Do not ask first. Only a terminal asks.", cli="-y --yes")


@dataclass(frozen=True, kw_only=True)
class PurgeInput(AsksFirst):
    id: str = inputs.row_id("The row's id or link.")


class PurgeResult(Result):
    purged: list[str]  # the row's id, then those of the rows made from it
    mayRemainIn: list[str]
    pending: int


@operation("purge", writes=True, mcp=False, admin=True, example={"id": inputs.AN_ID})
def purge(session: VaultSession, given: PurgeInput) -> Answer[PurgeResult]:
    """Erase a row's text for good: in Notion, here, and on other machines as they sync.

    It is for a leaked secret, and cannot be undone. The page stays, empty, as the sign that tells
    other machines to erase theirs. Facts, digests and Dreams' notes that quote the row go with
    it. It names the other rows that may hold the secret, for you to purge too.
    """
    vault, row = session.vault, session.store.require(given.id)
    if not given.yes:
        session.frontend.confirm(f"Erase the {one_line(row.label)} for good?")
    # Another machine's Dream may have quoted the row.
    is_behind = pull_dreams(session)
    row = session.store.require(row.id)
    derived = rows_made_from(vault.cache, row)
    quoting = rows_that_may_quote(vault.cache, row)
    places = _where_it_may_remain(vault, row, derived)
    if is_behind:
        places.append(
            "the records of Dreams that this machine lacks: purge again after `lore sync`"
        )
    with vault.cache.transaction():
        cause = session.cause("lore purge")
        erased = [erase.purge(vault.store, each.id, cause) for each in (row, *derived)]
        ids = {name for each in erased for name in (each.id, each.text(Field.LORE_ID)) if name}
        rewritten = dream_records.erase_notes_on(session, ids)
    pending = session.frontend.push(vault, [each.key for each in (*erased, *rewritten, *quoting)])
    if not erase.scrub_if_due(vault.store):
        session.warn("Another program is reading the cache. The next sync clears its last traces.")
    also = f", and {count_of(len(derived), 'row')} made from it" if derived else ""
    return Answer(
        f"Purged {row.id}{also}.\n"
        "Treat a leaked secret as known, and replace it. The text may remain in:",
        {"purged": [each.id for each in erased], "mayRemainIn": places, "pending": pending},
        "\n".join(f"- {place}" for place in places),
    )


def _where_it_may_remain(vault: OpenVault, row: Row, derived: list[Row]) -> list[str]:
    places = []
    if row.hidden:
        places.append(
            "the page itself, which this token cannot see; it is blanked if it is shared again"
        )
    if row.base is not None:
        places.append(f"Notion's page history and comments: {page_url(row.id)}")
        places += [
            f"the comment {comment_id} that Lore posted on {page_url(page.id)}: delete it in Notion"
            for page in (row, *derived)
            for comment_id in comments_quoting(vault, page, ask_notion=page is row)
        ]
        places.append("other machines, until they next sync")
    places += [
        f"the page that it was restored from: run `lore purge {lost.id}` on each machine"
        for lost in originals_of(vault.store, row)
        if not lost.purged
    ]
    for trace in traces_of(vault.cache, row, derived):  # by id alone, as a title may be the secret
        noun, other = COLLECTIONS[trace.row.collection].noun, trace.row.id
        places.append(f"the {noun} {other}: {trace.why}; `lore purge {other}` erases it")
    places += [
        "other rows that quote it (`lore search` finds some), and the names of tags",
        "exports, snapshots, promoted copies, .lore.md files, and assistants' saved sessions",
    ]
    if kept := sorted(path.name for path in vault.folder.glob(f"{CACHE_FILE}.*")):
        places.append(f"damaged caches that were kept in {vault.folder}: {', '.join(kept)}")
    return places


@dataclass(frozen=True, kw_only=True)
class ForgetInput(AsksFirst):
    force: bool = p.flag("Even if that loses what is only on this machine.")


class ForgetResult(Result):
    erased: str | None  # the folder, if there was one


@operation("forget", writes=True, mcp=False, admin=True, example={})
def forget(machine: Machine, given: ForgetInput) -> Answer[ForgetResult]:
    """Erase this machine's copy of the vault, with its journal and logs. Notion is untouched.

    It refuses while anything is only here: pending writes, conflicts, host-scoped rows, or
    values that have no column in Notion.
    """
    folder = machine.settings.vault_folder
    if not folder.is_dir():
        return Answer("This machine holds no copy of the vault.", {"erased": None})
    with syncer_lock(folder).if_free(1) as free:
        if not free or running_daemon(folder):
            raise InvalidInput(
                "Another process is serving this vault.",
                hint="Stop the daemon and any `lore mcp`, then try again.",
            )
        if not given.yes:
            machine.frontend.confirm(f"Erase {folder}?")
        if not given.force and (lost := _only_on_this_machine(machine.settings)):
            raise InvalidInput(
                f"That would lose {' and '.join(lost)}.",
                hint="Run `lore sync` and `lore sync conflicts` first, or add --force.",
            )
        for path in folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.suffix != ".lock":
                path.unlink()
    with suppress(OSError):  # another process may have taken a lock since
        shutil.rmtree(folder)
    next_step = " `lore sync` makes a new copy." if machine.settings.vault.page_id else ""
    return Answer(f"Erased {folder}.{next_step}", {"erased": str(folder)})


def _only_on_this_machine(settings: Settings) -> list[str]:
    try:
        with OpenVault(settings) as vault:
            lost = only_here(vault)
            if promotions := pending_promotions(vault):
                lost.append(count_of(promotions, "pending promotion"))
            return lost
    except CacheDamaged:
        return ["whatever was pending in its damaged cache"]
