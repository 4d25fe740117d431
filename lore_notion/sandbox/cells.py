"""Reading and writing cells, in their stored form and as plain values.

A cell is stored as: text as `Text`, a choice as an `Option`, several as a tuple of them, people as
a tuple of `User`, a relation as `Links`, a date as `Date`, anything else as its JSON value.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from lore_notion.sandbox import rich
from lore_notion.sandbox.edits import make_blocks
from lore_notion.sandbox.model import (
    NOW,
    Column,
    Links,
    Node,
    Option,
    Page,
    Source,
    plain_text,
)
from lore_notion.sandbox.times import floored, stored_date
from lore_notion.sandbox.workspace import Workspace

TEXTS = frozenset({"title", "rich_text"})
STRINGS = frozenset({"url", "email", "phone_number"})
CHOICES = frozenset({"select", "status"})
STAMPS = frozenset({"created_time", "last_edited_time"})
AUTHORS = frozenset({"created_by", "last_edited_by"})
COMPUTED = STAMPS | AUTHORS | {"formula", "rollup", "unique_id", "button"}
TYPES = (
    TEXTS
    | STRINGS
    | CHOICES
    | COMPUTED
    | {"multi_select", "number", "checkbox", "date", "people", "relation", "files", "place"}
)


def related(page: Page, column: Column, moment: float = NOW) -> Iterator[Page]:
    """The pages that a relation shows: not those in the trash, unshared or moved elsewhere."""
    links: Links | None = page.cells.get(column.id)
    for other in links.seen(moment) if links else ():
        seen = other.seen(moment) or other
        if seen.parent is column.target and not seen.trashed and not other.unshared:
            yield other


def chosen(page: Page, column: Column) -> list[Option]:
    value = page.cells.get(column.id)
    options = (value,) if isinstance(value, Option) else value or ()
    return [option for option in options if option.listed]


def read_plain(page: Page, column: Column, moment: float = NOW) -> Any:
    """A cell as a string, number, boolean or list of strings. None when it is empty."""
    kind, value = column.type, page.cells.get(column.id)
    if kind in TEXTS:
        return plain_text(value) or None
    if kind in CHOICES:
        return next((option.name for option in chosen(page, column)), None)
    if kind == "multi_select":
        return [option.name for option in chosen(page, column)] or None
    if kind == "relation":
        return [other.id for other in related(page, column, moment)] or None
    if kind in STAMPS:
        return floored(page.created if kind == "created_time" else page.edited)
    if kind in AUTHORS:
        return [(page.created_by if kind == "created_by" else page.edited_by).id]
    if value is None:
        return None
    if kind == "people":
        return [user.id for user in value]
    if kind == "files":
        return [file["name"] for file in value]
    return value[0] if kind == "date" else value


def option_named(space: Workspace, column: Column, name: str, color: str = "default") -> Option:
    """An option by name, in any case. A new one joins the column when a cell first holds it."""
    known = column.options.get(name.casefold())
    return known or Option(space.new_id(), name, color, listed=False)


def from_plain(space: Workspace, column: Column, value: Any) -> Any:
    """The stored form of a plain value. Raises ValueError, TypeError or KeyError if it has none."""
    kind = column.type
    if kind in COMPUTED:
        raise ValueError(f'"{column.name}" is computed, so nobody can type in it')
    if value is None or value == "":
        return None
    many = list(value) if isinstance(value, list | tuple) else [value]
    if kind in CHOICES:
        return option_named(space, column, _typed(value, str, column))
    if kind == "multi_select":
        return tuple(option_named(space, column, _typed(name, str, column)) for name in many)
    if kind == "relation":
        return [_typed(space.nodes[page_id], Page, column) for page_id in many]
    if kind == "people":
        return tuple(space.users[user_id] for user_id in many)
    if kind == "files":
        return [{"name": url, "type": "external", "external": {"url": url}} for url in many]
    if kind == "date":
        return stored_date(**value) if isinstance(value, dict) else stored_date(*many)
    if kind in TEXTS and isinstance(value, list):
        return rich.typed(space, (_typed(item, dict, column) for item in value))
    wanted = {"number": int | float, "checkbox": bool, "place": dict}.get(kind, str)
    return _typed(value, wanted, column)


def _typed(value: Any, wanted: Any, column: Column) -> Any:
    if not isinstance(value, wanted):
        raise TypeError(f'the {column.type} column "{column.name}" cannot hold {value!r}')
    return value


def write(space: Workspace, page: Page, column: Column, value: Any) -> None:
    """Replace a cell; a relation is given as a list of pages. The caller has revised the page."""
    if column.type == "relation":
        _relate(space, page, column, value or ())
        return
    if column.type == "multi_select":
        value = tuple(dict.fromkeys(_list_option(column, option) for option in value or ()))
    elif column.type in CHOICES and value:
        value = _list_option(column, value)
    if value or (column.type == "number" and value is not None):
        page.cells[column.id] = value
    else:
        page.cells.pop(column.id, None)


def _list_option(column: Column, option: Option) -> Option:
    listed = column.options.setdefault(option.name.casefold(), option)
    listed.listed = True
    return listed


def _relate(space: Workspace, page: Page, column: Column, others: Iterable[Page]) -> None:
    wanted = dict.fromkeys(others)
    if not wanted and column.id not in page.cells:
        return
    links = _links(page, column)
    for other in [other for other in links.added if other not in wanted]:
        _unlink(space, links, other)
        if column.partner:
            _unlink(space, _links(other, column.partner), page)
    links.added = {other: links.added.get(other, page.since) for other in wanted}
    # Whether a back-link stamps its row is unknown, so it does not.
    for other in wanted if column.partner else ():
        _links(other, column.partner or column).added.setdefault(page, page.since)


def _links(page: Page, column: Column) -> Links:
    links: Links = page.cells.setdefault(column.id, Links())
    return links


def _unlink(space: Workspace, links: Links, page: Page) -> None:
    if page in links.added:
        recent = (link for link in links.removed if link[2] > space.forgotten_before)
        links.removed = (*recent, (page, links.added.pop(page), space.now))


def fill_defaults(page: Page, source: Source) -> None:
    """What a row gets on arrival without anyone typing it."""
    source.rows_ever += 1
    for column in source.columns.values():
        if column.type == "unique_id":
            page.cells[column.id] = source.rows_ever
        elif column.type == "status":
            page.cells.setdefault(column.id, next(iter(column.options.values())))


def convert(space: Workspace, column: Column, value: Any) -> Any:
    """A plain value from a column of another type, as far as this column can hold it."""
    parts = [str(part) for part in value] if isinstance(value, list) else [str(value)]
    if column.type in CHOICES or column.type == "multi_select":
        names = [name.strip() for part in parts for name in part.split(",") if name.strip()]
        value = names if column.type == "multi_select" else next(iter(names), None)
    elif column.type in TEXTS | STRINGS:
        value = ", ".join(parts)
    try:
        return from_plain(space, column, float(parts[0]) if column.type == "number" else value)
    except (ValueError, TypeError, KeyError):
        return None


def move_row(space: Workspace, page: Page, parent: Node | None) -> None:
    """Move a page, keeping its title and each cell whose column has a twin of the same type."""
    kept = {}
    if isinstance(page.parent, Source) and isinstance(parent, Source):
        for column in page.parent.columns.values():
            twin = parent.column(column.name)
            if twin and (twin.type, twin.target) == (column.type, column.target):
                by_name = twin.type in CHOICES | {"multi_select", "relation"}
                value = page.cells.get(column.id)
                kept[twin] = from_plain(space, twin, read_plain(page, column)) if by_name else value
    if parent:
        make_blocks(space, parent)
    space.move(page, parent)
    for twin, value in kept.items():
        write(space, page, twin, value)
    if isinstance(parent, Source):
        fill_defaults(page, parent)
