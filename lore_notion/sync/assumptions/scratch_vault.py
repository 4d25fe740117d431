"""A scratch vault, and sync's own requests to it."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass

from lore_notion.document.edit import BodyEdit, edit_for, first_change
from lore_notion.document.read import parse
from lore_notion.document.tree import Blocks, Version
from lore_notion.model.binding import Source
from lore_notion.model.progress import Scan
from lore_notion.model.time import MINUTE_S
from lore_notion.model.values import Values
from lore_notion.notion import pages, writes
from lore_notion.notion.calls import Json, Reply, Request, once, retrying
from lore_notion.notion.decode import Page, page_values, parse_page
from lore_notion.notion.pages import Body
from lore_notion.notion.runner import Runner
from lore_notion.notion.scan import Scanner
from lore_notion.sync.timing import POLL_OVERLAP_S

_LAG_S = POLL_OVERLAP_S - MINUTE_S


class AssumptionFailed(Exception):
    """`what` is reported as it is. Notion's answer goes in `seen`, which is redacted first."""

    def __init__(self, what: str, seen: object = None) -> None:
        super().__init__(what)
        self.seen = seen


@dataclass(frozen=True, slots=True)
class Check:
    assumption: str
    run: Callable[["ScratchVault"], str | None]  # raises Broken, or may return a remark of our own
    is_vital: bool = True

    @classmethod
    def of(cls, run: Callable[["ScratchVault"], str | None], *, is_vital: bool = True) -> "Check":
        return cls(run.__doc__ or "", run, is_vital)


def expect(holds: object, otherwise: str, seen: object = None) -> None:
    if not holds:
        raise AssumptionFailed(otherwise, seen)


class ScratchVault:
    def __init__(self, runner: Runner, parent_id: str, page_id: str) -> None:
        self.runner = runner
        self.parent_id = parent_id
        self.page_id = page_id
        self.version = runner.gateway.markdown_version
        self.sources: dict[str, Source] = {}

    def create(
        self, values: Values, database: str = "memories", version: Version | None = None
    ) -> Page:
        source = self.sources[database]
        values = {source.record.title: f"Trial {uuid.uuid4().hex[:6]}"} | values
        request = writes.create_page(
            writes.create_payload(source, values, lambda _: "topics", version or self.version)
        )
        reply = self.send(request)
        return parse_page(reply.json, reply.started_at)

    def aged(self) -> Page:
        """A page whose last edit's minute has closed."""
        page = self.create({})
        self.runner.clock.sleep(min(MINUTE_S, max(0, page.stamp + MINUTE_S - page.read_at)) + 2)
        return page

    def update(self, page: Page, patch: Values) -> None:
        payload = writes.update_payload(self.sources["memories"], patch, lambda _: "topics", page)
        self.runner.run(retrying(lambda: once(writes.update_page(page.id, payload))))

    def edit(self, page: Page, body: Body, wanted: Blocks) -> None:
        """Makes the first change from `body` to `wanted`."""
        change = first_change(parse(body.returned, body.version), wanted)
        edit = change and edit_for(body.returned, body.version, change)
        if not edit:
            raise AssumptionFailed("Lore found no way to make the edit", body.returned)
        self.send_edit(page, edit, body.version)

    def send_edit(self, page: Page, edit: BodyEdit, version: Version) -> None:
        self.send(writes.update_body(page.id, writes.body_payload(edit, version)))

    def send(self, request: Request) -> Reply:
        return self.runner.run(retrying(lambda: once(request), unclear=False))

    def cells(self, page_id: str) -> Values:
        page = self.runner.run(pages.get_page(page_id))
        self.runner.run(pages.complete(page, self.sources["memories"]))
        return page_values(page, self.sources["memories"])

    def body(self, page: Page, version: Version) -> Body:
        return self.runner.run(pages.get_body(page.id, version))

    def listed(self, since: float | None, where: Json | None = None) -> dict[str, Page]:
        scanner, found = Scanner(Scan(edited_since=since), where), []
        while not scanner.scan.finished:
            batch = self.runner.run(scanner.next_batch(self.sources["memories"]))
            found += [parse_page(data, batch.read_at) for data in batch.results]
        return {page.id: page for page in found}

    def until(self, condition: Callable[[], bool], otherwise: str) -> None:
        deadline = self.runner.clock.monotonic() + _LAG_S
        while not condition():
            expect(self.runner.clock.monotonic() < deadline, f"{otherwise} in {_LAG_S:.0f} s")
            self.runner.clock.sleep(2)
