"""Wires up the daemon: its engine, its route for the command line, and its jobs."""

import asyncio
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lore_notion.app.autosaving import ABANDONED_AFTER_S, prune_sessions
from lore_notion.app.desk import Desk
from lore_notion.app.lore_md_keeper import Keeper
from lore_notion.app.syncing import make_engine
from lore_notion.app.vault import OpenVault
from lore_notion.app.waking import wake_up_in
from lore_notion.client.daemon import CALL_PATH, WAKE_UP
from lore_notion.daemon.chores import Chore
from lore_notion.daemon.run import Daemon, log
from lore_notion.model.errors import LoreError
from lore_notion.model.time import utc_date
from lore_notion.model.version import VERSION
from lore_notion.ops.table import all_operations
from lore_notion.sessions import queue
from lore_notion.settings.load import Settings
from lore_notion.settings.remembered import current_settings
from lore_notion.store.plans import apply_plan
from lore_notion.upkeep import timetable
from lore_notion.vault.usage import plan_sharing

_LONGEST_CALL_BYTES = 2_000_000
_SHARED_ON = "usage shared on"


def run_daemon(vault: OpenVault) -> None:
    syncs = not (vault.is_local or vault.settings.env.offline)
    if syncs:
        make_engine(vault, timed=True).stop(0)  # a missing token is for now, not for the log
    with closing(Desk()) as desk, closing(Keeper(vault, desk, log)) as keeper:
        daemon: Daemon = Daemon(
            vault.settings,
            vault.store,
            (lambda settings: make_engine(vault, settings, timed=True)) if syncs else None,
            routes=[Route(CALL_PATH, _calls(desk, lambda: daemon.settings), methods=["POST"])],
            often=[keeper.look],
            hourly=[
                lambda settings: share_usage(vault, settings),
                lambda settings: prune_sessions(settings, vault.clock.now()),
            ],
            chores=[
                Chore(("sweeps", "run", "--due"), lambda now_set: _any_due(vault, now_set)),
                Chore(("sessions", "work"), lambda now_set: _any_abandoned(vault, now_set)),
            ],
            on_settings=desk.warm_up,
        )
        daemon.run()


def _any_due(vault: OpenVault, settings: Settings) -> bool:
    return bool(timetable.due(vault.cache, settings, vault.clock.now()))


def _any_abandoned(vault: OpenVault, settings: Settings) -> bool:
    return bool(queue.waiting(settings.environ, vault.clock.now() - ABANDONED_AFTER_S))


def share_usage(vault: OpenVault, settings: Settings) -> None:
    """Once a day, for those who opt in."""
    state, today = vault.cache.state, utc_date(vault.clock.now())
    last = state.get(_SHARED_ON) or ""
    if settings.recall.share_usage and not settings.sync.read_only and last < today:
        apply_plan(vault.store, plan_sharing(vault.store, last), vault.actor)
        state.set(_SHARED_ON, today)


def _calls(desk: Desk, own: Callable[[], Settings]) -> Callable[[Request], Any]:
    async def respond(request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _LONGEST_CALL_BYTES:
            return Response(status_code=413)
        try:
            call = json.loads(await request.body())
            answer = await asyncio.wrap_future(desk.submit(lambda: _answer(desk, own(), call)))
        except (ValueError, TypeError, KeyError, AttributeError):
            return Response(status_code=400)
        return Response(json.dumps(answer), 200 if answer else 409, media_type="application/json")

    return respond


def _answer(desk: Desk, own: Settings, call: dict[str, Any]) -> dict[str, Any] | None:
    """None if the caller should do the work: any other answer than its own would be a surprise."""
    op = None if call["operation"] == WAKE_UP else all_operations()[call["operation"]]
    try:
        settings = current_settings(Path(call["cwd"]), call["env"])
        alike = (settings.vault_folder, settings.recall) == (own.vault_folder, own.recall)
        able = own.env.embeddings or not settings.env.embeddings or not op
        if not (alike and able and (not op or op.uses_model) and call["version"] == VERSION):
            return None
        if op is None:
            env = settings.env.model_copy(
                update={"embeddings": own.env.embeddings and settings.env.embeddings}
            )
            settings = settings.model_copy(update={"env": env})
            return {"text": wake_up_in(desk.vault(settings), call["arguments"])}
        answer, _ = desk.vault(settings).call(op, call["arguments"], from_cli=True)
    except (LoreError, OSError):
        return None
    return asdict(answer) | {"settingsWarnings": settings.warnings}
