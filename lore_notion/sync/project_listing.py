"""Lists one project's rows, to find what no poll shows: removals, and links that Notion hides.

It only queues pages to be fetched again, so any process may run it while another syncs.
"""

from lore_notion.cache.file import Cache
from lore_notion.model.binding import Source
from lore_notion.model.fields import Field
from lore_notion.model.progress import Scan
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.values import same
from lore_notion.notion.calls import Json, Task
from lore_notion.notion.decode import Page, page_values, parse_page
from lore_notion.notion.pages import PAGE_SIZE
from lore_notion.notion.scan import Scanner


def large_sources(cache: Cache) -> list[Source]:
    """Any pass lists the others whole."""
    sources = cache.state.binding().sources.values()
    return [s for s in sources if cache.rows.count_at(s.database, up_to=PAGE_SIZE) >= PAGE_SIZE]


def list_project(cache: Cache, source: Source, project_id: str) -> Task[bool]:
    """The project's rows, and those with no project. False if they could not all be listed."""
    where: Json | None = None
    if column := next(iter(source.by_field.get(Field.PROJECT, ())), None):
        tests = ({"contains": project_id}, {"is_empty": True})
        where = {"or": [{"property": column.id, "relation": test} for test in tests]}
    names = [name for name, each in COLLECTIONS.items() if each.record is source.record]
    expected = {
        row.id
        for name in names
        for row in cache.rows.each_of_projects(name, [project_id], unscoped=True)
        if row.database == source.database and row.base is not None
    }
    scanner, doubtful = Scanner(Scan(), where), []
    while not scanner.scan.finished:
        batch = yield from scanner.next_batch(source)
        for page in (parse_page(data, batch.read_at) for data in batch.results):
            expected.discard(page.id)
            doubtful += [page.id] if _differs_unstamped(cache, source, page) else []
    with cache.transaction(durable=False):
        for page_id in (*doubtful, *sorted(expected)) if scanner.scan.complete else ():
            cache.pages.queue_refetch(page_id, source.database)
    return scanner.scan.complete


def _differs_unstamped(cache: Cache, source: Source, page: Page) -> bool:
    """The poll brings a page that is new, or has a later stamp."""
    row = cache.rows.get(page.id)
    state = cache.pages.get(row.key) if row else None
    if not (row and state) or state.stamp < page.stamp:
        return False
    values, base = page_values(page, source), row.base or {}
    return not row.live or any(
        not same(values[name], base.get(name)) for name in row.record.links if name in values
    )
