"""The Python API."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from lore_notion.api.operations import Operations
from lore_notion.api.records import Fact, Memory, SyncReport
from lore_notion.model.errors import LoreError, SyncError, unknown
from lore_notion.ops.calling import call_operation, run_on_machine, sync_if_too_old
from lore_notion.ops.operation import Operation
from lore_notion.ops.table import all_operations, tools
from lore_notion.runtime.frontend import Frontend
from lore_notion.runtime.session import Machine
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import load_settings

if TYPE_CHECKING:
    from lore_notion.api.plan import Plan
    from lore_notion.api.signatures import TypedOperations


class Lore:
    """The vault of a directory. Use it from one thread, and close it, as `with` does.

    A write returns once it is durable on this machine. The daemon takes it to Notion, as does
    `sync`. Anything refused raises a `LoreError`, and has written nothing.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`env` takes the place of the process's environment."""
        self._settings = load_settings(Path(directory) if directory else None, env)
        self._opened: OpenVault | None = OpenVault(self._settings)
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        if self._opened:
            self._opened.close()
        self._is_closed = True

    @property
    def operations(self) -> "TypedOperations":
        """Every operation, as `lore.operations.memory_save(title=...)`, with a typed result."""
        return cast("TypedOperations", Operations(self._call))

    @property
    def _vault(self) -> OpenVault:
        if self._opened and not self._is_closed and self._opened.file.has_changed():
            self._release()
        if self._opened is None:
            self._require_open()
            self._opened = OpenVault(self._settings)
        return self._opened

    def _require_open(self) -> None:
        if self._is_closed:
            raise LoreError("This Lore is closed.", hint="Open another.")

    def _release(self) -> None:
        """Closes the cache until it is next needed."""
        if self._opened:
            self._opened.close()
        self._opened = None

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        project: str | None = None,
        tags: Sequence[str] | None = None,
        mode: str = "semantic",
    ) -> list[Memory]:
        """Best first. `mode` is `semantic`, `keyword` or `contains`."""
        found = self._run("query search", project, query=query, limit=limit, tags=tags, mode=mode)
        return [*map(Memory._of, found["results"])]

    def get(self, id: str) -> Memory:
        """By its id, its link, or the provisional id that a write returned."""
        return Memory._of(self._run("memory get", memoryId=id)["memory"])

    def save(
        self,
        title: str,
        content: str,
        *,
        kind: str | None = None,
        project: str | None = None,
        tags: Sequence[str] | None = None,
        scope: str | None = None,
    ) -> Memory:
        """`scope` is like `organisation` or `role:reviewer`. A repeat returns the memory held."""
        given = {"title": title, "content": content, "kind": kind, "tags": tags, "scope": scope}
        return Memory._of(self._run("memory save", project, **given)["memory"])

    def archive(self, id: str) -> None:
        self._run("memory archive", memoryId=id)

    def decide(
        self,
        decision: str,
        rationale: str,
        *,
        affects: Sequence[str] = (),
        supersedes: Sequence[str] = (),
        project: str | None = None,
    ) -> Memory:
        """`affects` names entities, and `supersedes` holds the ids of decisions."""
        given = {"rationale": rationale, "affects": affects, "supersedesIds": supersedes}
        return Memory._of(self._run("decision create", project, decision=decision, **given)["row"])

    def add_fact(
        self, subject: str, predicate: str, object: str, *, source: str, project: str | None = None
    ) -> Fact:
        """`source` is the id of the memory that supports it."""
        triple = {"subject": subject, "predicate": predicate, "object": object}
        return Fact._of(self._run("fact create", project, sourceMemoryId=source, **triple)["fact"])

    def facts(
        self, entity: str, *, as_of: str | None = None, project: str | None = None
    ) -> list[Fact]:
        """What holds about an entity, or held on the day `as_of`."""
        found = self._run("query ask", project, entity=entity, asOf=as_of, limit=10_000)["facts"]
        return [*map(Fact._of, (*found["governance"], *found["structure"]))]

    def add_task(
        self,
        subject: str,
        description: str = "",
        *,
        due: str | None = None,
        project: str | None = None,
    ) -> Memory:
        given = {"subject": subject, "description": description, "dueDate": due}
        return self.get(self._run("task create", project, **given)["id"])

    def close_task(self, id: str, *, reason: str | None = None) -> Memory:
        return self.get(self._run("task close", taskId=id, reason=reason)["id"])

    def wake_up(self, query: str | None = None, *, project: str | None = None) -> str:
        """Markdown for the start of an agent's session."""
        return str(self._run("context wake-up", project, userQuery=query)["text"])

    def plan(
        self,
        summary: str,
        *,
        project: str | None = None,
        allow_unscoped: bool = False,
        include_unscoped: bool = False,
        where: Sequence[str] = (),
    ) -> "Plan":
        """Syncs, and starts a migration of your own. Its scope is named as for `lore migrate`."""
        from lore_notion.api.plan import Plan
        from lore_notion.ops.migrating import ScopedInput

        scope = ScopedInput(
            project_name=project, allow_unscoped=allow_unscoped, include_unscoped=include_unscoped
        )
        return Plan(self._vault, summary, scope, [where] if isinstance(where, str) else where)

    def call(self, tool: str, action: str, /, **arguments: Any) -> dict[str, Any]:
        """Any MCP action, with MCP's argument names. Returns what its command prints as JSON."""
        actions = tools().get(tool if tool.startswith("lore-") else f"lore-{tool}")
        if actions is None:
            raise unknown("tool", tool, tools())
        if action not in actions:
            raise unknown("action", action, actions)
        known = [param.key for param in actions[action].params]
        if stray := next((name for name in arguments if name not in known), None):
            raise unknown("argument", stray, known)
        return self._call(actions[action], arguments)

    def sync(self, *, timeout_s: float | None = None) -> SyncReport:
        """One whole pass, as `lore sync` makes. Raises if it cannot finish."""
        from lore_notion.runtime.source_sync import sync_with_sources

        report = sync_with_sources(self._vault, timeout_s=timeout_s)
        if report.errors:
            raise SyncError(report.errors[0])
        return SyncReport(**{each.name: getattr(report, each.name) for each in fields(SyncReport)})

    def _run(self, name: str, project: str | None = None, **arguments: Any) -> dict[str, Any]:
        given = {key: value for key, value in arguments.items() if value is not None}
        return self._call(all_operations()[name], given | {"projectName": project})

    def _call(self, op: Operation, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if op.context_type is Machine:
            self._require_open()
            self._release()
            answer = run_on_machine(op, Machine(self._settings, Frontend()), arguments)
        else:
            warnings = sync_if_too_old(self._vault, op, arguments, Frontend())
            answer, _ = call_operation(self._vault, op, arguments)
            answer.data["warnings"] = [*warnings, *answer.warnings]
        data: dict[str, Any] = answer.data
        return data | {"failure": answer.failure} if answer.failure else data
