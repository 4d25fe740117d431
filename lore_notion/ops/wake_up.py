"""Wake-up: what a session should know before it starts, within a budget of tokens."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

from lore_notion.document.display import displayed
from lore_notion.model import labels
from lore_notion.model.bodies import current_start, current_text
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import one_line, tokens_in
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.ops import params as p
from lore_notion.ops import render_documents, render_json, render_text
from lore_notion.ops.audit import overdue_rows
from lore_notion.ops.inputs import ProjectInput
from lore_notion.ops.json_types import BriefJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.token_budget import Item, Section, fit_sections
from lore_notion.ops.upstream_context import UPSTREAM_PREFIX, upstream_sections
from lore_notion.recall.relevance import is_clear_match
from lore_notion.vault import tasks
from lore_notion.vault.asking import may_show_fact
from lore_notion.vault.facts import holds
from lore_notion.vault.inbox import proposals
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.pins import pins_for
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.searching import OTHERS, search_layers, search_memories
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
_DOCUMENTS = 3
_WORDS_PER_TASK = 2
# A body that is longer than both of these allow cannot fit the budget, so it is not parsed.
_ALWAYS_PARSED_CHARS = 100_000
_MOST_CHARS_IN_A_TOKEN = 16
_HEADER_TOKENS = 40  # the heading, and the notice that marks vault text as data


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


class WakeUpResult(Result):
    projectId: str | None
    text: str
    tokens: int
    sections: dict[str, list[BriefJson]]  # the rows in the text, by section
    leftOut: dict[str, int]  # by section


@operation(
    "context wake-up", "wake-up", uses_model=True, example={"userQuery": "fix the invoice retries"}
)
def wake_up(session: Session, given: WakeUpInput) -> Answer[WakeUpResult]:
    """Load the team's context. Call it when a session starts, and when the task changes."""
    project = project_in_view(session, given.project_name)
    sections = _SectionBuilder(session, given, project).sections()
    budget = given.token_budget or session.settings.recall.wake_up_tokens
    about = ""
    if project:
        description = project.rows[0].text(Field.DESCRIPTION) if project.rows else ""
        about = one_line(f"Project: {project.name}. {description}", min(300, budget // 2))
    available = budget - _HEADER_TOKENS - tokens_in(about)
    text = render_text.joined(about, fit_sections(sections, available))
    shown = {section.name: [item.row for item in section.kept] for section in sections}
    own = (rows for name, rows in shown.items() if not name.startswith(UPSTREAM_PREFIX))
    session.shown(row for rows in own for row in rows if isinstance(row, Row))
    data: WakeUpResult = {
        "projectId": project.id if project else None,
        "text": text,
        "tokens": tokens_in(text),
        "sections": {name: [*map(render_json.brief_json, rows)] for name, rows in shown.items()},
        "leftOut": {section.name: section.left_out for section in sections if section.left_out},
    }
    headline = "# Lore Context"
    if given.debug:
        counts = ", ".join(f"{name} {len(rows)}" for name, rows in shown.items())
        headline += f"\nDebug: {data['tokens']} of {budget} tokens; {counts}"
    return Answer(headline, data, text or "There is nothing to recall yet.")


class _SectionBuilder:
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

    def sections(self) -> list[Section]:
        if self._given.mode == "task-only":
            return [self._matches(by_scope=False)[0], self._documents([])]
        session = self._session
        pins, digest = self._pins(), self._digest()
        matches, scope_matches = self._matches(by_scope=True)
        active, debt = self._active_tasks()
        proposed = proposals(session, self._project, for_anyone=False)
        upstream = upstream_sections(session, self._query) if self._with_pins_and_upstream else []
        return [
            pins,
            digest,
            matches,
            self._documents(upstream),
            scope_matches,
            self._recent(next(iter(digest.rows), None)),
            self._proposed([row for row in proposed if row.collection != "decisions"]),
            self._related(active),
            self._decisions([row for row in proposed if row.collection == "decisions"]),
            self._tasks(active, debt),
            self._facts(),
            *upstream,
        ]

    def _active_tasks(self) -> tuple[list[Row], list[Row]]:
        """The team's own, and those for debt, each by due date."""
        found = self._listings.find(tasks.active_tasks(self._session, self._project))
        own: list[Row] = []
        debt: list[Row] = []
        for task in sorted(found, key=tasks.by_due_date):
            # Only a debt task's marker gives a task a natural key.
            (debt if natural_key(task) else own).append(task)
        return own, debt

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
            start = "" if title_only else one_line(current_start(row.body, 400), 160)
            line = render_text.memory_line(
                self._session, row, synopsis=not title_only, passage=start
            )
            items.append(Item(row, line, group=group))
        return items

    def _item_with_body(self, row: Row, group: str = "") -> Item:
        line = render_text.memory_line(self._session, row)
        short, text = f"{line}\n    (Its text is left out: expand it.)", current_text(row.body)
        budget = self._given.token_budget or self._session.settings.recall.wake_up_tokens
        if len(text) > max(_ALWAYS_PARSED_CHARS, _MOST_CHARS_IN_A_TOKEN * budget):
            return Item(row, short, group=group)
        return Item(row, f"{line}\n{render_text.indented(displayed(text))}".rstrip(), short, group)

    def _pins(self) -> Section:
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

    def _matches(self, *, by_scope: bool) -> tuple[Section, Section]:
        """Two sections from one search: the best matches overall, then the best of each scope."""
        session, query, wanted = self._session, self._query, self._wanted
        limit = self._given.task_memory_limit if query else 0
        # Fetch enough to make up for the hits that an earlier section uses.
        extra = len(self._used_keys) + limit
        groups = {}
        if by_scope:
            groups = search_layers(
                session, query, wanted, _MATCHES_PER_SCOPE + extra, "semantic", limit and extra
            )
        elif limit:
            groups = {OTHERS: search_memories(session, query, wanted, limit, "semantic")}
        best = sorted((hit for hits in groups.values() for hit in hits), key=lambda hit: -hit.score)
        items = self._items((hit.row for hit in best), limit=limit)
        matches = Section("task", "For Your Current Task", items)
        if query:
            project = self._project.name if self._project else ""
            log_query(session, query, project, matches.rows)
        scope_matches = []
        for name, hits in groups.items():
            if name != OTHERS:
                rows = (hit.row for hit in hits)
                scope_matches += self._items(rows, name.capitalize(), limit=_MATCHES_PER_SCOPE)
        return matches, Section("scopes", "For Your Scopes", scope_matches)

    def _documents(self, upstream: list[Section]) -> Section:
        """Only those that clearly match, as nobody has asked for documents."""
        session, query = self._session, self._query
        inherited = {row.id for section in upstream for row in section.rows}
        limit = min(self._given.task_memory_limit, _DOCUMENTS)
        items = []
        for hit, origin in search_documents(session, query, self._project, 2 * limit, "semantic"):
            title, heading, text = hit.passage
            is_clear = is_clear_match(query, title, f"{heading} {text}", hit.cosine)
            if is_clear and hit.document.id not in inherited:
                found = render_documents.hit_json(session, hit, origin)
                items.append(Item(hit.document, render_documents.hit_lines(session, found, query)))
        return Section("documents", render_documents.HEADING, items[:limit])

    def _recent(self, digest: Row | None) -> Section:
        session = self._session
        limit = self._given.limit or (3 if self._query or digest else 10)
        wanted = replace(self._wanted, edited_since=digest.created_at if digest else None)
        items = self._items(self._listings.find(wanted, limit + len(self._used_keys)), limit=limit)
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
        """Memories that have the rarest words of the tasks that are due first."""
        session = self._session
        limit = self._given.limit or (2 if self._query else 5)
        entities = (tasks.entity_of(task)[:60] for task in active[: min(5, self._given.task_limit)])
        query = " ".join(
            word
            for entity in entities
            for word in session.cache.keywords.rarest(entity, _WORDS_PER_TASK)
        )
        hits = []
        if query.strip():
            enough = limit + len(self._used_keys)
            hits = search_memories(session, query, self._wanted, enough, "keyword")
        items = self._items((hit.row for hit in hits), limit=limit)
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

    def _tasks(self, active: list[Row], debt: list[Row]) -> Section:
        session = self._session
        groups: dict[str, list[Row]] = {"overdue": [], "stale": [], "active": []}
        for task in active:
            groups[tasks.urgency(task, session.today)].append(task)
        items = [
            Item(task, render_text.task_line(session, task), group=name.title())
            for name, rows in groups.items()
            for task in rows[: self._given.task_limit]
        ]
        if debt and self._given.task_limit:
            items.append(Item(debt[0], self._debt_line(debt), group="Active"))
        return Section("tasks", "Tasks", items, len(active) + bool(debt) if items else 0)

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
        valid = (f for f in self._listings.newest(wanted) if holds(f) and may_show_fact(session, f))
        shown = islice(valid, (10 if self._query else 25) if limit is None else limit)
        return Section(
            "facts", "Active Facts", [Item(f, render_text.fact_line(session, f)) for f in shown]
        )
