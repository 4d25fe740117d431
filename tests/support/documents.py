"""Random pages of every kind of block, and random edits to them."""

import itertools
from dataclasses import replace

from lore_notion.document.tree import (
    CITATION,
    MATH,
    TEXT_BLOCKS,
    Block,
    Mark,
    Span,
    Type,
    plain,
    spliced,
    tidy,
)

AWKWARD = [
    *("a*b", "__init__", "_x", "<tag>", "List<int>", "$5", "a|b", "[x]", "{y}", "R&amp;D", "2^8"),
    *("~", "`", "\\d+", "#", "-", "1.", ">", "+ 5", "!", "é", "会員", "🙂", "(a)", "x:"),
]
LINKED = ["deploy.sh", "https://example.com/run?id=7&signature=abc"]
CODE = ["x = 1", "    return a * b", "\tgo", "# <b>note</b>", "", "a | b", "</details>", "$$"]
PAGE = "https://app.notion.com/p/" + "1a2b3c4d" * 4
SIGNED = "https://prod-files-secure.s3.us-west-2.amazonaws.com/{}.png?X-Amz-Signature=1"


class Pages:
    """Each block has a word of its own. `word` makes those; `fixed` allows uploads and the like."""

    def __init__(self, rng, word=None, *, fixed=True, references=True, awkward=AWKWARD + LINKED):
        numbers = itertools.count()
        self.rng, self.fixed, self.awkward = rng, fixed, awkward
        self.references = fixed and references  # these need something real to refer to
        self.word = word or (lambda: f"w{next(numbers)}x")

    def text(self):
        rng = self.rng
        spans = [self._formatted(self.word())]
        for _ in range(rng.choice((0, 0, 1, 2, 4))):
            piece = (
                self._atom() if rng.random() < 0.15 else self._formatted(rng.choice(self.awkward))
            )
            gap = Span("\n" if rng.random() < 0.05 else " ")
            spans = [piece, gap, *spans] if rng.random() < 0.3 else [*spans, gap, piece]
        return tidy(spans)

    def _formatted(self, text):
        rng = self.rng
        if rng.random() < 0.6:
            return Span(text)
        marks = frozenset(rng.sample(list(Mark), rng.choice((0, 1, 1, 2))))
        link = "https://example.com/a_(b)" if rng.random() < 0.2 else ""
        return Span(text, marks, link, (("color", "red"),) if rng.random() < 0.15 else ())

    def _atom(self):
        date = (("start", "2031-01-05"), ("end", "2031-01-20"))
        return self.rng.choice(
            [
                Span("x^2", tag=MATH),
                Span("", tag="mention-date", attrs=date),
                *([Span("https://example.com/c", tag=CITATION)] if self.references else []),
                *(
                    [Span("Plan", tag="mention-page", attrs=(("url", PAGE),))]
                    if self.references
                    else []
                ),
            ]
        )

    def page(self, size=6, depth=0):
        return tuple(self.block(depth) for _ in range(self.rng.randint(1, size)))

    def row(self, width):
        return Block(Type.ROW, children=tuple(Block(Type.CELL, self.text()) for _ in range(width)))

    def block(self, depth=0):
        rng = self.rng
        kinds = [*sorted(TEXT_BLOCKS), Type.PARAGRAPH, Type.PARAGRAPH, Type.CODE, Type.TABLE]
        kinds += [Type.DIVIDER, Type.EQUATION, Type.IMAGE, Type.PDF] if rng.random() < 0.5 else []
        kinds += [Type.COLUMNS, Type.TABS] if not depth and rng.random() < 0.5 else []
        kinds += [Type.OPAQUE] if self.fixed else []
        kind = rng.choice(kinds + ([Type.SYNCED_REFERENCE] if self.references else []))
        match kind:
            case Type.CODE:
                lines = [self.word(), *rng.choices(CODE, k=rng.randint(0, 3)), "end"]
                language = rng.choice(("python", "plain text", "bash"))
                return Block(kind, plain("\n".join(lines)), {"language": language})
            case Type.EQUATION:
                return Block(kind, plain(f"{self.word()}^2"))
            case Type.DIVIDER:
                return Block(kind)
            case Type.IMAGE | Type.PDF:
                url = SIGNED if self.fixed and rng.random() < 0.6 else "https://example.com/{}.png"
                return Block(kind, plain(word := self.word()), {"src": url.format(word[1:-1])})
            case Type.OPAQUE:
                return Block(
                    kind, attrs={"source": f'<unknown url="{PAGE}#{self.word()}" alt="x"/>'}
                )
            case Type.SYNCED_REFERENCE:
                inside = (Block(Type.PARAGRAPH, self.text()),)
                return Block(kind, (), {"url": f"{PAGE}#{self.word()}"}, inside)
            case Type.TABLE:
                width = rng.randint(1, 3)
                attrs = rng.choice(({"header-row": "true"}, {"header-column": "true"}, {}))
                return Block(
                    kind, (), attrs, tuple(self.row(width) for _ in range(rng.randint(2, 4)))
                )
            case Type.COLUMNS:
                return Block(
                    kind, children=tuple(Block(Type.COLUMN, children=self.page(2, 2)) for _ in "ab")
                )
            case Type.TABS:
                tabs = (Block(Type.TAB, plain(self.word()), children=self.page(2, 2)) for _ in "ab")
                return Block(kind, children=tuple(tabs))
        attrs = {"icon": "💡"} if kind is Type.CALLOUT else {}
        if kind is Type.HEADING:
            attrs = {"level": rng.choice("1234")} | (
                {"toggle": "true"} if rng.random() < 0.3 else {}
            )
        if kind is Type.TODO:
            attrs = {"checked": rng.choice(("true", "false"))}
        attrs |= {"color": "blue_bg"} if rng.random() < 0.1 else {}
        block = Block(kind, self.text(), attrs)
        nests = kind in (Type.TOGGLE, Type.CALLOUT) or "toggle" in attrs or rng.random() < 0.25
        children = self.page(3, depth + 1) if nests and depth < 2 else ()
        return block.with_children(children) if block.can_hold(children) else block

    def changed(self, block):
        """The block with other text, marks or attributes, and the same children."""
        rng = self.rng
        if block.type is Type.ROW:
            cells = list(block.children)
            at = rng.randrange(len(cells))
            cells[at] = self.changed(cells[at])
            return block.with_children(cells)
        if block.type is Type.CODE:
            return replace(block, text=plain(f"{block.plain}\n  {self.word()}"))
        if block.type in (Type.EQUATION, Type.IMAGE, Type.PDF, Type.TAB):
            return replace(block, text=plain(f"{block.plain}+{self.word()}"))
        how = rng.random()
        if how < 0.3 and block.type is Type.TODO:
            ticked = block.attrs.get("checked") == "true"
            return replace(block, attrs={**block.attrs, "checked": "false" if ticked else "true"})
        if how < 0.1 and block.type in TEXT_BLOCKS:
            other = "red" if block.attrs.get("color") != "red" else "green"
            return replace(block, attrs={**block.attrs, "color": other})
        more = (Span(" "),) if block.text else ()
        return replace(block, text=tidy((*block.text, *more, self._formatted(self.word()))))

    def edited(self, blocks, path=None, how=None):
        """With one block changed, removed, or followed by a new one."""
        places = editable(blocks)
        fresh = Pages(self.rng, self.word, fixed=False, awkward=self.awkward)
        if not places:
            return (*blocks, fresh.block())
        *parent, at = path or self.rng.choice(places)
        block, siblings = block_at(blocks, (*parent, at)), block_at(blocks, parent).children
        how = how or self.rng.choice(("change", "change", "insert", "remove"))
        if (
            how == "remove"
            and len(siblings) > 1
            and not block.holds_fixed
            and block.type is not Type.TAB
        ):
            new = ()
        elif how == "insert" and block.type is not Type.TAB:
            added = (
                fresh.row(len(block.children))
                if block.type is Type.ROW
                else fresh.block(len(parent))
            )
            new = (block, added)
        else:
            new = (self.changed(block),)
        return spliced(blocks, tuple(parent), at, at + 1, new)


def editable(blocks, path=()):
    """The paths of the blocks and table rows whose text Lore may change."""
    found = []
    for index, block in enumerate(blocks):
        if not block.is_fixed:
            found += [(*path, index)] if block.text or block.type is Type.ROW else []
            found += editable(block.children, (*path, index)) if block.type is not Type.ROW else []
    return found


def block_at(blocks, path):
    block = Block(Type.COLUMN, children=blocks)
    for index in path:
        block = block.children[index]
    return block
