"""`/healthz`, `/readyz` and `/metrics`. They read the cache apart from any slow page."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.hygiene.debt.item import PRIORITIES
from lore_notion.hygiene.timetable import NAMES
from lore_notion.model.errors import CacheError
from lore_notion.model.progress import BodyDue
from lore_notion.runtime.stats import Stats
from lore_notion.sync.progress import last_sync_at


def routes(folder: Callable[[], Path], is_local: Callable[[], bool], stats: Stats) -> list[Route]:
    def opened() -> closing[Cache]:
        return closing(Cache(folder() / CACHE_FILE))

    registry = CollectorRegistry()
    registry.register(_Gauges(opened, stats))
    ProcessCollector(registry=registry)

    def healthz(request: Request) -> Response:
        return PlainTextResponse(*(("ok\n", 200) if stats.is_alive else ("stuck\n", 503)))

    def readyz(request: Request) -> Response:
        """An outage of Notion leaves it ready: serving through one is what a mirror is for."""
        try:
            with opened() as cache:
                why = "" if is_local() or last_sync_at(cache) else "the first sync is under way"
        except CacheError:
            why = "the cache cannot be read"
        return PlainTextResponse(f"{why or 'ready'}\n", 503 if why else 200)

    def metrics(request: Request) -> Response:
        return Response(generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [Route(f"/{page.__name__}", page) for page in (healthz, readyz, metrics)]


class _Gauges(Collector):
    def __init__(self, opened: Callable[[], closing[Cache]], stats: Stats) -> None:
        self._opened = opened
        self._stats = stats

    def collect(self) -> Iterator[Metric]:
        stats = self._stats
        with self._opened() as cache:
            (pending, parked), synced_at = cache.outbox.counts(), last_sync_at(cache)
            gauges = {
                "pending_rows": ("Rows with work for Notion.", pending),
                "parked_rows": ("Rows that Notion refused.", parked),
                "conflicts": ("Conflicts that wait for a person.", cache.conflicts.count()),
                "unread_bodies": ("Bodies to read.", cache.pages.bodies_due(BodyDue.FIRST)),
                "unembedded_rows": ("Rows that wait for vectors.", cache.vectors.backlog()),
                "warnings": ("Warnings in `lore status`.", len(cache.state.notices())),
                "notion_up": ("0 while Notion is out of reach.", int(not stats.in_outage)),
                "last_sync_timestamp_seconds": (
                    "Notion's edits are read up to it.",
                    synced_at or 0,
                ),
            }
            trend = cache.state.get(StateKey.DEBT_TREND) or {"": ()}
            sweeps = {name: cache.state.get(StateKey.SWEEP.of(name)) or {} for name in NAMES}
            labelled = {
                ("rows", "collection", "Live rows."): cache.rows.counts(),
                ("debt_items", "priority", "Items that the last debt sweep found."): dict(
                    zip(PRIORITIES, trend[max(trend)], strict=False)
                ),
                ("sweep_failed", "sweep", "1 if the sweep's last run failed."): {
                    n: int(s.get("outcome") == "failed") for n, s in sweeps.items()
                },
            }
        for name, (description, value) in gauges.items():
            yield GaugeMetricFamily(f"lore_{name}", description, value)
        for (name, label, description), values in labelled.items():
            family = GaugeMetricFamily(f"lore_{name}", description, labels=[label])
            for key, count in values.items():
                family.add_metric([key], count)
            yield family
        yield CounterMetricFamily("lore_notion_requests", "Requests to Notion.", stats.requests)
        yield CounterMetricFamily(
            "lore_notion_failures", "Requests that got a 429, a 5xx or no answer.", stats.failures
        )
