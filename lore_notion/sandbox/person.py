"""Someone at work in Notion's own interface, where the API's limits do not apply."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

from lore_notion.sandbox import cells as cell_store
from lore_notion.sandbox import rich, schema
from lore_notion.sandbox.bodies import Reading
from lore_notion.sandbox.edits import Edit, Writer, make_blocks, set_unparsed
from lore_notion.sandbox.errors import ApiError
from lore_notion.sandbox.markdown.draft import Draft
from lore_notion.sandbox.markdown.read import parse
from lore_notion.sandbox.markdown.syntax import Dialect, is_v2
from lore_notion.sandbox.model import (
    TITLE,
    Column,
    Content,
    Database,
    Node,
    Option,
    Page,
    Source,
    User,
    View,
)
from lore_notion.sandbox.schema import Design
from lore_notion.sandbox.workspace import Workspace

Spec = str | tuple[Any, ...]
Cells = Mapping[str, Any]


class Person:
    """A mistake, such as an unknown column, raises LookupError, TypeError or ValueError."""

    def __init__(self, turn: Callable[[], AbstractContextManager[Workspace]], user: User) -> None:
        self._turn = turn
        self._user = user
        self.id = user.id

    def create_page(self, title: str, parent: str | None = None) -> str:
        with self._turn() as space:
            return self._add_page(space, title, space.get(Node, parent) if parent else None).id

    def create_database(
        self, page: str, title: str, columns: Mapping[str, Spec], inside: str | None = None
    ) -> str:
        with self._turn() as space:
            parent = self._nook(space, space.get(Page, page), inside)
            database = space.add_database(parent, title, self._user)
            self._add_source(space, database, title, columns)
            space.stamp_page_of(parent, self._user)
            return database.id

    def add_data_source(
        self, db: str, title: str, columns: Mapping[str, Spec], first: bool = False
    ) -> str:
        """Its id stands for it wherever `db` is asked for. The database's id means the oldest."""
        with self._turn() as space:
            database = space.get(Database, db)
            source = self._add_source(space, database, title, columns)
            source.listed_first = first
            space.stamp(database, self._user)
            return source.id

    def add_row(
        self, db: str, cells: Cells, body: str = "", at: float | None = None, *, version: str = "v1"
    ) -> str:
        with self._turn() as space:
            source = space.source(db)
            values = _stored(space, source, cells)
            page = space.add_page(source, self._user, at)
            cell_store.fill_defaults(page, source)
            self._write(space, page, values)
            if version != "v1" or not set_unparsed(space, page, body):
                self._type(space, page, body, version)
            return page.id

    def edit(
        self,
        page: str,
        cells: Cells | None = None,
        body: str | None = None,
        bump: bool = True,
        *,
        version: str = "v1",
    ) -> None:
        """With `bump` off, the page's stamp does not move."""
        with self._turn() as space:
            node = space.get(Page, page)
            space.revise(node)
            if isinstance(node.parent, Source):
                self._write(space, node, _stored(space, node.parent, cells or {}))
            elif cells:
                title = cells[TITLE]
                node.cells[TITLE] = title if isinstance(title, str) else rich.typed(space, title)
            if body is not None:
                make_blocks(space, node)
                with _typing(space, version) as dialect:
                    draft = Draft(Reading(space, sees_unshared=True).contents(node), dialect.v2)
                    draft.retype(body)
                    contents = parse(draft.text, dialect, draft.untouched())
                    Edit(dialect, Writer.PERSON, contents, node).apply(self._user)
            if bump:
                space.stamp(node, self._user)

    def append(
        self, page: str, markdown: str, *, version: str = "v1", autolink: bool = True
    ) -> None:
        """With `autolink` off, addresses stay as text, and no file counts as an upload."""
        with self._turn() as space:
            node = space.get(Page, page)
            self._type(space, node, markdown, version, autolink)
            space.stamp(node, self._user)

    def append_raw_block(self, page: str, line: str) -> None:
        """One block, such as an `<unknown/>` tag, a mention, or an image with a signed address."""
        if "\n" in line:
            raise ValueError("A raw block is one line.")
        self.append(page, line)

    def add_custom_emoji(self, name: str) -> str:
        """From now on `:name:` in a body is this emoji. Gives its id."""
        with self._turn() as space:
            emoji = {"id": space.new_id(), "name": name, "url": f"https://emoji.example/{name}.png"}
            space.custom_emoji[name] = emoji
            return emoji["id"]

    def trash(self, id: str) -> None:
        with self._turn() as space:
            space.set_trashed(space.get(Node, id), True, self._user)

    def restore(self, id: str) -> None:
        with self._turn() as space:
            space.set_trashed(space.get(Node, id), False, self._user)

    def delete_forever(self, id: str) -> None:
        with self._turn() as space:
            space.destroy(space.get(Node, id))

    def set_archived(self, page: str, flag: bool) -> None:
        with self._turn() as space:
            node = space.get(Page, page)
            space.revise(node)
            node.archived = flag

    def move(self, page: str, to: str) -> None:
        with self._turn() as space:
            node, parent = space.get(Node, page), space.get(Node, to)
            if node in parent.lineage():
                raise ValueError("Nothing can be moved into itself.")
            if isinstance(node, Page):
                place = parent.sources[0] if isinstance(parent, Database) else parent
                cell_store.move_row(space, node, place)
            else:
                make_blocks(space, parent)
                space.move(node, parent)

    def duplicate(self, page: str) -> str:
        """A copy beside the page, with the same cells and text, but without its sub-pages."""
        with self._turn() as space:
            original = space.get(Page, page)
            copy = space.add_page(original.parent, self._user)
            copy.icon, copy.cells[TITLE] = original.icon, original.cells.get(TITLE, "")
            if isinstance(source := original.parent, Source):
                cell_store.fill_defaults(copy, source)
                for column in source.columns.values():
                    if column.type == "relation":
                        others = list(cell_store.related(original, column))
                        cell_store.write(space, copy, column, others)
                    elif column.type not in cell_store.COMPUTED:
                        cell_store.write(space, copy, column, original.cells.get(column.id))
            make_blocks(space, original)
            contents = _without_pages(Reading(space, sees_unshared=True).contents(original))
            Edit(Dialect(space, False), Writer.PERSON, contents).insert(copy, self._user)
            return copy.id

    def unshare(self, id: str) -> None:
        """Take it, and everything below it, away from every token."""
        with self._turn() as space:
            space.get(Node, id).unshared = True

    def share(self, id: str) -> None:
        with self._turn() as space:
            space.get(Node, id).unshared = False

    def add_column(self, db: str, name: str, spec: Spec) -> None:
        with self._turn() as space:
            self._add_column(space, self._editing(space, db), name, spec)

    def rename_column(self, db: str, old: str, new: str) -> None:
        with self._turn() as space:
            source = self._editing(space, db)
            _require_free(source, new)
            _column(source, old).name = new

    def retype_column(self, db: str, name: str, spec: Spec) -> None:
        """The column keeps its id, and those of its values that the new type can hold."""
        with self._turn() as space:
            source = self._editing(space, db)
            column, design = _not_title(source, name), _design(space, source, spec)
            design.description = column.description
            schema.redesign(space, column, design)

    def delete_column(self, db: str, name: str) -> None:
        with self._turn() as space:
            schema.delete_column(_not_title(self._editing(space, db), name))

    def rename_option(self, db: str, column: str, old: str, new: str) -> None:
        with self._turn() as space:
            found = _column(self._editing(space, db), column)
            option = found.options[old.casefold()]
            if found.options.get(new.casefold(), option) is not option:
                raise ValueError(f'"{column}" already has an option "{new}".')
            schema.rename_option(found, option, new)

    def delete_option(self, db: str, column: str, name: str) -> None:
        """The cells that held it read as empty."""
        with self._turn() as space:
            _column(self._editing(space, db), column).options.pop(name.casefold()).listed = False

    def describe_column(
        self, db: str, name: str, description: str | None, option: str | None = None
    ) -> None:
        """With `option`, it is that option's description."""
        with self._turn() as space:
            column = _column(self._editing(space, db), name)
            described = column.options[option.casefold()] if option else column
            described.description = description

    def rename_database(self, db: str, title: str) -> None:
        with self._turn() as space:
            source = self._editing(space, db)
            source.name = source.database.name = title
            space.stamp(source.database, self._user)

    def add_view(self, db: str, name: str, kind: str = "table") -> str:
        with self._turn() as space:
            source = space.source(db)
            tabs = space.views_of(source.database)
            tabs.append(space.new_view(source, name, kind, self._user))
            return tabs[-1].id

    def edit_view(self, view: str, name: str | None = None, **settings: Any) -> None:
        """`settings` are `filter`, `sorts` or `configuration`, in the API's form."""
        with self._turn() as space:
            _, found = _view(space, view)
            found.name, found.edited, found.edited_by = name or found.name, space.now, self._user
            found.settings |= settings

    def delete_view(self, view: str) -> None:
        with self._turn() as space:
            database, found = _view(space, view)
            if len(database.views) == 1:
                raise ValueError("A database keeps its last view.")
            database.views.remove(found)

    def comment(self, page: str, text: str) -> str:
        with self._turn() as space:
            return space.add_comment(space.get(Node, page), text, self._user).id

    def resolve_comments(self, page: str) -> None:
        with self._turn() as space:
            node = space.get(Node, page)
            for comment in space.comments:
                comment.resolved |= comment.parent is node

    def _add_page(self, space: Workspace, title: str, parent: Node | None) -> Page:
        if parent:
            make_blocks(space, parent)
        place = parent.sources[0] if isinstance(parent, Database) else parent
        page = space.add_page(place, self._user)
        page.cells[TITLE] = title
        space.stamp_page_of(parent, self._user)
        return page

    def _add_source(
        self, space: Workspace, database: Database, title: str, columns: Mapping[str, Spec]
    ) -> Source:
        source = space.add_source(database, title, self._user)
        titled = columns if "title" in columns.values() else {"Name": "title", **columns}
        for name, spec in titled.items():
            self._add_column(space, source, name, spec)
        return source

    def _nook(self, space: Workspace, page: Page, inside: str | None) -> Node:
        if inside == "page":
            return self._add_page(space, "Databases", page)
        make_blocks(space, page)
        parent: Node = page
        for kind in {None: (), "toggle": ("toggle",), "column": ("column_list", "column")}[inside]:
            block = space.new_block(parent, Content(kind), self._user)
            parent.children.append(block)
            parent = block
        return parent

    def _type(
        self, space: Workspace, page: Page, markdown: str, version: str, autolink: bool = True
    ) -> None:
        make_blocks(space, page)
        with _typing(space, version) as dialect:
            writer = Writer.PERSON if autolink else Writer.BLOCKS_API
            Edit(dialect, writer, parse(markdown, dialect)).insert(page, self._user)

    def _write(self, space: Workspace, page: Page, values: Mapping[Column, Any]) -> None:
        for column, value in values.items():
            options = len(column.options)
            cell_store.write(space, page, column, value)
            if len(column.options) > options:
                space.stamp(column.source, self._user)

    def _editing(self, space: Workspace, db: str) -> Source:
        source = space.source(db)
        space.stamp(source, self._user)
        return source

    def _add_column(self, space: Workspace, source: Source, name: str, spec: Spec) -> None:
        _require_free(source, name)
        if spec == "title" and TITLE in source.columns:
            raise ValueError("A database has only one title column.")
        schema.add_column(space, source, name, _design(space, source, spec))


@contextmanager
def _typing(space: Workspace, version: str) -> Iterator[Dialect]:
    try:
        yield Dialect(space, is_v2(version))
    except ApiError as error:
        raise ValueError(str(error)) from None


def _without_pages(contents: list[Content]) -> list[Content]:
    return [
        replace(c, children=[] if c.kind == "synced_reference" else _without_pages(c.children))
        for c in contents
        if c.kind not in ("child_page", "child_database")
    ]


def _column(source: Source, name: str) -> Column:
    column = source.column(name)
    if column is None:
        raise LookupError(f'{source.title} has no column "{name}".')
    return column


def _view(space: Workspace, view_id: str) -> tuple[Database, View]:
    if (found := space.view(view_id)) is None:
        raise LookupError(f"The sandbox has no view {view_id}.")
    return found


def _not_title(source: Source, name: str) -> Column:
    column = _column(source, name)
    if column.id == TITLE:
        raise ValueError("The title column can only be renamed.")
    return column


def _require_free(source: Source, name: str) -> None:
    if any(column.name == name for column in source.columns.values()):
        raise ValueError(f'{source.title} already has a column "{name}".')


def _stored(space: Workspace, source: Source, cells: Cells) -> dict[Column, Any]:
    named = {column.name: column for column in source.columns.values()}
    columns = {named.get(name) or _column(source, name): value for name, value in cells.items()}
    return {c: cell_store.from_plain(space, c, value) for c, value in columns.items()}


def _design(space: Workspace, source: Source, spec: Spec) -> Design:
    kind, *details = [spec] if isinstance(spec, str) else spec
    if kind in ("relation", "dual_relation"):
        target = source if details[0] == "self" else space.source(details[0])
        name = details[1] if len(details) > 1 else ""
        return Design("relation", target=target, two_way=kind != "relation", partner_name=name)
    if kind not in cell_store.TYPES:
        raise ValueError(f"Notion has no column of type {kind}.")
    options = [Option(space.new_id(), name) for name in details[0]] if details else None
    return Design(kind, options=options)
