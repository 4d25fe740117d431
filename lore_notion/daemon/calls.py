"""Answers other `lore` processes on this machine. An answer of None leaves the work to them."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from lore_notion.client.daemon import COMMAND_LINE, EMBED, WAKE_UP
from lore_notion.model.errors import LoreError
from lore_notion.model.version import VERSION
from lore_notion.ops.calling import call_operation
from lore_notion.ops.operation import Answer, Operation
from lore_notion.ops.table import all_operations
from lore_notion.ops.wake_up_hook import wake_up_in
from lore_notion.recall.models import locate
from lore_notion.recall.searcher import embedder_for
from lore_notion.runtime.worker import Worker
from lore_notion.settings.load import Settings
from lore_notion.settings.settings_cache import current_settings

Json = dict[str, Any]
Perform = Callable[[Operation, Json], Answer[Any]]
# Parses a command's words, performs it, and returns what it would print. The command line has it.
CommandLine = Callable[[list[str], Perform], Json | None]

_LONGEST_CALL_BYTES = 2_000_000


class _Declined(LoreError):
    """The daemon's answer could differ from the caller's own."""


class Calls:
    def __init__(
        self, worker: Worker, settings: Callable[[], Settings], command_line: CommandLine
    ) -> None:
        self._worker = worker
        self._settings = settings
        self._command_line = command_line

    async def respond(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _LONGEST_CALL_BYTES:
            return Response(status_code=413)
        try:
            call = json.loads(await request.body())
            if call["operation"] == EMBED:  # it needs no cache, so waits for no search
                answer = await asyncio.to_thread(self._embed, **call["arguments"])
            else:
                answer = await asyncio.wrap_future(self._worker.submit(lambda: self._answer(call)))
        except (LoreError, OSError):
            answer = None
        except (ValueError, TypeError, KeyError, AttributeError):
            return Response(status_code=400)
        return Response(json.dumps(answer), 200 if answer else 409, media_type="application/json")

    def _embed(self, model: str, text: str) -> Json | None:
        if (own := locate(self._settings())) is None or own.identity != model:
            return None
        vector, tokens = embedder_for(own).embed(text)
        return {"vector": vector.tolist(), "tokens": tokens}

    def _answer(self, call: Json) -> Json | None:
        name, arguments, own = call["operation"], call["arguments"], self._settings()
        op = None if name in (WAKE_UP, COMMAND_LINE) else all_operations()[name]
        theirs = current_settings(Path(call["cwd"]), call["env"])
        is_same = (theirs.vault_folder, theirs.recall) == (own.vault_folder, own.recall)
        if not is_same or call["version"] != VERSION:
            return None

        def perform(op: Operation, arguments: Json) -> Answer[Any]:
            if not op.uses_model or (theirs.env.embeddings and not own.env.embeddings):
                raise _Declined(op.name)
            return call_operation(self._worker.vault(theirs), op, arguments, from_cli=True)[0]

        if op:
            return asdict(perform(op, arguments)) | {"settingsWarnings": theirs.warnings}
        if name == COMMAND_LINE:
            return None if theirs.warnings else self._command_line(arguments["words"], perform)
        embeddings = own.env.embeddings and theirs.env.embeddings
        env = theirs.env.model_copy(update={"embeddings": embeddings})
        vault = self._worker.vault(theirs.model_copy(update={"env": env}))
        return {"text": wake_up_in(vault, arguments, later=self._worker.submit)}
