"""Reads from Notion and merges the result into the cache: a query's batch, a page, or a body."""

from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.document.tree import Version
from lore_notion.model.binding import Column, Source
from lore_notion.model.change import Cause, Origin
from lore_notion.model.fields import Field
from lore_notion.model.ids import page_url
from lore_notion.model.progress import BodyDue
from lore_notion.model.row import Row
from lore_notion.notion import pages
from lore_notion.notion.calls import Json, Task
from lore_notion.notion.decode import Page, drifted, page_values, parse_page, people_in
from lore_notion.notion.errors import Missing, Undecodable
from lore_notion.notion.scan import Batch
from lore_notion.sync.body_pull import version_to_read
from lore_notion.sync.context import Context
from lore_notion.sync.pull_merge import PullMerger
from lore_notion.sync.pull_new import NewPages
from lore_notion.sync.schema_refresh import SchemaRefresher

_BULK_ROWS = 100  # a scan that has changed this many is a bulk edit, whose bodies can wait
_TRUST_DATABASE_S = 10.0


class Reader:
    def __init__(self, context: Context, schemas: SchemaRefresher) -> None:
        self._context = context
        self._cache = context.cache
        self._schemas = schemas
        self.merger = PullMerger(context)
        self.new_pages = NewPages(context, self.merger)
        self._verified_at: dict[str, float] = {}

    def prepare(self, batch: Batch, database: str) -> Task[list[Page]]:
        """The batch's pages, whole. One that cannot be decoded is reported and left out."""
        found = []
        checked = False
        for data in batch.results:
            try:
                page = parse_page(data, batch.read_at)
                if not checked and drifted(page, self._context.source(database)):
                    checked = True
                    yield from self._schemas.refresh(database)
                yield from pages.complete(page, self._context.source(database))
                found.append(page)
            except Undecodable as error:
                self._report(data, error)
            except Missing:
                # It was removed between the query and the read of its long cells.
                self._cache.pages.queue_refetch(page.id, database)
        return found

    def merge_batch(self, found: list[Page], database: str, changed: int = 0) -> int:
        """Merges a query's pages, inside a transaction. Returns `changed` plus the rows changed."""
        source, marks = self._context.source(database), self._cache.state.watermarks(database)
        reported = self._cache.state.notices()
        for page in found:
            row, bulk = self._cache.rows.get(page.id), changed >= _BULK_ROWS
            try:
                self._note_people(page, source)
                if row:
                    changed += self.merger.merge_listed(row, page, source, marks.listing, bulk=bulk)
                elif page.data_source_id == source.data_source_id:
                    due = BodyDue.FIRST if bulk or marks.polled is None else BodyDue.CHANGED
                    self.new_pages.add_page(page, source, marks.listing, due)
                    changed += 1
            except Undecodable as error:
                self._report({"id": page.id}, error)
            else:
                if Notice.ROW_UNREADABLE.of(page.id) in reported:
                    self._cache.state.clear_notice(Notice.ROW_UNREADABLE.of(page.id))
        return changed

    def read_page(self, page_id: str, database: str, *, retry: bool = True) -> Task[Page | None]:
        """A page as it is now, whole. None if it is gone though its database is still there."""
        try:
            page = yield from pages.get_page(page_id, retry=retry)
            source = self._cache.state.binding().source_at(page.data_source_id)
            if source and (drifted(page, source) or _lacks_columns(page, source.by_field)):
                yield from self._schemas.refresh(source.database)
                source = self._context.source(source.database)
            if source:
                yield from pages.complete(page, source)
                page_values(page, source)  # what cannot be decoded fails here, before any change
        except Missing:
            yield from self._schemas.refresh(database)  # raises if the whole database is gone
            return None
        row, now = self._cache.rows.get(page_id), self._context.clock.monotonic()
        unchecked = now - self._verified_at.get(database, float("-inf")) > _TRUST_DATABASE_S
        if page.archived and row and not row.archived and unchecked:
            yield from self._schemas.refresh(database)  # a trashed database takes its rows with it
            self._verified_at[database] = now
        return page

    def fetch(self, page_id: str, database: str, *, retry: bool = True) -> Task[Page | bool]:
        """Reads a page and merges it. False if the answer was stale; True if the page is gone."""
        version, times_queued = self._version(page_id), self._cache.pages.refetches_of(page_id)
        page = yield from self.read_page(page_id, database, retry=retry)
        with self._cache.transaction(durable=False):
            row = self._cache.rows.get(page_id)
            if self._is_stale(row, version):
                return False
            self.merge_page(row, page)
            self._cache.pages.clear_refetch(page_id, times_queued)
            self._cache.state.clear_notice(Notice.ROW_UNREADABLE.of(page_id))
        return page or True

    def fetch_unknown(self, page_id: str) -> Task[None]:
        """A page that we do not hold, even from the trash. One that is gone stays unknown."""
        try:
            page = yield from pages.get_page(page_id)
        except Missing:
            return
        if source := self._cache.state.binding().source_at(page.data_source_id):
            yield from pages.complete(page, source)
            with self._cache.transaction():
                if not self._cache.rows.get(page_id):
                    self.new_pages.add_page(page, source, 0, BodyDue.CHANGED)

    def merge_page(self, row: Row | None, page: Page | None) -> None:
        if page is None:
            if row:
                self.merger.hide(row)
            return
        source = self._cache.state.binding().source_at(page.data_source_id)
        if source:
            self._note_people(page, source)
        if row and source and source.record is not row.record:
            # A memory moved among the facts is a new row. The old one keeps its history, hidden.
            store = self._context.store
            retired = replace(row, id=store.new_id(), hidden=True)
            store.save(retired, row, Cause(Origin.NOTION, page.read_at, page.edited_by))
            row = None
        if row:
            self.merger.merge_fetched(row, page)
        elif source and not page.archived:
            listing = self._cache.state.watermarks(source.database).listing
            self.new_pages.add_page(page, source, listing, BodyDue.CHANGED)

    def fetch_body(
        self, page_id: str, *, retry: bool = True, markdown: Version | None = None
    ) -> Task[pages.Body | None]:
        """Reads a body and merges it. None if the answer was stale."""
        row = self._cache.rows.get(page_id)
        version = self.merger.state_of(row).version if row else None
        markdown = markdown or version_to_read(row, self._context.markdown_version)
        body = yield from pages.get_body(page_id, markdown, retry=retry)
        with self._cache.transaction(durable=False):
            row = self._cache.rows.get(page_id)
            if row is None or self._is_stale(row, version):
                return None
            self.merger.merge_body(row, body)
            self._cache.state.clear_notice(Notice.BODY_UNREADABLE.of(page_id))
        return body

    def _note_people(self, page: Page, source: Source) -> None:
        """A personal token cannot look people up, so their names must come from pages."""
        for column in source.by_field.get(Field.ASSIGNEE, ()):
            for user_id, name in people_in(page, column).items():
                self._cache.journal.note_person(user_id, name)

    def _version(self, page_id: str) -> int | None:
        row = self._cache.rows.get(page_id)
        return self.merger.state_of(row).version if row else None

    def _is_stale(self, row: Row | None, version: int | None) -> bool:
        if row is None:
            return False
        sending = self._cache.outbox.send_of(row.key) is not None
        return sending or self.merger.state_of(row).version != version

    def _report(self, data: Json, error: Undecodable) -> None:
        page_id = str(data.get("id", "with no id"))
        self._context.notice(Notice.ROW_UNREADABLE.of(page_id), undecodable_notice(page_id, error))


def undecodable_notice(page_id: str, error: Undecodable) -> str:
    return (
        f"The row {page_url(page_id)} was left as it is here. {error.message} "
        "Edit it in Notion, or upgrade lore-notion."
    )


def _lacks_columns(page: Page, by_field: dict[str, list[Column]]) -> bool:
    return any(c.id not in page.properties for columns in by_field.values() for c in columns)
