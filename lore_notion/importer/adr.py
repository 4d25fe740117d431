"""Reads the status, date and Supersedes links of decision records (ADRs): Nygard and MADR."""

import posixpath
import re
from collections.abc import Sequence
from urllib.parse import unquote

from lore_notion.importer.records import Record, normalized, option_for
from lore_notion.model.fields import Field
from lore_notion.model.registry import RECORDS

_NUMBERED = re.compile(r"(?:adr[-_ ]?)?(\d{1,5})(?![-_]\d\d[-_]\d\d)(?:[-_ .]|$)", re.IGNORECASE)
_FOLDER = re.compile(r"\b(?:adrs?|decisions?|decision[-_ ]records)\b", re.IGNORECASE)
_STATUS_SECTION = re.compile(r"^#{2,4} *\**status\**:? *\n(?P<text>(?:(?!#).*\n?)*)", re.I | re.M)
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
_HAS_REFERENCE = re.compile(r"\**\s*[:|]|.*(?:\]\(|\badr\b)|\W*\d+\W*$", re.IGNORECASE)
_STATUS_TABLE = re.compile(
    r"^(?=.*\|\W*status\W*\|)(?=.*\|\W*date\W*\|)(\|.*)\n[-|: ]+\n(\|.*)", re.I | re.M
)
_PLACEHOLDERS = ("", "n a", "na", "none", "null", "nothing", "tbd")
_HEAD_CHARS = 4_000  # a status is looked for only this far into a record


def as_decisions(notes: Sequence[Record], folder_name: str) -> tuple[list[Record], list[str]]:
    """Turns the ADRs among `notes` into decisions. Returns all notes to import, and warnings."""
    adrs = [note for note in notes if _is_adr(note, folder_name)]
    folders = {posixpath.dirname(note.file) for note in adrs}
    supporting = [
        note
        for note in notes
        if posixpath.dirname(note.file) in folders
        if is_template(note.file) or _stem(note).lower() in ("readme", "index", "toc")
    ]
    remarks = [f"{note.file} is skipped: it is a template or an index." for note in supporting]
    left_out = {note.file for note in supporting}
    adrs = [note for note in adrs if note.file not in left_out]
    status_text = {note.file: _status_text(note) for note in adrs}
    for note in adrs:
        _set_decision_fields(note, status_text[note.file], remarks)
    for note in adrs:
        for relation in _RELATION.finditer(status_text[note.file]):
            others = _referenced(note, relation["rest"], adrs)
            if not others:
                remarks.append(f"{note.file} refers to a missing record: {relation[0][:80]}")
            for other in others:
                new, old = (other, note) if relation["by"] else (note, other)
                new.fixed[Field.SUPERSEDES] = [
                    *dict.fromkeys([*new.fixed.get(Field.SUPERSEDES, []), old.id])
                ]
                if new.fixed.get(Field.STATUS) not in ("proposed", "rejected"):
                    old.fixed[Field.STATUS] = "superseded"
    return [note for note in notes if note.file not in left_out], remarks


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.fullmatch(normalized(posixpath.splitext(posixpath.basename(path))[0])))


def _stem(note: Record) -> str:
    return posixpath.splitext(posixpath.basename(note.file))[0]


def _is_adr(note: Record, folder_name: str) -> bool:
    if "collection" in (normalized(name) for name, _ in note.cells):
        return False  # Lore exported it
    numbered = bool(_NUMBERED.match(_stem(note)))
    in_adr_folder = bool(_FOLDER.search(f"{folder_name}/{posixpath.dirname(note.file)}"))
    return numbered + in_adr_folder + bool(_status_text(note).strip()) >= 2


def _head(note: Record) -> str:
    """The start of the text, without struck-out words, and with a status table as `Name: value`."""

    def labelled(table: re.Match[str]) -> str:
        names, values = (row.strip("| ").split("|") for row in table.groups())
        return "".join(f"{n.strip()}: {v.strip()}\n" for n, v in zip(names, values, strict=False))

    return _STATUS_TABLE.sub(labelled, re.sub(r"~~[^~\n]*~~ *", "", note.body[:_HEAD_CHARS]))


def _status_text(note: Record) -> str:
    """The status on the first line, then each "supersedes" or "superseded by" line."""
    head = _head(note)
    cells = {normalized(n): v if isinstance(v, str) else ", ".join(v) for n, v in note.cells}
    found = re.search(_LABELLED.format("status"), head, re.I | re.M) or _STATUS_SECTION.search(head)
    status = cells.get("status") or (found["text"].strip() if found else "")
    lines = [f"{name}: {value}" for name, value in cells.items() if _RELATION.fullmatch(name)]
    relations = (_RELATION.match(line.lstrip("-*+| ")) for line in [*lines, *head.splitlines()])
    relation_lines = [
        relation[0]
        for relation in filter(None, relations)
        if _HAS_REFERENCE.match(relation["rest"])
        and normalized(relation["rest"]) not in _PLACEHOLDERS
    ]
    return "\n".join([status, *relation_lines])


def _set_decision_fields(note: Record, status_text: str, remarks: list[str]) -> None:
    field, words = (
        RECORDS["memory"].fields[Field.STATUS],
        normalized(status_text.partition("\n")[0]).split(),
    )
    status = option_for(field, " ".join(words[:2])) or option_for(field, " ".join(words[:1]))
    if any(relation["by"] for relation in _RELATION.finditer(status_text)):
        status = "superseded"
    if status is None and words:
        remarks.append(f'{note.file} has the unknown status "{words[0]}", so it is proposed.')
    note.collection = "decisions"
    note.assumed[Field.STATUS] = "accepted"
    if status or words:
        note.fixed[Field.STATUS] = status or "proposed"
    note.cells = [
        c
        for c in note.cells
        if normalized(c[0]) != "status" and not _RELATION.fullmatch(normalized(c[0]))
    ]
    head = _head(note)
    if deciders := re.search(_LABELLED.format("(?:deciders?|owner)"), head, re.I | re.M):
        note.cells.append(("Deciders", deciders["text"].strip()))
    dated = re.search(_LABELLED.format("date"), head, re.I | re.M)
    if (
        dated
        and re.search(r"\d", dated["text"])
        and "date" not in (normalized(n) for n, _ in note.cells)
    ):
        note.cells.append(("Date", re.sub(r"\s*(?:\(|<!--).*", "", dated["text"]).strip()))


def _referenced(note: Record, text: str, adrs: Sequence[Record]) -> list[Record]:
    here, found = posixpath.dirname(note.file), []
    siblings = [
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
            found += [
                o for o in siblings if (n := _NUMBERED.match(_stem(o))) and int(n[1]) == number
            ]
    return found
