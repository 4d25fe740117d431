"""Imports the edits in a checkout's `.lore.md`, and exports the vault to it.

An entry has three parts, which merge separately: title, content and category. Its stamp, the
`<!-- as … -->` line, holds a digest of each part as it was exported.

A part counts as edited if it differs from its stamp and from every version that this machine has
seen, so a file from an old branch changes nothing. If the vault has changed that part too, the
vault's version stays in use and the file's is saved as a conflict.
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
from lore_notion.vault.projects import Project, projects_to_write
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.scopes import own_scope_keys
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable

_MAX_FILE_BYTES = 4_000_000
_MAX_ENTRY_CHARS = 1_200
_MAX_BODY_CHARS_READ = 50_000  # characters of a stored body, in which markup can far outweigh text
_VERSIONS_KEPT = 200
_PARTS = {"title": Field.TITLE, "content": BODY, "category": Field.CATEGORY}
_CATEGORY_BY_KIND = {"decision": "decision", "incident": "gotcha", "postmortem": "gotcha"}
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
    left_out: int = 0  # rows that did not fit in loreMd.maxBytes
    written: list[Path] = field(default_factory=list)


class LoreMd:
    def __init__(self, session: Session, project: Project | None) -> None:
        settings = session.settings
        assert settings.config_root
        if settings.vault.page_id and in_first_sync(session.cache):
            raise SyncError("The first sync has not finished.", hint="Run `lore sync` first.")
        self._session, self._project, self._root = session, project, settings.config_root
        self._path = self._path_in_root(FILE)
        self._text = read_text_or_empty(self._path, _MAX_FILE_BYTES)
        self._parsed = file_format.parse(self._text, FILE)
        self._known = session.cache.exported.of_file(str(self._root))
        self._rows_in_file: set[int] = set()
        self._refused: list[Entry] = []
        repo = own_scope_keys(settings).get("repo", [])
        visible = replace(recallable(session, project), reader={"repo": repo} if repo else {})
        self._filter = replace(visible, any_of={Field.SCOPE_KIND: ["", "repo"]})
        self.outcome = Outcome()

    def import_file(self, *, from_any_list: bool = False) -> None:
        """Imports new and edited entries.

        Without a `.lore.md`, it reads the managed section of AGENTS.md. If there is none either,
        `from_any_list` reads entries from anywhere in AGENTS.md.
        """
        session, entries = self._session, self._parsed.entries
        if not self._path.exists() and (pointer := self._pointer_file()):
            text = read_text_or_empty(pointer, _MAX_FILE_BYTES)
            section = file_format.first_section(text)
            if section is None:
                section = text if from_any_list else ""
            entries = file_format.parse(section, pointer.name).entries
        run = session.begin_run("lore-md", f"Import {FILE}")
        with session.writing():
            for entry in entries:
                try:
                    self._import_entry(entry)
                except InvalidInput as error:
                    self._refused.append(entry)
                    self._skip(entry, str(error))
            self._save_versions()
        self.outcome.run_id = run.id if session.touched else None

    def new_entries(self) -> list[tuple[str, Entry]]:
        """Those that have no row yet, each with the id that its row is to have."""
        new = (entry for entry in self._parsed.entries if not self._row_for(entry))
        return [(entry.marker or self._id_for(entry), entry) for entry in new]

    def export_file(self) -> None:
        """Call `import_file` first, or edits in the file would be overwritten."""
        if self._refused:
            raise InvalidInput(f"{FILE} was not rewritten. {self.outcome.skipped[0]}")
        chosen = self._select_entries()
        text = file_format.render(chosen.values(), self._parsed.other_lines)
        # A file with the same entries is not rewritten, so it keeps its formatting.
        if Counter(self._parsed.entries) != Counter(chosen.values()) or not self._path.exists():
            if read_text_or_empty(self._path, _MAX_FILE_BYTES) != self._text:
                raise InvalidInput(f"{FILE} changed while it was being read.", hint="Try again.")
            replace_file(self._path, text.encode(), mode=0o666)
            self.outcome.written.append(self._path)
        with self._session.cache.transaction():
            for key, entry in chosen.items() if self.outcome.written else ():
                for part in _PARTS:
                    self._record_version(key, entry, part, agreed=True)
            self._save_versions()
        if pointer := self._pointer_file():
            before = read_text_or_empty(pointer, _MAX_FILE_BYTES)
            if (after := file_format.with_pointer(before, chosen.values())) != before:
                rewrite(pointer, after)
                self.outcome.written.append(pointer)
        self.outcome.entries = len(chosen)

    def _path_in_root(self, name: str) -> Path:
        path = (self._root / name).resolve()
        if not path.is_relative_to(self._root.resolve()):
            raise InvalidInput(
                f"{name} is a symbolic link to a file outside {self._root}.",
                hint="Make it a plain file.",
            )
        return path

    def _pointer_file(self) -> Path | None:
        name = self._session.settings.lore_md.pointer
        return None if name == "none" else self._path_in_root(name)

    def _import_entry(self, entry: Entry) -> None:
        session, row = self._session, self._row_for(entry)
        if row is None:
            row = self._create(entry)
        elif row.key in self._rows_in_file:
            if _entry_of(row, "").content != entry.content:
                raise InvalidInput(
                    "An earlier entry has its id or title.", hint="Keep one of them."
                )
            return
        elif not session.cache.listings.keys(self._filter, [row.key]) or not row.record.has_body:
            self._import_for_excluded_row(entry, row)
            return
        else:
            self._merge(entry, row)
        self._rows_in_file.add(row.key)

    def _import_for_excluded_row(self, entry: Entry, row: Row) -> None:
        why = "Its memory is archived, inactive, or outside this file's project or scope."
        is_new = entry.content != _entry_of(row, "").content and not self._is_old_version(
            entry, row, "content"
        )
        if is_new and not entry.marker:
            self._import_entry(replace(entry, marker=derived_id(FILE, row.id, entry.content)))
        elif is_new and entry.stamp:
            raise InvalidInput(
                why, hint="Remove the entry, or its marker to save it as a new memory."
            )
        else:
            self._skip(entry, why)

    def _row_for(self, entry: Entry) -> Row | None:
        rows, marker = self._session.cache.rows, entry.marker or self._id_for(entry)
        named = [rows.at(key) for key, known in self._known.items() if known.marker == marker]
        titled = Filter(
            ["memories", "decisions"], self._filter.project_ids, labels=[labels.titled(entry.title)]
        )
        same_title = [
            row
            for row in reversed(self._session.cache.listings.find(titled))
            if file_format.unescaped(row.title).casefold() == entry.title.casefold()
            if self._session.cache.listings.keys(self._filter, [row.key])
            if not (entry.marker and row.key in self._rows_in_file)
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
        # The marker is stored in Notion as `Lore ID`, where other machines find the row by it.
        row = session.writer.create("memories", values, row_id=entry.marker or self._id_for(entry))
        for part in _PARTS:
            self._record_version(row.key, replace(entry, marker=row.id), part, agreed=True)
        self.outcome.created += 1
        return row

    def _merge(self, entry: Entry, row: Row) -> None:
        session, vault_entry = self._session, _entry_of(row, self._marker(row))
        entry, patch = replace(entry, marker=entry.marker or vault_entry.marker), {}
        known = self._known.get(row.key, Known(""))
        agreement = []
        for part, name in _PARTS.items():
            file_text, vault_text = getattr(entry, part), getattr(vault_entry, part)
            base = _stamp_digest(entry, part)
            edits_current_version = base == _stamp_digest(vault_entry, part) or (
                known.agreed.get(part) == _words_digest(vault_text)
                and base in ("", known.agreed.get(f"{part} base"))
            )
            is_new_text = name == BODY and file_text != vault_text
            value = _edited_body(row.body, vault_text, file_text) if is_new_text else file_text
            if file_text != vault_text and self._is_old_version(entry, row, part):
                last = known.agreed.get(f"{part} text") or base
                # No warning if the file is unchanged and only the vault has moved on.
                if not (last and _digest(part, file_text).startswith(last)):
                    self._skip(entry, f"Its {part} is an older version, so it is ignored.")
            elif file_text == vault_text or (
                part != "content" and part not in known.agreed and not base
            ):
                pass
            elif edits_current_version and value and not is_read_only(row):
                patch[name] = value
            else:
                reason = (name, value or file_text, row.local.get(name), _BOTH_CHANGED, session.now)
                if credentials_in(file_text):
                    raise InvalidInput(
                        "It contains what looks like a credential.", hint="Remove it."
                    )
                session.cache.conflicts.add(row.key, *reason)
                self.outcome.conflicts += 1
            agreement.append((part, file_text == vault_text or name in patch))
        if patch:
            session.writer.update(row.id, patch)
            self.outcome.updated += 1
        for part, agreed in agreement:
            self._record_version(row.key, entry, part, agreed=agreed)

    def _is_old_version(self, entry: Entry, row: Row, part: str) -> bool:
        text, base = getattr(entry, part), _stamp_digest(entry, part)
        digest = _digest(part, text)
        if (base and digest.startswith(base)) or digest in self._known.get(row.key, Known("")).seen:
            return True
        name, history = _PARTS[part], self._session.cache.journal.of_row(row.key)
        past = (change.before[name] for change in history if change.before.get(name))
        return any(
            getattr(_entry_of(replace(row, local=row.local | {name: v}), ""), part) == text
            for v in past
        )

    def _record_version(self, key: int, entry: Entry, part: str, *, agreed: bool) -> None:
        known, text = self._known.setdefault(key, Known("")), getattr(entry, part)
        known.marker = entry.marker or known.marker
        known.seen = [*dict.fromkeys([*known.seen, _digest(part, text)])][-_VERSIONS_KEPT:]
        if agreed:
            known.agreed |= {part: _words_digest(text), f"{part} text": _digest(part, text)}
            known.agreed[f"{part} base"] = _stamp_digest(entry, part)

    def _save_versions(self) -> None:
        exported = self._session.cache.exported
        stored = exported.of_file(str(self._root))
        for key, known in self._known.items():
            if stored.get(key) != known:
                exported.put(str(self._root), key, known)

    def _skip(self, entry: Entry, why: str) -> None:
        self.outcome.skipped.append(f'Line {entry.line}, "{one_line(entry.title, 60)}": {why}')

    def _marker(self, row: Row) -> str:
        """The row's id in the file: the same on every machine, before and after it is synced."""
        if row.key in self._known:
            return self._known[row.key].marker
        lore_id = as_id(row.text(Field.LORE_ID)) or row.id
        holders = self._session.cache.rows.with_lore_id(lore_id)
        return lore_id if holders[:1] == [row] else row.id

    def _select_entries(self) -> dict[int, Entry]:
        """The entries that fit: pins, then those already in the file, the most seen, the newest."""
        rows = self._session.cache.listings.find(self._filter)
        rows.sort(key=lambda row: (row.created_at, row.id), reverse=True)
        rows.sort(
            key=lambda r: (
                not r.get(Field.PINNED),
                r.key not in self._rows_in_file,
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

    start = display(opening(current_text(row.body), _MAX_BODY_CHARS_READ))
    content = start.strip() or row.text(Field.SYNOPSIS)
    category = plain(row.text(Field.CATEGORY), 100).lower() or _CATEGORY_BY_KIND.get(
        row.kind, "pattern"
    )
    entry = Entry(category, plain(row.title, 400), plain(content, _MAX_ENTRY_CHARS), marker)
    return replace(entry, stamp=".".join(_digest(p, getattr(entry, p))[:6] for p in _PARTS))


def _stamp_digest(entry: Entry, part: str) -> str:
    """The part's digest at export, from the stamp. Empty for an entry that Lore did not write."""
    return dict(zip(_PARTS, entry.stamp.split("."), strict=False)).get(part, "")


def _edited_body(body: str, shown: str, edited: str) -> str | None:
    """Applies an entry's edit to the full body, or returns None if that would damage it.

    The entry is a shortened, one-line view: it lacks the body's blocks, audit trail and end.
    """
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


def _words_digest(text: str) -> str:
    """A digest of words and operators only, so that Notion's reformatting does not change it."""
    return _digest("words", " ".join([*words(parse(text)), *_OPERATOR.findall(text)]))
