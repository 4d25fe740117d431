"""Pairs lines with rows by what they have in common. A line or a row is paired only once."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from difflib import SequenceMatcher

from lore_notion.document.read import parse
from lore_notion.document.text import plain_text
from lore_notion.importer.export_line import Line
from lore_notion.importer.validation import stored_values
from lore_notion.model.registry import BODY, COLLECTIONS
from lore_notion.model.row import Row

ALIKE = 0.7

_MOST_PAIRS = 40_000  # of a line and a row, for the comparisons that need every pair
_COMPARED_WORDS = 400


@dataclass(frozen=True, slots=True)
class Candidate:
    row: Row
    file: str = ""  # the one in the checkout that it cites


class Matching:
    def __init__(self, lines: dict[int, Line]) -> None:
        self.waiting = lines  # by their position
        self.free: dict[int, Candidate] = {}  # by the row's key
        self.claimed: set[int] = set()  # the keys of the rows that have a line
        self.matched: dict[int, Row] = {}
        self.is_incomplete = False  # there were too many pairs to compare them all

    def claim(self, at: int, row: Row) -> None:
        """For a row that the line's own id leads to."""
        del self.waiting[at]
        self.free.pop(row.key, None)
        self.claimed.add(row.key)

    def take(self, at: int, row: Row) -> None:
        self.claim(at, row)
        self.matched[at] = row

    def drop_lines(self, unwanted: Callable[[Line], object]) -> None:
        self.waiting = {at: line for at, line in self.waiting.items() if not unwanted(line)}

    def pair(
        self, of_line: Callable[[Line], Hashable], of_row: Callable[[Candidate], Hashable]
    ) -> None:
        """Where exactly one line and one row have the same mark."""
        for places, candidates in self._groups(of_line, of_row):
            if len(places) == 1 and (row := _only([each.row for each in candidates])):
                self.take(places[0], row)

    def pair_where(
        self,
        fits: Callable[[Line, Candidate], bool],
        of_line: Callable[[Line], Hashable] = lambda line: True,
        of_row: Callable[[Candidate], Hashable] = lambda each: True,
    ) -> None:
        """Where exactly one of the rows that have a line's mark also fits it."""
        for places, candidates in self._groups(of_line, of_row):
            if len(places) * len(candidates) > _MOST_PAIRS:
                self.is_incomplete = True
                continue
            for at in places:
                free = (each for each in candidates if each.row.key in self.free)
                if row := _only([each.row for each in free if fits(self.waiting[at], each)]):
                    self.take(at, row)

    def _groups(
        self, of_line: Callable[[Line], Hashable], of_row: Callable[[Candidate], Hashable]
    ) -> list[tuple[list[int], list[Candidate]]]:
        """The lines and the rows that have each mark. An empty mark matches nothing."""
        lines, rows = defaultdict(list), defaultdict(list)
        for each in self.free.values() if self.waiting else ():
            rows[each.row.record.name, of_row(each)].append(each)
        for at, line in self.waiting.items() if self.free else ():
            lines[COLLECTIONS[line.collection].record.name, of_line(line)].append(at)
        return [(places, rows[mark]) for mark, places in lines.items() if mark[1]]


def _only(rows: list[Row]) -> Row | None:
    """An archived row counts only if no live one does."""
    rows = [row for row in rows if row.live] or rows
    return rows[0] if len(rows) == 1 else None


def text_of(line: Line) -> str:
    """Many rows of a table have the same text, or the same cells in place of one."""
    return "" if BODY in line.assumed else words(stored_values(line, line.values).get(BODY) or "")


def words(body: str) -> str:
    return " ".join(plain_text(parse(body)).split())


def similarity(line: Line, row: Row) -> float:
    """Of their texts, from 0 to 1."""
    texts = (stored_values(line, line.values).get(BODY) or "", row.body)
    ours, theirs = (words(text).split()[:_COMPARED_WORDS] for text in texts)
    return 1 if ours == theirs else SequenceMatcher(None, ours, theirs, autojunk=False).ratio()
