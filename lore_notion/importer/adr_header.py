"""Finds what a decision record says of itself: its status, date, authors and succession."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from lore_notion.importer.adr_words import STATUS_WORD
from lore_notion.importer.outline import TextLine

_BEFORE_LABEL = r"[\W\d_]{0,12}"  # a number or an emoji
_LONGEST_LINE = 2_000
_PARTLY = re.compile(r"\b(?:part(?:ly|ially|ial|s?)|teilweise|parcialmente|partiellement)\b", re.I)
_CLAUSE_END = re.compile(r"[.;,:(|/>→。，（]|\s[-–—]\s|\b(?:and|but|then|later|now)\b", re.I)
_UNTICKED = re.compile(r"\s*\[ ?\]")
_LEAD = re.compile(r"\s*\[[xX]\]|[\W\d_]*")
_LIFE = ("proposed", "accepted", "rejected", "deprecated", "superseded")


@dataclass(frozen=True, slots=True)
class Status:
    option: str | None  # None if it is not understood
    is_doubtful: bool = False  # the text has other statuses too
    is_partly_superseded: bool = False


def labelled(lines: Sequence[TextLine], label: str) -> list[TextLine]:
    """The text that goes with a label, such as Status, in any layout.

    A label at the top wins over a section of that name, and that over a label further down.
    """
    pattern = re.compile(
        rf"{_BEFORE_LABEL}(?:{label})\s*(?:[:：]\s*|\s?[-–—]\s|-(?=[^\W\d]+$)|\W*$)", re.I
    )
    lines = [*_with_tables_as_labels(lines, pattern)]
    top = len([*takewhile(lambda line: not line.level, lines)])
    found = []
    for at, line in enumerate(lines):
        if line.starts_with_code or not (match := pattern.match(line.text[:_LONGEST_LINE])):
            continue
        rest = [_from(line, match.end())] if line.text[match.end() :].strip() else []
        if line.level:
            rest += _section(lines[at + 1 :], line.level)
        elif not rest:  # the label has a line of its own
            rest = [each for each in lines[at + 1 : at + 2] if not each.level and not each.cell]
            rest = [each for each in rest if not re.match(r"[^:：]{1,30}[:：]", each.text)]
        else:
            wrapped = takewhile(lambda each: each.continues, lines[at + 1 :])
            rest += takewhile(lambda each: ":" not in each.text[:30], wrapped)
        if rest := [each for each in rest if each.text.strip()]:
            found.append((0 if at < top else 1 if line.level else 2, at, rest))
    best = min(found, default=None, key=lambda each: each[:2])
    if best and best[0] == 2:  # each option may have a status of its own, so all of them count
        return [line for *_, rest in found for line in rest]
    return best[2] if best else []


def _section(lines: Sequence[TextLine], level: int) -> list[TextLine]:
    """Its own text, or a heading beneath it that stands for its text."""
    own = [*takewhile(lambda line: not line.level, lines)]
    return own or [line for line in lines[:1] if line.level > level]


def _from(line: TextLine, start: int) -> TextLine:
    links = [(first - start, last - start, to) for first, last, to in line.links if last > start]
    return replace(line, text=line.text[start:], links=links, continues=False)


def _with_tables_as_labels(lines: Sequence[TextLine], label: re.Pattern[str]) -> Iterator[TextLine]:
    for table, group in groupby(lines, lambda line: line.cell and line.cell[0]):
        if not table:
            yield from group
            continue
        rows = [[*cells] for _, cells in groupby(group, lambda line: line.cell and line.cell[1])]
        names = [cell.text.strip().lower() for cell in rows[0]]
        is_across = len(rows) == 2 or "date" in names[:3]  # one row, or a history
        is_down = len(names) == 2 and any(label.fullmatch(row[0].text) for row in rows)
        if is_down and label.fullmatch(rows[0][0].text) and is_across:
            is_down = bool(STATUS_WORD.search(names[1]) or re.search(r"\d", names[1]))
        if is_down or not is_across:
            yield from (_labelled(row[0].text, row[1:]) for row in rows)
        else:
            columns = ([row[at] for row in rows] for at in range(len(names)))
            yield from (_labelled(cells[0].text, cells[1:]) for cells in columns)


def _labelled(name: str, cells: list[TextLine]) -> TextLine:
    line = TextLine(0, 0, text=f"{name.strip().rstrip(':：')}: ", cell=(0, 0, 0))
    for at, cell in enumerate(cells):
        line.text += "; " if at else ""
        shift = len(line.text)
        line.links += [(first + shift, last + shift, to) for first, last, to in cell.links]
        line.text += cell.text
    return line


def status_in(lines: Sequence[TextLine]) -> Status:
    """A status counts where it starts a clause. Of several, the latest in a record's life wins."""
    stated: list[str] = []
    mentioned: set[str] = set()
    is_partly = False
    for line in (line for line in lines if not _UNTICKED.match(line.text)):
        for at, clause in enumerate(_CLAUSE_END.split(_own_words(line))):
            names = [str(found.lastgroup) for found in STATUS_WORD.finditer(clause)]
            lead = _LEAD.match(clause)
            words = clause[lead.end() if lead else 0 :].lstrip()
            if _PARTLY.search(clause) and {"superseded", "deprecated"} & {*names}:
                is_partly = True
            elif STATUS_WORD.match(words):
                stated.append(names[0])
                mentioned |= {*names}
            elif words and not (stated or is_partly or is_succession(words)):
                return Status(None)
            else:
                mentioned |= {*names} - {"proposed", "accepted"}
                # After "proposed", or on a dated line, other words may well be a later status.
                is_later = at == 0 and (stated == ["proposed"] or re.match(r"\W*\d", clause))
                mentioned |= {""} if words and is_later and not is_succession(words) else set()
    if not stated or len({*stated}) > 3:  # a template lists them all
        return Status("accepted" if is_partly else None, False, is_partly)
    option = max(stated, key=_LIFE.index)
    is_plain = mentioned <= {option} or (option, stated[-1]) == ("superseded", "superseded")
    return Status(option, not is_plain or len({*stated}) > 2, is_partly)


def _own_words(line: TextLine) -> str:
    """Without the titles of the records that it links to, unless a link is all it says."""
    text = line.text[:_LONGEST_LINE]
    for first, last, _ in reversed(line.links):
        text = text[:first] + text[last:] if text[: max(first, 0)].strip() else text
    return text


def is_succession(text: str) -> bool:
    return bool(re.match(r"\W*(?:super[sc]edes|replaces|amend(?:s|ed)|extends)\b", text, re.I))


def is_partial(line: TextLine) -> bool:
    return bool(_PARTLY.search(_own_words(line)))
