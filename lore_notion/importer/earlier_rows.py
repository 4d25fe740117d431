"""Finds the rows that earlier imports made of these lines, whatever has changed since.

A row is known to come from the same source if it cites a file there or, on the machine that
imported it, if an earlier import of that name made it.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from lore_notion.importer.cited_files import ImportedFiles
from lore_notion.importer.export_line import Line
from lore_notion.importer.fact_texts import is_text_of_a_fact
from lore_notion.importer.matching import ALIKE, Candidate, Matching, similarity, text_of, words
from lore_notion.importer.note_identity import NoteIdentity
from lore_notion.importer.records import NAMED_TARGETS, has_sheet_id, is_only_a_name
from lore_notion.importer.row_ids import (
    derived_project_id,
    former_ids,
    id_of_project,
    is_known_by_path,
    rows_with_id,
)
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.plan import Skip, Step
from lore_notion.model.row import Row
from lore_notion.store.ordering import is_derived
from lore_notion.store.store import Store
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.projects import Project

_GONE = "what it was imported from is gone; archive it if it no longer holds"
_TOO_MANY = "too many notes have changed to compare them all, so some new rows may repeat old ones"
_WHOLE = "an older Lore imported all of that file as this row; archive it to import the sections"


class EarlierRows:
    def __init__(
        self, store: Store, source: str, project: Project | None, files: ImportedFiles | None
    ) -> None:
        self._store, self._source, self._project, self._files = store, source, project, files
        self._notes = NoteIdentity(store, project, files)
        self._whole: set[int] = set()  # the keys of rows that hold a whole file of instructions
        self._runs: list[set[int]] = []
        self._claimed: set[int] = set()
        self.remarks: list[Skip] = []

    def follow(self, lines: list[Line], row_of: Callable[[Line], Row | None]) -> list[Line]:
        """The lines, with `known_as` set on those whose own id does not lead to their row."""
        runs = self._rows_of_runs({self._source})
        lines = self._without_whole_files(lines) if self._files else lines
        matching = Matching(
            {
                at: line
                for at, line in enumerate(lines)
                if (line.page_file or line.former_texts or (runs and line.file))
                if not (line.known_as or is_only_a_name(line))
            }
        )
        if not (matching.waiting or self._files):
            return lines
        self._match_by_citation(matching)
        self._match_by_id(matching, row_of)
        self._match_rows_of_lone_tables(matching)
        self._offer(matching, set().union(*runs))
        self._match_by_content(matching, runs)
        self._match_copied_instructions(matching)
        self._list_gone(matching, runs)
        self._runs, self._claimed = runs, matching.claimed
        return [self._with_row(line, at, matching) for at, line in enumerate(lines)]

    def list_gone_without_body(self, outcomes: Iterable[Step | Skip]) -> None:
        """Facts, entities, projects and topics are matched by their keys, while planning."""
        wanted = sorted(set().union(*self._runs) - self._claimed)
        rows = {row.id: row for row in self._store.cache.rows.each_at(wanted) if _had_a_line(row)}
        found = {rows.pop(each.row_id).key for each in outcomes if each.row_id in rows}
        first = min(_recognised(found | self._claimed, self._runs), default=None)
        self.remarks += [
            Skip(row.id, row.title, _GONE)
            for row in rows.values()
            if first and row.key >= first and row.live
        ]

    def _with_row(self, line: Line, at: int, matching: Matching) -> Line:
        if row := matching.matched.get(at):
            is_own = line.page_file and row.text(Field.LORE_ID) == self._notes.own_id(line)
            return line if is_own else replace(line, known_as=row.id)
        new_id = self._notes.new_id(line) if line.page_file and not line.is_exact else ""
        return replace(line, known_as=new_id) if new_id else line

    def _rows_of_runs(self, sources: set[str]) -> list[set[int]]:
        """The keys of the rows that each import of one of these names changed."""
        cache, summaries = self._store.cache, {f"Import {source}" for source in sources}
        runs = (r for r in cache.runs.all() if r.kind == "import" and r.summary in summaries)
        return [set(cache.journal.rows_of_run(run.id)) for run in runs]

    def _without_whole_files(self, lines: list[Line]) -> list[Line]:
        sections = {line.file: line for line in lines if line.last_number}
        rows = {file: row for file, x in sections.items() if (row := self._notes.whole_file_row(x))}
        by_file = defaultdict(list)
        for line in (line for line in lines if line.file in rows):
            by_file[line.file].append(line)
        # Another repository's file may have the same name and title, but not the same sections.
        rows = {
            file: row
            for file, row in rows.items()
            if any((text := text_of(line)) and text in words(row.body) for line in by_file[file])
        }
        self.remarks += [Skip(row.id, row.title, _WHOLE, file) for file, row in rows.items()]
        self._whole = {row.key for row in rows.values()}
        return [line for line in lines if line.file not in rows] if rows else lines

    def _may_be_followed(self, row: Row) -> bool:
        projects, lore_id = row.members(Field.PROJECT), as_id(row.text(Field.LORE_ID))
        project_id = id_of_project(self._project)
        wanted = self._store.cache.rows.get(project_id) if project_id else None
        in_project = not (project_id and projects) or bool(wanted and wanted.id in projects)
        is_imported = row.local.get(Field.SOURCE) == "file" and lore_id and is_derived(lore_id)
        return bool(in_project and is_imported and not (row.hidden or row.purged))

    def _offer(self, matching: Matching, keys: set[int]) -> None:
        """A row of another folder with the same name cites a file that is not among these."""
        wanted = sorted(keys - matching.claimed - matching.free.keys() - self._whole)
        for row in filter(self._may_be_followed, self._store.cache.rows.each_at(wanted)):
            if not (Field.CITATIONS in row.local or is_text_of_a_fact(self._store, row)):
                matching.free[row.key] = Candidate(row)

    def _file_of(self, line: Line) -> str:
        return self._files.name_of(line) if self._files else ""

    def _match_by_citation(self, matching: Matching) -> None:
        for row, name in self._files.rows() if self._files else ():
            if self._may_be_followed(row):
                matching.free[row.key] = Candidate(row, name)
        matching.pair(
            lambda line: (name := self._file_of(line)) and (name, line.title),
            lambda each: (each.file, each.row.title),
        )

    def _match_by_id(self, matching: Matching, row_of: Callable[[Line], Row | None]) -> None:
        notes = {}
        for at, line in [*matching.waiting.items()]:
            if line.page_file and not line.is_exact:
                notes[at] = line
            elif row := row_of(line):
                matching.claim(at, row)
        self._match_notes_by_id(matching, notes)
        projects = [self._project, None] if self._project else [None]
        for at, line in [(at, line) for at, line in matching.waiting.items() if line.former_texts]:
            ids = (row_id for project in projects for row_id in former_ids(line, project))
            for row in rows_with_id(self._store, line.collection, *ids):
                may_follow = not row.record.has_body or self._may_be_followed(row)
                if row.key not in matching.claimed and may_follow:
                    matching.take(at, row)
                    break

    def _match_notes_by_id(self, matching: Matching, notes: dict[int, Line]) -> None:
        """If the ids of several lines lead to one row, its text decides between them."""
        rows: dict[int, Row] = {}
        claims: dict[int, dict[int, bool]] = defaultdict(dict)  # whether it is the line's own id
        for at, line in notes.items():
            own = next((r for r in self._notes.rows(line) if r.key not in matching.claimed), None)
            for row in [own] if own else self._notes.possible_rows(line):
                rows[row.key], claims[row.key][at] = row, bool(own)
        for key, row in rows.items():
            own_ids = {at: is_own for at, is_own in claims[key].items() if at in matching.waiting}
            if key in matching.claimed:
                continue
            if [*own_ids.values()] == [True]:
                matching.take(next(iter(own_ids)), row)
                continue
            scores = {at: similarity(notes[at], row) for at in own_ids}
            ranked = [
                (s, own_ids[at], -at) for at, s in scores.items() if own_ids[at] or s >= ALIKE
            ]
            if ranked:
                matching.take(-max(ranked)[2], row)

    def _match_rows_of_lone_tables(self, matching: Matching) -> None:
        """Notion's table may have been imported without its pages, and edited since."""
        tables = {x.file for x in matching.waiting.values() if x.page_file not in ("", x.file)}
        for table in sorted(tables):
            stem = posixpath.basename(table).removesuffix(".csv").removesuffix("_all")
            keys = set().union(*self._rows_of_runs({f"{stem}.csv", f"{stem}_all.csv"}))
            own = Matching({at: x for at, x in matching.waiting.items() if x.file == table})
            self._offer(own, keys - matching.claimed)
            own.pair(lambda line: line.title, lambda each: each.row.title)
            for at, row in own.matched.items():
                matching.take(at, row)

    def _match_by_content(self, matching: Matching, runs: list[set[int]]) -> None:
        matching.drop_lines(lambda line: as_id(line.id or ""))
        # Another table of the same name may share a title or two with this one.
        titles = {each.row.title for each in matching.free.values()}
        unchanged = len(matching.claimed & set().union(*runs))
        kept = unchanged + sum(line.title in titles for line in matching.waiting.values())
        if 2 * kept < unchanged + sum(each.row.live for each in matching.free.values()):
            matching.drop_lines(lambda line: not line.page_file)
        # A sheet's id includes the row's collection, and holds through any other change.
        matching.pair_where(
            lambda line, each: line.collection != each.row.collection,
            lambda line: has_sheet_id(line) and line.title,
            lambda each: each.row.title,
        )
        matching.drop_lines(has_sheet_id)
        _pair_by_title_and_text(matching)
        matching.pair(text_of, lambda each: words(each.row.body))
        matching.pair(lambda x: "" if x.page_file else x.title, lambda each: each.row.title)
        matching.drop_lines(lambda line: not is_known_by_path(line))
        self._match_edited_notes(matching, runs)

    def _match_edited_notes(self, matching: Matching, runs: list[set[int]]) -> None:
        """It takes the same path or the same title. Notes made from one template are all alike."""

        def own_file(line: Line) -> str:
            return self._file_of(line) if line.file == line.page_file else ""

        def is_alike(line: Line, each: Candidate) -> bool:
            return similarity(line, each.row) >= ALIKE

        def has_path(line: Line, each: Candidate) -> bool:
            if not self._notes.has_path(line, each.row):
                return False
            # Folders of one name may be unrelated, unless other rows of that import are here too.
            is_same_source = each.row.live and each.row.key in recognised
            return is_same_source or similarity(line, each.row) >= ALIKE

        matching.pair_where(is_alike, own_file, lambda each: each.file)
        matching.pair_where(is_alike, lambda line: line.title, lambda each: each.row.title)
        matching.pair(
            lambda line: "" if line.last_number else own_file(line),
            lambda each: each.file if each.row.live else "",
        )
        recognised = _recognised(matching.claimed, runs)
        matching.pair_where(has_path, of_row=lambda each: not each.file)
        if matching.is_incomplete:
            self.remarks.append(Skip("", "", _TOO_MANY, self._source))

    def _match_copied_instructions(self, matching: Matching) -> None:
        sections = Matching({at: x for at, x in matching.waiting.items() if x.last_number})
        for row in self._files.rows_of_instructions() if self._files and sections.waiting else ():
            if row.key not in matching.claimed and self._may_be_followed(row):
                sections.free[row.key] = Candidate(row)
        _pair_by_title_and_text(sections)
        for at, row in sections.matched.items():
            matching.take(at, row)

    def _list_gone(self, matching: Matching, runs: list[set[int]]) -> None:
        """Rows from before the first import that is recognised came from another source."""
        first, in_runs = min(_recognised(matching.claimed, runs), default=None), set().union(*runs)
        for key, each in matching.free.items():
            is_covered = self._files and each.file and self._files.covers(each.file)
            if each.row.live and (is_covered or (first and key >= first and key in in_runs)):
                self.remarks.append(Skip(each.row.id, each.row.title, _GONE, each.file))


def _had_a_line(row: Row) -> bool:
    """Whether it has no body, and an import made it for more than a name in another row."""
    lore_id = None if row.record.has_body else as_id(row.text(Field.LORE_ID))
    if not (lore_id and is_derived(lore_id)) or lore_id == derived_project_id(row.title):
        return False
    if row.collection in NAMED_TARGETS:
        return bool(row.local.keys() - {Field.NAME, Field.LORE_ID, Field.PROJECT})
    return row.local.get(Field.PREDICATE) != MENTIONS


def _pair_by_title_and_text(matching: Matching) -> None:
    matching.pair(lambda x: (x.title, text_of(x)), lambda e: (e.row.title, words(e.row.body)))


def _recognised(found: set[int], runs: list[set[int]]) -> set[int]:
    """The rows of the earlier imports that have a row in common with this one."""
    return set().union(*(keys for keys in runs if not keys.isdisjoint(found)))
