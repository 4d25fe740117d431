"""Finds the rows of lines whose ids have changed: by a new title, a new file name or an edit.

A row is known to come from the same source if it cites a file there or, on the machine that
imported it, if an earlier import of that name made it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from lore_notion.document.read import parse
from lore_notion.document.text import plain_text
from lore_notion.importer.cited_files import ImportedFiles
from lore_notion.importer.export_line import Line
from lore_notion.importer.notes import name_of
from lore_notion.importer.records import has_sheet_id
from lore_notion.importer.validation import stored_values
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.plan import Skip
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.store.ordering import is_derived
from lore_notion.store.store import Store

_MOST_PAIRS = 40_000  # of a line and a row, for the comparisons that need every pair
_ALIKE = 0.7
_COMPARED_WORDS = 400


@dataclass(slots=True)
class _Earlier:
    row: Row
    file: str = ""  # in the checkout
    in_run: bool = False


class EarlierRows:
    def __init__(
        self, store: Store, summary: str, project_id: str | None, files: ImportedFiles | None
    ) -> None:
        self._store, self._summary, self._project_id, self._files = (
            store,
            summary,
            project_id,
            files,
        )
        self.gone: list[Skip] = []

    def follow(
        self,
        lines: list[Line],
        row_of: Callable[[Line], Row | None],
        id_with_title: Callable[[Line, str], str],
    ) -> list[Line]:
        """The lines, with `known_as` set on those that only this can match."""
        cache, cited = self._store.cache, [*self._files.rows()] if self._files else []
        runs = (
            run for run in cache.runs.all() if (run.kind, run.summary) == ("import", self._summary)
        )
        in_runs = {key for run in runs for key in cache.journal.rows_of_run(run.id)}
        if not (cited or in_runs) or not any(line.file for line in lines):
            return lines
        found = {at: row.key for at, line in enumerate(lines) if (row := row_of(line))}
        claimed, known = set(found.values()), {row.key: name for row, name in cited}
        keys = sorted((in_runs | known.keys()) - claimed)
        rows = filter(self._may_be_followed, cache.rows.each_at(keys))
        earlier = [_Earlier(row, known.get(row.key, ""), row.key in in_runs) for row in rows]
        # A row of another folder with the same name cites a file that is not among these.
        earlier = [each for each in earlier if each.file or Field.CITATIONS not in each.row.local]
        waiting = {
            at: line
            for at, line in enumerate(lines)
            if at not in found and line.file and not line.known_as
            if not (as_id(line.id or "") or has_sheet_id(line))
        }
        matched = self._match(waiting, earlier, id_with_title, len(claimed & in_runs))
        taken = {row.key for row in matched.values()}
        is_same_source = bool(in_runs & (claimed | taken))
        for each in (each for each in earlier if each.row.key not in taken):
            if (self._files and each.file and self._files.covers(each.file)) or (
                each.in_run and is_same_source
            ):
                reason = "what it was imported from is gone; archive it if it no longer holds"
                self.gone.append(Skip(each.row.id, each.row.title, reason, each.file))
        return [
            replace(line, known_as=matched[at].id) if at in matched else line
            for at, line in enumerate(lines)
        ]

    def _may_be_followed(self, row: Row) -> bool:
        projects, lore_id = row.members(Field.PROJECT), as_id(row.text(Field.LORE_ID))
        wanted = self._store.cache.rows.get(self._project_id) if self._project_id else None
        in_project = not (self._project_id and projects) or bool(wanted and wanted.id in projects)
        is_imported = row.local.get(Field.SOURCE) == "file" and lore_id and is_derived(lore_id)
        return bool(row.live and in_project and is_imported)

    def _match(
        self,
        waiting: dict[int, Line],
        earlier: list[_Earlier],
        id_with_title: Callable[[Line, str], str],
        unchanged: int,
    ) -> dict[int, Row]:
        matched: dict[int, Row] = {}
        free = {each.row.key: each for each in earlier}

        def pair(
            of_line: Callable[[Line], Hashable], of_row: Callable[[_Earlier], Hashable]
        ) -> None:
            """Where exactly one line and one row have the same mark."""
            lines, rows = defaultdict(list), defaultdict(list)
            for each in free.values() if waiting else ():
                rows[each.row.collection, of_row(each)].append(each.row)
            for at, line in waiting.items() if free else ():
                lines[line.collection, of_line(line)].append(at)
            for mark, places in lines.items():
                if mark[1] and len(places) == len(rows[mark]) == 1:
                    take(places[0], rows[mark][0])

        def take(at: int, row: Row) -> None:
            matched[at] = row
            del waiting[at], free[row.key]

        def file_of(line: Line) -> str:
            return self._files.name_of(line) if self._files else ""

        # Another table of the same name may share a title or two with this one.
        titles = {each.row.title for each in earlier}
        kept = unchanged + sum(line.title in titles for line in waiting.values())
        if 2 * kept < unchanged + len(earlier):
            waiting = {at: line for at, line in waiting.items() if line.page_file}
        pair(lambda x: (x.title, _text(x)), lambda e: (e.row.title, _words(e.row.body)))
        pair(lambda x: (file_of(x), x.title) if file_of(x) else "", lambda e: (e.file, e.row.title))
        pair(lambda x: "" if x.last_number else file_of(x), lambda e: e.file)
        pair(_text, lambda e: _words(e.row.body))
        pair(lambda x: "" if x.page_file else x.title, lambda e: e.row.title)
        is_small = len(waiting) * len(free) <= _MOST_PAIRS
        by_id = {each.row.text(Field.LORE_ID): each.row for each in free.values()}
        for at, line in [*waiting.items()] if free else ():
            titles = {name_of(line.file), *(e.row.title for e in free.values() if is_small)}
            rows = (by_id.get(id_with_title(line, title)) for title in titles if line.page_file)
            if row := next((row for row in rows if row and row.key in free), None):
                take(at, row)  # it has the same path
        for at, line in [*waiting.items()] if is_small else ():
            near = (e.row for e in free.values() if line.page_file and self._is_near(line, e))
            alike = [
                row for row in near if row.collection == line.collection and _is_alike(line, row)
            ]
            if len(alike) == 1:
                take(at, alike[0])
        return matched

    def _is_near(self, line: Line, earlier: _Earlier) -> bool:
        """Whether it has the line's title, or cites the line's file or one that is gone."""
        if earlier.row.title == line.title:
            return True
        if not (self._files and earlier.file):
            return False
        return earlier.file == self._files.name_of(line) or self._files.is_gone(earlier.file)


def _text(line: Line) -> str:
    """Many rows of a table have the same text, or the same cells in place of one."""
    return "" if BODY in line.assumed else _words(stored_values(line, line.values).get(BODY) or "")


def _words(body: str) -> str:
    return " ".join(plain_text(parse(body)).split())


def _is_alike(line: Line, row: Row) -> bool:
    ours, theirs = (text.split()[:_COMPARED_WORDS] for text in (_text(line), _words(row.body)))
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    return bool(ours) and matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE
