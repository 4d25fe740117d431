"""Keeps the binding up to date: rereads the vault's databases and columns, and reports changes."""

from collections.abc import Iterator
from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.model.binding import Binding, Source
from lore_notion.model.errors import VaultUnreachable
from lore_notion.model.ids import page_url
from lore_notion.model.progress import Watermarks
from lore_notion.model.time import MINUTE_S
from lore_notion.notion import databases
from lore_notion.notion.calls import Task
from lore_notion.notion.errors import Refused
from lore_notion.notion.pacer import Priority
from lore_notion.store.store import Store
from lore_notion.sync.binder import bind
from lore_notion.sync.context import Context
from lore_notion.sync.discovery import as_database, discover
from lore_notion.sync.jobs import Job, Work
from lore_notion.sync.refill import note_absent_columns, queue_refill
from lore_notion.sync.select_options import note_new_names
from lore_notion.sync.timing import SCHEMA_REFRESH_EVERY_S

_WHILE_UNREACHABLE_S = 2 * MINUTE_S


class SchemaRefresher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        self._done_at = float("-inf")
        self._unused: list[str] = []
        self.requested = False

    def work(self, *, continuous: bool) -> Iterator[Work]:
        every_s = _WHILE_UNREACHABLE_S if self._context.unreachable else SCHEMA_REFRESH_EVERY_S
        due = continuous and self._context.clock.monotonic() - self._done_at >= every_s
        if (self.requested or due) and not self._context.busy(Job.REFRESH_SCHEMA):
            yield Work(Job.REFRESH_SCHEMA, None, self._refresh_all(), Priority.POLL)

    def refresh(self, db_name: str) -> Task[bool]:
        """Reread one database's columns. True if they had changed."""
        before = self._context.source(db_name)
        try:
            columns = yield from databases.get_columns(before.data_source_id)
        except Refused as error:
            raise self._context.mark_unreachable(db_name, before.title) from error
        binding = self._cache.state.binding()
        found = {name: as_database(source) for name, source in binding.sources.items()}
        if db_name in found and found[db_name].data_source_id == before.data_source_id:
            found[db_name] = replace(found[db_name], columns=columns)
            self._adopt(bind(found, binding, self._context.options.choices))
        return self._cache.state.binding().sources.get(db_name) != before

    def _refresh_all(self) -> Task[None]:
        context, state = self._context, self._cache.state
        previous, options = state.binding(), context.options
        yield from context.identify()
        found = yield from discover(
            options.page_id,
            previous,
            options.choices,
            thorough=not previous.sources,
            known_unused=self._unused,
        )
        if not found.binding.sources and not found.unreachable:
            raise VaultUnreachable(
                f"The page {page_url(options.page_id)} holds no vault.",
                hint="Run `lore init` to create its databases.",
            )
        with self._cache.transaction():
            # `lore init` may have bound newer columns while this was on its way.
            if state.binding() is not previous:
                return
            self._adopt(found.binding)
            if found.remarks:
                context.notice(Notice.DATA_SOURCES, " ".join(found.remarks))
            for db_name in {*previous.sources, *found.binding.sources} - found.unreachable.keys():
                state.clear_notice(Notice.DATABASE_UNREACHABLE.of(db_name))
            context.unreachable = set()
            for db_name, title in found.unreachable.items():
                context.mark_unreachable(db_name, title)
        self._unused = [database.id for database in found.unused]
        self._done_at, self.requested = context.clock.monotonic(), False

    def _adopt(self, binding: Binding) -> None:
        previous = self._cache.state.binding()
        with self._cache.transaction():
            adopt(self._context.store, binding)
            for db_name, source in binding.sources.items():
                self._report(source, previous.sources.get(db_name))

    def _report(self, source: Source, before: Source | None) -> None:
        retyped = [
            f'"{column.name}" in {source.title} is now a {column.type} column, so {column.holds} '
            f"is not synced and keeps its values here. Change it back to {column.bound_type}, or "
            "run `lore init` to bind it afresh."
            for column in source.columns
            if column.retyped
        ]
        if retyped:
            self._context.notice(Notice.COLUMNS_RETYPED.of(source.database), " ".join(retyped))
        else:
            self._cache.state.clear_notice(Notice.COLUMNS_RETYPED.of(source.database))
        held = {column.holds for column in source.columns}
        for column in before.columns if before else ():
            if column.holds and column.holds not in held:
                self._context.notice(
                    Notice.COLUMN_DELETED.of(source.database, column.holds),
                    f'{source.title} no longer has its "{column.name}" column, so {column.holds} '
                    "stays on this machine. Restore the column in Notion, or run `lore migrate` to "
                    "add it again with the values kept here.",
                )


def adopt(store: Store, binding: Binding) -> None:
    """Save a binding, and have every database whose rows now read differently listed again."""
    state = store.cache.state
    with store.cache.transaction():
        previous = state.binding()
        if binding == previous:
            return
        for db_name, source in binding.sources.items():
            for column in source.columns:
                state.clear_notice(Notice.COLUMN_DELETED.of(db_name, column.holds))
        for db_name, source in binding.sources.items():
            before, marks = previous.sources.get(db_name), state.watermarks(db_name)
            if before is None or before.data_source_id != source.data_source_id:
                state.set_watermarks(db_name, Watermarks(listing=marks.listing))
                for job in (Job.POLL, Job.LISTING):
                    state.set_scan(job, db_name, None)
                continue
            note_absent_columns(store.cache, before, source)
            if _reads_differently(before, source):
                state.set_watermarks(db_name, replace(marks, relist=True))
                note_new_names(store.cache, before, source)
                queue_refill(store, before, source)
        store.rebind(binding)


def _reads_differently(before: Source, after: Source) -> bool:
    """A new option changes no row, but one that is gone was renamed or removed in many."""
    old = {column.id: column for column in before.columns}
    return any(
        (was := old.get(now.id)) is None
        or (was.type, was.holds, was.bound_type) != (now.type, now.holds, now.bound_type)
        or not set(was.options) <= set(now.options)
        or any(was.values.get(option) != now.values.get(option) for option in was.options)
        for now in after.columns
    )
