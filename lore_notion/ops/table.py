"""Finds the operations in this folder: all of them, or just those that one command needs."""

import importlib
import pkgutil
from functools import cache

from lore_notion import ops
from lore_notion.ops.operation import OPERATIONS, Operation

# So that a command starts quickly: the first words of the commands that each module declares.
# A module that is not listed is loaded for every command, so a new one works without a line here.
_FIRST_WORDS = {
    "ask": "query ask",
    "audit": "query audit",
    "check": "check",
    "conflict_scan": "conflicts",
    "debt": "debt",
    "decision": "decision",
    "digest": "context digest",
    "document_read": "query sources",
    "dream": "dream",
    "entity": "entities",
    "erasing": "purge forget",
    "export": "export",
    "fact": "fact",
    "history": "query history",
    "imports": "import mine",
    "inbox": "memory inbox",
    "index": "index",
    "lore_md": "lore-md",
    "memory": "memory",
    "memory_read": "memory",
    "migrate": "migrate vault",
    "pinned": "pinned",
    "procedure": "procedure procedures",
    "profile_migrate": "profile",
    "profile_preview": "profile",
    "project": "project status",
    "promote": "memory promote",
    "query": "query memory recall",
    "restore": "restore",
    "runs": "query memory runs undo",
    "search": "query search",
    "sessions": "sessions",
    "snapshot": "snapshot",
    "sources": "sources",
    "status": "context status",
    "sweeps": "sweeps",
    "sync": "sync",
    "sync_conflicts": "sync",
    "task": "task tasks",
    "task_list": "task tasks",
    "views": "vault",
    "wake_up": "context wake-up",
}
# These declare no operation.
_SUPPORT = (
    *("calling", "catching_up", "inputs", "json_types", "migrate_report", "migrating", "operation"),
    *("params", "render_documents", "source_states"),
    *("plans", "profile_schema", "prompt_context", "render_json", "render_text", "table"),
    *("token_budget", "upstream_context", "wake_up_hook", "wake_up_sections"),
)


@cache
def all_operations() -> dict[str, Operation]:
    _load(None)
    return dict(sorted(OPERATIONS.items()))


def commands_under(word: str) -> dict[str, Operation]:
    """By the rest of the command, which is empty for the word itself."""
    _load(word)
    found = [(command.partition(" "), op) for op in OPERATIONS.values() for command in op.commands]
    return {rest: op for (first, _, rest), op in found if first == word}


def tools() -> dict[str, dict[str, Operation]]:
    """Each MCP tool's actions."""
    found: dict[str, dict[str, Operation]] = {}
    for op in all_operations().values():
        if op.mcp:
            found.setdefault(op.tool, {})[op.action] = op
    return found


@cache
def _load(word: str | None) -> None:
    for _, module, _ in pkgutil.iter_modules(ops.__path__):
        words = _FIRST_WORDS.get(module)
        if module not in _SUPPORT and (word is None or words is None or word in words.split()):
            importlib.import_module(f"{ops.__name__}.{module}")
