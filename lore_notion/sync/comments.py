"""Posts each conflict and parked write once, as a comment on its page. Sync never waits for it."""

from collections.abc import Collection, Iterator
from itertools import islice

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.time import DAY_S
from lore_notion.notion import comments
from lore_notion.notion.calls import Json, Task
from lore_notion.notion.errors import Forbidden, Refused, Unavailable, Unclear, Undecodable
from lore_notion.notion.pacer import Priority
from lore_notion.sync.comment_text import OPENING, Stuck, comment_on, stuck_changes
from lore_notion.sync.context import Context
from lore_notion.sync.jobs import Job, Work
from lore_notion.sync.timing import LATE_CREATE_S

_LOOK_EVERY_S = 15.0
_MOST_IN_ONE = 20  # well within a request's 100 pieces of text


def posted_on(cache: Cache, page_id: str) -> list[str]:
    """The ids of the comments that this machine has posted there."""
    found = (each.get("id") for each in _records(cache).values() if each["page"] == page_id)
    return list(dict.fromkeys(filter(None, found)))


def _records(cache: Cache) -> dict[str, Json]:
    """By mark: the `page`, and the comment's `id` or else when it was `sent` with no answer."""
    return dict(cache.state.get(StateKey.COMMENTS) or {})


class Commenter:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        self._looked_at = float("-inf")

    def look_again(self) -> None:
        self._looked_at = float("-inf")

    def work(self, only_keys: Collection[int] | None) -> Iterator[Work]:
        """Asked when there is nothing else to do."""
        context, options = self._context, self._context.options
        now = context.clock.monotonic()
        if options.read_only or not options.comments or now - self._looked_at < _LOOK_EVERY_S:
            return
        self._looked_at = now
        digest, refused_at = self._cache.state.get(StateKey.COMMENTS_REFUSED) or ("", 0)
        if (
            digest == context.runner.gateway.token_digest
            and 0 <= context.clock.now() - refused_at < DAY_S
        ):
            return
        records, by_row = _records(self._cache), dict[int, dict[str, Stuck]]()
        for each in stuck_changes(self._cache):
            if self._is_due(records.get(each.mark)) and (
                only_keys is None or each.row.key in only_keys
            ):
                by_row.setdefault(each.row.key, {})[each.mark] = each
        if by_row and not context.busy(Job.COMMENT):
            yield Work(
                Job.COMMENT, None, self._post_all(list(by_row.values())), Priority.BACKGROUND
            )

    def _is_due(self, record: Json | None) -> bool:
        if record is None:
            return True
        return "id" not in record and self._context.notion_now() - record["sent"] > LATE_CREATE_S

    def _post_all(self, pages: list[dict[str, Stuck]]) -> Task[None]:
        context = self._context
        try:
            for stuck in (iter(page.values()) for page in pages):
                while part := list(islice(stuck, _MOST_IN_ONE)):
                    yield from self._post(part)
        except Forbidden:
            refusal = [context.runner.gateway.token_digest, context.clock.now()]
            self._cache.state.set(StateKey.COMMENTS_REFUSED, refusal)
            context.log("INFO", "This token may not comment, so conflicts show only here.")
        except (Unavailable, Undecodable) as error:
            context.log("DEBUG", f"A comment was not posted yet: {error}")

    def _post(self, stuck: list[Stuck]) -> Task[None]:
        page_id = stuck[0].row.id
        stuck = yield from self._not_on_the_page(stuck)
        row = self._cache.rows.get(page_id)
        if not stuck or row is None or row.purged:
            return
        self._record(stuck, sent=self._context.notion_now())
        text = comment_on(stuck, self._context.options.user or self._context.me.name)
        try:
            self._record(stuck, id=(yield from comments.post_comment(page_id, text)))
        except Unclear:
            raise
        except (Forbidden, Unavailable):
            self._record(stuck)
            raise
        except Refused as error:  # the page is gone or locked, which another try would not change
            self._record(stuck, id="")
            self._context.log("WARNING", f"No comment on {page_id}: {error.message}", row=page_id)

    def _not_on_the_page(self, stuck: list[Stuck]) -> Task[list[Stuck]]:
        """A token that cannot read comments does not send again what may have been posted."""
        try:
            held = yield from comments.open_comments(stuck[0].row.id)
        except Refused:
            records = _records(self._cache)
            self._record([each for each in stuck if each.mark in records], id="")
            return [each for each in stuck if each.mark not in records]
        left = []
        for each in stuck:
            ours = (c for c in held if c.text.startswith(OPENING) and f"\n{each.text}\n" in c.text)
            if found := next(ours, None):
                self._record([each], id=found.id)
            else:
                left.append(each)
        return left

    def _record(self, stuck: list[Stuck], **outcome: object) -> None:
        """With no outcome, they are forgotten."""
        with self._cache.transaction():
            records = _records(self._cache)
            for each in stuck:
                records.pop(each.mark, None)
                records |= {each.mark: {"page": each.row.id, **outcome}} if outcome else {}
            self._cache.state.set(StateKey.COMMENTS, records or None)
