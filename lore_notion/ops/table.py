"""Loads the operations: all of them, or just those that one command needs."""

import importlib

from lore_notion.ops.operation import OPERATIONS, Operation

# For each first word of a command, the modules that declare its operations.
_MODULES = {
    "context": ("wake_up", "status", "digest"),
    "query": ("query", "ask", "audit"),
    "memory": ("memory", "memory_read", "inbox", "query", "promote"),
    "promote": ("promote",),
    "fact": ("fact",),
    "decision": ("decision",),
    "task": ("task", "task_list"),
    "pinned": ("pinned",),
    "procedure": ("procedure",),
    "project": ("project",),
    "search": ("query",),
    "recall": ("query",),
    "ask": ("ask",),
    "audit": ("audit",),
    "wake-up": ("wake_up",),
    "status": ("status", "project"),
    "tasks": ("task", "task_list"),
    "inbox": ("inbox",),
    "entities": ("entity",),
    "procedures": ("procedure",),
    "debt": ("debt",),
    "conflicts": ("conflict_scan",),
    "dream": ("dream",),
    "digest": ("digest",),
    "lore-md": ("lore_md",),
}


def all_operations() -> dict[str, Operation]:
    for word in _MODULES:
        commands_under(word)
    return OPERATIONS


def commands_under(word: str) -> dict[str, Operation]:
    """By the rest of the command, which is empty for the word itself."""
    for module in _MODULES[word]:
        importlib.import_module(f"lore_notion.ops.{module}")
    found = [(command.partition(" "), op) for op in OPERATIONS.values() for command in op.commands]
    return {rest: op for (first, _, rest), op in found if first == word}


def tools() -> dict[str, dict[str, Operation]]:
    """Each MCP tool's actions."""
    offered = [op for op in all_operations().values() if op.mcp]
    named = {f"lore-{word}": word for word in _MODULES}
    actions = {tool: {op.action: op for op in offered if op.tool == tool} for tool in named}
    return {tool: dict(sorted(found.items())) for tool, found in actions.items() if found}
