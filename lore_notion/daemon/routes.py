"""Wires up what the daemon serves: calls from the command line, MCP, and the dashboard."""

from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from lore_notion.client.daemon import CALL_PATH
from lore_notion.daemon.calls import Calls, CommandLine
from lore_notion.daemon.log import log
from lore_notion.daemon.server import Routes
from lore_notion.mcp.half_characters import mending
from lore_notion.mcp.server import over_http
from lore_notion.model.plan import Run
from lore_notion.ops.calling import call_operation
from lore_notion.ops.operation import Answer, Operation
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.runtime.worker import Worker, Workers
from lore_notion.settings.load import Settings
from lore_notion.store.plans import new_run
from lore_notion.web import probes
from lore_notion.web.debt_scans import DebtScans
from lore_notion.web.fixes import Fixes, Parse
from lore_notion.web.responses import Responses, failure, not_found
from lore_notion.web.routes import dashboard

_MCP_RUN_S = 3_600.0
_PAGE_WORKERS = 4


class Commands(NamedTuple):
    """What the daemon needs of the command line, which is a layer above it."""

    printed: CommandLine
    parsed: Parse


def build_routes(
    worker: Worker, daemon_settings: Callable[[], Settings], stats: Stats, commands: Commands
) -> Routes:
    """Pages that do not search have workers of their own, so they delay no search or hook."""
    page_workers, scans, mcp = Workers(_PAGE_WORKERS), DebtScans(), _Mcp(worker, daemon_settings)

    def with_session(work: Callable[[VaultSession], Any], searches: bool = False) -> Future[Any]:
        def on(chosen: Worker) -> Any:
            # A person is reading, and wants the whole vault wherever the daemon was started.
            settings = daemon_settings().model_copy(update={"projects": ()})
            return work(VaultSession(chosen.vault(settings)))

        return worker.submit(lambda: on(worker)) if searches else page_workers.submit(on)

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        with closing(page_workers), closing(scans):
            async with mcp.manager.run():
                yield

    routes = [
        Route(
            CALL_PATH, Calls(worker, daemon_settings, commands.printed).respond, methods=["POST"]
        ),
        Route("/mcp", mcp),
        *probes.routes(
            lambda: daemon_settings().vault_folder,
            lambda: daemon_settings().vault.page_id is None,
            stats,
        ),
        *dashboard(Responses(with_session, stats), scans, Fixes(scans, commands.parsed)),
    ]
    return Routes(routes, lifespan, {404: not_found, 500: _fault})


def _fault(request: Request, error: Exception) -> Response:
    log("ERROR", f"{request.url.path} met a fault in Lore itself: {error!r}.")
    return failure(request, error)


class _Mcp:
    def __init__(self, worker: Worker, daemon_settings: Callable[[], Settings]) -> None:
        self._worker = worker
        self._daemon_settings = daemon_settings
        self.manager = over_http(lambda *call: worker.submit(lambda: self._call(*call)))
        self._run: Run | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.manager.handle_request(scope, mending(receive), send)

    def _call(self, op: Operation, arguments: Mapping[str, Any], client: str) -> Answer[Any]:
        vault = self._worker.vault(self._daemon_settings())
        if self._run is None or vault.clock.now() - self._run.started_at > _MCP_RUN_S:
            self._run = new_run(vault.store, "mcp", "An hour of MCP over HTTP", vault.actor)
        return call_operation(vault, op, arguments, mcp_run=self._run, client=client)[0]
