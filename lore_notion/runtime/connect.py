"""Builds the connection to Notion from settings."""

import httpx

from lore_notion.document.tree import Version
from lore_notion.model.errors import SyncError
from lore_notion.model.time import Clock
from lore_notion.notion import pages
from lore_notion.notion.gateway import Gateway
from lore_notion.notion.pacer import Limit, Pacer
from lore_notion.notion.pages import Identity
from lore_notion.notion.runner import Runner
from lore_notion.settings.load import Settings
from lore_notion.settings.token import Token, require_token
from lore_notion.sync.timing import BACKGROUND_THROTTLES, SOURCE_SHARE, SOURCE_THROTTLE


def connect(
    settings: Settings,
    token: Token | None = None,
    *,
    clock: Clock | None = None,
    transport: httpx.BaseTransport | None = None,
) -> Runner:
    """A runner for this vault's token. With a `transport`, it uses no threads."""
    if settings.env.offline:
        raise SyncError(
            "LORE_OFFLINE is set, so Notion is not contacted.", hint="Unset it and try again."
        )
    clock = clock or Clock()
    gateway = Gateway(
        (token or require_token(settings)).secret,
        settings.env.base_url,
        clock=clock,
        timeout_s=settings.notion.timeout_seconds,
        api_version=settings.notion.api_version,
        markdown_version=Version(settings.notion.markdown_in_use),
        transport=transport,
    )
    rate = settings.notion.rate_limit
    overrides = {
        endpoint: Limit(
            limit.requests_per_second or rate.requests_per_second,
            limit.burst_size or rate.burst_size,
            limit.concurrency or rate.concurrency,
        )
        for endpoint, limit in (rate.endpoint_overrides or {}).items()
    }
    overall = Limit(rate.requests_per_second, rate.burst_size, rate.concurrency)
    sources = Limit(SOURCE_SHARE * rate.requests_per_second, rate.burst_size, slows_down=True)
    pacer = Pacer(overall, {**overrides, **BACKGROUND_THROTTLES, SOURCE_THROTTLE: sources})
    return Runner(gateway, pacer, clock, threads=transport is None)


def whoami(settings: Settings, token: Token) -> Identity:
    runner = connect(settings, token)
    try:
        return runner.run(pages.whoami())
    finally:
        runner.gateway.close()
