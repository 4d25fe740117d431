"""The oracle. Every write carries a word of its own, and the ledger knows what became of each.

It watches the sandbox and the replicas' rows, and shares no logic with the engine.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

MARK = re.compile(r"w\d+x")
RACE = "an edit between our read and our write's commit was overwritten"
VERY_LATE = "a write that committed over three minutes late was doubled"
EDGE_RACE = "words added to a page's first or last line during our write were joined to ours"
BOTH_KEPT = "two machines each brought back their own version of a deleted block"
ORDER = "two conflicts at one place came back in the order in which they were resolved"
COUNTER = "a counter lost a concurrent increment"
HIDDEN_LINK = "Notion dropped a link while its target was in the trash"


def marks_in(value):
    return set(MARK.findall(json.dumps(value)))


@dataclass
class Write:
    """A request that changed, or may have changed, some cells of a page."""

    page: str
    fields: set
    marks: set
    read_at: tuple
    committed_at: tuple


class Ledger:
    def __init__(self, time):
        self._time = time
        self._order = 0
        self.made = {}  # mark to field, or None if `Content` answers for it
        self.replaced = set()  # marks that somebody removed, having seen them
        self.very_late = set()  # marks, and pages, in a write that committed too late to be known
        self.brought_back = defaultdict(set)  # mark to the replicas that chose to have it again
        self.limits = Counter()
        self.increments = defaultdict(Counter)
        self._writes = []
        self._reads = {}

    def moment(self, delay_s=0):
        self._order += 1
        return (self._time.now() + delay_s, self._order)

    def new_mark(self, field):
        mark = f"w{len(self.made)}x"
        self.made[mark] = field
        return mark

    def overwrite(self, before, after):
        self.replaced |= marks_in(before) - marks_in(after)

    def read(self, token, page):
        self._reads[token, page] = self.moment()

    def wrote(self, token, page, fields, value, delay_s=0):
        """`token` is None for a person, who always sees the page as it is."""
        read_at = self._reads.get((token, page)) or self.moment()
        marks = marks_in(value) | set(re.findall(r"[0-9a-f-]{36}", json.dumps(value)))
        self._writes.append(Write(page, set(fields), marks, read_at, self.moment(delay_s)))
        if delay_s > 180:
            self.very_late |= {page, *marks}

    def raced(self, mark, field):
        """Whether a write that had not read the mark replaced its cell afterwards."""
        ours = [w for w in self._writes if mark in w.marks and field in w.fields]
        return any(
            other.page == write.page
            and field in other.fields
            and mark not in other.marks
            and other.read_at < write.committed_at < other.committed_at
            for write in ours
            for other in self._writes
        )
