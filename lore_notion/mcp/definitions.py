"""The tools' definitions and help pages. Definitions cost tokens in every session, so are terse."""

import json
from typing import Any

from lore_notion.ops.operation import Operation
from lore_notion.ops.params import Param
from lore_notion.ops.table import tools
from lore_notion.vault.scopes import LIFETIMES

HELP = "lore://help"
INSTRUCTIONS = (
    "Lore is this team's memory. Call lore-context wake-up when a session starts, and lore-query "
    "search before you work something out again. Save what will matter next week: decisions with "
    "lore-decision, discoveries with lore-memory, work with lore-task. Dates are YYYY-MM-DD. "
    f"{HELP}/{{tool}}/{{action}} has each action's parameters and an example."
)
_PURPOSES = {
    "lore-context": "Context for a session.",
    "lore-query": "Find what the team knows.",
    "lore-memory": "Memories: discoveries, gotchas, runbooks, current state.",
    "lore-fact": "Facts: subject, predicate, object.",
    "lore-decision": "Decisions and what they govern.",
    "lore-task": "Tracked work.",
    "lore-pinned": "Memories that every session sees.",
    "lore-procedure": "Reviewed ways of doing things.",
    "lore-project": "Projects.",
}
_TYPES = {"integer": "integer", "number": "number", "flag": "boolean", "texts": "array"}
_SCOPE = (
    "kind: organisation, domain, role, repo, worker, host, user, session, run or environment; "
    "key: by default yours"
)
# Parameters whose names are clear enough to go without a description.
_PLAIN = frozenset(
    [
        "author",
        "agent",
        "session",
        "limit",
        "startCursor",
        "includeSynopsis",
        "includeContent",
        "includeExpired",
        "reason",
        "memoryId",
        "taskId",
        "factId",
        "decisionId",
        "projectNames",
        "forceNewTopic",
        "title",
        "status",
        "state",
        "debug",
        "source",
        "memoryIdA",
        "memoryIdB",
        "decidedAt",
        "notes",
        "name",
        "allProjects",
        "alternatives",
        "consequences",
        "reviewBy",
        "documentLimit",
        "confidence",
        "mutability",
        "period",
        "kind",
    ]
)


def definitions() -> list[dict[str, Any]]:
    return [
        {
            "name": tool,
            "description": "\n".join(
                [_PURPOSES.get(tool, ""), *map(_signature, actions.values())]
            ).strip(),
            "inputSchema": _schema(actions),
            "annotations": {"readOnlyHint": not any(op.writes for op in actions.values())},
        }
        for tool, actions in sorted(tools().items(), key=lambda each: _rank(each[0]))
    ]


def _rank(tool: str) -> int:
    return [*_PURPOSES, tool].index(tool)


def help_index() -> str:
    pages = [
        f"- {HELP}/{tool}/{action}: {op.summary}"
        for tool, actions in tools().items()
        for action, op in actions.items()
    ]
    return "\n".join(["# Lore's tools", "", INSTRUCTIONS, "", *pages])


def help_page(op: Operation) -> str:
    listed = [
        f"- `{param.key}` ({describe(param)}): {_SCOPE if param.shape == 'scope' else param.help}"
        for param in op.params
        if param.mcp
    ]
    offered = {param.key for param in op.params if param.mcp}
    arguments = {key: value for key, value in op.example.items() if key in offered}
    example = json.dumps({"action": op.action, **arguments}, indent=2)
    return "\n".join(
        [f"# {op.tool} {op.action}", "", op.help, "", *listed, "", f"```json\n{example}\n```"]
    )


def describe(param: Param) -> str:
    traits = [
        " | ".join(param.choices)
        or {"texts": "list", "flag": "boolean"}.get(param.shape, param.shape),
        "required" if param.required else "",
        f"at most {param.longest:,} characters" if param.longest else "",
        "null clears it" if param.clears else "",
    ]
    return ", ".join(filter(None, traits))


def _signature(op: Operation) -> str:
    return f"{op.action}({', '.join(p.key for p in op.params if p.required)}): {op.summary}"


def _schema(actions: dict[str, Operation]) -> dict[str, Any]:
    """One flat object, as classic has. A call is then checked for its own action."""
    uses: dict[str, list[Param]] = {}
    for op in sorted(actions.values(), key=lambda op: -len(op.params)):
        for param in filter(lambda param: param.mcp, op.params):
            uses.setdefault(param.key, []).append(param)
    properties = {"action": {"type": "string", "enum": list(actions)}}
    properties |= {key: _property(params) for key, params in uses.items()}
    return {"type": "object", "properties": properties, "required": ["action"]}


def _property(uses: list[Param]) -> dict[str, Any]:
    param = uses[0]
    if param.shape == "scope":
        parts: dict[str, Any] = {name: {"type": "string"} for name in ("kind", "key")}
        parts |= {"audience": {"type": "string"}, "expiresAt": {"type": "string"}}
        parts["lifetime"] = {"enum": [*LIFETIMES]}
        return {"type": "object", "properties": parts, "description": _SCOPE}
    kind, clears = _TYPES.get(param.shape, "string"), any(use.clears for use in uses)
    found: dict[str, Any] = {"type": [kind, "null"] if clears else kind}
    if param.shape == "texts":
        found["items"] = {"type": "string"}
    if param.choices:
        choices = [*dict.fromkeys(choice for use in uses for choice in use.choices)]
        found["enum"] = [*choices, None] if clears else choices
    return found if param.key in _PLAIN else found | {"description": param.help.removesuffix(".")}


if __name__ == "__main__":
    print(json.dumps({"instructions": INSTRUCTIONS, "tools": definitions()}, indent=2))
