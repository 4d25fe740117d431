"""Read counts and the query log. They stay on this machine, unless `recall.shareUsage` is set."""

from collections.abc import Sequence

from lore_notion.cache.usage import LoggedQuery
from lore_notion.model.fields import Field
from lore_notion.model.plan import Plan, Step
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.time import DAY_S
from lore_notion.model.values import Values, picked
from lore_notion.store.store import Store
from lore_notion.vault.facts import holds, score_after_read
from lore_notion.vault.session import Session

_LONGEST_QUERY = 1_000
_MOST_QUERIES = 20_000
_LAST_REFERENCED = Field.LAST_REFERENCED_AT


def count_reads(session: Session) -> None:
    if session.read:
        session.cache.db.if_unlocked(lambda: session.cache.usage.count(session.read, session.today))


def log_query(session: Session, query: str, project: str, found: Sequence[Row]) -> None:
    recall, usage = session.settings.recall, session.cache.usage
    text = query[:_LONGEST_QUERY].encode(errors="replace").decode()
    run = session.caller.run
    origin = session.settings.env.session_id or (run.id if run else "")

    def write() -> None:
        usage.log(LoggedQuery(session.now, text, origin, project, [row.key for row in found]))
        prune_queries(session)

    if recall.log_queries and not credentials_in(query[: 2 * _LONGEST_QUERY]):
        session.cache.db.if_unlocked(write)


def prune_queries(session: Session) -> None:
    session.cache.usage.prune(session.now - session.settings.recall.log_days * DAY_S, _MOST_QUERIES)


def plan_sharing(store: Store, since_day: str) -> Plan:
    """Last Referenced At, and facts' scores, for what has been read here since that day."""
    steps = []
    for key, day in store.cache.usage.read_since(since_day):
        row = store.cache.rows.at(key)
        if not (row and row.live and _LAST_REFERENCED in row.record.fields):
            continue
        if row.text(_LAST_REFERENCED)[:10] < day:
            after: Values = {_LAST_REFERENCED: day}
            if row.record.name == "fact" and holds(row):
                after[Field.CONFIDENCE_SCORE] = score_after_read(row, day)
            steps.append(Step(row.id, row.collection, row.title, after, picked(row.local, after)))
    return Plan("usage", "Share what was read", steps)
