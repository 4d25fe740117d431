"""An operator's own changes to cells: `--set`, `--add`, `--remove` and `--rename-tag`."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from lore_notion.migrations import columns
from lore_notion.migrations.draft import Draft
from lore_notion.migrations.registry import migration
from lore_notion.model.errors import InvalidInput, nearest
from lore_notion.model.fields import Field
from lore_notion.model.merge import from_members, members
from lore_notion.model.registry import COLLECTIONS, RECORDS, Direction, FieldSpec, Kind
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.text import count_of, one_line
from lore_notion.model.values import Value
from lore_notion.settings.profiles import profile_of
from lore_notion.store.validate import checked
from lore_notion.vault.projects import surviving_project
from lore_notion.vault.vocabulary import checked_tags

_TAGS = RECORDS["memory"].fields[Field.TAGS]


@migration(200, takes="texts")
def set_(draft: Draft) -> None:
    """Col=v: set a cell, or clear it with Col=."""
    for name, texts in _assignments(draft).items():
        _edit_each(draft, name, partial(_cell, draft, texts), lambda row, field, value: value)


@migration(210, takes="texts")
def add(draft: Draft) -> None:
    """Col=v: add to a list, such as Tags, Keywords or Project."""

    def with_them(row: Row, field: FieldSpec, given: list[str]) -> Value:
        held = members(field, row.local.get(field.name))
        new = [member for member in given if not columns.spelling_of(member, held)]
        return from_members(field, [*held, *new]) if new else row.local.get(field.name)

    for name, texts in _assignments(draft).items():
        _edit_each(draft, name, partial(_members, draft, texts, adding=True), with_them)


@migration(220, takes="texts")
def remove(draft: Draft) -> None:
    """Col=v: take from a list."""

    def without_them(row: Row, field: FieldSpec, given: list[str]) -> Value:
        held = members(field, row.local.get(field.name))
        kept = [member for member in held if not columns.spelling_of(member, given)]
        return row.local.get(field.name) if kept == held else from_members(field, kept)

    for name, texts in _assignments(draft).items():
        _edit_each(draft, name, partial(_members, draft, texts, adding=False), without_them)


@migration(230, takes="texts")
def rename_tag(draft: Draft) -> None:
    """OLD=NEW: rename a tag on the rows in scope."""
    renames: dict[str, str] = {}
    for old, new in (_pair(text, "OLD=NEW") for text in draft.arguments):
        if not new or columns.folded(old) in renames:
            raise InvalidInput(
                f'The tag "{old}" needs one new name.', hint=f"`--remove Tags={old}` removes it."
            )
        if "=" in new:
            raise InvalidInput(
                f'"{old}={new}" has more than one =.',
                hint="For such a tag, use --where with --remove and --add.",
            )
        if columns.folded(old) == columns.folded(new):
            raise InvalidInput(
                f'Notion takes "{old}" and "{new}" for one tag.',
                hint="To change its case, rename the option in Notion.",
            )
        renames[columns.folded(old)] = _tag(draft, new)
    unused = dict.fromkeys(renames)
    for row in draft.rows("memory"):
        held = row.members(Field.TAGS)
        if found := [columns.folded(tag) for tag in held if columns.folded(tag) in renames]:
            unused = {old: None for old in unused if old not in found}
            tags = (renames.get(columns.folded(tag), tag) for tag in held)
            draft.edit(row, {Field.TAGS: list({columns.folded(tag): tag for tag in tags}.values())})
    known = columns.known_options(draft.session, "memories", _TAGS)
    for old in unused:
        draft.remark(old, f"no row in scope has this tag.{_likely(old, known)}")


def _pair(text: str, form: str) -> tuple[str, str]:
    left, sign, right = text.partition("=")
    if not (sign and left.strip()):
        raise InvalidInput(f'"{one_line(text, 80)}" is not {form}.', hint="Put an = between them.")
    if secret := next(iter(credentials_in(right).values()), None):
        raise InvalidInput(
            f"{one_line(left, 80)} would hold what looks like {secret}.",
            hint="Remove it, as everyone who can open the vault would see it.",
        )
    return left.strip(), right.strip()


def _assignments(draft: Draft) -> dict[str, list[str]]:
    """Each column, and the values that it was given."""
    given = defaultdict(list)
    for typed, value in (_pair(text, "Col=v") for text in draft.arguments):
        given[writable_column(draft, typed)].append(value)
    return given


def writable_column(draft: Draft, typed: str) -> str:
    sources = draft.session.cache.state.binding().sources.values()
    extras = tuple(c.name for source in sources for c in source.columns if not c.holds)
    name = columns.column_named(draft.session, typed, extras)
    fields = [record.fields[name] for record in RECORDS.values() if name in record.fields]
    if name == Field.LORE_ID or all(
        field.derived or field.direction is Direction.PULL_ONLY for field in fields
    ):
        whose = "Lore fills it in." if fields else "Lore only reads the columns that a team adds."
        raise InvalidInput(f"{name} is read-only.", hint=whose)
    return name


def _cell(draft: Draft, texts: list[str], collection: str, field: FieldSpec) -> Value:
    if columns.is_list(field):
        given = [text for text in texts if text]
        listed = _members(draft, given, collection, field, adding=True) if given else []
        return from_members(field, listed)
    if len(set(texts)) > 1:
        raise InvalidInput(f"{field.name} is set twice, and holds one value.", hint="Keep one.")
    if not texts[0]:
        if field.kind is Kind.TITLE:
            raise InvalidInput(f"{field.name} cannot be blank.", hint="Give it some text.")
        return None
    binding = draft.session.cache.state.binding()
    source = binding.sources.get(binding.database_for(collection))
    column = next(iter(source.by_field.get(field.name, ())), None) if source else None
    value = columns.scalar_value(draft.session, collection, field, texts[0])
    return checked(field, value, column, lenient=False)


def _members(
    draft: Draft, texts: list[str], collection: str, field: FieldSpec, *, adding: bool
) -> list[str]:
    if not columns.is_list(field):
        raise InvalidInput(f"{field.name} is not a list.", hint="Use --set.")
    if not all(texts):
        raise InvalidInput(
            f"{field.name}= has no value.", hint=f"Give one. `--set {field.name}=` clears the list."
        )
    if field.kind is Kind.RELATION:
        found = [columns.link_targets(draft.session, field, text, draft.planned) for text in texts]
        if adding:
            found = [[_only(draft, rows)] for rows in found]
        return list(dict.fromkeys(row.id for rows in found for row in rows))
    if field.kind is Kind.MULTI_SELECT:  # an option cannot hold a comma
        tags = filter(None, (tag.strip() for text in texts for tag in text.split(",")))
        return [_tag(draft, tag) if adding else tag for tag in tags]
    return [member for text in texts for member in members(field, text)]


def _only(draft: Draft, rows: list[Row]) -> Row:
    if len(rows) > 1:
        raise InvalidInput(
            f'{len(rows)} rows are called "{one_line(rows[0].title, 80)}".',
            hint=f"Give the id of one: {', '.join(row.id for row in rows[:10])}.",
        )
    is_project = rows[0].collection == "projects"
    return surviving_project(draft.session.cache, rows[0]) if is_project else rows[0]


def _tag(draft: Draft, tag: str) -> str:
    """An operator may bring in a new tag, unless the team's profile lists them all."""
    session, profile = draft.session, profile_of(draft.session.settings)
    if profile and profile.path:
        checked_tags(session, [tag])
    known = columns.known_options(session, "memories", _TAGS)
    if spelt := columns.spelling_of(tag, known):
        return spelt
    checked(_TAGS, [tag], None, lenient=False)
    session.warn(f'The tag "{tag}" is new to the vault.{_likely(tag, known)}')
    return tag


def _likely(tag: str, known: list[str]) -> str:
    likely = [] if columns.spelling_of(tag, known) else nearest(tag, known, cutoff=0.75)
    return f" Did you mean {' or '.join(likely)}?" if likely else ""


def _edit_each(
    draft: Draft,
    name: str,
    read: Callable[[str, FieldSpec], Value],
    new: Callable[[Row, FieldSpec, Value], Value],
) -> None:
    """`read` gives the typed value as a collection's field takes it, and `new` a row's cell."""
    given, edited = columns.by_collection(name, read), False
    left: Counter[str] = Counter()
    for row in draft.picked_rows():
        field = row.record.fields.get(name)
        is_held = name in row.local and name != Field.KIND  # a classic task may hold any cell
        has_column = columns.has_column(row.collection, name) or is_held
        if (
            field
            and has_column
            and row.collection in given
            and field.direction is Direction.TWO_WAY
        ):
            draft.edit(row, {name: new(row, field, given[row.collection])})
            edited = True
        else:
            left[row.collection] += 1
    for collection, count in left.items():
        if not edited and columns.has_column(collection, name):
            read(
                collection, COLLECTIONS[collection].record.fields[name]
            )  # raises why it does not fit
        rows = count_of(count, COLLECTIONS[collection].noun, collection)
        draft.remark(rows, f"left, as {collection} have no {name} that takes this value")
