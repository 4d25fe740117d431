"""Checks what sync assumes about Notion, with sync's own requests, in a scratch vault."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lore_notion.document.compare import is_changed, is_rendering, keeps_words
from lore_notion.document.edit import edit_for, first_change
from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.document.write import write
from lore_notion.model.binding import Binding, Source
from lore_notion.model.errors import LoreError
from lore_notion.model.progress import Scan
from lore_notion.model.registry import ARCHIVED, BODY, RECEIPT, Layout
from lore_notion.model.time import MINUTE_S, floor_minute
from lore_notion.model.values import Values, same
from lore_notion.notion import databases, pages, writes
from lore_notion.notion.calls import Json, once, retrying
from lore_notion.notion.decode import Page, page_values, parse_page
from lore_notion.notion.errors import Missing, Refused
from lore_notion.notion.runner import Runner
from lore_notion.notion.scan import Scanner
from lore_notion.sync import setup
from lore_notion.sync.discovery import discover
from lore_notion.sync.timing import POLL_OVERLAP_S

_LAG_S = POLL_OVERLAP_S - MINUTE_S
_LINKS = 26  # one more than a page object shows
_MARKDOWN = (
    "Use `List<String>` for $x$ & more.\n\n1. One\n\t- Two\n\n```js\nlet a = 1;\n```\n\nThe end."
)


@dataclass(frozen=True, slots=True)
class Verdict:
    assumption: str
    holds: bool
    is_vital: bool  # if not, sync is only slower without it
    detail: str = ""


class _Broken(Exception):
    """What was seen instead."""


def check_assumptions(runner: Runner, parent_id: str) -> Iterator[Verdict]:
    """The scratch page is trashed however this ends."""
    scratch = runner.run(
        databases.create_vault_page("Lore's live check (safe to delete)", parent_id)
    )
    try:
        trial = _Trial(runner, scratch)
        for check, is_vital in _CHECKS:
            try:
                detail, holds = check(trial) or "", True
            except (_Broken, LoreError) as error:
                detail, holds = str(error), False
            yield Verdict(check.__doc__ or "", holds, is_vital, detail)
            if not trial.sources:
                return
    finally:
        runner.run(retrying(lambda: once(writes.update_page(scratch, {"in_trash": True}))))


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise _Broken(otherwise)


class _Trial:
    def __init__(self, runner: Runner, page_id: str) -> None:
        self._runner = runner
        self._page_id = page_id
        self._version = runner.gateway.markdown_version
        self.sources: dict[str, Source] = {}

    def makes_a_vault(self) -> None:
        """Databases can be made, and are found again with their columns"""
        found = self._runner.run(discover(self._page_id, Binding(), {}, thorough=True))
        plan = setup.plan_additions(found, Layout.SPLIT, {})
        self._runner.run(setup.add(self._page_id, found.binding, plan, {}))
        again = self._runner.run(discover(self._page_id, Binding(), {}, thorough=True)).binding
        lacking = setup.missing_columns(again, [], {}, everything=True)
        _expect(
            len(again.sources) == len(plan.databases) and not any(lacking.values()),
            "some were not found",
        )
        self.sources = dict(again.sources)

    def keeps_cells(self) -> None:
        """Cells come back as sent, with long text and new options"""
        sent = {"Synopsis": "a" * 1_999 + "😀 b", "Tags": ["new option"], "Review By": "2027-01-15"}
        held = self._cells(self._create(sent | {"Seen Count": 2, "Pinned": True}).id)
        wrong = [name for name in sent if not same(held.get(name), sent[name])]
        _expect(not wrong, f"{', '.join(wrong)} differed")

    def stamps_by_its_clock(self) -> None:
        """An edit time is within a minute of the Date header"""
        page = self._create({})
        _expect(
            -5 <= page.read_at - page.stamp <= MINUTE_S + 5,
            f"it was {page.read_at - page.stamp:.0f} s off",
        )

    def shows_new_rows(self) -> str:
        """A poll shows a new row, with its cells, within a minute"""
        page, began = self._create({"Synopsis": "Polled"}), self._runner.clock.monotonic()
        since = floor_minute(page.read_at - POLL_OVERLAP_S)
        self._until(lambda: page.id in self._listed(since), "it never showed")
        cells = page_values(self._listed(since)[page.id], self.sources["memories"])
        _expect(cells.get("Synopsis") == "Polled", "its cells were left out")
        return f"after {self._runner.clock.monotonic() - began:.0f} s"

    def finds_by_receipt(self) -> None:
        """A query finds a row by its Lore ID, and no other"""
        receipt = str(uuid.uuid4())
        page = self._create({RECEIPT: receipt})
        where = {
            "property": self.sources["memories"].by_field[RECEIPT][0].id,
            "rich_text": {"equals": receipt},
        }
        self._until(lambda: [*self._listed(None, where)] == [page.id], "it did not")

    def updates_only_what_is_sent(self) -> None:
        """An update leaves other cells alone, and a read sees it at once"""
        page = self._create({"Synopsis": "Old", "Keywords": "kept"})
        self._update(page, {"Synopsis": "New"})
        held = self._cells(page.id)
        _expect((held.get("Synopsis"), held.get("Keywords")) == ("New", "kept"), "it did not")

    def pages_through_links(self) -> None:
        """A relation of over 25 links is flagged, and can be read whole"""
        targets = [self._create({}, "topics").id for _ in range(_LINKS)]
        held = self._cells(self._create({"Topic": targets}).id).get("Topic", [])
        _expect(same(held, targets), f"{len(held)} of {_LINKS} were read")

    def keeps_words(self) -> None:
        """A body keeps every word, and reads the same twice"""
        page = self._create({BODY: from_typed(_MARKDOWN)})
        first, second = self._body(page), self._body(page)
        _expect(keeps_words(parse(from_typed(_MARKDOWN)), parse(first)), "words were lost")
        _expect(not is_changed(first, second), "two reads differed")

    def edits_in_place(self) -> None:
        """A body can be added to, and edited at an anchor; a lost anchor is refused"""
        page = self._create({BODY: "One line.\n\nAnother line."})
        for change in (
            lambda text: f"{text}\n\nA third.",
            lambda text: text.replace("One", "First"),
        ):
            old = self._body(page)
            self._edit(page, old, change(old))
            _expect(
                is_rendering(parse(change(old)), parse(self._body(page))),
                "the result was another text",
            )
        try:
            self._edit(page, "Not there.\n\nNor this.", "Changed.\n\nNor this.")
        except Refused:
            return
        raise _Broken("an edit with no match was answered with success")

    def stamps_edits(self) -> None:
        """Editing a cell moves the page's edit time"""
        page = self._aged()
        self._update(page, {"Synopsis": "Later"})
        _expect(self._runner.run(pages.get_page(page.id)).stamp > page.stamp, "it stayed")

    def stamps_bodies(self) -> None:
        """Editing a body moves it too"""
        page = self._aged()
        self._edit(page, "", "Later.")
        _expect(self._runner.run(pages.get_page(page.id)).stamp > page.stamp, "it stayed")

    def trashes_and_restores(self) -> None:
        """A trashed row leaves listings, says so when read, and can be restored"""
        page = self._create({})
        self._until(lambda: page.id in self._listed(None), "it was never listed")
        self._update(page, {ARCHIVED: True})
        trashed = self._runner.run(pages.get_page(page.id))
        _expect(trashed.archived, "a read did not say so")
        self._until(lambda: page.id not in self._listed(None), "it was still listed")
        self._update(trashed, {ARCHIVED: None})
        self._until(lambda: page.id in self._listed(None), "it did not come back")

    def lists_the_trash(self) -> None:
        """Search lists the trash"""
        page = self._create({})
        self._update(page, {ARCHIVED: True})
        self._until(
            lambda: any(p.id == page.id for p in self._runner.run(pages.recently_trashed())),
            "it did not",
        )

    def answers_404(self) -> None:
        """A page that is not there answers 404"""
        try:
            self._runner.run(pages.get_page(str(uuid.uuid4())))
        except Missing:
            return
        raise _Broken("it answered with a page")

    def _create(self, values: Values, home: str = "memories") -> Page:
        source = self.sources[home]
        values = {source.record.title: f"Trial {uuid.uuid4().hex[:6]}"} | values
        request = writes.create_page(
            writes.create_payload(source, values, lambda _: "topics", self._version)
        )
        reply = self._runner.run(retrying(lambda: once(request), unclear=False))
        return parse_page(reply.json, reply.started_at)

    def _aged(self) -> Page:
        """A page whose last edit's minute has closed."""
        page = self._create({})
        self._runner.clock.sleep(min(MINUTE_S, max(0, page.stamp + MINUTE_S - page.read_at)) + 2)
        return page

    def _update(self, page: Page, patch: Values) -> None:
        payload = writes.update_payload(self.sources["memories"], patch, lambda _: "topics", page)
        self._runner.run(retrying(lambda: once(writes.update_page(page.id, payload))))

    def _edit(self, page: Page, old: str, new: str) -> None:
        change = first_change(parse(old), parse(new))
        edit = change and edit_for(write(parse(old), self._version), self._version, change)
        _expect(edit, "Lore found nothing to edit")
        assert edit
        request = writes.update_body(page.id, writes.body_payload(edit, self._version))
        self._runner.run(retrying(lambda: once(request), unclear=False))

    def _cells(self, page_id: str) -> Values:
        page = self._runner.run(pages.get_page(page_id))
        self._runner.run(pages.complete(page, self.sources["memories"]))
        return page_values(page, self.sources["memories"])

    def _body(self, page: Page) -> str:
        return self._runner.run(pages.get_body(page.id, self._version)).text

    def _listed(self, since: float | None, where: Json | None = None) -> dict[str, Page]:
        scanner, found = Scanner(Scan(edited_since=since), where), []
        while not scanner.scan.finished:
            batch = self._runner.run(scanner.next_batch(self.sources["memories"]))
            found += [parse_page(data, batch.read_at) for data in batch.results]
        return {page.id: page for page in found}

    def _until(self, is_so: Callable[[], bool], otherwise: str) -> None:
        deadline = self._runner.clock.monotonic() + _LAG_S
        while not is_so():
            _expect(self._runner.clock.monotonic() < deadline, f"{otherwise} in {_LAG_S:.0f} s")
            self._runner.clock.sleep(2)


_CHECKS: list[tuple[Callable[[_Trial], str | None], bool]] = [
    (_Trial.makes_a_vault, True),
    (_Trial.keeps_cells, True),
    (_Trial.stamps_by_its_clock, True),
    (_Trial.shows_new_rows, True),
    (_Trial.finds_by_receipt, True),
    (_Trial.updates_only_what_is_sent, True),
    (_Trial.pages_through_links, True),
    (_Trial.keeps_words, True),
    (_Trial.edits_in_place, True),
    (_Trial.stamps_edits, True),
    (_Trial.stamps_bodies, False),
    (_Trial.trashes_and_restores, True),
    (_Trial.lists_the_trash, False),
    (_Trial.answers_404, True),
]
