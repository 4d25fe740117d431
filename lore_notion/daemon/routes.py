"""Wires up what the daemon serves: calls from the command line, MCP, and the dashboard."""

from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from lore_notion.client.daemon import CALL_PATH
from lore_notion.daemon.calls import Calls, CommandLine
from lore_notion.daemon.server import Routes
from lore_notion.mcp.half_characters import mending
from lore_notion.mcp.server import over_http
from lore_notion.model.plan import Run
from lore_notion.ops.calling import call_operation
from lore_notion.ops.operation import Answer, Operation
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.runtime.worker import Worker
from lore_notion.settings.load import Settings
from lore_notion.store.plans import new_run
from lore_notion.web import probes
from lore_notion.web.routes import dashboard

_MCP_RUN_S = 3_600.0


def build_routes(
    worker: Worker,
    side_worker: Worker,
    daemon_settings: Callable[[], Settings],
    stats: Stats,
    command_line: CommandLine,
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
        Route(CALL_PATH, Calls(worker, daemon_settings, command_line).respond, methods=["POST"]),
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
