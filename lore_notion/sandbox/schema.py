"""Changes to a data source's columns. They stamp the data source and never a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lore_notion.sandbox import cells
from lore_notion.sandbox.errors import Json
from lore_notion.sandbox.model import TITLE, Column, Links, Option, Page, Source
from lore_notion.sandbox.workspace import Workspace

STATUS_GROUPS = {"To-do": "gray", "In progress": "blue", "Complete": "green"}

_DEFAULT_STATUSES = {"Not started": "default", "In progress": "blue", "Done": "green"}
_DEFAULT_SETTINGS: dict[str, Json] = {
    "number": {"format": "number"},
    "formula": {"expression": ""},
    "unique_id": {"prefix": None},
    "rollup": {"function": "count"},
}


@dataclass(slots=True)
class Design:
    """What a column is to become. Options of None leave those that it has."""

    type: str
    settings: Json = field(default_factory=dict)
    options: list[Option] | None = None
    target: Source | None = None
    two_way: bool = False
    partner_name: str = ""
    description: str | None = None
    option_descriptions: dict[Option, str | None] = field(default_factory=dict)


def add_column(space: Workspace, source: Source, name: str, design: Design) -> Column:
    column_id = TITLE if design.type == "title" else space.new_column_id()
    column = source.columns[column_id] = Column(column_id, name, design.type, source)
    redesign(space, column, design)
    if design.type == "unique_id":
        for number, page in enumerate(_rows(source), start=1):
            page.cells[column_id] = number
    return column


def delete_column(column: Column) -> None:
    """The other side of a two-way relation stays, as a one-way one."""
    _part(column)
    del column.source.columns[column.id]


def redesign(space: Workspace, column: Column, design: Design) -> None:
    changed = (column.type, column.target or design.target) != (design.type, design.target)
    before = _take_cells(column) if changed else {}
    if changed or not design.two_way:
        _part(column)
    if changed:
        column.settings = {}
    column.type, column.target = design.type, design.target
    column.description = design.description
    for option, description in design.option_descriptions.items():
        option.description = description
    column.settings = _DEFAULT_SETTINGS.get(design.type, {}) | column.settings | design.settings
    if design.type == "status":
        _set_statuses(space, column, design.options)
    elif design.options is not None:
        _set_options(column, design.options)
    for page, value in before.items():
        if design.type != "relation":
            converted = cells.convert(space, column, value)
            for version in _versions(page):
                cells.write(space, version, column, converted)
    if design.two_way and not column.partner:
        _pair(space, column, design.partner_name)


def rename_option(column: Column, option: Option, name: str) -> None:
    option.name = name
    column.options = {each.name.casefold(): each for each in column.options.values()}


def _rows(source: Source) -> list[Page]:
    return [page for page in source.rows() if page.parent is source]


def _versions(page: Page | None) -> Iterator[Page]:
    while page:
        yield page
        page = page.past


def _take_cells(column: Column) -> dict[Page, object]:
    """Empty a column in every version of every row, since its old form would be misread."""
    values = {page: cells.read_plain(page, column) for page in _rows(column.source)}
    for page in column.source.rows():
        for version in _versions(page):
            version.cells.pop(column.id, None)
    return {page: value for page, value in values.items() if value is not None}


def _set_options(column: Column, options: Sequence[Option]) -> None:
    for option in column.options.values():
        option.listed = False
    column.options = {option.name.casefold(): option for option in options}
    for option in options:
        option.listed = True


def _set_statuses(space: Workspace, column: Column, options: list[Option] | None) -> None:
    options = options or list(column.options.values())
    options = options or [Option(space.new_id(), *pair) for pair in _DEFAULT_STATUSES.items()]
    first, middle, last = STATUS_GROUPS
    for option in options:
        by_place = first if option is options[0] else last if option is options[-1] else middle
        option.group = option.group or by_place
    _set_options(column, options)
    column.settings.setdefault("group_ids", {name: space.new_id() for name in STATUS_GROUPS})


def _part(column: Column) -> None:
    if column.partner:
        column.partner.partner = None
    column.partner = None


def _pair(space: Workspace, column: Column, name: str) -> None:
    source, target = column.source, column.target
    assert target is not None
    name = wanted = name or f"Related to {source.database.title} ({column.name})"
    copies = 0
    while target.column(name):
        copies += 1
        name = f"{wanted} {copies}"
    partner = add_column(space, target, name, Design("relation", target=source))
    column.partner, partner.partner = partner, column
    for page in _rows(source):
        for other in cells.related(page, column):
            other.cells.setdefault(partner.id, Links()).added[page] = space.now
