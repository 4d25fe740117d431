"""Which of a body's blocks each newly written block is: an unchanged one, or one reworded."""

from collections import deque
from collections.abc import Callable

from lore_notion.sandbox import links
from lore_notion.sandbox.bodies import kind, shown
from lore_notion.sandbox.errors import ApiError
from lore_notion.sandbox.markdown.read import parse
from lore_notion.sandbox.markdown.syntax import Dialect
from lore_notion.sandbox.markdown.write import render
from lore_notion.sandbox.model import Block, Content, Node

Pairs = dict[Content, Node]


def unchanged(old: list[Block], new: list[Content], dialect: Dialect) -> Pairs:
    """Those with the same text, or the text that the old block turns into when it is sent back."""
    if not old or not new:
        return {}
    texts = {content: _own_text(content, dialect.v2) for content in new}
    before = {block: _own_text(shown(block), dialect.v2) for block in old}
    pairs = _same(old, new, before.__getitem__, texts)
    taken, new = set(pairs.values()), [content for content in new if content not in pairs]
    old = [block for block in old if block not in taken] if new else []
    return pairs | _same(old, new, lambda block: _sent_back(before[block], dialect), texts)


def reworded(old: list[Node], new: list[Content], known: Pairs) -> Pairs:
    """Of the rest, those of one kind that follow the same known block."""
    taken, pairs = set(known.values()), {}
    waiting: dict[tuple[Node | None, str], deque[Node]] = {}
    anchor: Node | None = None
    for node in old:
        if node in taken:
            anchor = node
        elif isinstance(node, Block):
            waiting.setdefault((anchor, kind(node)), deque()).append(node)
    anchor = None
    for content in new:
        if content in known:
            anchor = known[content]
        elif candidates := waiting.get((anchor, content.kind)):
            pairs[content] = candidates.popleft()
    return pairs


def _same(
    old: list[Block], new: list[Content], key: Callable[[Block], str], texts: dict[Content, str]
) -> Pairs:
    keys, shortest = list(map(key, old)), min(len(old), len(new))
    # Matching the ends first tells apart blocks that say the same.
    head = next((i for i in range(shortest) if keys[i] != texts[new[i]]), shortest)
    rest = shortest - head
    tail = next((i for i in range(rest) if keys[~i] != texts[new[~i]]), rest)
    pairs: Pairs = {new[i]: old[i] for i in range(-tail, head)}
    waiting: dict[str, deque[Block]] = {}
    for index in range(head, len(old) - tail):
        waiting.setdefault(keys[index], deque()).append(old[index])
    for content in new[head : len(new) - tail]:
        if candidates := waiting.get(texts[content]):
            pairs[content] = candidates.popleft()
    return pairs


def _own_text(content: Content, v2: bool) -> str:
    details = content.details
    unsigned = {key: links.unsigned(details[key]) for key in ("url", "icon") if details.get(key)}
    own = Content(content.kind, content.text, details | unsigned)
    return render([Content("table", children=[own]) if own.kind == "table_row" else own], v2)


def _sent_back(text: str, dialect: Dialect) -> str:
    try:
        return render(parse(text, Dialect(dialect.space, dialect.v2)), dialect.v2)
    except ApiError:
        return text
