"""Takes a purged row's title out of the cells in which Lore has named it for people."""

from lore_notion.cache.file import Cache
from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import PURGED, Row
from lore_notion.model.text import quoted_title
from lore_notion.model.values import Values
from lore_notion.store.store import Store

QUOTING_FIELDS = (Field.PROPOSED_CHANGE, Field.VERDICTS, Field.STATEMENT)


def rows_that_may_quote(cache: Cache, row: Row) -> list[Row]:
    facts = cache.listings.find(Filter(["facts"], labels=[labels.about(row.id)]))
    earlier = filter(None, map(cache.rows.get, row.members(Field.SUPERSEDES)))
    found = (*cache.rows.linking_to(row.id), *earlier, *facts)
    return [
        *{o.key: o for o in found if o.key != row.key and o.local.keys() & QUOTING_FIELDS}.values()
    ]


def erase_quoted_titles(store: Store, row: Row) -> None:
    """In their history too. Call it before the row's own history is erased."""
    cache, name = store.cache, row.record.title
    earlier = (change.after.get(name) for change in cache.journal.of_row(row.key))
    titles = {quoted_title(title) for title in (row.title, *earlier) if title}

    def without(values: Values) -> Values:
        erased = dict(values)
        for field in (field for field in QUOTING_FIELDS if values.get(field)):
            for title in titles:
                erased[field] = erased[field].replace(title, quoted_title(PURGED))
        return erased

    for other in rows_that_may_quote(cache, row):
        for change in cache.journal.of_row(other.key):
            cache.journal.rewrite(change.id, without(change.before), without(change.after))
        store.requeue(cache.rows.put(other.patched(without(other.local)), other))
