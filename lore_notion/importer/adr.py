"""Turns decision records (ADRs) into decisions, with their status, date and Supersedes links."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from lore_notion.importer.adr_header import Status, is_partial, is_succession, labelled, status_in
from lore_notion.importer.adr_words import AUTHOR_LABEL, DATE_LABEL, STATUS, STATUS_LABEL
from lore_notion.importer.cell_values import option_for
from lore_notion.importer.columns import COLLECTION, collection_named, normalized
from lore_notion.importer.findings import NO_STATUS, Findings, quoted
from lore_notion.importer.outline import TextLine, outline
from lore_notion.importer.records import Record, as_text
from lore_notion.model.fields import Field

_NUMBERED = re.compile(r"(?:adr[-_ ]?)?(\d{1,5})(?![-_]\d\d[-_]\d\d)(?:[-_ .]|$)", re.IGNORECASE)
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)[-/]?(0[1-9]|1[0-2])[-/]?(0[1-9]|[12]\d|3[01])(?!\d)")
_FOLDER = re.compile(r"\b(?:m?adrs?|decisions?|decision records)\b")
_RELATION = re.compile(
    r"\b(?:(?P<by>(?:super[sc]eded|replaced|obsoleted)[ -]by|(?:reemplazad|sustituid|substitu[íi]d)"
    r"[oa] (?:por|pel[oa])|remplacée? par|ersetzt durch)|super[sc]edes|replaces)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?<![\d-])(\d{1,5})\b(?!-\d)|adr-(\d+)", re.IGNORECASE)
_TEMPLATE = re.compile(
    r"(?:(?:0+|x+|n+|m?adr|decision|record) )*template(?: (?:minimal|bare|full|short|long))*"
)
# In running text, "replaces the 2 hosts" names no record.
_NAMES_A_RECORD = re.compile(r"\s*:|.*\badr\b|\W*\d+\W*$", re.IGNORECASE)
_PLACEHOLDERS = ("", "n a", "na", "none", "null", "nothing", "tbd")
_IN_TITLE = re.compile(r"[\[(](?:super[sc]eded|deprecated|rejected|obsolete)\b", re.IGNORECASE)


class _Adr:
    def __init__(self, note: Record) -> None:
        self.note = note
        self.status = Status(None)
        cells = [TextLine(0, 0, text=f"{normalized(n)}: {as_text(v)}") for n, v in note.cells]
        front = [line for cell in cells for line in outline(cell.text).lines[:1]]
        lines = outline(note.body).lines
        self.status_lines = labelled(front, STATUS_LABEL) or labelled(lines, STATUS_LABEL)
        self.date, self.authors = (labelled(lines, name)[:1] for name in (DATE_LABEL, AUTHOR_LABEL))
        if marked := _IN_TITLE.search(note.title):
            self.status_lines.append(TextLine(0, 0, text=marked[0]))
        self.relations = [
            *_relations(self.status_lines, anywhere=True),
            *_relations([*front, *lines], anywhere=False),
        ]


def as_decisions(notes: Sequence[Record], folder_name: str, findings: Findings) -> list[Record]:
    """Turns the ADRs among `notes` into decisions, and returns all the notes to import."""
    found = (_as_adr(note, folder_name) for note in notes)
    adrs = {adr.note.file: adr for adr in found if adr}
    folders = {posixpath.dirname(file) for file in adrs}
    left_out = {
        note.file
        for note in notes
        if posixpath.dirname(note.file) in folders
        if is_template(note.file) or _stem(note.file).lower() in ("readme", "index", "toc")
    }
    for file in sorted(left_out):
        findings.skip(file, "it is a template or an index")
        adrs.pop(file, None)
    for note in notes:
        if (
            note.file not in adrs
            and posixpath.dirname(note.file) in folders
            and note.file not in left_out
        ):
            warning = "These are beside decision records but state no status, so are memories: {}."
            findings.note(warning, note.file)
    for adr in adrs.values():
        _set_status(adr, findings)
        _set_date_and_author(adr)
    for adr in adrs.values():
        _link(adr, adrs, findings)
    for adr in adrs.values():
        if Field.STATUS not in adr.note.fixed:
            findings.note(
                "No status was found in these, so they are accepted: {}. "
                f"--map {NO_STATUS}=proposed changes that.",
                adr.note.file,
            )
    return [note for note in notes if note.file not in left_out]


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.fullmatch(normalized(_stem(path))))


def is_adr_folder(path: str) -> bool:
    return bool(_FOLDER.search(normalized(path)))


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _as_adr(note: Record, folder_name: str) -> _Adr | None:
    """It takes two of these: a number, a folder for decisions, and a status."""
    is_numbered = _NUMBERED.match(_stem(note.file)) or re.match(r"\d{8}-", _stem(note.file))
    signs = bool(is_numbered) + is_adr_folder(f"{folder_name}/{posixpath.dirname(note.file)}")
    if not signs or collection_named(note.cell(COLLECTION)[:100]):
        return None
    adr = _Adr(note)
    return adr if signs == 2 or adr.status_lines or adr.relations else None


def _relations(lines: Sequence[TextLine], *, anywhere: bool) -> Iterator[tuple[bool, TextLine]]:
    """Whether the record is the one that is superseded, and the text that names the other."""
    for line in lines:
        if is_partial(line) or line.starts_with_code:
            continue
        found = [*_RELATION.finditer(line.text[:2_000])]
        if not anywhere and found and line.text[: found[0].start()].strip():
            continue
        for each, end in zip(found, [*(m.start() for m in found[1:]), None], strict=False):
            rest = line.text[each.end() : end]
            links = [link for link in line.links if each.end() < link[1] <= each.end() + len(rest)]
            is_reference = anywhere or links or _NAMES_A_RECORD.match(rest)
            if is_reference and normalized(rest) not in _PLACEHOLDERS:
                yield bool(each["by"]), TextLine(0, 0, text=rest, links=links)


def _set_status(adr: _Adr, findings: Findings) -> None:
    note = adr.note
    lines = [line for line in adr.status_lines if not is_succession(line.text)]
    said = " ".join(line.text.strip() for line in lines)
    first = lines[0].text.strip() if lines else NO_STATUS
    adr.status = status_in(lines)
    option = findings.mapped(STATUS, first)
    if not option and adr.status.option and adr.status.is_doubtful:
        findings.note(
            "These state more than one status, so check the choice: {}. --map changes it.",
            f"{note.file} is {adr.status.option}, from {quoted(said)}",
        )
    option = option or adr.status.option or option_for(STATUS, first)
    if any(is_superseded for is_superseded, _ in adr.relations):
        option = "superseded"
    if option is None and lines:
        findings.not_understood(STATUS, first, note.file, option := "proposed")
    note.collection, note.assumed[Field.STATUS] = "decisions", "accepted"
    note.fixed |= {Field.STATUS: option} if option else {}
    # A status in front matter that says more than its field does is kept in the text.
    is_said = option_for(STATUS, first) or not lines
    note.cells = [
        ("Stated status", value) if normalized(name) == "status" else (name, value)
        for name, value in note.cells
        if not (is_said and normalized(name) == "status")
        if not _RELATION.fullmatch(normalized(name))
    ]


def _set_date_and_author(adr: _Adr) -> None:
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


def _link(adr: _Adr, adrs: dict[str, _Adr], findings: Findings) -> None:
    for is_superseded, reference in adr.relations:
        others = _referenced(adr.note.file, reference, adrs)
        if not others:
            example = f"{adr.note.file}, {quoted(reference.text.strip(' :'))}"
            findings.note("These name a successor or a predecessor that is not here: {}.", example)
        for other in others:
            new, old = (other, adr) if is_superseded else (adr, other)
            if old.status.is_partly_superseded and not is_superseded:
                continue
            held = new.note.fixed.get(Field.SUPERSEDES, [])
            new.note.fixed[Field.SUPERSEDES] = [*dict.fromkeys([*held, old.note.id])]
            if new.note.fixed.get(Field.STATUS) not in ("proposed", "rejected"):
                old.note.fixed[Field.STATUS] = "superseded"


def _referenced(file: str, reference: TextLine, adrs: dict[str, _Adr]) -> list[_Adr]:
    here = posixpath.dirname(file)
    siblings = {_stem(f): adr for f, adr in adrs.items() if posixpath.dirname(f) == here != f}
    found = []
    for *_, target in reference.links:
        path = unquote(target.partition("#")[0])
        linked = adrs.get(posixpath.normpath(posixpath.join(here, path)))
        found.append(linked or siblings.get(_stem(path.rstrip("/"))))
    if not reference.links:
        found += [adr for stem, adr in siblings.items() if len(stem) > 8 and stem in reference.text]
        # A date after the reference, or a number in its title, names no record.
        text = re.sub(r"\b(?:on|as of|since) .*|(?<=\d)[:.] .*", "", reference.text)
        numbers = set() if found else {int(a or b) for a, b in _NUMBER.findall(text)}
        numbered = ((_NUMBERED.match(stem), adr) for stem, adr in siblings.items())
        found += [adr for number, adr in numbered if number and int(number[1]) in numbers]
    return [adr for adr in found if adr and adr.note.file != file]
