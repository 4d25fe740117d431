"""Turns links between files, Markdown's and Obsidian's, into links between their rows."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from unicodedata import normalize
from urllib.parse import unquote

from lore_notion.importer.export_line import Line
from lore_notion.importer.extra_cells import text_field
from lore_notion.importer.findings import Findings, quoted
from lore_notion.importer.folder import NOTES, PAGES, TABLES
from lore_notion.importer.outline import outline
from lore_notion.importer.records import page_id_in
from lore_notion.importer.vault_notes import VaultNotes
from lore_notion.model.ids import as_id
from lore_notion.model.registry import BODY
from lore_notion.store.ordering import derived_id

_LINK = re.compile(
    r"(?P<code>(?<!`)(`+)(?!`).{1,2000}?(?<!`)\2(?!`))|\\."
    r"|!?\[\[(?P<wiki>[^\s\[\]|][^\[\]|]{0,300}?)(?:\\?\|(?P<label>[^\[\]]{1,300}))?\]\]"
    r"|(?<=\]\()(?:<(?P<spaced>[^<>]{1,2000})>|(?P<target>(?:[^\s()]|\([^\s()]{0,99}\)){1,2000}))"
    r"|^ {0,3}\[[^\]]{1,200}\]: +(?P<defined>\S{1,2000})"
)
# Notion writes a relation as the page's title, and then its path or address in brackets.
_RELATION = re.compile(r" \((\S{1,2000}?(?:\.md|\.html)|https://\S{1,2000}?[0-9a-f]{32}[^\s()]*)\)")
_PROPERTY = re.compile(r"[^:]{1,100}: ")
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*:|#|//", re.IGNORECASE)
_DEAD = "These links lead to nothing that is imported, and stay as they are: {}."


@dataclass(frozen=True, slots=True)
class _Target:
    id: str
    title: str

    @property
    def address(self) -> str:
        return f"https://www.notion.so/{self.id}"


def link_id(line: Line) -> str:
    """What stands for the line's row in a text, until the plan has given the row its id."""
    return as_id(line.id or "") or derived_id("link", line.id or "")


def with_links(lines: list[Line], findings: Findings, vault: VaultNotes) -> list[Line]:
    pages = [line for line in lines if line.page_file and not line.is_exact]
    if not pages:
        return lines
    targets = _Targets(pages, vault)
    return [
        _linked(line, targets, findings) if line.page_file and not line.is_exact else line
        for line in lines
    ]


class _Targets:
    """A file of this import comes before one that is in the vault already."""

    def __init__(self, lines: list[Line], vault: VaultNotes) -> None:
        self._vault = vault
        self._by_id = {line.id: _Target(link_id(line), line.title) for line in lines}
        self._by_path = {
            normalize("NFC", line.page_file): _Target(link_id(line), line.title)
            for line in reversed(lines)
            if not line.page_file.endswith(TABLES)
        }
        self._by_name = _by_name(self._by_path)

    @cached_property
    def _in_vault_by_name(self) -> dict[str, list[str]]:
        return _by_name(self._vault.cited)

    def at(self, here: str, address: str) -> _Target | None:
        path = unquote(address.partition("#")[0])
        page_id = page_id_in(path)
        if _ADDRESS.match(address):
            is_notions = re.match(r"https://[\w.]*notion\.(?:so|com|site)/", address)
            return self._by_id.get(page_id) if is_notions and page_id else None
        path = posixpath.normpath(posixpath.join(here, path))
        found = self._by_path.get(normalize("NFC", path)) or (page_id and self._by_id.get(page_id))
        return found or self._in_vault(path)

    def named(self, here: str, name: str) -> _Target | None:
        """As in Obsidian: a relative path, else a note in this folder, else the highest."""
        beside = posixpath.normpath(posixpath.join(here, name.strip()))
        is_relative = name.startswith(("./", "../"))
        wanted = _name(beside if is_relative else name.lstrip("/"))

        def nearest(by_name: dict[str, list[str]]) -> str:
            paths = [
                path
                for path in by_name.get(wanted.rpartition("/")[2], [])
                if _name(path) == wanted or (not is_relative and _name(path).endswith(f"/{wanted}"))
            ]
            return min(
                paths, key=lambda p: (posixpath.dirname(p) != here, p.count("/")), default=""
            )

        return self._by_path.get(nearest(self._by_name)) or self._in_vault(
            nearest(self._in_vault_by_name) or f"{beside.removesuffix('.md')}.md"
        )

    def _in_vault(self, path: str) -> _Target | None:
        row = self._vault.row_of(path) if path.lower().endswith((*NOTES, *PAGES)) else None
        return _Target(row.id, row.title) if row else None


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in paths:
        found[_name(path).rpartition("/")[2]].append(path)
    return found


def _name(path: str) -> str:
    return re.sub(r"\.(?:md|markdown)$", "", normalize("NFC", path.strip().casefold()))


def _linked(line: Line, targets: _Targets, findings: Findings) -> Line:
    field = text_field(line.collection)
    text, here = line.values.get(field), posixpath.dirname(line.page_file)
    is_notions = line.file != line.page_file or page_id_in(line.file)
    if not (text and ("]" in text or (is_notions and "(" in text))):
        return line

    def rewritten(found: re.Match[str]) -> str:
        part = next((name for name in ("spaced", "target", "defined") if found[name]), "")
        if name := (found["wiki"] or "").partition("#")[0]:
            target = targets.named(here, name)
        elif part:
            name, target = unquote(found[part]), targets.at(here, found[part])
        else:
            return found[0]
        if target is None:
            is_page = name.partition("#")[0].lower().endswith((*NOTES, *PAGES, *TABLES))
            if found["wiki"] or (is_page and not _ADDRESS.match(name)):
                findings.note(_DEAD, f"{line.page_file}, {quoted(name)}")
            return found[0]
        if found["wiki"]:
            return f"[{found['label'] or found['wiki'].replace('#', ' > ')}]({target.address})"
        label = found[0].removesuffix(found[part]) if part == "defined" else ""
        return label + target.address

    def linked(part: str) -> str:
        part = _LINK.sub(rewritten, part)
        if is_notions and _PROPERTY.match(part):
            return _with_relations(part, line, targets, findings, as_markdown=field == BODY)
        return part

    code, parts = outline(text).code, text.split("\n")
    text = "\n".join(part if at in code else linked(part) for at, part in enumerate(parts))
    return replace(line, values=line.values | {field: text}, stored_body="")


def _with_relations(
    text: str, line: Line, targets: _Targets, findings: Findings, *, as_markdown: bool
) -> str:
    """A cell's path starts from its table, and a property's from its page."""
    result, *rest = _RELATION.split(text)
    for path, after in zip(rest[::2], rest[1::2], strict=True):
        folders = map(posixpath.dirname, (line.file, line.page_file))
        target = next(filter(None, (targets.at(folder, path) for folder in folders)), None)
        if target is None:
            if not _ADDRESS.match(path):
                findings.note(_DEAD, f"{line.page_file}, {quoted(unquote(path))}")
            result += f" ({path})"
        elif as_markdown:
            label = re.sub(r"[\[\]\\]", r"\\\g<0>", target.title)
            result = (
                result.removesuffix(target.title) if result.endswith(target.title) else f"{result} "
            )
            result += f"[{label}]({target.address})"
        else:
            result += f" ({target.address})"
        result += after
    return result
