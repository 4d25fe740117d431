"""Pushes a row's body, one passage to a request, and sets aside what cannot be sent safely."""

from lore_notion.cache.state_keys import Notice
from lore_notion.document.compare import is_rendering
from lore_notion.document.edit import (
    BodyEdit,
    edit_for,
    first_change,
    opening,
    resends_mention,
    version_for,
)
from lore_notion.document.fixed import with_filled_columns, with_fixed
from lore_notion.document.merge import merge_blocks
from lore_notion.document.passage import Passage, passages_between
from lore_notion.document.read import parse
from lore_notion.document.stored import as_text
from lore_notion.document.tree import Blocks, Version
from lore_notion.document.write import write
from lore_notion.model.change import Cause, Origin
from lore_notion.model.outgoing import SendKind, SendRecord
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.notion import writes
from lore_notion.notion.pages import Body
from lore_notion.sync.context import Context
from lore_notion.sync.pull_merge import PullMerger
from lore_notion.sync.send import Sender

TRUNCATED = "Notion shows only a part of this page, so its text can be added to but not changed"
FIXED = "only Notion can add, change or move an upload, a sub-page, or a synced or unknown block"
PREVIEW = "writing this passage would turn its link preview into a plain link"
NO_ANCHOR = "Notion cannot be told where this passage is without resending the blocks around it"


class BodyPusher:
    """Callers hold a transaction."""

    def __init__(self, context: Context, merger: PullMerger, sender: Sender) -> None:
        self._context = context
        self._merger = merger
        self._sender = sender

    def version_for(self, row: Row) -> Version:
        return version_for(parse(_base(row)), parse(row.body), self._context.markdown_version)

    def opening(self, body: str) -> tuple[str, Version]:
        """As much of a new row's body as goes with its create, and the version to send it in."""
        blocks = opening(parse(body))
        return as_text(blocks, body), version_for((), blocks, self._context.markdown_version)

    def next_send(self, row: Row, body: Body) -> SendRecord | None:
        """`body` is the page as it was just read, and is the row's base."""
        if self.version_for(row) is Version.V2 and body.version is Version.V1:
            return None  # the row changed during the read, so the next push reads it in v2
        base = _base(row)
        held, edit = parse(base), None
        wanted = self._without_fixed_changes(row, held)
        if body.truncated:
            changes = passages_between(held, wanted)
            wanted = self._set_aside(
                row, changes, [p for p in changes if not _appends(p, held)], TRUNCATED
            )
        while not (is_rendering(wanted, held) or (edit := _edit(body, held, wanted))):
            changes = passages_between(held, wanted)
            reason = PREVIEW if changes and resends_mention(held, changes[0]) else NO_ANCHOR
            wanted = self._set_aside(row, changes, changes[:1], reason)
        row = self._save(row, as_text(wanted, row.body) if edit else base)
        if edit is None:
            return None
        payload = {"request": writes.body_payload(edit, body.version), "added": write(edit.added)}
        return self._sender.record(
            row, SendKind.BODY, {BODY: as_text(edit.expected, row.body)}, payload
        )

    def _without_fixed_changes(self, row: Row, held: Blocks) -> Blocks:
        local = with_filled_columns(parse(row.body))
        wanted = with_fixed(held, local)
        changes = passages_between(wanted, local) if wanted != local else []
        self._merger.keep_passages(row, write(wanted), [p for p in changes if p.ours], FIXED)
        if any(not passage.ours for passage in changes):
            self._context.notice(
                Notice.FIXED_BLOCKS.of(row.id),
                f"The {row.label} keeps an upload, a sub-page, or a synced or unknown block that "
                "its new text left out. Remove it in Notion if it should go.",
            )
        return wanted

    def _set_aside(
        self, row: Row, changes: list[Passage], unsendable: list[Passage], reason: str
    ) -> Blocks:
        """Keeps some changes as conflicts, and returns the base with only the others made."""
        self._merger.keep_passages(row, _base(row), unsendable, reason)
        blocks, aside = parse(_base(row)), set(map(id, unsendable))
        for passage in reversed(changes):
            if id(passage) not in aside:
                blocks = passage.replaced(blocks, passage.ours)
        return blocks

    def _save(self, row: Row, text: str) -> Row:
        if text == row.body:
            return row
        cause = Cause(Origin.SYNC, self._context.clock.now(), reason="as Notion keeps it")
        return self._context.store.save(row.patched({BODY: text}), row, cause)


def _base(row: Row) -> str:
    return str((row.base or {}).get(BODY, ""))


def _appends(passage: Passage, held: Blocks) -> bool:
    return not passage.path and passage.start == len(held)


def _edit(body: Body, held: Blocks, wanted: Blocks) -> BodyEdit | None:
    returned = parse(body.returned, body.version)
    if returned != held:  # the stored form lacks something of the page, which is no edit of ours
        wanted = merge_blocks(held, wanted, returned, ours_win=True).blocks
    change = first_change(returned, wanted)
    return edit_for(body.returned, body.version, change) if change else None
