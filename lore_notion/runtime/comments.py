"""Finds the comments in which Lore has quoted a row."""

from contextlib import closing, suppress

from lore_notion.model.errors import LoreError
from lore_notion.model.row import Row
from lore_notion.notion.comments import open_comments
from lore_notion.runtime.connect import connect
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync.comment_text import OPENING
from lore_notion.sync.comments import posted_on


def comments_quoting(vault: OpenVault, row: Row, *, ask_notion: bool) -> list[str]:
    """This machine's, resolved or not, and any other machine's that Notion will list."""
    found = posted_on(vault.cache, row.id)
    if ask_notion:
        with suppress(LoreError):  # a purge names the page's comments as a whole too
            runner = connect(vault.settings, clock=vault.clock, transport=vault.transport)
            with closing(runner.gateway):
                held = runner.run(open_comments(row.id))
            found += [comment.id for comment in held if comment.text.startswith(OPENING)]
    return list(dict.fromkeys(found))
