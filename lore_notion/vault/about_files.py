"""What the vault knows about some files of the caller's checkout."""

import posixpath
from collections.abc import Collection
from dataclasses import replace

from lore_notion.model import labels
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.vault.citations import rows_citing
from lore_notion.vault.facts import holds
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.session import Session


def file_names(session: Session, paths: Collection[str], changed_since: str | None) -> set[str]:
    """From the top of the checkout. A file that has been deleted can be asked about too."""
    checkout = session.checkout
    names = set(checkout.changed_since(changed_since)) if changed_since is not None else set()
    for path in paths:
        if (name := checkout.name_of(path)) is None:
            raise InvalidInput(
                f"{one_line(path, 200)} is outside this checkout.",
                hint=f"Name a file or a folder under {checkout.root}.",
            )
        from_top = (
            None if (checkout.root / name).exists() else checkout.name_of(checkout.root / path)
        )
        names |= {name, from_top or name}
    return names


def rows_about(session: Session, wanted: Filter, names: Collection[str]) -> list[Row]:
    """Those that cite the files, then those that a fact ties to them, such as by `affects`."""
    if not names:
        return []
    cache = session.cache
    found = {row.key: row for row in rows_citing(session, wanted, names)}
    spellings = {spelt for name in names for spelt in (name, posixpath.basename(name))}
    # A bare word, such as a folder's name, is too likely to mean something else.
    about = [labels.about(spelt) for spelt in spellings if "." in spelt[1:] or "/" in spelt]
    facts = filter(holds, cache.listings.find(Filter(["facts"], labels=about)))
    keys = {
        row.key
        for fact in facts
        for row in filter(None, map(cache.rows.get, fact.members(Field.SOURCE)))
        # Its citations say better than a mention which file of that name it means.
        if fact.get(Field.PREDICATE) != MENTIONS or Field.CITATIONS not in row.local
    }
    return [*found.values(), *cache.listings.find(replace(wanted, keys=keys))]
