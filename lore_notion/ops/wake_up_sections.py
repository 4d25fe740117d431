"""Chooses what goes into each section of a wake-up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

from lore_notion.document.display import displayed
from lore_notion.model import labels
from lore_notion.model.bodies import current_text
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.ops import params as p
from lore_notion.ops import render_documents, render_text
from lore_notion.ops.audit import overdue_rows
from lore_notion.ops.inputs import ProjectInput
from lore_notion.ops.token_budget import Item, Section
from lore_notion.ops.upstream_context import upstream_sections
from lore_notion.recall.passages import excerpt, passages
from lore_notion.vault import searching, tasks
from lore_notion.vault.about_files import rows_about
from lore_notion.vault.asking import current_decisions, may_show_fact
from lore_notion.vault.entities import entities_in
from lore_notion.vault.facts import holds
from lore_notion.vault.file_citations import paths_named_in
from lore_notion.vault.inbox import proposals
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.pins import pins_for
from lore_notion.vault.projects import Project
from lore_notion.vault.searching import OTHERS, Found, search_memories
from lore_notion.vault.session import Session
from lore_notion.vault.sources import search_documents
from lore_notion.vault.usage import log_query
from lore_notion.vault.visibility import INACTIVE, RecallOptions, recallable, visible

_LONGEST_QUERY = 1_000
_DIGEST_MAX_AGE_DAYS = 7
_PINS_SHOWN = 10
_TOO_MANY_PINS = 100
_PROPOSALS_SHOWN = 20
_MATCHES_PER_SCOPE = 3
_DOCUMENTS = _DECISIONS = 3
_FOR_FILES = 5
_FURTHER_HITS = 5  # among which to look for decisions
_ENTITIES_FOLLOWED = 10
_WORDS_PER_TASK = 2
# A body that is longer than both of these allow cannot fit the budget, so it is not parsed.
_ALWAYS_PARSED_CHARS = 100_000
_MOST_CHARS_IN_A_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class WakeUpInput(ProjectInput):
    user_query: str | None = p.text("What you are about to work on.", cli=p.POSITIONAL)
    mode: str = p.text(
        "task-only keeps just the query's matches.", "full", choices=("full", "task-only")
    )
    expand: bool = p.flag("Show bodies.")
    limit: int | None = p.integer(
        "How many recent memories, and how many related ones.", between=(1, 50), cli="-n --limit"
    )
    knowledge_fact_limit: int | None = p.integer("How many facts.", between=(0, 50))
    task_limit: int = p.integer("How many tasks per group.", 10, between=(0, 50))
    task_memory_limit: int = p.integer("How many matches for the query.", 3, between=(0, 20))
    governance_context: bool | None = p.flag("Show pins. Default: only with no query.", None)
    include_expired: bool = p.flag("Include expired memories.")
    token_budget: int | None = p.integer("Default: 4,000.", between=(100, 1e6), cli="--budget")
    debug: bool = p.flag("Show how many tokens and rows were used.")


class SectionBuilder:
    """Finds each section's rows. A memory goes only into the first section that finds it."""

    def __init__(self, session: Session, given: WakeUpInput, project: Project | None) -> None:
        self._session = session
        self._given = given
        self._project = project
        self._query = (given.user_query or "").strip()[:_LONGEST_QUERY]
        self._wanted = recallable(
            session, project, RecallOptions(include_expired=given.include_expired)
        )
        self._with_pins_and_upstream = (
            not self._query if given.governance_context is None else given.governance_context
        )
        self._listings = session.cache.listings
        self._used_keys: set[int] = set()
        self._passages: dict[int, str] = {}  # of the rows that match the task, by key

    def sections(self) -> list[Section]:
        """Those that bear on the task choose their rows first, and get their room first."""
        if self._given.mode == "task-only":
            return [self._matches(by_scope=False)[0], self._documents([])]
        session = self._session
        pins, digest = self.pins(), self._digest()
        matches, scope_matches, decisions = self._matches(by_scope=True)
        files = self._for_changed_files()
        active, groups, debt = self._active_tasks()
        related = self._related(active)
        proposed = proposals(session, self._project, for_anyone=False)
        upstream = upstream_sections(session, self._query) if self._with_pins_and_upstream else []
        documents = self._documents(upstream)
        for section in (pins, decisions, matches, files, documents):
            section.comes_first = True
        return [
            *(pins, digest, decisions, matches, files, documents, scope_matches),
            self._recent(next(iter(digest.rows), None)),
            self._proposed([row for row in proposed if row.collection != "decisions"]),
            related,
            self._decisions([row for row in proposed if row.collection == "decisions"]),
            self._tasks(groups, debt),
            self._facts(),
            *upstream,
        ]

    def _active_tasks(self) -> tuple[list[Row], dict[str, list[Row]], list[Row]]:
        """The team's own, the same by urgency, and those for debt, each by due date."""
        wanted, day = tasks.active_tasks(self._session, self._project), self._session.local_day

        def read() -> tuple[list[Row], dict[str, list[Row]], list[Row]]:
            own, debt = list[Row](), list[Row]()
            for task in sorted(self._listings.find(wanted), key=tasks.by_due_date):
                # Only a debt task's marker gives a task a natural key.
                (debt if natural_key(task) else own).append(task)
            groups: dict[str, list[Row]] = {"overdue": [], "stale": [], "active": []}
            for task in own:
                groups[tasks.urgency(task, day)].append(task)
            return own, groups, debt

        return self._session.cache.reuse(("active tasks", wanted, day), read)

    def _items(
        self,
        rows: Iterable[Row],
        group: str = "",
        *,
        limit: int | None = None,
        title_only: bool = False,
    ) -> list[Item]:
        """Items for the rows that no section has used yet."""
        items = []
        for row in islice((row for row in rows if row.key not in self._used_keys), limit):
            self._used_keys.add(row.key)
            if self._given.expand and not title_only and row.body:
                items.append(self._item_with_body(row, group))
                continue
            if title_only:
                line = render_text.memory_line(self._session, row, synopsis=False)
            else:
                line = render_text.context_line(self._session, row, self._excerpt(row))
            items.append(Item(row, line, group=group))
        return items

    def _excerpt(self, row: Row) -> str:
        """The passage that matched the task, if it is not the body's first."""
        passage = self._passages.get(row.key, "")
        return excerpt(passage, self._query, 240) if passage and passage != passages(row)[0] else ""

    def _item_with_body(self, row: Row, group: str = "") -> Item:
        line = render_text.memory_line(self._session, row)
        short, text = f"{line}\n    (Its text is left out: expand it.)", current_text(row.body)
        budget = self._given.token_budget or self._session.settings.recall.wake_up_tokens
        if len(text) > max(_ALWAYS_PARSED_CHARS, _MOST_CHARS_IN_A_TOKEN * budget):
            return Item(row, short, group=group)
        return Item(row, f"{line}\n{render_text.indented(displayed(text))}".rstrip(), short, group)

    def pins(self) -> Section:
        rows = pins_for(self._session, self._project) if self._with_pins_and_upstream else []
        if len(rows) > _TOO_MANY_PINS:
            self._session.warn(
                f"There are {len(rows)} pins, and only {_PINS_SHOWN} are shown. Unpin some."
            )
        shown = rows[:_PINS_SHOWN]
        self._used_keys |= {row.key for row in shown}
        return Section("pinned", "Pinned Context", [*map(self._item_with_body, shown)], len(rows))

    def _digest(self) -> Section:
        session = self._session
        wanted = visible(session, self._project, "memories")
        found = self._listings.find(
            replace(wanted, labels=[labels.DIGEST], none_of={Field.STATUS: INACTIVE})
        )
        row = max(found, key=lambda each: each.created_at, default=None)
        if row is None or tasks.days_since(row.created_at, session.today) > _DIGEST_MAX_AGE_DAYS:
            return Section("digest", "Latest Digest", [])
        heading = f"Latest Digest — {row.created_at[:10]}"
        return Section("digest", heading, [self._item_with_body(row)])

    def _matches(self, *, by_scope: bool) -> tuple[Section, Section, Section]:
        """From one search: the best matches, the best of each scope, and further decisions."""
        session, query, wanted = self._session, self._query, self._wanted
        limit = self._given.task_memory_limit if query else 0
        # Fetch enough to make up for the hits that an earlier section uses.
        extra = len(self._used_keys) + limit + _FURTHER_HITS
        parts = {OTHERS: (wanted, extra)} if limit else {}
        if by_scope:
            parts = searching.layers(session, wanted, _MATCHES_PER_SCOPE + extra, limit and extra)
        found = searching.search(session, query, wanted, parts, "semantic") if parts else Found({})
        best = sorted((h for h in found.hits if h.evidence.is_relevant), key=lambda h: -h.score)
        self._passages = {hit.row.key: hit.passage for hit in best}
        items = self._items((hit.row for hit in best), limit=limit)
        matches = Section("task", "For Your Current Task", items)
        if query:
            log_query(session, query, self._project.name if self._project else "", matches.rows)
        governing = self._governing(query) if by_scope and limit else []
        governing += [hit.row for hit in best if hit.row.collection == "decisions" and by_scope]
        decisions = self._items(governing, limit=min(limit, _DECISIONS))
        scope_matches = []
        for name, hits in found.groups.items():
            if name != OTHERS:
                rows = (hit.row for hit in hits)
                scope_matches += self._items(rows, name.capitalize(), limit=_MATCHES_PER_SCOPE)
        return (
            matches,
            Section("scopes", "For Your Scopes", scope_matches),
            Section("governing", "Decisions in Force", decisions),
        )

    def _governing(self, text: str) -> list[Row]:
        """The decisions that hold for the entities that a text names."""
        session = self._session
        entities = [*entities_in(session, text).values()][:_ENTITIES_FOLLOWED]
        found = [
            row for e in entities for row in current_decisions(session, e.title, self._project)
        ]
        allowed = (
            set(self._listings.keys(self._wanted, [row.key for row in found])) if found else ()
        )
        return [row for row in found if row.key in allowed]

    def _for_changed_files(self) -> Section:
        """Git is not asked unless some memory cites a file."""
        session, wanted, rows = self._session, self._wanted, []
        if self._listings.any(replace(wanted, labels=[labels.CITES])):
            names = {*session.checkout.uncommitted(), *paths_named_in(session, self._query)}
            rows = [r for r in rows_about(session, wanted, names) if r.key not in self._used_keys]
            rows.sort(key=lambda row: row.collection != "decisions")
        items = self._items(rows, limit=_FOR_FILES)
        return Section("files", "For the Files You Are Changing", items, len(rows))

    def _documents(self, upstream: list[Section]) -> Section:
        """Only those that clearly match, as nobody has asked for documents."""
        session, query = self._session, self._query
        inherited = {row.id for section in upstream for row in section.rows}
        limit = min(self._given.task_memory_limit, _DOCUMENTS)
        items = []
        for hit, origin in search_documents(session, query, self._project, 2 * limit, "semantic"):
            if hit.evidence.is_clear and hit.document.id not in inherited:
                found = render_documents.hit_json(session, hit, origin)
                items.append(Item(hit.document, render_documents.hit_lines(session, found, query)))
        return Section("documents", render_documents.HEADING, items[:limit])

    def _recent(self, digest: Row | None) -> Section:
        session = self._session
        limit = self._given.limit or (3 if self._query or digest else 10)
        wanted = replace(self._wanted, edited_since=digest.created_at if digest else None)
        enough = limit + len(self._used_keys)
        rows = session.cache.reuse(
            ("recent", wanted, enough), lambda: self._listings.find(wanted, enough)
        )
        items = self._items(rows, limit=limit)
        days = {session.today: "Today", utc_date(session.now - DAY_S): "Yesterday"}
        heading = "Recent Memories (since digest)" if digest else "Recent Memories"
        section = Section("recent", heading, items)
        for item, row in zip(items, section.rows, strict=True):
            item.group = days.get(min(row.edited_at[:10], session.today), "Earlier")
        return section

    def _proposed(self, rows: list[Row]) -> Section:
        items = self._items(rows[:_PROPOSALS_SHOWN], title_only=True)
        return Section("proposed", "Proposed Memories", items, len(rows))

    def _related(self, active: list[Row]) -> Section:
        """For the tasks that are due first: their decisions, and what has their rarest words."""
        session = self._session
        limit = self._given.limit or (2 if self._query else 5)
        first = active[: min(5, self._given.task_limit)]
        entities = [tasks.entity_of(task)[:60] for task in first]
        names = " , ".join([*entities, *(task.title for task in first)])
        enough = limit + len(self._used_keys)

        def search() -> list[Row]:
            rarest = (session.cache.keywords.rarest(entity, _WORDS_PER_TASK) for entity in entities)
            query = " ".join(word for words in rarest for word in words).strip()
            hits = search_memories(session, query, self._wanted, enough, "keyword") if query else []
            return [*self._governing(names), *(hit.row for hit in hits)]

        inputs = ("related", names, self._wanted, enough, session.caller, session.settings.cwd)
        items = self._items(session.cache.reuse(inputs, search), limit=limit)
        return Section("related", "Related to Active Tasks", items)

    def _decisions(self, proposed: list[Row]) -> Section:
        due = overdue_rows(self._session, self._project, "decisions")
        overdue = [row for row in due if row not in proposed]
        items = [
            Item(row, render_text.memory_line(self._session, row, synopsis=False), group=group)
            for group, rows in (("Proposed", proposed), ("Overdue for Review", overdue))
            for row in rows[:_PROPOSALS_SHOWN]
        ]
        return Section(
            "decisions", "Decisions Requiring Attention", items, len(proposed) + len(overdue)
        )

    def _tasks(self, groups: dict[str, list[Row]], debt: list[Row]) -> Section:
        session, count = self._session, sum(map(len, groups.values()))
        items = [
            Item(task, render_text.task_line(session, task), group=name.title())
            for name, rows in groups.items()
            for task in rows[: self._given.task_limit]
        ]
        if debt and self._given.task_limit:
            items.append(Item(debt[0], self._debt_line(debt), group="Active"))
        return Section("tasks", "Tasks", items, count + bool(debt) if items else 0)

    def _debt_line(self, debt: list[Row]) -> str:
        """One line for them all, so that they cannot crowd out the team's own tasks."""
        if len(debt) == 1:
            return render_text.task_line(self._session, debt[0], synopsis=False)
        first = render_text.title_and_id(debt[0])
        return f"- {len(debt):,} debt tasks, such as {first}. `lore debt scan` lists the debt."

    def _facts(self) -> Section:
        session, limit = self._session, self._given.knowledge_fact_limit
        wanted = visible(session, self._project, "facts", expired=self._given.include_expired)
        wanted = replace(
            wanted, none_of={Field.PREDICATE: [*wanted.none_of[Field.PREDICATE], MENTIONS]}
        )
        count = (10 if self._query else 25) if limit is None else limit

        def read() -> list[Item]:
            newest = self._listings.newest(wanted)
            valid = (fact for fact in newest if holds(fact) and may_show_fact(session, fact))
            return [Item(f, render_text.fact_line(session, f)) for f in islice(valid, count)]

        reading = (session.caller, session.reader, session.local_day, session.settings.recall)
        items = session.cache.reuse(("facts", wanted, count, *reading), read)
        return Section("facts", "Active Facts", [*items])
