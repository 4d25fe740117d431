"""Architecture decision records, in Nygard's form and MADR's: their status, date and succession."""

import posixpath
import re
from collections.abc import Sequence
from urllib.parse import unquote

from lore_notion.importer.records import Record, option_for, plain
from lore_notion.model.fields import Field
from lore_notion.model.registry import RECORDS

_NUMBERED = re.compile(r"(?:adr[-_ ]?)?(\d{1,5})(?![-_]\d\d[-_]\d\d)(?:[-_ .]|$)", re.IGNORECASE)
_FOLDER = re.compile(r"\b(?:adrs?|decisions?|decision[-_ ]records)\b", re.IGNORECASE)
_SECTION = re.compile(r"^#{2,4} *\**status\**:? *\n(?P<text>(?:(?!#).*\n?)*)", re.I | re.M)
_LABELLED = r"^[-*+| ]*\**{}\**\s*[:|]\**[ \t]*(?P<text>[^\n|]+)"
_RELATION = re.compile(
    r"\b(?:(?P<by>(?:super[sc]eded|replaced)[ -]by)|super[sc]edes|replaces)\b(?P<rest>[^\n]*)", re.I
)
_REFERENCE = re.compile(
    r"\[[^\]\n]*\]\((?P<path>[^)#\n]+)[^)\n]*\)|(?<![\d-])(?P<number>\d{1,5})\b(?!-\d)|adr-(?P<adr>\d+)",
    re.I,
)
_TEMPLATE = re.compile(
    r"(?:(?:0+|x+|n+|m?adr|decision|record) )*template(?: (?:minimal|bare|full|short|long))*"
)
# In running text, "replaces the 2 hosts" names no record.
_POINTS = re.compile(r"\**\s*[:|]|.*(?:\]\(|\badr\b)|\W*\d+\W*$", re.IGNORECASE)
_HEADED = re.compile(
    r"^(?=.*\|\W*status\W*\|)(?=.*\|\W*date\W*\|)(\|.*)\n[-|: ]+\n(\|.*)", re.I | re.M
)
_UNFILLED = ("", "n a", "na", "none", "null", "nothing", "tbd")
_TOP = 4_000  # characters, in which a record gives its status


def as_decisions(notes: Sequence[Record], folder_name: str) -> tuple[list[Record], list[str]]:
    """The notes, with each record made a decision; and remarks on what could not be followed."""
    adrs = [note for note in notes if _is_adr(note, folder_name)]
    folders = {posixpath.dirname(note.file) for note in adrs}
    scaffolding = [
        note
        for note in notes
        if posixpath.dirname(note.file) in folders
        if is_template(note.file) or _stem(note).lower() in ("readme", "index", "toc")
    ]
    remarks = [f"{note.file} is no record, so it is left out." for note in scaffolding]
    left_out = {note.file for note in scaffolding}
    adrs = [note for note in adrs if note.file not in left_out]
    said = {note.file: _status(note) for note in adrs}
    for note in adrs:
        _describe(note, said[note.file], remarks)
    for note in adrs:
        for relation in _RELATION.finditer(said[note.file]):
            others = _targets(note, relation["rest"], adrs)
            if not others:
                remarks.append(f"{note.file} names a record that is not here: {relation[0][:80]}")
            for other in others:
                new, old = (other, note) if relation["by"] else (note, other)
                new.fixed[Field.SUPERSEDES] = [
                    *dict.fromkeys([*new.fixed.get(Field.SUPERSEDES, []), old.id])
                ]
                if new.fixed.get(Field.STATUS) not in ("proposed", "rejected"):
                    old.fixed[Field.STATUS] = "superseded"
    return [note for note in notes if note.file not in left_out], remarks


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.fullmatch(plain(posixpath.splitext(posixpath.basename(path))[0])))


def _stem(note: Record) -> str:
    return posixpath.splitext(posixpath.basename(note.file))[0]


def _is_adr(note: Record, folder_name: str) -> bool:
    if "collection" in (plain(name) for name, _ in note.cells):
        return False  # Lore exported it
    numbered = bool(_NUMBERED.match(_stem(note)))
    filed = bool(_FOLDER.search(f"{folder_name}/{posixpath.dirname(note.file)}"))
    return numbered + filed + bool(_status(note).strip()) >= 2


def _top(note: Record) -> str:
    """Without what is struck out, and with a table under a header turned into labelled lines."""

    def labelled(table: re.Match[str]) -> str:
        names, values = (row.strip("| ").split("|") for row in table.groups())
        return "".join(f"{n.strip()}: {v.strip()}\n" for n, v in zip(names, values, strict=False))

    return _HEADED.sub(labelled, re.sub(r"~~[^~\n]*~~ *", "", note.body[:_TOP]))


def _status(note: Record) -> str:
    """Its status first, then each line at its top that tells of another record."""
    top = _top(note)
    cells = {plain(n): v if isinstance(v, str) else ", ".join(v) for n, v in note.cells}
    found = re.search(_LABELLED.format("status"), top, re.I | re.M) or _SECTION.search(top)
    status = cells.get("status") or (found["text"].strip() if found else "")
    lines = [f"{name}: {value}" for name, value in cells.items() if _RELATION.fullmatch(name)]
    relations = (_RELATION.match(line.lstrip("-*+| ")) for line in [*lines, *top.splitlines()])
    told = [
        relation[0]
        for relation in filter(None, relations)
        if _POINTS.match(relation["rest"]) and plain(relation["rest"]) not in _UNFILLED
    ]
    return "\n".join([status, *told])


def _describe(note: Record, said: str, remarks: list[str]) -> None:
    field, opening = RECORDS["memory"].fields[Field.STATUS], plain(said.partition("\n")[0]).split()
    known = option_for(field, " ".join(opening[:2])) or option_for(field, " ".join(opening[:1]))
    if any(relation["by"] for relation in _RELATION.finditer(said)):
        known = "superseded"
    if known is None and opening:
        remarks.append(f'{note.file} has the status "{opening[0]}", which is taken as proposed.')
    note.collection = "decisions"
    note.assumed[Field.STATUS] = "accepted"
    note.fixed |= {Field.STATUS: known or "proposed"} if known or opening else {}
    note.cells = [
        c for c in note.cells if plain(c[0]) != "status" and not _RELATION.fullmatch(plain(c[0]))
    ]
    top = _top(note)
    if deciders := re.search(_LABELLED.format("(?:deciders?|owner)"), top, re.I | re.M):
        note.cells.append(("Deciders", deciders["text"].strip()))
    dated = re.search(_LABELLED.format("date"), top, re.I | re.M)
    if (
        dated
        and re.search(r"\d", dated["text"])
        and "date" not in (plain(n) for n, _ in note.cells)
    ):
        note.cells.append(("Date", re.sub(r"\s*(?:\(|<!--).*", "", dated["text"]).strip()))


def _targets(note: Record, text: str, adrs: Sequence[Record]) -> list[Record]:
    here, found = posixpath.dirname(note.file), []
    beside = [
        other for other in adrs if posixpath.dirname(other.file) == here and other is not note
    ]
    # A date after the reference, or a number in its title, names no record.
    for reference in _REFERENCE.finditer(
        re.sub(r"\b(?:on|as of|since) .*|(?<=\d)[:.] .*", "", text) if "](" not in text else text
    ):
        if reference["path"]:
            path = posixpath.normpath(posixpath.join(here, unquote(reference["path"].strip())))
            found += [other for other in adrs if other.file == path and other is not note]
        elif "](" not in text:
            number = int(reference["number"] or reference["adr"])
            found += [o for o in beside if (n := _NUMBERED.match(_stem(o))) and int(n[1]) == number]
    return found
