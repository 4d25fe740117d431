"""Saving and changing memories: a new row, a revision of one, or a repeat that reinforces it."""

from dataclasses import dataclass
from typing import Literal

from lore_notion.document.compare import plain_words
from lore_notion.model import labels
from lore_notion.model.bodies import current_start, current_text, rekey_block, repeats
from lore_notion.model.citations import with_citations
from lore_notion.model.derived import SCOPE_FIELDS, natural_key
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import ARCHIVED, BODY, collection_of
from lore_notion.model.row import Row
from lore_notion.model.similarity import jaccard
from lore_notion.model.values import Values, difference, patched
from lore_notion.recall.relevance import stems
from lore_notion.vault import revisions
from lore_notion.vault.curation import awaits_review, curated, needs_proposal, refuse_retiring
from lore_notion.vault.in_words import restate_facts
from lore_notion.vault.mentions import record_mentions
from lore_notion.vault.projects import Project, project_set
from lore_notion.vault.proposed_edits import propose_edit, show_changes_around
from lore_notion.vault.read_only import is_read_only, refuse_read_only
from lore_notion.vault.rescoping import follow_scope
from lore_notion.vault.reviews import take_effect
from lore_notion.vault.session import Session
from lore_notion.vault.succession import replacing
from lore_notion.vault.visibility import INACTIVE, recallable

Outcome = Literal["created", "revised", "unchanged", "reinforced", "updated"]

_NEAREST = 3
_NEAR_WORDS = 0.3
_NEAR_MEANING = 9.0  # see `recall.baseline`
_MENTION_FIELDS = frozenset({Field.TITLE, Field.KEYWORDS, Field.SYNOPSIS})


@dataclass(frozen=True, slots=True)
class Saved:
    row: Row
    outcome: Outcome


def save(session: Session, values: Values) -> Saved:
    values = patched({}, values)
    if held := revisions.chain_for(session, values):
        revised = revisions.revise(session, held, values)
        if values.get(Field.CITATIONS):
            cited = values[Field.CITATIONS]  # a state no longer rests on what the last one did
            cited = cited if held.get(Field.KIND) == "state" else with_citations(revised, cited)
            revised = session.writer.update(revised.id, {Field.CITATIONS: cited})
        saved = Saved(revised, "revised" if revised.body != held.body else "unchanged")
    elif values.get(Field.SOURCE) == "digest" and (held := _same_digest(session, values)):
        saved = Saved(_update_digest(session, held, values), "updated")
    elif Field.TOPIC_KEY not in values and (held := _same_memory(session, values)):
        saved = Saved(reinforce(session, held, values), "reinforced")
    else:
        saved = Saved(session.writer.create("memories", curated(session, values)), "created")
    if not _is_proposed_edit(saved.row):
        record_mentions(session, saved.row)
    _add_warnings(session, saved.row)
    return saved


def _update_digest(session: Session, row: Row, values: Values) -> Row:
    if needs_proposal(session, row, session.writer.effect(row, values)):
        values = {name: value for name, value in values.items() if name != Field.STATUS}
        return propose_edit(session, row, lambda copy: session.writer.update(copy.id, values))
    return session.writer.update(row.id, curated(session, values, row))


def _is_proposed_edit(row: Row) -> bool:
    """Its `mentions` facts wait for the approval, as the row in force has the same ones."""
    return row.get(Field.STATUS) == "proposed" and bool(row.members(Field.SUPERSEDES))


def reinforce(session: Session, row: Row, repeat: Values | None = None) -> Row:
    """Add one to Seen Count, and keep any new tags and keywords from the repeated save."""
    patch: Values = {Field.SEEN_COUNT: int(row.get(Field.SEEN_COUNT)) + 1}
    if repeat and not is_read_only(row):
        patch[Field.TAGS] = [*row.members(Field.TAGS), *repeat.get(Field.TAGS, ())]
        keywords = f"{row.text(Field.KEYWORDS)} {repeat.get(Field.KEYWORDS, '')}".split()
        patch[Field.KEYWORDS] = " ".join(dict.fromkeys(keywords))
        if Field.CITATIONS in repeat:
            patch[Field.CITATIONS] = with_citations(row, repeat[Field.CITATIONS])
        fill_if_empty = (
            Field.TOPIC,
            Field.SYNOPSIS,
            Field.CATEGORY,
            Field.REVIEW_BY,
            Field.EXPIRES_ON,
        )
        patch |= {
            name: repeat[name] for name in fill_if_empty if name in repeat and name not in row.local
        }
        if needs_proposal(session, row, {Field.SYNOPSIS: patch.get(Field.SYNOPSIS)}):
            patch = {n: v for n, v in patch.items() if n not in (Field.SYNOPSIS, Field.EXPIRES_ON)}
    return session.writer.update(row.id, patch)


def update(session: Session, row: Row, patch: Values) -> Row:
    refuse_read_only(row)
    changes = difference(row.local, patched(row.local, patch))
    if changes.get(Field.KIND) == row.get(Field.KIND):  # an empty cell reads as a note already
        del changes[Field.KIND]
    _check_update(row, patch, changes)
    if Field.TOPIC_KEY in changes:
        revisions.check_rekey(session, row, changes)
    if needs_proposal(session, row, session.writer.effect(row, changes)):
        changes.pop(Field.STATUS, None)
        return propose_edit(session, row, lambda copy: _apply(session, copy, changes))
    return _apply(session, row, changes)


def _apply(session: Session, row: Row, changes: Values) -> Row:
    updated = session.writer.update(row.id, curated(session, changes, row))
    if Field.TOPIC_KEY in changes:
        block = rekey_block(session.today, row.text(Field.TOPIC_KEY), changes[Field.TOPIC_KEY])
        updated = session.writer.append(row.id, block)
    if changes.keys() & set(SCOPE_FIELDS):
        follow_scope(session, updated)
    has_mentions = updated.collection == "memories" and not _is_proposed_edit(updated)
    if changes.keys() & _MENTION_FIELDS and has_mentions:
        record_mentions(session, updated)
    if Field.TITLE in changes and updated.collection == "decisions":
        restate_facts(session, updated)
    if Field.STATUS in changes and awaits_review(session, row):
        take_effect(session, updated)
        updated = session.store.require(row.id)
    _add_warnings(session, updated)
    if row.get(Field.STATUS) == "superseded" and Field.STATUS in changes:
        for later in replacing(session.cache, row):
            session.warn(f'"{later.title}" ({later.id}) still supersedes it.')
    return show_changes_around(session, updated)


def archive(session: Session, row: Row) -> Row:
    if session.caller.over_mcp:
        refuse_read_only(row)
    refuse_retiring(session, row)
    return session.writer.update(row.id, {ARCHIVED: True})


def nearest(session: Session, row: Row) -> list[Row]:
    """The most similar memories. They may be paraphrases or contradictions: the caller decides."""
    if not session.settings.features.near_duplicate_probe:
        return []
    projects = list(filter(None, map(session.cache.rows.get, row.members(Field.PROJECT))))
    wanted = recallable(session, Project("", projects) if projects else None)
    text, searcher = gist(row), session.searcher
    # Rank by meaning only if the model is loaded, since loading it is slower than the write.
    ranking = searcher.ranking(text, wanted, [(wanted, 3 * _NEAREST)], meaning=searcher.is_warm)
    searcher.notes.clear()
    others = [hit.row for hit in ranking.parts[0] if hit.row.key != row.key]
    closeness = ranking.closeness([other.key for other in others])

    def is_near(other: Row) -> bool:
        pairs = [(stems(a), stems(b)) for a, b in ((text, gist(other)), (row.title, other.title))]
        # One word in common is chance, unless it is all that they say.
        shares = (jaccard(a, b) for a, b in pairs if len(a & b) > 1 or a == b)
        return max(shares, default=0) >= _NEAR_WORDS or closeness.get(other.key, 0) >= _NEAR_MEANING

    return [*filter(is_near, others)][:_NEAREST]


def gist(row: Row) -> str:
    return f"{row.title}\n{current_start(row.body, 600)}"


def _with_same_title(session: Session, values: Values) -> list[Row]:
    collection = collection_of("memories", values.get(Field.KIND))
    found = session.cache.listings.find(
        Filter([collection], labels=[labels.titled(values[Field.TITLE])])
    )
    return sorted(found, key=lambda row: (row.created_at, row.key))


def _same_digest(session: Session, values: Values) -> Row | None:
    key = natural_key(Row("", "memories", values))
    held = next(iter(session.cache.rows.with_natural_key(key or "")), None)
    return next(reversed(replacing(session.cache, held)), held) if held else None


def _same_memory(session: Session, values: Values) -> Row | None:
    new = Row("", "memories", values)
    projects = project_set(session, new.members(Field.PROJECT))
    for row in _with_same_title(session, values):
        alike = (
            plain_words(row.title) == plain_words(new.title)
            and all(row.get(name) == new.get(name) for name in (Field.KIND, *SCOPE_FIELDS))
            and row.get(Field.STATUS) not in set(INACTIVE) - {"proposed"}
            and project_set(session, row.members(Field.PROJECT)) == projects
        )
        if alike and repeats(current_text(row.body), new.body):
            return row
    return None


def _check_update(row: Row, patch: Values, changes: Values) -> None:
    kind = row.get(Field.KIND)
    if Field.TOPIC_KEY in patch and Field.KIND in patch:
        raise InvalidInput("topicKey and kind cannot change together.", hint="Make two updates.")
    if kind == "procedure" and changes.get(Field.STATUS) == "deprecated":
        raise InvalidInput(
            "An update cannot deprecate a procedure.", hint="Use its deprecate action."
        )
    if kind == "procedure" and row.get(Field.STATUS) == "proposed" and Field.STATUS in changes:
        raise InvalidInput("A proposed procedure needs a review.", hint="Approve or reject it.")
    if kind == "state" and changes.keys() & {BODY, Field.PROJECT, Field.KIND, Field.TOPIC_KEY}:
        raise InvalidInput(
            f"The {row.label} is a state, so its text, project, kind and key stay as they are.",
            hint="Save again with its subject and replace, which adds a revision.",
        )
    if changes.get(Field.KIND) in ("state", "procedure") or (
        Field.KIND in changes and kind == "task"
    ):
        raise InvalidInput(
            f"The {row.label} cannot become a {changes[Field.KIND]}.",
            hint="Make a new one of that kind.",
        )


def _add_warnings(session: Session, row: Row) -> None:
    if row.get(Field.KIND) == "operational" and not (
        row.get(Field.EXPIRES_AT) or row.get(Field.EXPIRES_ON)
    ):
        session.warn("An operational memory should expire: give it expiresAt or expiresOn.")
    if advisory := revisions.promotion_advisory(row):
        session.warn(advisory)


def inherited(old: Row) -> Values:
    """The fields that a replacement copies from the old memory: project, scope, kind and so on."""
    if old.get(Field.KIND) == "procedure":
        raise InvalidInput(
            "A procedure is replaced by a proposal.", hint="Use `lore procedures propose`."
        )
    kept = (
        Field.TITLE,
        Field.KIND,
        Field.PROJECT,
        Field.TOPIC,
        Field.TAGS,
        Field.CATEGORY,
        Field.TOPIC_KEY,
        Field.SOURCE,
    )
    values: Values = {
        name: old.local.get(name)
        for name in (*kept, Field.SCOPE_KIND, Field.SCOPE_KEY, Field.AUDIENCE)
    }
    return patched(
        values,
        {Field.KIND: "decision", Field.STATUS: "accepted"} if old.collection == "decisions" else {},
    )
