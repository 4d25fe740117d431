"""Keeps a checkout's `.lore.md` and the vault in step, an entry's title, text and category apart.

A part of the file is an edit only if it differs from its stamp and from each version seen here, and
the vault still has what it was edited from. So a file from an old branch changes nothing, and where
both sides have changed, the vault's text stands and the file's is kept as a conflict.
"""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from lore_notion.cache.exported import Known
from lore_notion.document.display import display
from lore_notion.document.partial import opening
from lore_notion.document.read import parse
from lore_notion.document.rewording import reworded
from lore_notion.document.text import words
from lore_notion.document.tree import TooDeep
from lore_notion.files.atomic import replace_file
from lore_notion.files.text_file import read_text_or_empty, rewrite
from lore_notion.lore_md import file_format
from lore_notion.lore_md.file_format import FILE, Entry
from lore_notion.model import labels
from lore_notion.model.bodies import current_text
from lore_notion.model.errors import InvalidInput, SyncError
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.text import one_line, printable
from lore_notion.store.ordering import derived_id
from lore_notion.sync.progress import in_first_sync
from lore_notion.vault.pins import is_read_only
from lore_notion.vault.projects import Project, projects_to_write
from lore_notion.vault.scopes import own_scope_keys
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable

_LONGEST_BYTES = 4_000_000
_LONGEST_ENTRY = 1_200
_READ_FOR_ENTRY = 50_000  # characters of a stored body, in which markup can far outweigh text
_VERSIONS_KEPT = 200
_PARTS = {"title": Field.TITLE, "content": BODY, "category": Field.CATEGORY}
_BY_KIND = {"decision": "decision", "incident": "gotcha", "postmortem": "gotcha"}
_OPERATOR = re.compile(r"(?<![\w-])[-+!~](?=\w)|[!<>=]=|&&|\|\||[%$/]|(?<= )[<>=](?= )")
_BOTH_CHANGED = f"both {FILE} and the vault have changed"


@dataclass(slots=True)
class Outcome:
    created: int = 0
    updated: int = 0
    conflicts: int = 0
    skipped: list[str] = field(default_factory=list)
    run_id: str | None = None
    entries: int = 0  # in the file, after an export
    left_out: int = 0  # for want of room
    written: list[Path] = field(default_factory=list)


class LoreMd:
    def __init__(self, session: Session, project: Project | None) -> None:
        settings = session.settings
        assert settings.config_root
        if settings.vault.page_id and in_first_sync(session.cache):
            raise SyncError("The mirror is still filling.", hint="Run `lore sync` first.")
        self._session, self._project, self._root = session, project, settings.config_root
        self._path = self._inside(FILE)
        self._text = read_text_or_empty(self._path, _LONGEST_BYTES)
        self._parsed = file_format.parse(self._text, FILE)
        self._known = session.cache.exported.of_file(str(self._root))
        self._present: set[int] = set()
        self._refused: list[Entry] = []
        repo = own_scope_keys(settings).get("repo", [])
        wanted = replace(recallable(session, project), reader={"repo": repo} if repo else {})
        self._wanted = replace(wanted, any_of={Field.SCOPE_KIND: ["", "repo"]})
        self.outcome = Outcome()

    def import_file(self, *, from_any_list: bool = False) -> None:
        """With no `.lore.md`, it reads AGENTS.md's managed section, or `from_any_list` in it."""
        session, entries = self._session, self._parsed.entries
        if not self._path.exists() and (pointer := self._pointer_file()):
            text = read_text_or_empty(pointer, _LONGEST_BYTES)
            section = file_format.first_section(text)
            entries = file_format.parse(
                text * from_any_list if section is None else section, pointer.name
            ).entries
        run = session.begin_run("lore-md", f"Import {FILE}")
        with session.writing():
            for entry in entries:
                try:
                    self._take(entry)
                except InvalidInput as error:
                    self._refused.append(entry)
                    self._skip(entry, str(error))
            self._remember()
        self.outcome.run_id = run.id if session.touched else None

    def export_file(self) -> None:
        """After `take_in`, so that nothing is overwritten which the vault has not seen."""
        if self._refused:
            raise InvalidInput(f"{FILE} was not rewritten. {self.outcome.skipped[0]}")
        chosen = self._chosen()
        text = file_format.render(chosen.values(), self._parsed.other_lines)
        # A file that says the same is left as its formatter or loreai has laid it out.
        if Counter(self._parsed.entries) != Counter(chosen.values()) or not self._path.exists():
            if read_text_or_empty(self._path, _LONGEST_BYTES) != self._text:
                raise InvalidInput(f"{FILE} changed while it was being read.", hint="Try again.")
            replace_file(self._path, text.encode(), mode=0o666)
            self.outcome.written.append(self._path)
        with self._session.cache.transaction():
            for key, entry in chosen.items() if self.outcome.written else ():
                for part in _PARTS:
                    self._see(key, entry, part, agreed=True)
            self._remember()
        if pointer := self._pointer_file():
            before = read_text_or_empty(pointer, _LONGEST_BYTES)
            if (after := file_format.with_pointer(before, chosen.values())) != before:
                rewrite(pointer, after)
                self.outcome.written.append(pointer)
        self.outcome.entries = len(chosen)

    def _inside(self, name: str) -> Path:
        path = (self._root / name).resolve()
        if not path.is_relative_to(self._root.resolve()):
            raise InvalidInput(
                f"{name} is a link out of {self._root}.", hint="Make it a plain file."
            )
        return path

    def _pointer_file(self) -> Path | None:
        name = self._session.settings.lore_md.pointer
        return None if name == "none" else self._inside(name)

    def _take(self, entry: Entry) -> None:
        session, row = self._session, self._row_for(entry)
        if row is None:
            row = self._create(entry)
        elif row.key in self._present:
            if _entry_of(row, "").content != entry.content:
                raise InvalidInput(
                    "An earlier entry has its id or title.", hint="Keep one of them."
                )
            return
        elif not session.cache.listings.keys(self._wanted, [row.key]) or not row.record.has_body:
            self._take_for_absent(entry, row)
            return
        else:
            self._merge(entry, row)
        self._present.add(row.key)

    def _take_for_absent(self, entry: Entry, row: Row) -> None:
        why = "Its memory is archived, retired or not for this file."
        is_new = entry.content != _entry_of(row, "").content and not self._is_old(
            entry, row, "content"
        )
        if is_new and not entry.marker:
            self._take(replace(entry, marker=derived_id(FILE, row.id, entry.content)))
        elif is_new and entry.stamp:
            raise InvalidInput(why, hint="Remove the entry, or its marker to save it anew.")
        else:
            self._skip(entry, why)

    def _row_for(self, entry: Entry) -> Row | None:
        rows, marker = self._session.cache.rows, entry.marker or self._id_for(entry)
        named = [rows.at(key) for key, known in self._known.items() if known.marker == marker]
        titled = Filter(
            ["memories", "decisions"], self._wanted.project_ids, labels=[labels.titled(entry.title)]
        )
        same_title = [
            row
            for row in reversed(self._session.cache.listings.find(titled))
            if file_format.unescaped(row.title).casefold() == entry.title.casefold()
            if self._session.cache.listings.keys(self._wanted, [row.key])
            if not (entry.marker and row.key in self._present)
        ]
        return next(
            filter(None, [*named, rows.get(marker), *rows.with_lore_id(marker), *same_title]), None
        )

    def _id_for(self, entry: Entry) -> str:
        return derived_id(FILE, self._project.name if self._project else "", entry.title.casefold())

    def _create(self, entry: Entry) -> Row:
        session, project = self._session, self._project
        values = {name: getattr(entry, part) for part, name in _PARTS.items()}
        values |= {Field.KIND: "note", Field.SOURCE: "file", Field.AUTHOR: session.caller.user}
        values[Field.PROJECT] = projects_to_write(session, project.name) if project else []
        # Its marker reaches Notion as its receipt, by which other machines know it.
        row = session.writer.create("memories", values, row_id=entry.marker or self._id_for(entry))
        for part in _PARTS:
            self._see(row.key, replace(entry, marker=row.id), part, agreed=True)
        self.outcome.created += 1
        return row

    def _merge(self, entry: Entry, row: Row) -> None:
        session, held = self._session, _entry_of(row, self._marker(row))
        entry, patch = replace(entry, marker=entry.marker or held.marker), {}
        known = self._known.get(row.key, Known(""))
        verdicts = []
        for part, name in _PARTS.items():
            ours, theirs = getattr(entry, part), getattr(held, part)
            base = _base(entry, part)
            is_from_theirs = base == _base(held, part) or (
                known.agreed.get(part) == _gist(theirs)
                and base in ("", known.agreed.get(f"{part} base"))
            )
            is_new_text = name == BODY and ours != theirs
            value = _edited_body(row.body, theirs, ours) if is_new_text else ours
            if ours != theirs and self._is_old(entry, row, part):
                last = known.agreed.get(f"{part} text") or base
                if not (last and _digest(part, ours).startswith(last)):  # else it only trails
                    self._skip(entry, f"Its {part} is an older one, so the vault's stands.")
            elif ours == theirs or (part != "content" and part not in known.agreed and not base):
                pass
            elif is_from_theirs and value and not is_read_only(row):
                patch[name] = value
            else:
                reason = (name, value or ours, row.local.get(name), _BOTH_CHANGED, session.now)
                if credentials_in(ours):
                    raise InvalidInput(
                        "It holds what looks like a credential.", hint="Remove that."
                    )
                session.cache.conflicts.add(row.key, *reason)
                self.outcome.conflicts += 1
            verdicts.append((part, ours == theirs or name in patch))
        if patch:
            session.writer.update(row.id, patch)
            self.outcome.updated += 1
        for part, agreed in verdicts:
            self._see(row.key, entry, part, agreed=agreed)

    def _is_old(self, entry: Entry, row: Row, part: str) -> bool:
        text, base = getattr(entry, part), _base(entry, part)
        digest = _digest(part, text)
        if (base and digest.startswith(base)) or digest in self._known.get(row.key, Known("")).seen:
            return True
        name, history = _PARTS[part], self._session.cache.journal.of_row(row.key)
        past = (change.before[name] for change in history if change.before.get(name))
        return any(
            getattr(_entry_of(replace(row, local=row.local | {name: v}), ""), part) == text
            for v in past
        )

    def _see(self, key: int, entry: Entry, part: str, *, agreed: bool) -> None:
        known, text = self._known.setdefault(key, Known("")), getattr(entry, part)
        known.marker = entry.marker or known.marker
        known.seen = [*dict.fromkeys([*known.seen, _digest(part, text)])][-_VERSIONS_KEPT:]
        if agreed:
            known.agreed |= {part: _gist(text), f"{part} text": _digest(part, text)}
            known.agreed[f"{part} base"] = _base(entry, part)

    def _remember(self) -> None:
        exported = self._session.cache.exported
        stored = exported.of_file(str(self._root))
        for key, known in self._known.items():
            if stored.get(key) != known:
                exported.put(str(self._root), key, known)

    def _skip(self, entry: Entry, why: str) -> None:
        self.outcome.skipped.append(f'Line {entry.line}, "{one_line(entry.title, 60)}": {why}')

    def _marker(self, row: Row) -> str:
        """The same on every machine, before its page exists and after."""
        if row.key in self._known:
            return self._known[row.key].marker
        receipt = as_id(row.text(Field.LORE_ID)) or row.id
        holders = self._session.cache.rows.with_lore_id(receipt)
        return receipt if holders[:1] == [row] else row.id

    def _chosen(self) -> dict[int, Entry]:
        """Pins, then what the file has already, then the most often seen and the newest."""
        rows = self._session.cache.listings.find(self._wanted)
        rows.sort(key=lambda row: (row.created_at, row.id), reverse=True)
        rows.sort(
            key=lambda r: (
                not r.get(Field.PINNED),
                r.key not in self._present,
                -r.get(Field.SEEN_COUNT),
            )
        )
        room = (
            self._session.settings.lore_md.max_bytes
            - len(file_format.render([], self._parsed.other_lines).encode())
            - 30
        )
        chosen: dict[int, Entry] = {}
        categories: set[str] = set()
        for number, row in enumerate(rows):
            entry = _entry_of(row, self._marker(row))
            text = file_format.entry_text(entry)
            heading = "" if entry.category in categories else f"### {entry.category}\n\n"
            if not (entry.title and entry.content) or credentials_in(text):
                continue
            if (room := room - len(f"{heading}{text}\n\n".encode())) < 0:
                self.outcome.left_out = len(rows) - number
                break
            chosen[row.key] = entry
            categories.add(entry.category)
        return chosen


def _entry_of(row: Row, marker: str) -> Entry:
    def plain(text: str, width: int) -> str:
        return one_line(printable(text), width)

    start = display(opening(current_text(row.body), _READ_FOR_ENTRY))
    content = start.strip() or row.text(Field.SYNOPSIS)
    category = plain(row.text(Field.CATEGORY), 100).lower() or _BY_KIND.get(row.kind, "pattern")
    entry = Entry(category, plain(row.title, 400), plain(content, _LONGEST_ENTRY), marker)
    return replace(entry, stamp=".".join(_digest(p, getattr(entry, p))[:6] for p in _PARTS))


def _base(entry: Entry, part: str) -> str:
    """What the stamp says that the part was. Empty for an entry that Lore did not write."""
    return dict(zip(_PARTS, entry.stamp.split("."), strict=False)).get(part, "")


def _edited_body(body: str, shown: str, edited: str) -> str | None:
    """The edit, made in the body, whose blocks, audit trail and cut-off end the file lacks."""
    if not body:
        return edited
    text = current_text(body)
    start = body.rfind(text)
    try:
        changed = reworded(text, shown, edited) if start >= 0 else None
    except TooDeep:
        return None
    return changed and body[:start] + changed.strip("\n") + body[start + len(text) :]


def _digest(part: str, text: str) -> str:
    return hashlib.sha256(f"{part} {text}".encode()).hexdigest()[:16]


def _gist(text: str) -> str:
    """The same after Notion has respelt the text."""
    return _digest("words", " ".join([*words(parse(text)), *_OPERATOR.findall(text)]))
