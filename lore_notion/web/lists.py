"""Paging and filters. Both are kept in a page's address, so that it can be shared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.projects import all_projects, require_project
from lore_notion.web.common import Given

T = TypeVar("T")

PAGE_SIZE = 25

_AUTHORS_FROM_ROWS = 100


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: Sequence[T]
    total: int
    number: int  # from 1
    size: int
    key: str = "page"  # its number's name in the address

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size

    @property
    def last_number(self) -> int:
        return max(1, -(-self.total // self.size))


class Choice(NamedTuple):
    """One control of a list's filter form."""

    key: str
    options: Sequence[str]
    is_open: bool = False  # the options are only suggestions


def empty_page(total: int, given: Given, size: int = PAGE_SIZE, key: str = "page") -> Page[T]:
    """A number past the end gives the last page, as a list may have shrunk since."""
    asked = given.get(key) or "1"
    if not (asked.isascii() and asked.isdecimal() and len(asked) < 10):
        raise InvalidInput("That is not the number of a page.", hint="Use the list's own links.")
    page: Page[T] = Page((), total, 1, size, key)
    return replace(page, number=min(max(1, int(asked)), page.last_number))


def paged(items: Sequence[T], given: Given, size: int = PAGE_SIZE, key: str = "page") -> Page[T]:
    page: Page[T] = empty_page(len(items), given, size, key)
    return replace(page, items=items[page.first : page.first + size])


def page_of_rows(
    session: VaultSession,
    keys: Sequence[int],
    given: Given,
    size: int = PAGE_SIZE,
    key: str = "page",
) -> Page[Row]:
    page = paged(keys, given, size, key)
    return Page([*session.cache.rows.each_at(page.items)], page.total, page.number, size, key)


def keys_matching(session: VaultSession, wanted: Filter, containing: str = "") -> Sequence[int]:
    """Last edited first."""
    cache = session.cache
    return cache.reuse(
        ("keys", wanted, containing), lambda: cache.listings.keys_by_time(wanted, containing)
    )


def filtered(session: VaultSession, collection: str, given: Given) -> Filter:
    """The collection's live rows that pass the filters in the address."""
    cells: dict[str, list[str]] = {
        name: [given[key]] for key, name in _fields(collection).items() if given.get(key)
    }
    linked = [given["links"]] if given.get("links") else None
    if given.get("project") and Field.PROJECT in COLLECTIONS[collection].record.fields:
        if linked:
            cells[Field.PROJECT] = project_ids(session, given)
        linked = linked or project_ids(session, given)
    return Filter([collection], any_of=cells, links_to=linked)


def passing(session: VaultSession, rows: Sequence[Row], given: Given) -> list[Row]:
    """The same filters, for rows that have been read already."""
    projects = set(project_ids(session, given))

    def passes(row: Row) -> bool:
        cells = {key: row.text(name) for key, name in _fields(row.collection).items()}
        cells.setdefault("kind", row.kind if row.record.has_body else "")
        is_in_project = not projects or not projects.isdisjoint(row.members(Field.PROJECT))
        return is_in_project and all(given.get(key) in (None, "", cells.get(key)) for key in _KEYS)

    is_filtered = projects or any(map(given.get, _KEYS))
    return [*filter(passes, rows)] if is_filtered else [*rows]


def project_ids(session: VaultSession, given: Given) -> list[str]:
    if not (name := given.get("project")):
        return []
    return require_project(session.cache, name).ids


def project_choice(session: VaultSession) -> Choice:
    def names() -> list[str]:
        return sorted(
            {row.title for row in all_projects(session.cache) if row.title}, key=str.lower
        )

    return Choice("project", session.cache.reuse(("project names",), names))


def choices_for(session: VaultSession, collection: str) -> list[Choice]:
    fields = COLLECTIONS[collection].record.fields
    found = [project_choice(session)] if Field.PROJECT in fields else []
    for key, name in _fields(collection).items():
        options = [each for each in fields[name].options if each not in ("task", "decision")]
        found.append(Choice(key, options or _authors(session, collection), is_open=not options))
    return found


_KEYS = ("kind", "status", "author")


def _fields(collection: str) -> dict[str, Field]:
    """The field behind each filter."""
    spec = COLLECTIONS[collection]
    names = {
        "kind": Field.PREDICATE if collection == "facts" else Field.KIND,
        "status": Field.TASK_STATE if collection == "tasks" else Field.STATUS,
        "author": Field.AUTHOR,
    }
    return {
        key: name
        for key, name in names.items()
        if name in spec.record.fields and not (key == "kind" and spec.kind)
    }


def _authors(session: VaultSession, collection: str) -> list[str]:
    def of_latest_rows() -> list[str]:
        rows = session.cache.listings.find(Filter([collection]), _AUTHORS_FROM_ROWS)
        return sorted({row.text(Field.AUTHOR) for row in rows} - {""}, key=str.lower)

    return session.cache.reuse(("authors", collection), of_latest_rows)
