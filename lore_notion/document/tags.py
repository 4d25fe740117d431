"""The tags in Notion's Markdown, and what v2 calls those of v1."""

import re
from collections.abc import Iterable

from lore_notion.document.tree import Pairs, Span

ATTRS = r'(?: +[A-Za-z][\w-]*(?:="[^"\n]*")?)*'
NAME = r"[a-z][a-z0-9_-]*"
DATE = "mention-date"

_ATTR = re.compile(r'([A-Za-z][\w-]*)(?:="([^"]*)")?')
_MENTIONS = {"user": "mention-user", "collection": "mention-data-source", "agent": "mention-agent"}
_V2_ATTRS = {"startTime": "start-time", "endTime": "end-time", "timeZone": "time-zone"}
_V1_ATTRS = {v2: v1 for v1, v2 in _V2_ATTRS.items()}


def read_attrs(source: str) -> dict[str, str]:
    if not source:
        return {}
    return {found[1]: "true" if found[2] is None else found[2] for found in _ATTR.finditer(source)}


def write_attrs(attrs: Iterable[tuple[str, str]]) -> str:
    return "".join(f' {name}="{value}"' for name, value in attrs)


def v1_mention(name: str, attrs: dict[str, str]) -> tuple[str, Pairs]:
    """An inline tag of either version, as v1 has it."""
    if name == "date":
        name, attrs = DATE, {_V1_ATTRS.get(key, key): value for key, value in attrs.items()}
    elif name == "mention":
        scheme = attrs.get("url", "").partition(":")[0]
        name = _MENTIONS.get(scheme) or f"mention-{attrs.get('type', 'page')}"
        attrs = {key: value for key, value in attrs.items() if key != "type"}
    return name, tuple(attrs.items())


def v2_mention(span: Span) -> tuple[str, Pairs]:
    if span.tag == DATE:
        return "date", tuple((_V2_ATTRS.get(key, key), value) for key, value in span.attrs)
    if span.tag == "mention-database":
        return "mention", (*span.attrs, ("type", "database"))
    known = span.tag in ("mention-page", *_MENTIONS.values())
    return "mention" if known else span.tag, span.attrs
