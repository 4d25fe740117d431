"""Search, which matches titles only, lags as queries do, and may leave things out."""

from collections.abc import Iterator

from lore_notion.sandbox.api.call import Call, listing
from lore_notion.sandbox.api.objects import asked_columns, page_json, source_json
from lore_notion.sandbox.errors import Json, need, need_choice, need_object
from lore_notion.sandbox.model import Database, Node, Page, Source


def search(call: Call) -> Json:
    body = call.accept("query", "filter", "sort", "start_cursor", "page_size")
    words = need(body.get("query", ""), str, "body.query").casefold().split()
    wanted = need_object(body.get("filter", {}), "body.filter", ("property", "value", "in_trash"))
    in_trash = need(wanted.get("in_trash", False), bool, "body.filter.in_trash")
    kinds: tuple[type, ...] = (Page, Source)
    if wanted.keys() - {"in_trash"}:
        need_choice(wanted.get("property"), ["object"], "body.filter.property")
        noun = need_choice(wanted.get("value"), ("page", "data_source"), "body.filter.value")
        kinds = (Page,) if noun == "page" else (Source,)
    found = [
        node
        for node in _indexed(call, in_trash)
        if isinstance(node, kinds) and _matches(node.title.casefold(), words)
    ]
    found.sort(key=lambda node: node.edited, reverse=_descends(body))
    shown, cursor = call.page_of(found, lambda node: node.id)
    return listing("page_or_data_source", [_result(call, node) for node in shown], cursor)


def _matches(title: str, words: list[str]) -> bool:
    """One word in common is enough."""
    return not words or any(word in title for word in words)


def _descends(body: Json) -> bool:
    if "sort" not in body:
        return True
    sort = need_object(body["sort"], "body.sort", ("timestamp", "direction"))
    need_choice(sort.get("timestamp"), ["last_edited_time"], "body.sort.timestamp")
    ways = ("ascending", "descending")
    return need_choice(sort.get("direction"), ways, "body.sort.direction") == "descending"


def _indexed(call: Call, in_trash: bool) -> Iterator[Page | Source]:
    space = call.space
    nodes: list[Node] = list(space.ever_trashed if in_trash else space.nodes.values())
    if in_trash:
        nodes += [s for n in nodes if isinstance(n, Database) for s in n.sources if not s.trashed]
    for node in nodes:
        seen: Page | Source | None = None
        directly_shared = node.parent is None
        if isinstance(node, Page):
            seen = node if directly_shared else node.seen(space.lagged_now)
        elif isinstance(node, Source) and node.created <= space.lagged_now:
            seen = node
        if seen and seen.in_trash == in_trash and not node.hidden:
            missed = int(node.id[:4], 16) / 0x10000 < space.behaviour.search_miss_rate
            if directly_shared or not missed:
                yield seen


def _result(call: Call, node: Page | Source) -> Json:
    if isinstance(node, Source):
        return source_json(call, node)
    parent = node.parent
    columns = (
        asked_columns(call, parent, listing=True, strict=False)
        if isinstance(parent, Source)
        else []
    )
    return page_json(call, node, columns, call.space.lagged_now)
