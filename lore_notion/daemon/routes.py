"""Wires up what the daemon serves: calls from the command line, MCP, and the dashboard."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from lore_notion.client.daemon import CALL_PATH, WAKE_UP
from lore_notion.daemon.server import Routes
from lore_notion.mcp.half_characters import mending
from lore_notion.mcp.server import over_http
from lore_notion.model.errors import LoreError
from lore_notion.model.plan import Run
from lore_notion.model.version import VERSION
from lore_notion.ops.calling import call_operation
from lore_notion.ops.operation import Answer, Operation
from lore_notion.ops.table import all_operations
from lore_notion.ops.wake_up_hook import wake_up_in
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.runtime.worker import Worker
from lore_notion.settings.load import Settings
from lore_notion.settings.settings_cache import current_settings
from lore_notion.store.plans import new_run
from lore_notion.web import probes
from lore_notion.web.routes import dashboard

_LONGEST_CALL_BYTES = 2_000_000
_MCP_RUN_S = 3_600.0


def build_routes(
    worker: Worker, side_worker: Worker, daemon_settings: Callable[[], Settings], stats: Stats
) -> Routes:
    """Dashboard pages that do not search run on `side_worker`, so they delay no search or hook."""

    def with_session(work: Callable[[VaultSession], Any], searches: bool = False) -> Future[Any]:
        chosen = worker if searches else side_worker

        def in_session() -> Any:
            # A person is reading, and wants the whole vault wherever the daemon was started.
            session = VaultSession(
                chosen.vault(daemon_settings().model_copy(update={"projects": ()}))
            )
            session.caller = replace(
                session.caller, agent="", user=session.caller.user or "Dashboard"
            )
            return work(session)

        return chosen.submit(in_session)

    mcp = _Mcp(worker, daemon_settings)
    routes = [
        Route(CALL_PATH, _calls(worker, daemon_settings), methods=["POST"]),
        Route("/mcp", mcp),
        *probes.routes(
            lambda: daemon_settings().vault_folder,
            lambda: daemon_settings().vault.page_id is None,
            stats,
        ),
        *dashboard(with_session, stats),
    ]
    return Routes(routes, mcp.lifespan)


class _Mcp:
    def __init__(self, worker: Worker, daemon_settings: Callable[[], Settings]) -> None:
        self._worker = worker
        self._daemon_settings = daemon_settings
        self._manager = over_http(lambda *call: worker.submit(lambda: self._call(*call)))
        self._run: Run | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._manager.handle_request(scope, mending(receive), send)

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        async with self._manager.run():
            yield

    def _call(self, op: Operation, arguments: Mapping[str, Any], client: str) -> Answer[Any]:
        vault = self._worker.vault(self._daemon_settings())
        if self._run is None or vault.clock.now() - self._run.started_at > _MCP_RUN_S:
            self._run = new_run(vault.store, "mcp", "An hour of MCP over HTTP", vault.actor)
        return call_operation(vault, op, arguments, mcp_run=self._run, client=client)[0]


def _calls(worker: Worker, daemon_settings: Callable[[], Settings]) -> Callable[[Request], Any]:
    async def respond(request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _LONGEST_CALL_BYTES:
            return Response(status_code=413)
        try:
            call = json.loads(await request.body())
            answer = await asyncio.wrap_future(
                worker.submit(lambda: _answer(worker, daemon_settings(), call))
            )
        except (ValueError, TypeError, KeyError, AttributeError):
            return Response(status_code=400)
        return Response(json.dumps(answer), 200 if answer else 409, media_type="application/json")

    return respond


def _answer(
    worker: Worker, daemon_settings: Settings, call: dict[str, Any]
) -> dict[str, Any] | None:
    """None if the daemon's answer could differ from the caller's, who then does the work."""
    op = None if call["operation"] == WAKE_UP else all_operations()[call["operation"]]
    try:
        settings = current_settings(Path(call["cwd"]), call["env"])
        same_vault = (settings.vault_folder, settings.recall) == (
            daemon_settings.vault_folder,
            daemon_settings.recall,
        )
        has_model = daemon_settings.env.embeddings or not settings.env.embeddings or not op
        if not (
            same_vault and has_model and (not op or op.uses_model) and call["version"] == VERSION
        ):
            return None
        if op is None:
            env = settings.env.model_copy(
                update={"embeddings": daemon_settings.env.embeddings and settings.env.embeddings}
            )
            settings = settings.model_copy(update={"env": env})
            return {"text": wake_up_in(worker.vault(settings), call["arguments"])}
        answer, _ = call_operation(worker.vault(settings), op, call["arguments"], from_cli=True)
    except (LoreError, OSError):
        return None
    return asdict(answer) | {"settingsWarnings": settings.warnings}
