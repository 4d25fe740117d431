"""Keeps cells that fit no field as list items in a row's text: one `- Name: value` line each."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from lore_notion.document.compare import rendered_head
from lore_notion.document.read import parse
from lore_notion.document.stored import as_text as body_text
from lore_notion.document.stored import from_typed
from lore_notion.document.tree import Block, Type
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY, COLLECTIONS
from lore_notion.model.values import Values

# A column such as "# of pages" would start a heading, a quote or a list inside its item.
_BLOCK_MARK = re.compile(r"\A(?=#+ |>|[-+*] |\d{1,9}[.)] |```|~~~)(?P<number>\d*)(?P<mark>.)")


def as_text(cells: Iterable[tuple[str, str]], *, escaped: bool = True) -> str:
    return "\n".join(_line(_label(name, escaped), text) for name, text in cells)


def text_field(collection: str) -> str:
    """A fact has neither a body nor a description. `fact_texts` gives its body to a memory."""
    return Field.DESCRIPTION if Field.DESCRIPTION in COLLECTIONS[collection].record.fields else BODY


def kept_in(
    values: Values, collection: str, cells: list[tuple[str, str]], texts: list[str]
) -> Values:
    """With these at the end of the row's text, or of its description if it has no text."""
    name = text_field(collection)
    items = as_text(cells, escaped=name == BODY)
    return values | {name: "\n\n".join(filter(None, [values.get(name), *texts, items]))}


@lru_cache(maxsize=256)
def has_marked_name(names: tuple[str, ...]) -> bool:
    return any(_BLOCK_MARK.match(name) for name in names)


@lru_cache(maxsize=4_096)
def _label(name: str, escaped: bool) -> str:
    label = " ".join(f"{name} ".replace(": ", " ").split()) or "Also"
    return _BLOCK_MARK.sub(r"\g<number>\\\g<mark>", label) if escaped else label


def _line(label: str, text: str) -> str:
    joined = "<br>".join(line.rstrip() for line in text.strip().splitlines())
    return f"- {label}: " + joined.replace("\\<br>", "\\ <br>")  # or it would escape the break


def merged_into(body: str, cells: str) -> str:
    """Replaces each cell's list item in `body`, and appends the cells that have none.

    If several items have a cell's name, the one with the same value is replaced, else the last.
    """
    blocks, unplaced = list(parse(body)), list(parse(from_typed(cells, body)))
    free = [i for i, b in enumerate(blocks) if b.type is Type.BULLET and ": " in b.plain][::-1]
    for match_key in _MATCH_KEYS:
        for at in reversed(range(len(unplaced))):
            wanted = match_key(unplaced[at])
            if (
                index := next((i for i in free if match_key(blocks[i]) == wanted), None)
            ) is not None:
                blocks[index] = unplaced.pop(at).with_children(blocks[index].children)
                free.remove(index)
    return body_text((*blocks, *unplaced), body)


def merged_into_description(description: str, cells: str) -> str:
    """The same, for plain text."""
    lines, items = description.split("\n") if description else [], cells.split("\n")
    names = {item.partition(": ")[0] for item in items}
    if set(items) <= set(lines):
        return description
    return "\n".join([*(x for x in lines if x.partition(": ")[0] not in names), *items])


_MATCH_KEYS: tuple[Callable[[Block], object], ...] = (
    rendered_head,
    lambda item: item.plain.partition(": ")[0].casefold(),
)
