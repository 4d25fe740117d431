"""Cells that fit no field, kept as a list in a row's text. Each is one line, to be found again."""

from collections.abc import Callable, Iterable

from lore_notion.document.compare import rendered_head
from lore_notion.document.read import parse
from lore_notion.document.stored import as_text as body_text
from lore_notion.document.stored import from_typed
from lore_notion.document.tree import Block, Type


def as_text(cells: Iterable[tuple[str, str]]) -> str:
    return "\n".join(_line(name, text) for name, text in cells)


def _line(name: str, text: str) -> str:
    label = " ".join(f"{name} ".replace(": ", " ").split()) or "Also"
    joined = "<br>".join(line.rstrip() for line in text.strip().splitlines())
    return f"- {label}: " + joined.replace("\\<br>", "\\ <br>")  # or it would escape the break


def merged_into(body: str, cells: str) -> str:
    """Each cell replaces its own item in the stored `body`, or else goes at the end.

    Of several items with its label, its own is one that says the same, or else the last.
    """
    blocks, unplaced = list(parse(body)), list(parse(from_typed(cells, body)))
    free = [i for i, b in enumerate(blocks) if b.type is Type.BULLET and ": " in b.plain][::-1]
    for likeness in _LIKENESSES:
        for at in reversed(range(len(unplaced))):
            wanted = likeness(unplaced[at])
            if (
                index := next((i for i in free if likeness(blocks[i]) == wanted), None)
            ) is not None:
                blocks[index] = unplaced.pop(at).with_children(blocks[index].children)
                free.remove(index)
    return body_text((*blocks, *unplaced), body)


_LIKENESSES: tuple[Callable[[Block], object], ...] = (
    rendered_head,
    lambda item: item.plain.partition(": ")[0].casefold(),
)
