"""Gives a body that was pending in a cache of format 1 its stored form, before its first merge.

Format 1 kept such a body as it was typed, and kept its base in whichever version Notion returned.
"""

from dataclasses import replace

from lore_notion.document.stored import from_notion, from_typed
from lore_notion.document.tree import TooDeep, Version, unsigned
from lore_notion.model.change import Cause, Origin
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.values import patched
from lore_notion.notion.pages import Body
from lore_notion.store.store import Store


def upgraded_body(store: Store, row: Row, page: Body | None = None) -> Row:
    """Inside a transaction. `page` is the body as it was just read, if the row has a page."""
    if not store.cache.bodies.take_typed(row.key):
        return row
    base, new = (row.base or {}).get(BODY, ""), row
    if (
        page
        and row.base
        and page.text != page.returned
        and unsigned(page.returned) == unsigned(base)
    ):
        new = replace(row, base=patched(row.base, {BODY: page.text}))
        text = from_notion(row.body, Version.V2)
    else:
        try:
            text = from_typed(row.body, base)
        except TooDeep:
            return row  # what lies too deep reads as an unknown block, and is kept as a conflict
    cause = Cause(Origin.SYNC, store.clock.now(), reason="as Notion keeps it")
    return store.save(new.patched({BODY: text}), row, cause)
