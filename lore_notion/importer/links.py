"""Turns links between imported files, Markdown's and Obsidian's, into links between their rows."""

import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from urllib.parse import unquote

from lore_notion.importer.export_line import Line
from lore_notion.importer.findings import Findings, quoted
from lore_notion.importer.folder import NOTES, PAGES
from lore_notion.importer.outline import outline
from lore_notion.importer.records import page_id_in
from lore_notion.model.ids import as_id
from lore_notion.model.registry import BODY, COLLECTIONS
from lore_notion.store.ordering import derived_id

_LINK = re.compile(
    r"(?P<code>(?<!`)(`+)(?!`).{1,2000}?(?<!`)\2(?!`))|\\."
    r"|!?\[\[(?P<wiki>[^\s\[\]|][^\[\]|]{0,300}?)(?:\\?\|(?P<label>[^\[\]]{1,300}))?\]\]"
    r"|(?<=\]\()(?:<(?P<spaced>[^<>]{1,2000})>|(?P<target>(?:[^\s()]|\([^\s()]{0,99}\)){1,2000}))"
    r"|^ {0,3}\[[^\]]{1,200}\]: +(?P<defined>\S{1,2000})"
)
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*:|#|//", re.IGNORECASE)


def link_id(line: Line) -> str:
    """What stands for the line's row in a text, until the plan has given the row its id."""
    return as_id(line.id or "") or derived_id("link", line.id or "")


def with_links(lines: list[Line], findings: Findings) -> list[Line]:
    pages = [line for line in lines if line.page_file and not line.is_exact]
    if not pages:
        return lines
    targets = _Targets(pages)
    return [
        _linked(line, targets, findings) if line.page_file and not line.is_exact else line
        for line in lines
    ]


class _Targets:
    def __init__(self, lines: list[Line]) -> None:
        self._by_path = {line.page_file: line for line in reversed(lines)}
        self._by_id = {line.id: line for line in lines}
        self._by_name: dict[str, list[Line]] = defaultdict(list)
        for path, line in self._by_path.items():
            self._by_name[_name(path).rpartition("/")[2]].append(line)

    def at(self, here: str, address: str) -> Line | None:
        path = unquote(address.partition("#")[0])
        if _ADDRESS.match(address):
            is_notions = re.match(r"https://[\w.]*notion\.(?:so|com|site)/", address)
            return self._by_id.get(page_id_in(path)) if is_notions and page_id_in(path) else None
        found = self._by_path.get(posixpath.normpath(posixpath.join(here, path)))
        return found or (self._by_id.get(page_id_in(path)) if page_id_in(path) else None)

    def named(self, here: str, name: str) -> Line | None:
        """As in Obsidian: the note in the same folder, or else the one nearest the top."""
        name = _name(name)
        found = self._by_name.get(name.rpartition("/")[2], [])
        found = [line for line in found if f"/{_name(line.page_file)}".endswith(f"/{name}")]
        return min(
            found,
            key=lambda x: (posixpath.dirname(x.page_file) != here, x.page_file.count("/")),
            default=None,
        )


def _name(path: str) -> str:
    return re.sub(r"\.(?:md|markdown)$", "", path.strip().casefold())


def _linked(line: Line, targets: _Targets, findings: Findings) -> Line:
    text, here = line.values.get(BODY), posixpath.dirname(line.page_file)
    if not (COLLECTIONS[line.collection].record.has_body and text and "]" in text):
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
            is_page = name.partition("#")[0].lower().endswith((*NOTES, *PAGES))
            if found["wiki"] or (is_page and not _ADDRESS.match(name)):
                warning = "These links lead to nothing that is imported, and stay as they are: {}."
                findings.note(warning, f"{line.page_file}, {quoted(name)}")
            return found[0]
        address = f"https://www.notion.so/{link_id(target)}"
        if found["wiki"]:
            return f"[{found['label'] or found['wiki'].replace('#', ' > ')}]({address})"
        return found[0].removesuffix(found[part]) + address if part == "defined" else address

    code, parts = outline(text).code, text.split("\n")
    linked = (part if at in code else _LINK.sub(rewritten, part) for at, part in enumerate(parts))
    return replace(line, values=line.values | {BODY: "\n".join(linked)}, stored_body="")
