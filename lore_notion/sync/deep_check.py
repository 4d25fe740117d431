"""Compares every row with Notion, reading it afresh and changing nothing."""

from collections.abc import Callable, Iterator

from lore_notion.cache.file import Cache
from lore_notion.document.compare import is_changed
from lore_notion.document.tree import Version
from lore_notion.model import cells
from lore_notion.model.binding import Source
from lore_notion.model.progress import Scan
from lore_notion.model.registry import ARCHIVED, BODY, EXTRA
from lore_notion.model.row import Row
from lore_notion.model.values import difference, picked
from lore_notion.notion import pages
from lore_notion.notion.calls import Task
from lore_notion.notion.decode import Page, page_values, parse_page
from lore_notion.notion.errors import Missing, Undecodable
from lore_notion.notion.pacer import Priority
from lore_notion.notion.runner import Runner, TaskHandle
from lore_notion.notion.scan import Scanner
from lore_notion.sync.invariants import Violation

MATCHES_NOTION = "matches-notion"
_CHANGES_BY_ITSELF = ("formula", "rollup")


def compare_with_notion(
    cache: Cache, runner: Runner, progress: Callable[[int], None] = lambda rows: None
) -> list[Violation]:
    """Rows whose `base` is not what Notion holds. Changes still pending here are no difference."""
    found: list[Violation] = []
    for source in cache.state.binding().sources.values():
        comparison = _Comparison(cache, source, runner.gateway.markdown_version, found)
        scanner = Scanner(Scan())
        while not scanner.scan.finished:
            batch = runner.run(scanner.next_batch(source))
            _run_all(runner, (comparison.listed(data, batch.read_at) for data in batch.results))
            progress(len(batch.results))
        _run_all(runner, map(comparison.direct, comparison.unlisted()))
    return sorted(found, key=lambda violation: violation.row_id or "")


class _Comparison:
    def __init__(
        self, cache: Cache, source: Source, version: Version, found: list[Violation]
    ) -> None:
        self._cache = cache
        self._source = source
        self._version = version
        self._found = found
        self._seen: set[str] = set()

    def listed(self, data: dict[str, object], read_at: float) -> Task[None]:
        page_id = str(data.get("id"))
        if page_id in self._seen:
            return
        self._seen.add(page_id)
        try:
            page = parse_page(data, read_at)
            yield from pages.complete(page, self._source)
            if self._differing(page):
                yield from self.direct(page_id)  # the query may just be lagging
            else:
                yield from self._body(page_id)
        except Missing:
            yield from self.direct(page_id)
        except Undecodable as error:
            self._report(page_id, error.message)

    def unlisted(self) -> Iterator[str]:
        for row in self._cache.rows.each():
            held = row.database == self._source.database and _has_live_page(row)
            if held and row.id not in self._seen:
                yield row.id

    def direct(self, page_id: str) -> Task[None]:
        page = None
        try:
            page = yield from pages.get_page(page_id)
            yield from pages.complete(page, self._source)
        except Missing:
            page = None
        row = self._cache.rows.get(page_id)
        there = page and not page.archived and page.data_source_id == self._source.data_source_id
        here = row and row.database == self._source.database and _has_live_page(row)
        if page and there and here:
            if names := self._differing(page):
                self._report(page_id, f"Its {', '.join(names)} is not what Notion holds.")
            yield from self._body(page_id)
        elif there:
            self._report(page_id, f"It is in {self._source.title} in Notion, and missing here.")
        elif here:
            self._report(page_id, f"It is here, and no longer in {self._source.title} in Notion.")

    def _differing(self, page: Page) -> list[str]:
        row = self._cache.rows.get(page.id)
        if row is None or row.database != self._source.database or not _has_live_page(row):
            return ["presence"]
        names = {EXTRA + c.id: c.name for c in self._source.columns}
        shown = page_values(page, self._source)
        for column in self._source.columns:
            if column.type in _CHANGES_BY_ITSELF:
                shown.pop(EXTRA + column.id, None)
        base = cells.relabelled(picked(row.base or {}, shown), shown)
        return [names.get(n, n) for n in cells.field_names(difference(base, shown))]

    def _body(self, page_id: str) -> Task[None]:
        if self._source.record.has_body:
            row = self._cache.rows.get(page_id)
            last_in_v2 = row and self._cache.bodies.v2_text(row.key) is not None
            body = yield from pages.get_body(page_id, Version.V2 if last_in_v2 else self._version)
            row = self._cache.rows.get(page_id)
            if row and is_changed((row.base or {}).get(BODY, ""), body.text):
                self._report(page_id, "Its body is not what Notion holds.")

    def _report(self, page_id: str, message: str) -> None:
        self._found.append(Violation(MATCHES_NOTION, page_id, message))


def _has_live_page(row: Row) -> bool:
    return row.base is not None and not row.hidden and ARCHIVED not in row.base


def _run_all(runner: Runner, tasks: Iterator[Task[None]]) -> None:
    handles: list[TaskHandle] = []
    while True:
        for handle in handles:
            if handle.error:
                raise handle.error
        handles = [handle for handle in handles if not handle.done]
        if len(handles) < runner.pacer.limit.concurrency and (task := next(tasks, None)):
            handles.append(runner.start(task, Priority.POLL))
        elif handles:
            runner.wait(runner.step())
        else:
            return
