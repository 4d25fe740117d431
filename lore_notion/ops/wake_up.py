"""Wake-up: what a session should know before it starts, inside a budget of tokens."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from lore_notion.document.display import displayed
from lore_notion.model import labels
from lore_notion.model.bodies import current_start, current_text
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import one_line, tokens_in
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.ops import params as p
from lore_notion.ops import render_json, render_text
from lore_notion.ops.ask import overdue
from lore_notion.ops.inbox import proposals
from lore_notion.ops.inputs import InProject
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.token_budget import Item, Section, fit
from lore_notion.ops.upstream_context import INHERITED, inherited
from lore_notion.vault import tasks
from lore_notion.vault.asking import may_show_fact
from lore_notion.vault.facts import holds
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.pins import pins_for
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.searching import OTHERS, search_layers, search_memories
from lore_notion.vault.session import Session
from lore_notion.vault.usage import log_query
from lore_notion.vault.visibility import INACTIVE, RecallOptions, recallable, visible

_LONGEST_QUERY = 1_000
_DIGEST_DAYS = 7
_PINS = 10
_MANY_PINS = 100
_PROPOSALS = 20
_PER_LAYER = 3
_TASK_WORDS = 2
# A body over both of these cannot fit the budget, markup and all, so it is not parsed.
_ALWAYS_READ_CHARS = 100_000
_MOST_CHARS_IN_A_TOKEN = 16
_FRAME_TOKENS = 40  # the heading, and the notice that marks vault text as data


@dataclass(frozen=True, kw_only=True)
class WakeUp(InProject):
    user_query: str | None = p.text("The task at hand.", cli=p.POSITIONAL)
    mode: str = p.text(
        "task-only keeps just the query's matches.", "full", choices=("full", "task-only")
    )
    expand: bool = p.flag("Show bodies.")
    limit: int | None = p.integer(
        "Of recent and related memories.", between=(1, 50), cli="-n --limit"
    )
    knowledge_fact_limit: int | None = p.integer("Of facts.", between=(0, 50))
    task_limit: int = p.integer("Of each group of tasks.", 10, between=(0, 50))
    task_memory_limit: int = p.integer("Of the query's matches.", 3, between=(0, 20))
    governance_context: bool | None = p.flag("Show pins. Default: only with no query.", None)
    include_expired: bool = p.flag("Expired memories too.")
    token_budget: int | None = p.integer("Default: 4,000.", between=(100, 1e6), cli="--budget")
    debug: bool = p.flag("Add counters.")


@operation(
    "context wake-up", "wake-up", uses_model=True, example={"userQuery": "fix the invoice retries"}
)
def wake_up(session: Session, given: WakeUp) -> Answer[Any]:
    """Load the team's context. Call it when a session starts, and when the task changes."""
    project = project_in_view(session, given.project_name)
    sections = _Gathering(session, given, project).sections()
    budget = given.token_budget or session.settings.recall.wake_up_tokens
    about = ""
    if project:
        description = project.rows[0].text(Field.DESCRIPTION) if project.rows else ""
        about = one_line(f"Project: {project.name}. {description}", min(300, budget // 2))
    text = render_text.joined(about, fit(sections, budget - _FRAME_TOKENS - tokens_in(about)))
    shown = {s.name: [item.row for item in s.kept] for s in sections}
    session.shown(
        row for name, rows in shown.items() if not name.startswith(INHERITED) for row in rows
    )
    data = {
        "projectId": project and project.id,
        "text": text,
        "tokens": tokens_in(text),
        "sections": {name: [*map(render_json.brief_json, rows)] for name, rows in shown.items()},
        "leftOut": {section.name: section.left_out for section in sections if section.left_out},
    }
    counters = ", ".join(f"{name} {len(rows)}" for name, rows in shown.items())
    debug = f"\nDebug: {data['tokens']} of {budget} tokens; {counters}" * given.debug
    return Answer(f"# Lore Context{debug}", data, text or "There is nothing to recall yet.")


class _Gathering:
    """Each memory is offered to one section only, the first that wants it."""

    def __init__(self, session: Session, given: WakeUp, project: Project | None) -> None:
        self._session = session
        self._given = given
        self._project = project
        self._query = (given.user_query or "").strip()[:_LONGEST_QUERY]
        self._wanted = recallable(
            session, project, RecallOptions(include_expired=given.include_expired)
        )
        self._governs = (
            not self._query if given.governance_context is None else given.governance_context
        )
        self._listings = session.cache.listings
        self._taken: set[int] = set()

    def sections(self) -> list[Section]:
        if self._given.mode == "task-only":
            return [self._matches(layered=False)[0]]
        session = self._session
        pins, digest = self._pins(), self._digest()
        matches, layers = self._matches(layered=True)
        active = sorted(
            self._listings.find(tasks.active_tasks(session, self._project)), key=tasks.by_due_date
        )
        proposed = proposals(session, self._project, for_anyone=False)
        inbox = [row for row in proposed if row.collection != "decisions"]
        return [
            pins,
            digest,
            matches,
            layers,
            self._recent(digest.items[0].row if digest.items else None),
            Section(
                "proposed",
                "Proposed Memories",
                self._items(inbox[:_PROPOSALS], brief=True),
                len(inbox),
            ),
            self._related(active),
            self._decisions([row for row in proposed if row.collection == "decisions"]),
            self._tasks(active),
            self._facts(),
            *(inherited(session, self._query) if self._governs else ()),
        ]

    def _items(
        self, rows: Iterable[Row], group: str = "", *, limit: int | None = None, brief: bool = False
    ) -> list[Item]:
        session, items = self._session, []
        for row in islice((row for row in rows if row.key not in self._taken), limit):
            self._taken.add(row.key)
            gist = "" if brief else one_line(current_start(row.body, 400), 160)
            short = render_text.memory_line(session, row, synopsis=not brief, passage=gist)
            whole = self._given.expand and not brief and row.body
            items.append(self._whole(row, group) if whole else Item(row, short, group=group))
        return items

    def _whole(self, row: Row, group: str = "") -> Item:
        line = render_text.memory_line(self._session, row)
        short, text = f"{line}\n    (Its text is left out: expand it.)", current_text(row.body)
        budget = self._given.token_budget or self._session.settings.recall.wake_up_tokens
        if len(text) > max(_ALWAYS_READ_CHARS, _MOST_CHARS_IN_A_TOKEN * budget):
            return Item(row, short, group=group)
        return Item(row, f"{line}\n{render_text.indented(displayed(text))}".rstrip(), short, group)

    def _pins(self) -> Section:
        rows = pins_for(self._session, self._project) if self._governs else []
        if len(rows) > _MANY_PINS:
            self._session.warn(
                f"There are {len(rows)} pins, and only {_PINS} are shown. Unpin some."
            )
        self._taken |= {row.key for row in rows[:_PINS]}
        return Section("pinned", "Pinned Context", [*map(self._whole, rows[:_PINS])], len(rows))

    def _digest(self) -> Section:
        session = self._session
        wanted = visible(session, self._project, "memories")
        found = self._listings.find(
            replace(wanted, labels=[labels.DIGEST], none_of={Field.STATUS: INACTIVE})
        )
        row = max(found, key=lambda each: each.created_at, default=None)
        if row is None or tasks.days_since(row.created_at, session.today) > _DIGEST_DAYS:
            return Section("digest", "Latest Digest", [])
        return Section("digest", f"Latest Digest — {row.created_at[:10]}", [self._whole(row)])

    def _matches(self, *, layered: bool) -> tuple[Section, Section]:
        """One ranking serves both: the best matches overall, and then the best of each layer."""
        session, query, wanted = self._session, self._query, self._wanted
        limit = self._given.task_memory_limit if query else 0
        spare = len(self._taken) + limit
        groups = {}
        if layered:
            groups = search_layers(
                session, query, wanted, _PER_LAYER + spare, "semantic", limit and spare
            )
        elif limit:
            groups = {OTHERS: search_memories(session, query, wanted, limit, "semantic")}
        best = sorted((hit for hits in groups.values() for hit in hits), key=lambda hit: -hit.score)
        matches = self._items((hit.row for hit in best), limit=limit)
        if query:
            project = self._project.name if self._project else ""
            log_query(session, query, project, [item.row for item in matches])
        layers = [
            item
            for name, hits in groups.items()
            if name != OTHERS
            for item in self._items((hit.row for hit in hits), name.capitalize(), limit=_PER_LAYER)
        ]
        return Section("task", "For Your Current Task", matches), Section(
            "scopes", "For Your Scopes", layers
        )

    def _recent(self, digest: Row | None) -> Section:
        session = self._session
        limit = self._given.limit or (3 if self._query or digest else 10)
        wanted = replace(self._wanted, edited_since=digest.created_at if digest else None)
        items = self._items(self._listings.find(wanted, limit + len(self._taken)), limit=limit)
        days = {session.today: "Today", utc_date(session.now - DAY_S): "Yesterday"}
        for item in items:
            item.group = days.get(min(item.row.edited_at[:10], session.today), "Earlier")
        return Section("recent", "Recent Memories" + " (since digest)" * bool(digest), items)

    def _related(self, active: list[Row]) -> Section:
        limit = self._given.limit or (2 if self._query else 5)
        named = (tasks.entity_of(task)[:60] for task in active[: min(5, self._given.task_limit)])
        query = " ".join(
            w for name in named for w in self._session.cache.keywords.rarest(name, _TASK_WORDS)
        )
        room = limit + len(self._taken)
        hits = (
            search_memories(self._session, query, self._wanted, room, "keyword")
            if query.strip()
            else []
        )
        return Section(
            "related", "Related to Active Tasks", self._items((h.row for h in hits), limit=limit)
        )

    def _decisions(self, proposed: list[Row]) -> Section:
        late = [
            row for row in overdue(self._session, self._project, "decisions") if row not in proposed
        ]
        items = [
            Item(row, render_text.memory_line(self._session, row, synopsis=False), group=group)
            for group, rows in (("Proposed", proposed), ("Overdue for Review", late))
            for row in rows[:_PROPOSALS]
        ]
        return Section(
            "decisions", "Decisions Requiring Attention", items, len(proposed) + len(late)
        )

    def _tasks(self, active: list[Row]) -> Section:
        session = self._session
        groups: dict[str, list[Row]] = {"overdue": [], "stale": [], "active": []}
        for task in active:
            groups[tasks.urgency(task, session.today)].append(task)
        items = [
            Item(task, render_text.task_line(session, task), group=name.title())
            for name, rows in groups.items()
            for task in rows[: self._given.task_limit]
        ]
        return Section("tasks", "Tasks", items, len(active) if items else 0)

    def _facts(self) -> Section:
        session, limit = self._session, self._given.knowledge_fact_limit
        wanted = visible(session, self._project, "facts", expired=self._given.include_expired)
        wanted = replace(
            wanted, none_of={Field.PREDICATE: [*wanted.none_of[Field.PREDICATE], MENTIONS]}
        )
        sound = (f for f in self._listings.newest(wanted) if holds(f) and may_show_fact(session, f))
        shown = islice(sound, (10 if self._query else 25) if limit is None else limit)
        return Section(
            "facts", "Active Facts", [Item(f, render_text.fact_line(session, f)) for f in shown]
        )
