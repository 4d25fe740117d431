"""The names in Notion's export: which files are pages, tables and attachments."""

import posixpath
import re
from collections.abc import Collection

from lore_notion.importer.notes import name_of
from lore_notion.importer.records import page_id_in

# The column in which a table of the HTML export gives the address of each row's page.
PAGE_COLUMN = "(Notion page)"
# Where paths would be too long, Notion keeps only a few digits of an id.
SHORT_ID = re.compile(r" (?:[0-9a-f]{4,8}|[0-9a-f]{4}-[0-9a-f]{4})$")

# One that is not a year, a date or a word.
_CLEAR_SHORT_ID = re.compile(r" (?:[0-9a-f]{5}|(?=\S*\d)(?=\S*[a-f])[0-9a-f-]{4,9})$")


def stem_of(path: str) -> str:
    return posixpath.splitext(path)[0].removesuffix("_all")


def has_short_id(path: str) -> bool:
    return path.endswith((".md", ".html", ".csv")) and bool(_CLEAR_SHORT_ID.search(stem_of(path)))


def folders_of(path: str) -> list[str]:
    """Where a page's or a database's contents may be: under its id, part of its id, or no id."""
    bare, page_id = posixpath.join(posixpath.dirname(path), name_of(path)), page_id_in(path)
    return [stem_of(path), *([f"{bare} {page_id[:4]}-{page_id[-4:]}"] if page_id else []), bare]


def attachments(names: Collection[str]) -> set[str]:
    """The files that were uploaded to a page. They are in its folder, and have no id."""
    pages = (name for name in names if name.endswith((".md", ".html")) and page_id_in(name))
    folders = {folder for page in pages for folder in folders_of(page)}
    parents = {posixpath.dirname(name) for name in names}
    return {
        name
        for name in names
        if posixpath.dirname(name) in folders and not (page_id_in(name) or has_short_id(name))
        if not (SHORT_ID.search(stem_of(name)) and stem_of(name) in parents)
    }
