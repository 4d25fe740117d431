"""The views that Lore gives a vault, fitted to the columns and options that it has. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from lore_notion.model.binding import Binding, Column, Source
from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS
from lore_notion.notion.calls import Json
from lore_notion.notion.views import View

_OUT_OF_FORCE = ("proposed", "rejected", "superseded", "deprecated")
_WIDE = (Field.TITLE, Field.SYNOPSIS, Field.PROPOSED_CHANGE, Field.VERDICTS, Field.STATEMENT)
_WIDE_PX = 360


@dataclass(frozen=True, slots=True)
class StandardView:
    database: str
    view: View
    purpose: str

    @property
    def label(self) -> str:
        """The same whatever the database is called."""
        return f"{COLLECTIONS[self.database].title} › {self.view.name}"


class _Lacking(Exception):
    """The database has no column or option that the view depends on."""


def standard_views(binding: Binding) -> list[StandardView]:
    """In the order of their tabs. A view that a database's columns cannot express is left out."""
    wanted = [
        ("memories", _in_force),
        ("memories", _needs_review),
        ("memories", _due),
        ("decisions", _decision_log),
        ("decisions", _needs_review),
        ("decisions", _due),
        ("tasks", _task_board),
        ("facts", _live_facts),
    ]
    found = []
    for database, make in dict.fromkeys((binding.database_for(c), make) for c, make in wanted):
        if source := binding.sources.get(database):
            try:
                found.append(StandardView(source.database, *make(_Columns(source))))
            except _Lacking:
                continue
    return found


class _Columns:
    """Conditions on fields, in terms of one database's own columns and option names."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def column(self, name: str, *types: str) -> Column:
        found = self._source.by_field.get(name, [])
        if not found or found[0].type not in types:
            raise _Lacking
        return found[0]

    def equals(self, name: str, ours: str) -> Json:
        options = list(self._conditions(name, "equals", ours))
        if not options:
            raise _Lacking
        return options[0] if len(options) == 1 else {"or": options}

    def none_of(self, name: str, *ours: str) -> list[Json]:
        return list(self._conditions(name, "does_not_equal", *ours))

    def only(self, kind: str) -> list[Json]:
        """Nothing, in a database that holds that kind alone."""
        return [] if COLLECTIONS[self._source.database].kind else [self.equals(Field.KIND, kind)]

    def date(self, name: str, **condition: object) -> Json:
        return {"property": self.column(name, "date").name, "date": condition}

    def unexpired(self) -> list[Json]:
        if Field.EXPIRES_AT not in self._source.by_field:
            return []
        never = self.date(Field.EXPIRES_AT, is_empty=True)
        return [{"or": [never, self.date(Field.EXPIRES_AT, on_or_after="today")]}]

    def sorted_by(self, name: str, direction: str) -> list[Json]:
        return [{"property": self.column(name, "date").name, "direction": direction}]

    def showing(self, kind: str, *names: str) -> Json:
        """Every other column is hidden."""
        shown = [
            {"property_id": unquote(columns[0].id), "visible": True}
            | ({"wrap": True, "width": _WIDE_PX} if name in _WIDE and kind == "table" else {})
            for name in names
            if (columns := self._source.by_field.get(name))
        ]
        return {"type": kind, "properties": shown}

    def _conditions(self, name: str, test: str, *ours: str) -> Iterator[Json]:
        for column in self._source.by_field.get(name, [])[:1]:
            for option in column.options:
                if column.values.get(option, option) in ours:
                    yield {"property": column.name, column.type: {test: option}}


def _all(*conditions: Json) -> Json | None:
    return {"and": list(conditions)} if conditions else None


def _in_force(c: _Columns) -> tuple[View, str]:
    wanted = _all(
        *c.none_of(Field.STATUS, *_OUT_OF_FORCE),
        *c.none_of(Field.KIND, "task", "operational"),
        *c.none_of(Field.SOURCE, "digest", "agent_diary"),
        *c.unexpired(),
    )
    shown = (Field.SYNOPSIS, Field.STATUS, Field.PROJECT, Field.TAGS, Field.PINNED, Field.VERDICTS)
    newest = [{"timestamp": "created_time", "direction": "descending"}]
    view = View("In force", "table", wanted, newest, c.showing("table", Field.TITLE, *shown))
    return view, "what agents are given today."


def _needs_review(c: _Columns) -> tuple[View, str]:
    wanted = _all(c.equals(Field.STATUS, "proposed"), *c.none_of(Field.KIND, "task", "operational"))
    shown = (Field.STATUS, Field.PROPOSED_CHANGE, Field.SUPERSEDES, Field.AGENT, Field.AUTHOR)
    oldest = [{"timestamp": "created_time", "direction": "ascending"}]
    columns = c.showing("table", Field.TITLE, *shown, Field.PROJECT)
    return View("Needs review", "table", wanted, oldest, columns), "proposals, oldest first."


def _due(c: _Columns) -> tuple[View, str]:
    wanted = _all(
        c.date(Field.REVIEW_BY, on_or_before="today"),
        *c.none_of(Field.STATUS, *_OUT_OF_FORCE),
        *c.none_of(Field.KIND, "task", "operational"),
    )
    columns = c.showing(
        "table", Field.TITLE, Field.REVIEW_BY, Field.STATUS, Field.AUTHOR, Field.PROJECT
    )
    view = View(
        "Due for review", "table", wanted, c.sorted_by(Field.REVIEW_BY, "ascending"), columns
    )
    return view, "rows whose Review By date has come."


def _decision_log(c: _Columns) -> tuple[View, str]:
    shown = (Field.DECIDED_AT, Field.STATUS, Field.SUPERSEDES, Field.AUTHOR, Field.PROJECT)
    newest, columns = (
        c.sorted_by(Field.DECIDED_AT, "descending"),
        c.showing("table", Field.TITLE, *shown),
    )
    view = View("Decision log", "table", _all(*c.only("decision")), newest, columns)
    return view, "every decision, newest first."


def _task_board(c: _Columns) -> tuple[View, str]:
    state = c.column(Field.TASK_STATE, "select", "status")
    groups = {"type": state.type, "property_id": unquote(state.id), "sort": {"type": "manual"}}
    groups |= {"group_by": "option"} if state.type == "status" else {}
    shown = (Field.TITLE, Field.ASSIGNEE, Field.REVIEW_BY, Field.BLOCKED_BY, Field.PROJECT)
    columns = c.showing("board", *shown) | {"group_by": groups}
    return View("Task board", "board", _all(*c.only("task")), None, columns), "tasks by state."


def _live_facts(c: _Columns) -> tuple[View, str]:
    wanted = _all(
        c.date(Field.VALID_UNTIL, is_empty=True),
        *c.none_of(Field.PREDICATE, "mentions"),
        *c.unexpired(),
    )
    shown = (Field.SUBJECT, Field.PREDICATE, Field.OBJECT, Field.STATEMENT, Field.SOURCE)
    columns = c.showing("table", *shown, Field.VALID_UNTIL, Field.PROJECT)
    return View("Live facts", "table", wanted, None, columns), "the facts that hold today."
