"""The conditions of `--where`, such as `Tags=legacy` and `Review By<2027-01-01`."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from lore_notion.document.read import parse
from lore_notion.document.text import plain_text
from lore_notion.migrations import columns
from lore_notion.model.binding import Column
from lore_notion.model.errors import InvalidInput, NotFound, nearest, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.merge import members
from lore_notion.model.registry import BODY, COLLECTIONS, EXTRA, FieldSpec, Kind
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.time import from_iso
from lore_notion.model.values import Value
from lore_notion.vault.session import Session

Test = Callable[[list[Value]], bool]  # of what a cell holds: nothing, one value or a list's members

_FORM = re.compile(r"\s*([^=!~<>]+?)\s*(!=|<=|>=|[=~<>])\s*(.*?)\s*", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COLLECTION, _ID, _CREATED = "collection", "id", "createdAt"
_LONGEST = 2_000


@dataclass(frozen=True, slots=True)
class Condition:
    text: str
    holds: Callable[[Row], bool]
    collection: str = ""  # the one that it asks for by name
    doubt: str = ""  # why it may be mistyped, to be said if nothing matches


def reads_body(where: Iterable[str]) -> bool:
    return any(found and found[1].lower() == BODY for found in map(_FORM.fullmatch, where))


def read_condition(session: Session, text: str, planned: Mapping[str, Row]) -> Condition:
    """It is false of a row that has no such column. `planned` is as in `Draft`."""
    if not (found := len(text) <= _LONGEST and _FORM.fullmatch(text)):
        raise InvalidInput(
            f'"{one_line(text, 80)}" is not a condition.',
            hint="Write Col=v, Col!=v, Col=, Col~text, Col<v or Col>v, in quotes.",
        )
    typed, sign, value = found.groups()
    if not value and sign not in ("=", "!="):
        raise InvalidInput(f'"{text}" has no value.', hint=f"Write one after the {sign}.")
    sources = session.cache.state.binding().sources.values()
    extras = [(s.database, c) for s in sources for c in s.columns if not c.holds]
    others = (_COLLECTION, _ID, _CREATED, BODY, *(column.name for _, column in extras))
    name = columns.column_named(session, typed, others)
    if name == _COLLECTION:
        return _on_collection(text, sign, value)
    if name == _ID:
        test = _test(FieldSpec(name, Kind.TEXT), sign, session.store.require(value).id)
        return Condition(text, lambda row: test([row.id]))
    if name == _CREATED:
        test = _typed_test(session, "memories", FieldSpec(name, Kind.DATE), sign, value)
        return Condition(text, lambda row: test([row.created_at] if row.created_at else []))
    if name == BODY:
        test = _test(FieldSpec(name, Kind.TEXT), sign, value)
        return Condition(text, lambda row: row.record.has_body and test(_shown(row.body)))
    own = {
        db: column for db, column in extras if columns.folded(column.name) == columns.folded(name)
    }
    theirs = _on_own_column(session, own, sign, value)
    if not any(name in collection.record.fields for collection in COLLECTIONS.values()):
        return Condition(text, theirs)
    # A team's column may have the name of a field that Lore keeps in another database.
    try:
        ours = _on_field(session, text, name, sign, value, planned)
    except InvalidInput:
        if not own:
            raise
        return Condition(text, theirs)
    return replace(
        ours, holds=lambda row: (ours.holds if name in row.record.fields else theirs)(row)
    )


def _on_own_column(
    session: Session, columns_by_database: Mapping[str, Column], sign: str, value: str
) -> Callable[[Row], bool]:
    kinds = {"number": Kind.NUMBER, "date": Kind.DATE, "checkbox": Kind.CHECKBOX}
    tests = {
        database: _typed_test(
            session, database, FieldSpec(c.name, kinds.get(c.type, Kind.TEXT)), sign, value
        )
        for database, c in columns_by_database.items()
    }

    def holds(row: Row) -> bool:
        column = columns_by_database.get(row.database)
        return bool(column and tests[row.database](_as_list(row.local.get(EXTRA + column.id))))

    return holds


def _on_collection(text: str, sign: str, value: str) -> Condition:
    names = {word: c.name for c in COLLECTIONS.values() for word in (c.name, c.noun)}
    if sign not in ("=", "!="):
        raise InvalidInput(f'"{text}" is not a condition.', hint="A collection takes = or !=.")
    if (name := names.get(value.lower())) is None:
        raise unknown("collection", value, COLLECTIONS, all_of_them=True)
    wanted = sign == "="
    return Condition(text, lambda row: (row.collection == name) is wanted, name if wanted else "")


def _on_field(
    session: Session, text: str, name: str, sign: str, value: str, planned: Mapping[str, Row]
) -> Condition:
    def test_of(collection: str, field: FieldSpec) -> Test:
        if field.kind is Kind.RELATION and value and sign not in _ORDERS:
            return _link_test(session, field, sign, value, planned)
        return _typed_test(session, collection, field, sign, value)

    tests = columns.by_collection(name, test_of)

    def holds(row: Row) -> bool:
        if (test := tests.get(row.collection)) is None:
            return False
        field = row.record.fields[name]
        if name == Field.KIND and COLLECTIONS[row.collection].kind:
            return test([row.kind])
        if not (name in row.local or columns.has_column(row.collection, name)):
            return False
        if columns.is_list(field):
            return test(members(field, row.local.get(name)))
        return test(_as_list(row.get(name) if value else row.local.get(name)))

    doubt = ""
    if name == Field.TAGS and sign == "=" and value:
        tags = columns.known_options(
            session, "memories", COLLECTIONS["memories"].record.fields[name]
        )
        likely = [] if columns.spelling_of(value, tags) else nearest(value, tags)
        doubt = f"Did you mean {' or '.join(likely)}?" if likely else ""
    return Condition(text, holds, doubt=doubt)


def _link_test(
    session: Session, field: FieldSpec, sign: str, text: str, planned: Mapping[str, Row]
) -> Test:
    if sign != "~":
        ids = {row.id for row in columns.link_targets(session, field, text, planned)}
        return lambda links: ids.isdisjoint(links) is (sign == "!=")

    def title_of(link: str) -> str:
        return planned[link].title if link in planned else session.cache.rows.title_of(link) or ""

    test = _test(field, sign, text)
    return lambda links: test([*map(title_of, links)])


def _typed_test(session: Session, collection: str, field: FieldSpec, sign: str, text: str) -> Test:
    if sign == "~" or not text or field.kind in (Kind.TITLE, Kind.TEXT) or columns.is_list(field):
        return _test(field, sign, text)
    try:
        return _test(field, sign, columns.scalar_value(session, collection, field, text))
    except NotFound:
        # A row may hold an option that no list has, and that is a good reason to look for it.
        if session.cache.listings.any(Filter([collection], any_of={field.name: [text]})):
            return _test(field, sign, text)
        raise


def _test(field: FieldSpec, sign: str, wanted: Value) -> Test:
    if sign == "~":
        return lambda held: any(
            columns.folded(wanted) in columns.folded(str(each)) for each in held
        )
    if sign in _ORDERS and field.kind not in (Kind.NUMBER, Kind.DATE):
        raise InvalidInput(
            f"{field.name} is neither a date nor a number, so {sign} means nothing for it.",
            hint="Use =, != or ~.",
        )
    if wanted is None or wanted == "":
        return lambda held: bool(held) is (sign == "!=")

    def key(value: Value) -> Value:
        if field.kind is Kind.DATE:
            return value[:10] if len(wanted) == 10 else from_iso(value)
        return value if field.kind is Kind.NUMBER else columns.folded(str(value))

    compare = _ORDERS.get(sign, operator.eq)
    return lambda held: any(compare(key(each), key(wanted)) for each in held) is (sign != "!=")


def _as_list(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _shown(body: str) -> list[Value]:
    return _as_list(plain_text(parse(body)))
