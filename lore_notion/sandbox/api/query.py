"""Queries of a data source, which see its rows as they were a moment ago.

Paging is no snapshot: a cursor names the next row, and each page is worked out afresh from there.
In creation order that costs a page of work, not a pass over the rows.
"""

import json
import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from lore_notion.sandbox import cells, times
from lore_notion.sandbox.api.call import Call, Cursor, bad_cursor, listing
from lore_notion.sandbox.api.filters import Filter, find_column, read_filter
from lore_notion.sandbox.api.objects import asked_columns, page_json
from lore_notion.sandbox.errors import Json, need, need_array, need_choice, need_object
from lore_notion.sandbox.model import Column, Page, Source, creation_order

_MAX_CURSORS = 2_000
_INCOMPLETE = {"type": "incomplete", "incomplete_reason": "query_result_limit_reached"}

Sort = tuple[str | Column, bool]  # a timestamp or a column, and whether it descends
Match = tuple[Page, Page]  # a row, and the version of it that the query sees


def query(call: Call) -> Json:
    source = call.target(Source)
    if source.in_trash:
        raise call.not_found("data_source", source.id)
    body = call.accept(
        "filter", "sorts", "start_cursor", "page_size", "result_type", "archive_status"
    )
    size = call.page_size(body.get("page_size"), "body.page_size")
    wanted = (
        read_filter(call, source, body["filter"], "body.filter") if "filter" in body else Filter()
    )
    wanted = _by_archive_status(wanted, body.get("archive_status", "active"))
    sorts = read_sorts(source, body.get("sorts", []))
    columns = asked_columns(call, source, listing=True)
    question = json.dumps(
        [source.id, *map(body.get, ("filter", "sorts", "archive_status"))], sort_keys=True
    )
    cursor = _read_cursor(call, question)
    served, moment = cursor.served if cursor else 0, call.space.lagged_now
    candidates = cursor.candidates if cursor else _recently_edited(source, wanted)
    rows = source.rows() if candidates is None else candidates
    matches = _matches(source, rows, wanted, sorts, cursor.next_row if cursor else None, moment)
    room = max(0, call.space.behaviour.result_cap - served)
    found = list(islice(matches, min(size, room) + 1))
    shown, rest = found[: min(size, room)], found[min(size, room) :]
    capped, next_cursor = bool(rest) and len(shown) == room, None
    if rest and not capped:
        onward = Cursor(call.space.now, question, served + len(shown), rest[0][0], candidates)
        next_cursor = _issue(call, onward)
    results = [page_json(call, seen, columns, moment) for _, seen in shown]
    answer = listing("page_or_data_source", results, next_cursor)
    return {**answer, "request_status": _INCOMPLETE} if capped else answer


def _by_archive_status(wanted: Filter, value: object) -> Filter:
    status = need_choice(value, ("active", "archived", "all"), "body.archive_status")
    if status == "all":
        return wanted
    archived = status == "archived"
    return Filter(lambda page: page.archived == archived and wanted.test(page), wanted.spans)


def read_sorts(source: Source, value: object) -> list[Sort]:
    sorts: list[Sort] = []
    for index, each in enumerate(need_array(value, "body.sorts")):
        where = f"body.sorts[{index}]"
        sort = need_object(each, where, ("property", "timestamp", "direction"))
        way = need_choice(sort.get("direction"), ("ascending", "descending"), f"{where}.direction")
        by: str | Column
        if "property" in sort:
            by = find_column(source, sort["property"], f"{where}.property")
        else:
            by = need_choice(sort.get("timestamp"), sorted(cells.STAMPS), f"{where}.timestamp")
        sorts.append((by, way == "descending"))
    return sorts or [("created_time", True)]


def _read_cursor(call: Call, question: str) -> Cursor | None:
    if "start_cursor" not in call.body:
        return None
    text = need(call.body["start_cursor"], str, "body.start_cursor")
    cursor = call.pending.cursors.get(text)
    oldest = call.space.now - call.space.behaviour.cursor_lifetime_s
    if not cursor or cursor.question != question or cursor.issued_at <= oldest:
        raise bad_cursor(text)
    return cursor


def _issue(call: Call, cursor: Cursor) -> str:
    cursors = call.pending.cursors
    if len(cursors) >= _MAX_CURSORS:
        del cursors[next(iter(cursors))]
    text = f"s:{call.space.nonce()}:{cursor.next_row.id}"
    cursors[text] = cursor
    return text


def _recently_edited(source: Source, wanted: Filter) -> list[Page] | None:
    """The rows worth testing. One that is first edited while the query is paged is missed."""
    since = wanted.span("last_edited_time")[0]
    return None if since == -math.inf else source.edited_since(since)


def _matches(
    source: Source,
    rows: list[Page],
    wanted: Filter,
    sorts: list[Sort],
    start: Page | None,
    moment: float,
) -> Iterator[Match]:
    def passing(pages: Iterable[Page]) -> Iterator[Match]:
        for page in pages:
            seen = page.seen(moment)
            listed = seen and seen.parent is source and not seen.trashed
            if seen and listed and not page.unshared and wanted.test(seen):
                yield page, seen

    low, high = (
        bisect_left(rows, bound, key=lambda page: times.floor_minute(page.created))
        for bound in wanted.span("created_time")
    )
    by, descending = sorts[0]
    if by == "created_time" and len(sorts) == 1:
        if start and descending:
            high = min(high, bisect_right(rows, creation_order(start), key=creation_order))
        elif start:
            low = max(low, bisect_left(rows, creation_order(start), key=creation_order))
        indexes = range(low, high)
        return passing(rows[i] for i in (reversed(indexes) if descending else indexes))
    matches = list(passing(reversed(rows[low:high])))
    # The cursor's row marks the place even if it no longer matches.
    marker = [(start, start)] if start and all(page is not start for page, _ in matches) else []
    matches += marker
    for by, descending in reversed(sorts):
        matches = _sorted(matches, _sort_key(by, moment), descending)
    place = next((i for i, (page, _) in enumerate(matches) if page is start), 0)
    return iter(matches[place + len(marker) :])


def _sorted(matches: list[Match], key: Callable[[Page], Any], descending: bool) -> list[Match]:
    """Empty cells come last in either direction."""
    keyed = [(key(match[1]), match) for match in matches]
    filled = sorted((p for p in keyed if p[0] is not None), key=lambda p: p[0], reverse=descending)
    return [match for _, match in filled] + [match for value, match in keyed if value is None]


def _sort_key(by: str | Column, moment: float) -> Callable[[Page], Any]:
    if isinstance(by, str):
        return lambda page: times.floor_minute(
            page.created if by == "created_time" else page.edited
        )
    ranks = {option.name: rank for rank, option in enumerate(by.options.values())}

    def key(page: Page) -> Any:
        value = cells.read_plain(page, by, moment)
        if by.type == "checkbox":
            return bool(value)
        if value is None or by.type in ("number", "unique_id"):
            return value
        if by.type == "date":
            return times.parse(value)
        if by.type in cells.CHOICES:
            return ranks[value]
        return (
            [ranks[name] for name in value] if by.type == "multi_select" else str(value).casefold()
        )

    return key
