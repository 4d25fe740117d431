"""Links decision records to those that they supersede, in the import or in the vault.

It is given only the valid lines, so a record that is not imported supersedes nothing.
"""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from urllib.parse import unquote

from lore_notion.importer.adr import NUMBERED, Adr, record_path
from lore_notion.importer.adr_relations import Relation, named_in
from lore_notion.importer.export_line import Line
from lore_notion.importer.findings import Findings, quoted
from lore_notion.importer.records import Record
from lore_notion.importer.vault_notes import VaultNotes
from lore_notion.model.fields import Field
from lore_notion.model.reviews import UNADOPTED
from lore_notion.model.values import Values


def with_succession(
    lines: list[Line], adrs: Mapping[str, Adr], findings: Findings, vault: VaultNotes | None
) -> list[Line]:
    """A record that is only in the vault gets a line with just the cells that change."""
    if not any(adr.relations for adr in adrs.values()):
        return lines
    records = _Records([line for line in lines if line.file in adrs], adrs, vault)
    for file in [*records.lines]:
        for relation in adrs[file].relations:
            example = f"{file}, {quoted(relation.rest.text.strip(' :'))}"
            others = [*records.named(file, relation)]
            if not others or None in others:
                findings.note(
                    "These name a successor or a predecessor that is not here: {}.", example
                )
            for other in filter(None, others):
                if relation.is_superseded:
                    records.link(other, file)
                elif other not in records.partly_superseded:
                    records.link(file, other)
    linked = [records.lines[line.file] if line.file in adrs else line for line in lines]
    return [*linked, *(line for line in records.lines.values() if not line.file)]


class _Records:
    def __init__(
        self, lines: list[Line], adrs: Mapping[str, Adr], vault: VaultNotes | None
    ) -> None:
        self.lines = {line.file: line for line in lines}
        self.partly_superseded = {f for f, adr in adrs.items() if adr.status.is_partly_superseded}
        self._statuses = {line.file: line.values.get(Field.STATUS) for line in lines}
        self._imported, self._vault = [*self.lines], vault
        self._siblings: dict[str, dict[str, str]] = {}

    def link(self, new: str, old: str) -> None:
        held = self.lines[new].values.get(Field.SUPERSEDES, [])
        self._set(new, {Field.SUPERSEDES: [*dict.fromkeys([*held, self.lines[old].id])]})
        if self._statuses[new] not in UNADOPTED:
            self._set(old, {Field.STATUS: "superseded"})

    def named(self, file: str, relation: Relation) -> Iterator[str | None]:
        """The file of each record that the relation names, or None if it has no row."""
        siblings = self._siblings_of(file)
        for name in named_in(relation.rest, siblings):
            if isinstance(name, int):
                numbered = ((NUMBERED.match(stem), path) for stem, path in siblings.items())
                paths = [path for number, path in numbered if number and int(number[1]) == name]
            else:
                target = unquote(name.partition("#")[0]).rstrip("/")
                linked = posixpath.normpath(posixpath.join(posixpath.dirname(file), target))
                sibling = siblings.get(name) or siblings.get(
                    posixpath.basename(record_path(target))
                )
                paths = [linked] if self._has(linked) else [sibling] if sibling else []
            found: list[str | None] = [path for path in paths if path != file and self._has(path)]
            yield from found or [None]

    def _set(self, file: str, values: Values) -> None:
        line = self.lines[file]
        assumed = line.assumed - values.keys()
        self.lines[file] = replace(line, values=line.values | values, assumed=assumed)

    def _siblings_of(self, file: str) -> dict[str, str]:
        """The files of the records in the same folder, by their names."""
        folder = posixpath.dirname(record_path(file))
        if folder not in self._siblings:
            paths = [*(self._vault.paths_in(folder) if self._vault else ()), *self._imported]
            places = ((posixpath.split(record_path(path)), path) for path in paths)
            self._siblings[folder] = {name: path for (top, name), path in places if top == folder}
        return self._siblings[folder]

    def _has(self, path: str) -> bool:
        if path in self.lines:
            return True
        row = self._vault.row_of(path) if self._vault else None
        if row is None or row.collection != "decisions":
            return False
        self.lines[path] = Line(0, "decisions", row.id, {Field.TITLE: row.title}, "", ())
        self._statuses[path] = row.local.get(Field.STATUS)
        if Adr(Record(path, 0, [], body=row.body)).status.is_partly_superseded:
            self.partly_superseded.add(path)
        return True
