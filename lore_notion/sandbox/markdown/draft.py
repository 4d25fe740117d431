"""A body's text while it is being edited, and which blocks the edits have left alone."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from lore_notion.sandbox.markdown.write import Piece, pieces
from lore_notion.sandbox.model import Content


class Draft:
    def __init__(self, contents: list[Content], v2: bool) -> None:
        self._placed: list[tuple[int, Piece]] = []
        self._touched: set[Content | None] = {None}
        offset = 0
        for piece in pieces(contents, v2):
            self._placed.append((offset, piece))
            offset += len(piece.text) + 1
        self.text = "\n".join(piece.text for _, piece in self._placed)

    def replace(self, starts: Sequence[int], length: int, new: str) -> None:
        """Put `new` for the `length` characters at each of `starts`, which are in order."""
        placed = []
        for offset, piece in self._placed:
            before = bisect_right(starts, offset - length)
            if before < bisect_left(starts, offset + len(piece.text)):
                self._touched.add(piece.content)
            else:
                placed.append((offset + before * (len(new) - length), piece))
        ends = [0, *(start + length for start in starts)]
        between = zip(ends, [*starts, len(self.text)], strict=True)
        self.text, self._placed = new.join(self.text[a:b] for a, b in between), placed

    def retype(self, text: str) -> None:
        """A person's new text. Code that they left alone is kept, since v1 may misread it."""
        padded, placed, offset = f"\n{text}\n", [], 0
        for _, piece in self._placed:
            is_code = piece.content and piece.content.kind == "code"
            if is_code and (found := padded.find(f"\n{piece.text}\n", offset)) >= 0:
                placed.append((found, piece))
                offset = found + len(piece.text) + 1
        self.text, self._placed = text, placed

    def starts_block(self, offset: int) -> bool:
        return any(
            start <= offset <= start + len(piece.text) - len(piece.text.lstrip())
            for start, piece in self._placed
            if piece.text and piece.role != "close"
        )

    def end_of_top_block(self, offset: int) -> int:
        later = (start for start, p in self._placed if p.starts_top_block and start > offset)
        return next(later, len(self.text) + 1) - 1

    def untouched(self) -> dict[int, Piece]:
        """By line number, the pieces of blocks that no edit overlapped or ran into."""
        padded = f"\n{self.text}\n"
        for offset, piece in self._placed:
            if padded[offset] != "\n" or padded[offset + len(piece.text) + 1] != "\n":
                self._touched.add(piece.content)
        found, line, counted = {}, 0, 0
        for offset, piece in self._placed:
            if piece.content not in self._touched:
                line += self.text.count("\n", counted, offset)
                found[line], counted = piece, offset
        return found
