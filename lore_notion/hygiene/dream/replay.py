"""Tests each change on a copy of the cache: it is written there, and real queries are replayed."""

from dataclasses import replace

from lore_notion.cache.copy import copy_rows
from lore_notion.cache.file import BACKUPS_FOLDER, Cache, remove_file
from lore_notion.files.atomic import private_folder
from lore_notion.hygiene.dream.context import Change, DreamContext
from lore_notion.model.errors import NotFound
from lore_notion.model.fields import Field
from lore_notion.model.plan import Plan, Step
from lore_notion.model.registry import ARCHIVED, COLLECTIONS
from lore_notion.model.text import count_of, one_line
from lore_notion.recall.hits import Hit
from lore_notion.recall.searcher import Searcher
from lore_notion.store.plans import apply_plan
from lore_notion.store.store import Store
from lore_notion.vault.projects import require_project
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable

Query = tuple[str, str]  # its text, and its project's name

_MOST_QUERIES = 200
_TOP = 10
# A search by meaning fills its list with rows that barely match, and any change reorders those.
_REAL_MATCH = 0.6
_MOST_TO_EMBED = 500


def logged_queries(context: DreamContext) -> list[Query]:
    return list(dict.fromkeys((q.query, q.project) for q in context.queries))[:_MOST_QUERIES]


class Replay:
    """Changes that pass stay in the copy, so each is judged together with those before it."""

    def __init__(self, context: DreamContext) -> None:
        real = context.session
        self._path = private_folder(real.cache.db.path.with_name(BACKUPS_FOLDER)) / "rehearsal.tmp"
        if (scope := context.project_scope).project:
            # Other projects' rows matter only where they have competed in a search.
            rivals = (key for query in context.queries for key in query.row_keys)
            copy_rows(real.cache, self._path, {*scope.keys(real.cache, *COLLECTIONS), *rivals})
        else:
            real.cache.copy_to(self._path)
        cache = Cache(self._path)
        searcher = Searcher(cache, real.settings)
        self._session = Session(
            real.settings, Store(cache, real.store.clock), searcher, real.caller
        )
        self._by_meaning = searcher.catch_up(_MOST_TO_EMBED)
        self._logged = logged_queries(context)
        self._wanted = {query: self._real_matches(query) for query in self._logged}
        self._merged_into: dict[str, str] = {}

    def close(self) -> None:
        self._session.cache.close()
        remove_file(self._path)

    def reason_to_drop(self, change: Change) -> str | None:
        """Why the change must be dropped, or None. Adds what was tested to its evidence."""
        own = {row.id for row in change.rows if row.record.has_body}
        texts = (
            t for row in change.rows if row.id in own for t in (row.title, row.text(Field.SYNOPSIS))
        )
        queries = dict.fromkeys([*self._logged, *((text, "") for text in texts if text.strip())])
        wanted = (
            {q: self._wanted.get(q, set()) | (self._found(q) & own) for q in queries} if own else {}
        )
        missed = change.must_find and (change.must_find.query, change.must_find.project)
        if missed and own <= self._found(missed):
            return "the query finds it already"
        refusal, applied = self._apply(change.steps)
        why = refusal or self._lost_result(wanted, self._merged_into | change.merged_into)
        if not why and missed and not own <= self._found(missed):
            why = "the query would still miss it"
        if why:
            self._apply([*map(_inverse, reversed(applied))], restores=True)
            return why
        self._merged_into |= change.merged_into
        if own:
            searches = "the rows' titles and synopses"
            if self._logged:
                logged = count_of(len(self._logged), "logged query", "logged queries")
                searches = f"{logged} and {searches}"
            how = "" if self._by_meaning else " by keyword"
            change.evidence.append(f"Searching{how} for {searches} loses no result.")
        return None

    def _apply(self, steps: list[Step], *, restores: bool = False) -> tuple[str | None, list[Step]]:
        plan = Plan("rehearsal", "", steps, restores=restores, allow_secrets=restores)
        skipped = apply_plan(self._session.store, plan, "").skipped
        if self._by_meaning:
            self._session.searcher.catch_up(_MOST_TO_EMBED + len(steps))
        refusal = f"a write would be refused: {skipped[0].reason}" if skipped else None
        return refusal, [s for s in steps if s.row_id not in {skip.row_id for skip in skipped}]

    def _lost_result(
        self, wanted: dict[Query, set[str]], merged_into: dict[str, str]
    ) -> str | None:
        for query, rows in wanted.items():
            found = self._found(query) if rows else set()
            if lost := sorted(row for row in rows - found if merged_into.get(row) not in found):
                return f'the query "{one_line(query[0], 120)}" would no longer find {lost[0]}'
        return None

    def _found(self, query: Query) -> set[str]:
        return {hit.row.id for hit in self._hits(query)}

    def _real_matches(self, query: Query) -> set[str]:
        hits = self._hits(query)
        least = _REAL_MATCH * hits[0].score if hits and self._by_meaning else 0
        return {hit.row.id for hit in hits if hit.score >= least}

    def _hits(self, query: Query) -> list[Hit]:
        session, (text, name) = self._session, query
        try:
            project = require_project(session.cache, name) if name else None
        except NotFound:
            project = None  # it has been renamed or removed since
        wanted = replace(recallable(session, project), reader=None)
        return session.searcher.rank(text, wanted, [(wanted, _TOP)], meaning=self._by_meaning)[0]


def _inverse(step: Step) -> Step:
    if step.before is None:
        return replace(step, before={ARCHIVED: None}, after={ARCHIVED: True})
    return replace(step, before=step.after, after=step.before)
