"""Walks a database one page of results at a time, past Notion's cap on a query's results.

Rows come oldest first, an order that edits do not disturb. When a query is capped or its cursor
is refused, a new one starts at the last creation minute seen. A single minute that is over the cap
is divided in two by a condition and its opposite, as often as it takes.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from lore_notion.model.binding import Source
from lore_notion.model.progress import Scan, Window
from lore_notion.model.time import MINUTE_S, floor_minute, from_iso, iso
from lore_notion.notion.calls import Json, Reply, Request, Task, once, retrying
from lore_notion.notion.decode import decoding, plain_value
from lore_notion.notion.errors import Forbidden, Missing, Refused, Unclear
from lore_notion.notion.pages import PAGE_SIZE

_MAX_REFUSALS = 3
_MAX_CONDITIONS = 40
_SAMPLE_PER_PAGE = 12
_MAX_SAMPLE = 2_000
_SMALLEST_PAGE = 10
_WORD = re.compile(r"[^\W_]+")

Feature = tuple[str, str, str | float | bool]  # property id, its type, and what a row may have


@dataclass(frozen=True, slots=True)
class Batch:
    results: list[Json]
    read_at: float
    databases: list[str] = field(default_factory=list)  # a wiki lists those in it among its pages


class Scanner:
    """Advances `scan`. The caller saves it together with each batch, and may resume from there."""

    def __init__(self, scan: Scan, where: Json | None = None) -> None:
        self.scan = scan
        self._where = where
        self._size = PAGE_SIZE
        self._sample: list[Json] = []

    def next_batch(self, source: Source) -> Task[Batch]:
        scan = self.scan
        while True:
            try:
                reply = yield from self._query(source)
                break
            except Refused as error:
                divided = bool(scan.windows[-1].conditions)
                if not (scan.cursor or divided) or isinstance(error, Missing | Forbidden):
                    raise
                if scan.cursor:
                    scan.refusals += 1
                    self._restart(stuck=scan.refusals >= _MAX_REFUSALS)
                else:
                    self._undivide()
                if scan.finished:
                    return Batch([], scan.started_at or 0)
        with decoding(f"the rows of {source.title}"):
            results = [row for row in reply.json["results"] if row.get("object", "page") == "page"]
            inside = (row for row in reply.json["results"] if row.get("object") == "data_source")
            databases = [row["parent"]["database_id"] for row in inside]
            more = reply.json["has_more"]
            cursor = reply.json["next_cursor"] if more else None
            status = (reply.json.get("request_status") or {}).get("type")
        if scan.started_at is None:
            scan.started_at = reply.started_at
        self._note(results)
        scan.cursor = cursor
        scan.capped |= status == "incomplete" or bool(more and not cursor)
        if cursor is None and scan.capped:
            self._restart(stuck=True)
        elif cursor is None:
            self._replace_window()
        return Batch(results, reply.started_at, databases)

    def _query(self, source: Source) -> Task[Reply]:
        scan, window = self.scan, self.scan.windows[-1]
        direction = "descending" if window.descending else "ascending"
        body: Json = {"sorts": [{"timestamp": "created_time", "direction": direction}]}
        if conditions := self._conditions(window):
            body["filter"] = conditions[0] if len(conditions) == 1 else {"and": conditions}
        if scan.cursor:
            body["start_cursor"] = scan.cursor
        path = f"data_sources/{source.data_source_id}/query"
        # Ids arrive percent-encoded, and the HTTP client will encode them again.
        query = {"filter_properties": [unquote(column.id) for column in source.readable]}

        def attempt() -> Task[Reply]:
            try:
                sized = {**body, "page_size": self._size}
                return (yield from once(Request("dataSources.query", "POST", path, sized, query)))
            except Unclear as error:
                if error.status in (503, 504):
                    self._size = max(_SMALLEST_PAGE, self._size // 2)
                raise

        return (yield from retrying(attempt))

    def _conditions(self, window: Window) -> list[Json]:
        conditions = [*window.conditions, *([self._where] if self._where else [])]
        if self.scan.edited_since is not None:
            conditions.append(_time("last_edited_time", "on_or_after", self.scan.edited_since))
        if window.created_from is not None:
            conditions.append(_time("created_time", "on_or_after", window.created_from))
            if window.one_minute:
                conditions.append(_time("created_time", "before", window.created_from + MINUTE_S))
        return conditions

    def _note(self, results: list[Json]) -> None:
        scan = self.scan
        for row in results[:1] + results[-1:]:
            try:
                scan.last_created = floor_minute(from_iso(row["created_time"]))
            except (KeyError, TypeError, ValueError):
                continue  # the caller reports the row; an earlier restart point is merely slower
            if scan.first_created is None:
                scan.first_created = scan.last_created
        if len(self._sample) >= _MAX_SAMPLE:
            del self._sample[::2]
        self._sample += [_features(row) for row in results[:: len(results) // _SAMPLE_PER_PAGE + 1]]

    def _restart(self, *, stuck: bool) -> None:
        """Choose where to go on. `stuck` means that the same query would get no further."""
        scan, window = self.scan, self.scan.windows[-1]
        minute = scan.last_created
        if minute is not None and not window.one_minute and minute != scan.first_created:
            self._replace_window(Window(created_from=minute))
        elif not stuck:
            scan.cursor, scan.capped = None, False
        elif minute is None or window.descending:
            scan.complete = False
            self._replace_window()
        else:
            later = [] if window.one_minute else [Window(created_from=minute + MINUTE_S)]
            crowded = replace(window, created_from=minute, one_minute=True)
            halves = _opposites(self._sample) if len(window.conditions) < _MAX_CONDITIONS else []
            parts = [replace(crowded, conditions=[*window.conditions, half]) for half in halves]
            # Rows that no condition tells apart can still be approached from the other end.
            self._replace_window(*later, *(parts or [replace(crowded, descending=True)]))

    def _undivide(self) -> None:
        """A condition names a column or an option that has gone, so its minute starts afresh."""
        scan, minute = self.scan, self.scan.windows[-1].created_from
        scan.windows = [window for window in scan.windows if not window.conditions]
        scan.windows.append(Window(created_from=minute, one_minute=True))
        scan.undivided += 1
        if scan.undivided > _MAX_REFUSALS:
            scan.complete = False
            self._replace_window()

    def _replace_window(self, *windows: Window) -> None:
        scan = self.scan
        scan.windows[-1:] = windows
        scan.cursor = scan.first_created = scan.last_created = None
        scan.capped, scan.refusals = False, 0
        self._sample = []


def _time(timestamp: str, operator: str, moment: float) -> Json:
    return {"timestamp": timestamp, timestamp: {operator: iso(moment)}}


def _features(row: Json) -> Json:
    """A row's filterable cells, small enough to keep as a sample."""
    kept: Json = {}
    try:
        for cell in row["properties"].values():
            if cell["type"] in _FILTERS and (value := plain_value(cell)):
                kept[cell["id"]] = (cell["type"], value[:120] if isinstance(value, str) else value)
    except (KeyError, TypeError, ValueError, AttributeError):
        pass  # the caller reports the row; a sample can do without it
    return kept


def _opposites(sample: list[Json]) -> list[Json]:
    """Two conditions that between them match every row, and divide the sample most evenly."""
    counts: Counter[Feature] = Counter()
    for row in sample:
        for column, (kind, value) in row.items():
            parts = _fragments(value) if kind in ("title", "rich_text") else [value]
            counts.update((column, kind, part) for part in parts)
    useful = [feature for feature, count in counts.items() if count < len(sample)]
    if not useful:
        return []
    column, kind, value = min(useful, key=lambda f: (abs(counts[f] * 2 - len(sample)), str(f)))
    pair: list[Json] = [{"property": column, kind: {test: value}} for test in _FILTERS[kind]]
    has, lacks = pair
    if kind != "checkbox":
        lacks = {"or": [lacks, {"property": column, kind: {"is_empty": True}}]}
    return [lacks, has]


def _fragments(text: str) -> set[str]:
    words = _WORD.findall(text.lower())
    return {w[i : i + size] for w in words for size in (1, 2, 3) for i in range(len(w))}


_FILTERS = {
    "title": ("contains", "does_not_contain"),
    "rich_text": ("contains", "does_not_contain"),
    "select": ("equals", "does_not_equal"),
    "number": ("equals", "does_not_equal"),
    "checkbox": ("equals", "does_not_equal"),
}
