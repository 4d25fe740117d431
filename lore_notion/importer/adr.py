"""Turns decision records (ADRs) into decisions, with their status, date and deciders."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from lore_notion.importer.adr_header import is_succession, labelled, status_in
from lore_notion.importer.adr_relations import RELATION, relations
from lore_notion.importer.adr_words import AUTHOR_LABEL, DATE_LABEL, STATUS, STATUS_LABEL
from lore_notion.importer.cell_values import option_for
from lore_notion.importer.columns import COLLECTION, collection_named, normalized
from lore_notion.importer.findings import NO_STATUS, Findings, quoted
from lore_notion.importer.outline import TextLine, outline
from lore_notion.importer.records import Record, as_text
from lore_notion.model.fields import Field

NUMBERED = re.compile(r"(?:adr[-_ ]?)?(\d{1,5})(?![-_]\d\d[-_]\d\d)(?:[-_ .]|$)", re.IGNORECASE)
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/]?(0[1-9]|1[0-2])[-/]?(0[1-9]|[12]\d|3[01])(?!\d)")
_FOLDER = re.compile(r"\b(?:m?adrs?|decisions?|decision records)\b")
_TEMPLATE = re.compile(
    r"(?:(?:0+|x+|n+|m?adr|decision|record) )*template(?: (?:minimal|bare|full|short|long))*"
)
_INDEXES = ("readme", "index", "toc")
_IN_TITLE = re.compile(r"[\[(](?:super[sc]eded|deprecated|rejected|obsolete)\b", re.IGNORECASE)


class Adr:
    def __init__(self, note: Record) -> None:
        self.note = note
        cells = [TextLine(0, 0, text=f"{normalized(n)}: {as_text(v)}") for n, v in note.cells]
        front = [line for cell in cells for line in outline(cell.text).lines[:1]]
        lines = outline(note.body).lines
        self.status_lines = labelled(front, STATUS_LABEL) or labelled(lines, STATUS_LABEL)
        self.date, self.authors = (labelled(lines, name)[:1] for name in (DATE_LABEL, AUTHOR_LABEL))
        if marked := _IN_TITLE.search(note.title):
            self.status_lines.append(TextLine(0, 0, text=marked[0]))
        stated = [
            *relations(self.status_lines, anywhere=True),
            *relations([*front, *lines], anywhere=False),
        ]
        self.relations = [each for each in stated if each.is_certain]
        self.unsure = [each for each in stated if not each.is_certain]
        self.stated = [line for line in self.status_lines if not is_succession(line.text)]
        self.status = status_in(self.stated)


def as_decisions(
    notes: Sequence[Record], folder_name: str, findings: Findings
) -> tuple[list[Record], dict[str, Adr]]:
    """Turns the ADRs among `notes` into decisions. Returns the notes to import, and the ADRs."""
    found = (_as_adr(note, folder_name) for note in notes)
    adrs = {adr.note.file: adr for adr in found if adr}
    counts = Counter(posixpath.dirname(file) for file in adrs)

    def is_index(file: str) -> bool:
        """In a numbered folder with no other record, it is that folder's record."""
        is_alone = file in adrs and counts[posixpath.dirname(file)] == 1
        is_record = is_alone and NUMBERED.match(_name(f"{folder_name}/{file}"))
        return _stem(file).lower() in _INDEXES and not (is_record and adrs[file].status_lines)

    folders = {*counts, *(posixpath.dirname(record_path(file)) for file in adrs)}
    beside = [note.file for note in notes if posixpath.dirname(note.file) in folders]
    left_out = {file for file in beside if is_template(file) or is_index(file)}
    for file in sorted(left_out):
        findings.skip(file, "it is a template or an index")
        adrs.pop(file, None)
    for file in (file for file in beside if file not in adrs and file not in left_out):
        warning = "These are beside decision records but state no status, so are memories: {}."
        findings.note(warning, file)
    for adr in adrs.values():
        _set_status(adr, findings)
        _set_date_and_author(adr)
    return [note for note in notes if note.file not in left_out], adrs


def record_path(file: str) -> str:
    """Without its ending. A numbered folder's README goes by the folder's name."""
    folder = posixpath.dirname(file)
    is_folders = _stem(file).lower() in _INDEXES and NUMBERED.match(posixpath.basename(folder))
    return folder if is_folders else posixpath.splitext(file)[0]


def _name(file: str) -> str:
    return posixpath.basename(record_path(file))


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.fullmatch(normalized(_stem(path))))


def is_adr_folder(path: str) -> bool:
    return bool(_FOLDER.search(normalized(path)))


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _as_adr(note: Record, folder_name: str) -> Adr | None:
    """It takes two of these: a number, a folder for decisions, and a status."""
    name = _name(f"{folder_name}/{note.file}")
    is_numbered = NUMBERED.match(name) or re.match(r"\d{8}-", name)
    signs = bool(is_numbered) + is_adr_folder(f"{folder_name}/{posixpath.dirname(note.file)}")
    if not signs or collection_named(note.cell(COLLECTION)[:100]):
        return None
    adr = Adr(note)
    return adr if signs == 2 or adr.status_lines or adr.relations else None


def _set_status(adr: Adr, findings: Findings) -> None:
    note = adr.note
    lines = adr.stated
    said = " ".join(line.text.strip() for line in lines)
    first = lines[0].text.strip() if lines else NO_STATUS
    option = findings.mapped(STATUS, first) if lines else None
    if not option and any(each.is_superseded for each in adr.relations):
        option = "superseded"
    if not option and adr.status.option and adr.status.is_doubtful:
        findings.note(
            "These state more than one status, so check the choice: {}. --map changes it.",
            f"{note.file} is {adr.status.option}, from {quoted(said)}",
        )
    option = option or findings.mapped(STATUS, first) or adr.status.option
    option = option or option_for(STATUS, first)
    if option is None and lines:
        findings.not_understood(STATUS, first, note.file, option := "proposed")
    elif option is None:
        findings.note(
            "No status was found in these, so they are accepted unless another supersedes them: "
            f"{{}}. --map {NO_STATUS}=proposed changes that.",
            note.file,
        )
    for each in adr.unsure:
        findings.note(
            "These name a successor or a predecessor that is not certain, so it is not linked: {}.",
            f"{note.file}, {quoted(each.rest.text.strip(' :'))}",
        )
    note.collection, note.assumed[Field.STATUS] = "decisions", "accepted"
    note.fixed |= {Field.STATUS: option} if option else {}
    # A status in front matter that says more than its field does is kept in the text.
    is_said = option_for(STATUS, first) or not lines
    note.cells = [
        ("Stated status", value) if normalized(name) == "status" else (name, value)
        for name, value in note.cells
        if not (is_said and normalized(name) == "status")
        if not RELATION.fullmatch(normalized(name))
    ]


def _set_date_and_author(adr: Adr) -> None:
    note = adr.note
    note.cells = [
        ("Deciders" if normalized(name) == "decision makers" else name, value)
        for name, value in note.cells
    ]
    if adr.authors and len(names := adr.authors[0].text.strip()) <= 200:
        note.fixed |= {} if note.cell("deciders") or note.cell("author") else {Field.AUTHOR: names}
    stated = adr.date[0].text if adr.date else ""
    if re.search(r"\d", stated) and not (note.cell("date") or _DAY.search(stated)):
        note.cells.append(("Date", re.sub(r"\s*\(.*", "", stated).strip()))
    for text in (stated, *(line.text for line in adr.status_lines[:1]), _stem(note.file)):
        if day := _DAY.search(text):
            dated = note.fixed if text is stated and not note.cell("date") else note.assumed
            dated[Field.DECIDED_AT] = "-".join(day.groups())
            return
