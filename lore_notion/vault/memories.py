"""Saving and changing memories: a new row, a revision of one, or a repeat that reinforces it."""

from dataclasses import dataclass
from typing import Literal

from lore_notion.document.compare import plain_words
from lore_notion.model import labels
from lore_notion.model.bodies import current_start, current_text, rekey_block, repeats
from lore_notion.model.derived import SCOPE_FIELDS, natural_key
from lore_notion.model.errors import InvalidInput
from lore_notion.model.filter import Filter
from lore_notion.model.registry import ARCHIVED, BODY, KIND, collection_of
from lore_notion.model.row import Row
from lore_notion.model.similarity import jaccard
from lore_notion.model.values import Values, difference, patched
from lore_notion.model.words import query_terms
from lore_notion.vault import revisions
from lore_notion.vault.curation import curated
from lore_notion.vault.mentions import record_mentions
from lore_notion.vault.pins import is_read_only, refuse_read_only
from lore_notion.vault.projects import Project, project_set
from lore_notion.vault.rescoping import follow_scope
from lore_notion.vault.session import Session
from lore_notion.vault.succession import replacing
from lore_notion.vault.visibility import INACTIVE, recallable

Outcome = Literal["created", "revised", "unchanged", "reinforced", "updated"]

_NEAREST = 3
_NEAR_WORDS = 0.3
_NEAR_COSINE = 0.7
_NAMING = frozenset({"Title", "Keywords", "Synopsis"})


@dataclass(frozen=True, slots=True)
class Saved:
    row: Row
    outcome: Outcome


def save(session: Session, values: Values) -> Saved:
    values = patched({}, values)
    if held := revisions.chain_for(session, values):
        revised = revisions.revise(session, held, values)
        saved = Saved(revised, "revised" if revised.body != held.body else "unchanged")
    elif values.get("Source") == "digest" and (held := _same_digest(session, values)):
        saved = Saved(session.writer.update(held.id, values), "updated")
    elif "Topic Key" not in values and (held := _same_memory(session, values)):
        saved = Saved(reinforce(session, held, values), "reinforced")
    else:
        saved = Saved(session.writer.create("memories", curated(session, values)), "created")
    record_mentions(session, saved.row)
    _advise(session, saved.row)
    return saved


def reinforce(session: Session, row: Row, repeat: Values | None = None) -> Row:
    """Count one more sighting. Tags and keywords that a repeat brings are kept too."""
    patch: Values = {"Seen Count": int(row.get("Seen Count")) + 1}
    if repeat and not is_read_only(row):
        patch["Tags"] = [*row.members("Tags"), *repeat.get("Tags", ())]
        keywords = f"{row.text('Keywords')} {repeat.get('Keywords', '')}".split()
        patch["Keywords"] = " ".join(dict.fromkeys(keywords))
        gaps = ("Topic", "Synopsis", "Category", "Review By", "Expires On")
        patch |= {name: repeat[name] for name in gaps if name in repeat and name not in row.local}
    return session.writer.update(row.id, patch)


def update(session: Session, row: Row, patch: Values) -> Row:
    refuse_read_only(row)
    changes = difference(row.local, patched(row.local, patch))
    if changes.get(KIND) == row.get(KIND):  # an empty cell reads as a note already
        del changes[KIND]
    _refuse(row, patch, changes)
    if "Topic Key" in changes:
        revisions.check_rekey(session, row, changes)
    updated = session.writer.update(row.id, curated(session, changes, row))
    if "Topic Key" in changes:
        block = rekey_block(session.today, row.text("Topic Key"), changes["Topic Key"])
        updated = session.writer.append(row.id, block)
    if changes.keys() & set(SCOPE_FIELDS):
        follow_scope(session, updated)
    if changes.keys() & _NAMING and updated.collection == "memories":
        record_mentions(session, updated)
    _advise(session, updated)
    if row.get("Status") == "superseded" and "Status" in changes:
        for later in replacing(session.cache, row):
            session.warn(f'"{later.title}" ({later.id}) still supersedes it.')
    return updated


def archive(session: Session, row: Row) -> Row:
    if session.caller.over_mcp:
        refuse_read_only(row)
    return session.writer.update(row.id, {ARCHIVED: True})


def nearest(session: Session, row: Row) -> list[Row]:
    """Memories that are like this one. Likeness cannot tell a paraphrase from a contradiction."""
    if not session.settings.features.near_duplicate_probe:
        return []
    projects = list(filter(None, map(session.cache.rows.get, row.members("Project"))))
    wanted = recallable(session, Project("", projects) if projects else None)
    text, searcher = gist(row), session.searcher
    # Loading the model would cost a write more than the write itself.
    (hits,) = searcher.rank(text, wanted, [(wanted, 3 * _NEAREST)], meaning=searcher.is_warm)
    searcher.notes.clear()

    def near(other: Row) -> float:
        pairs = ((text, gist(other)), (row.title, other.title))
        return max(jaccard(stems(ours), stems(theirs)) for ours, theirs in pairs)

    alike = [h.row for h in hits if near(h.row) >= _NEAR_WORDS or (h.cosine or 0) >= _NEAR_COSINE]
    return [other for other in alike if other.key != row.key][:_NEAREST]


def gist(row: Row) -> str:
    return f"{row.title}\n{current_start(row.body, 600)}"


def stems(text: str) -> set[str]:
    return {term[:5] for term in query_terms(text)}


def _titled(session: Session, values: Values) -> list[Row]:
    collection = collection_of("memories", values.get(KIND))
    found = session.cache.listings.find(
        Filter([collection], labels=[labels.titled(values["Title"])])
    )
    return sorted(found, key=lambda row: (row.created_at, row.key))


def _same_digest(session: Session, values: Values) -> Row | None:
    key = natural_key(Row("", "memories", values))
    return next(iter(session.cache.rows.with_natural_key(key or "")), None)


def _same_memory(session: Session, values: Values) -> Row | None:
    new = Row("", "memories", values)
    projects = project_set(session, new.members("Project"))
    for row in _titled(session, values):
        alike = (
            plain_words(row.title) == plain_words(new.title)
            and all(row.get(name) == new.get(name) for name in (KIND, *SCOPE_FIELDS))
            and row.get("Status") not in set(INACTIVE) - {"proposed"}
            and project_set(session, row.members("Project")) == projects
        )
        if alike and repeats(current_text(row.body), new.body):
            return row
    return None


def _refuse(row: Row, patch: Values, changes: Values) -> None:
    kind = row.get(KIND)
    if "Topic Key" in patch and KIND in patch:
        raise InvalidInput("topicKey and kind cannot change together.", hint="Make two updates.")
    if kind == "procedure" and changes.get("Status") == "deprecated":
        raise InvalidInput(
            "An update cannot deprecate a procedure.", hint="Use its deprecate action."
        )
    if kind == "procedure" and row.get("Status") == "proposed" and "Status" in changes:
        raise InvalidInput("A proposed procedure needs a review.", hint="Approve or reject it.")
    if kind == "state" and changes.keys() & {BODY, "Project", KIND, "Topic Key"}:
        raise InvalidInput(
            f"The {row.label} is a state, so its text, project, kind and key stay as they are.",
            hint="Save again with its subject and replace, which adds a revision.",
        )
    if changes.get(KIND) in ("state", "procedure") or (KIND in changes and kind == "task"):
        raise InvalidInput(
            f"The {row.label} cannot become a {changes[KIND]}.", hint="Make a new one of that kind."
        )


def _advise(session: Session, row: Row) -> None:
    if row.get(KIND) == "operational" and not (row.get("Expires At") or row.get("Expires On")):
        session.warn("An operational memory should expire: give it expiresAt or expiresOn.")
    if advisory := revisions.promotion_advisory(row):
        session.warn(advisory)


def inherited(old: Row) -> Values:
    """What a memory's replacement starts from: its place, scope and kind, but not its history."""
    if old.get(KIND) == "procedure":
        raise InvalidInput(
            "A procedure is replaced by a proposal.", hint="Use `lore procedures propose`."
        )
    kept = ("Title", KIND, "Project", "Topic", "Tags", "Category", "Topic Key", "Source")
    values = {name: old.local.get(name) for name in (*kept, "Scope Kind", "Scope Key", "Audience")}
    return patched(
        values, {KIND: "decision", "Status": "accepted"} if old.collection == "decisions" else {}
    )
