"""Tasks. Being overdue is only ever a warning: nothing here closes a task by itself."""

import re
from dataclasses import dataclass, replace
from datetime import date

from lore_notion.document.text import searchable_text
from lore_notion.model import labels
from lore_notion.model.bodies import closure_block, current_text, has_closure
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.labels import CLOSED_STATES, task_words
from lore_notion.model.row import Row
from lore_notion.model.values import Values, patched
from lore_notion.model.words import query_terms
from lore_notion.vault.projects import Project, project_set
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable, visible

STATE = Field.TASK_STATE
STALE_DAYS = 30
_BARE_REFERENCE = re.compile(
    r"\W*(?:(?:see|pr|mr|issue|ticket|pull request|follow[- ]?up)\W*)*"
    r"(?:https?://\S+|(?:[\w.-]+/[\w.-]+)?#?\d+|[a-z]{2,10}-\d+|[0-9a-f-]{32,36})\W*",
    re.IGNORECASE,
)
_FINISHED = re.compile(
    r"(?P<negated>\b(?:not|never|until|unless|once|be)\b[\w ]{0,16}|n't[\w ]{0,16})?"
    r"\b(?P<word>merged|shipped|fixed|resolved|deployed|landed|released|completed|done)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Closure:
    task: Row
    evidence: Row
    word: str
    score: float


def is_closed(task: Row) -> bool:
    return task.get(STATE) in CLOSED_STATES


def entity_of(task: Row) -> str:
    return task.text(Field.ENTITY) or task.title


def days_since(day: str, today: str) -> int:
    return (date.fromisoformat(today) - date.fromisoformat(day[:10])).days


def overdue_days(row: Row, today: str) -> int | None:
    """Zero on the day itself, and None before it."""
    due = row.text(Field.REVIEW_BY)
    return days_since(due, today) if due and due[:10] <= today else None


def urgency(task: Row, today: str) -> str:
    if overdue_days(task, today) is not None:
        return "overdue"
    return "stale" if days_since(task.edited_at, today) >= STALE_DAYS else "active"


def by_due_date(row: Row) -> tuple[str, str, int]:
    return row.text(Field.REVIEW_BY) or "9999", row.created_at, row.key


def active_tasks(session: Session, project: Project | None) -> Filter:
    return replace(visible(session, project, "tasks"), labels=[labels.ACTIVE_TASK])


def create(session: Session, values: Values, *, allow_pointer: bool) -> tuple[Row, bool]:
    """Return the task, and whether an active one was reused. Reuse can only extend its due date."""
    if (
        len(values[Field.TITLE]) < 300
        and _BARE_REFERENCE.fullmatch(values[Field.TITLE])
        and not allow_pointer
    ):
        raise InvalidInput(
            f'The subject "{values["Title"]}" only points at something.',
            hint="Say what is to be done, or pass allowPointerSubject (--allow-pointer-subject).",
        )
    values = {STATE: "open", Field.ENTITY: values[Field.TITLE], Field.SOURCE: "manual"} | patched(
        {}, values
    )
    values |= _state_change(session, None, values)
    if session.settings.features.task_reuse and (held := _same_task(session, values)):
        later = values.get(Field.REVIEW_BY, "") > held.text(Field.REVIEW_BY)
        return session.writer.update(
            held.id, {Field.REVIEW_BY: values[Field.REVIEW_BY]} if later else {}
        ), True
    return session.writer.create("tasks", values), False


def update(session: Session, task: Row, patch: Values) -> Row:
    return session.writer.update(task.id, patch | _state_change(session, task, patch))


def close(session: Session, task: Row, state: str, reason: str | None) -> tuple[Row, bool]:
    """The task, and whether a note was added. A closed task stays as it was closed."""
    was_closed = is_closed(task)
    if not was_closed:
        task = update(session, task, {STATE: state})
    if not reason or (was_closed and has_closure(task.body)):
        return task, False
    return session.writer.append(
        task.id, closure_block(session.today, task.text(STATE), reason)
    ), True


def likely_closures(session: Session, project: Project | None) -> list[Closure]:
    """For each active task, the newer memory that best says that it is finished."""
    found = []
    for task in session.cache.listings.find(active_tasks(session, project)):
        wanted = replace(recallable(session, project), edited_since=task.created_at)
        wanted = replace(wanted, none_of={**wanted.none_of, Field.KIND: ()})
        query = f"{task.title} {entity_of(task)}"
        (hits,) = session.searcher.rank(query, wanted, [(wanted, 10)], meaning=False)
        scored = filter(None, (_closure(task, hit.row) for hit in hits))
        found += sorted(scored, key=lambda closure: -closure.score)[:1]
    return sorted(found, key=lambda closure: -closure.score)


def _closure(task: Row, memory: Row) -> Closure | None:
    body = searchable_text(current_text(memory.body))
    text = f"{memory.title}\n{memory.text(Field.SYNOPSIS)}\n{body}"
    word = next((m["word"] for m in _FINISHED.finditer(text) if not m["negated"]), None)
    if word is None:
        return None
    said, terms = task_words(text), query_terms(task.title)
    share = sum(term[:5] in said for term in terms) / max(1, len(terms))
    # Naming the task's entity is as good as repeating most of its subject.
    share = max(share, 0.6 + 0.4 * share if task_words(entity_of(task)) in said else 0)
    return Closure(task, memory, word.lower(), round(share, 2))


def _state_change(session: Session, task: Row | None, patch: Values) -> Values:
    state = patch.get(STATE)
    if state == "blocked" and not (patch.get(Field.BLOCKED_BY) or "").strip():
        raise InvalidInput(
            "A blocked task needs its blocker.", hint="Give blockedBy (--blocked-by)."
        )
    closes = state in CLOSED_STATES and (task is None or task.get(STATE) != state)
    return {Field.DONE_AT: session.today} if closes else {}


def _same_task(session: Session, values: Values) -> Row | None:
    new = Row("", "tasks", values)
    found = session.cache.listings.find(Filter(["tasks"], labels=[labels.titled(new.title)]))

    def identity(task: Row) -> object:
        place = project_set(session, task.members(Field.PROJECT))
        scope = (task.get(Field.SCOPE_KIND), task.get(Field.SCOPE_KEY))
        return task_words(task.title), task_words(entity_of(task)), place, scope

    same = (task for task in found if not is_closed(task) and identity(task) == identity(new))
    return None if is_closed(new) else min(same, key=lambda task: task.created_at, default=None)
