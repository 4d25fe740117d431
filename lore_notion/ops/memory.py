"""Writing memories."""

from dataclasses import dataclass

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.keys import state_key
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import (
    AN_ID,
    ANOTHER_ID,
    AuthorInput,
    MemoryIdInput,
    MetadataInput,
    PlacementInput,
    Writes,
    passed_values,
)
from lore_notion.ops.json_types import BriefJson, MemoryJson, PlacementJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.render_text import title_and_id
from lore_notion.vault import citations, memories, revisions
from lore_notion.vault import compare as verdicts
from lore_notion.vault.curation import awaits_review, curated, refuse_retiring
from lore_notion.vault.mentions import record_mentions
from lore_notion.vault.proposed_edits import show_change
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.succession import check_supersession, supersede

_WRITABLE_SOURCES = [source for source in inputs.SOURCES if source != "agent_diary"]
_SAVE_HEADLINES = {
    "created": "Saved memory: {name}",
    "revised": "Saved revision {revisions} of memory: {name}",
    "unchanged": "Unchanged, because its last revision says the same: {name}",
    "reinforced": "Reinforced the memory that says the same, now seen {seen} times: {name}",
    "updated": "Updated the digest: {name}",
}


class MemoryResult(Result, BriefJson):
    """The memory after a write."""

    url: str | None
    memory: MemoryJson


@dataclass(frozen=True, kw_only=True)
class SaveInput(MetadataInput, PlacementInput, AuthorInput):
    title: str = p.text("Short and specific.", required=True, cli=p.POSITIONAL)
    content: str = p.text("The body, in Markdown.", required=True, from_file=True)
    kind: str | None = p.text("Default: note.", choices=inputs.KINDS)
    status: str | None = p.text("Default: informational.", choices=inputs.STATUSES)
    source: str | None = p.text("Where it came from.", choices=_WRITABLE_SOURCES)
    category: str | None = p.text("How to apply it.", choices=inputs.CATEGORIES)
    review_by: str | None = p.day("When to review it.")
    decided_at: str | None = p.day("When it was decided.")
    expires_at: str | None = p.day("The last day to recall it.")
    expires_on: str | None = p.text("pr-closed:owner/repo#1 or task-closed:<id>.", longest=200)
    topic_key: str | None = p.text("Like runbook/deploy. A later save adds a revision.")
    subject: str | None = p.text("With replace: keeps one current state for this subject.")
    replace: bool = p.flag("Replace the subject's state.")
    cites: list[str] | None = inputs.cites()


class SaveResult(MemoryResult, PlacementJson):
    outcome: memories.Outcome
    nearest: list[BriefJson]  # similar memories, if this one is new


@operation(
    "memory save",
    writes=True,
    example={"title": "Billing allows 100 requests a minute", "content": "Back off on a 429."},
)
def save(session: Session, given: SaveInput) -> Answer[SaveResult]:
    """Save what is worth knowing next week.

    If a memory in the same scope has the same words, that one is reinforced instead. A memory
    that is only similar to others is saved, and the answer lists them.
    """
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        values = inputs.metadata_values(session, given, expires_at=given.expires_at)
        values |= inputs.author_values(session, given) | _kind_and_topic_key(given)
        default_source = "conversation" if session.caller.over_mcp else "manual"
        values |= passed_values(
            {
                Field.TITLE: given.title,
                BODY: given.content,
                Field.STATUS: given.status,
                Field.SOURCE: given.source or default_source,
                Field.CATEGORY: given.category,
                Field.REVIEW_BY: given.review_by,
                Field.DECIDED_AT: given.decided_at,
                Field.EXPIRES_ON: inputs.checked_expiry_event(session, given.expires_on),
            }
        )
        values |= citations.cited_values(session, given.cites, values)
        saved = memories.save(session, values | inputs.placement_values(session, given, values))
    row = saved.row
    similar = memories.nearest(session, row) if saved.outcome == "created" else []
    headline = _SAVE_HEADLINES[saved.outcome].format(
        name=title_and_id(row),
        revisions=row.get(Field.REVISION_COUNT),
        seen=row.get(Field.SEEN_COUNT),
    )
    if similar:
        headline += "\nSimilar memories follow. If one says the same, reinforce it and archive "
        headline += "this; if one disagrees, compare or supersede it."
    data: SaveResult = {
        **_memory_result(session, row),
        **render_json.placement_json(session, row),
        "outcome": saved.outcome,
        "nearest": [render_json.brief_json(other) for other in similar],
    }
    text = "\n".join(render_text.memory_line(session, other) for other in similar)
    return Answer(headline, data, text)


def _kind_and_topic_key(given: SaveInput) -> Values:
    if given.subject is not None or given.replace or given.kind == "state":
        if (
            not (given.subject and given.replace)
            or given.topic_key
            or given.kind not in (None, "state")
        ):
            raise InvalidInput(
                "A state is saved with both subject and replace, and no other kind or topic key.",
                hint='For example subject "auth" and replace true (--subject auth --replace).',
            )
        return {Field.KIND: "state", Field.TOPIC_KEY: state_key(given.subject)}
    if given.kind in ("task", "procedure"):
        command = "`lore tasks create`" if given.kind == "task" else "`lore procedures propose`"
        raise InvalidInput(f"A {given.kind} is not saved as a memory.", hint=f"Use {command}.")
    kind = given.kind or "note"
    return {
        Field.KIND: kind,
        Field.TOPIC_KEY: given.topic_key and revisions.checked_key(given.topic_key, kind),
    }


@dataclass(frozen=True, kw_only=True)
class UpdateInput(MetadataInput, PlacementInput):
    memory_id: str = inputs.row_id("The memory's id or link.")
    title: str | None = p.text("Short and specific.")
    content: str | None = p.text("Replaces the whole body.", from_file=True)
    kind: str | None = p.text("Its kind.", choices=[k for k in inputs.KINDS if k != "task"])
    status: str | None = p.text("Its status.", choices=inputs.STATUSES)
    category: str | None = p.text("How to apply it.", choices=inputs.CATEGORIES, clears=True)
    review_by: str | None = p.day("When to review it.", clears=True)
    decided_at: str | None = p.day("When it was decided.", clears=True)
    expires_at: str | None = p.day("The last day to recall it.", clears=True)
    expires_on: str | None = p.text("The event that expires it.", longest=200, clears=True)
    supersedes_ids: list[str] | None = p.texts("Sets the Supersedes links.", cli="--supersedes")
    affects_ids: list[str] | None = p.texts("Sets the Affects links.", cli="--affects")
    alternatives: str | None = p.text("What else was considered.", longest=2_000)
    consequences: str | None = p.text("What follows from it.", longest=2_000)
    topic_key: str | None = p.text("Its new topic key.")
    author: str | None = p.text("Who is responsible for it.", mcp=False)
    cites: list[str] | None = inputs.cites()


@operation("memory update", writes=True, example={"memoryId": AN_ID, "expiresAt": "2027-06-30"})
def update(session: Session, given: UpdateInput) -> Answer[MemoryResult]:
    """Change only what is passed. An empty value clears a date or a text."""
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        row = session.require(given.memory_id, *MEMORY_LIKE)
        patch = inputs.metadata_values(session, given, row, given.expires_at)
        patch |= passed_values(
            {
                Field.TITLE: given.title,
                BODY: given.content,
                Field.KIND: given.kind,
                Field.STATUS: given.status,
                Field.CATEGORY: given.category,
                Field.REVIEW_BY: given.review_by,
                Field.DECIDED_AT: given.decided_at,
                Field.EXPIRES_ON: inputs.checked_expiry_event(session, given.expires_on),
                Field.SUPERSEDES: _link_ids(session, row, Field.SUPERSEDES, given.supersedes_ids),
                Field.AFFECTS: _link_ids(session, row, Field.AFFECTS, given.affects_ids),
                Field.ALTERNATIVES: given.alternatives,
                Field.CONSEQUENCES: given.consequences,
                Field.TOPIC_KEY: given.topic_key,
                Field.AUTHOR: given.author,
            }
        )
        patch |= citations.cited_values(session, given.cites, patch, row)
        patch |= inputs.placement_values(session, given, patch, row)
        if not (patch or session.warnings):
            raise inputs.nothing_to_change()
        written = memories.update(session, row, patch)
    done = "Updated memory" if written.key == row.key else "Proposed an edit"
    return Answer(f"{done}: {title_and_id(written)}", _memory_result(session, written))


def _link_ids(
    session: Session, row: Row, field: Field, references: list[str] | None
) -> list[str] | None:
    """The checked ids for one of the row's link fields, or None if none were passed."""
    if references is None:
        return None
    targets = [session.require(reference, *MEMORY_LIKE) for reference in references]
    for target in targets:
        if field is Field.SUPERSEDES and target.id not in row.members(field):
            check_supersession(session, row, target)
            if row.get(Field.STATUS) != "proposed":
                refuse_retiring(session, target)
    return [target.id for target in targets]


@operation("memory archive", writes=True, example={"memoryId": AN_ID})
def archive(session: Session, given: MemoryIdInput) -> Answer[MemoryResult]:
    """Move a memory to the trash. `lore restore` brings it back."""
    with session.writing():
        row = session.require(given.memory_id, *MEMORY_LIKE, archived=True)
        row = memories.archive(session, row)
    return Answer(f"Archived memory: {title_and_id(row)}", _memory_result(session, row))


@operation("memory reinforce", writes=True, example={"memoryId": AN_ID})
def reinforce(session: Session, given: MemoryIdInput) -> Answer[MemoryResult]:
    """Record that the same thing was learnt again."""
    with session.writing():
        row = memories.reinforce(session, session.require(given.memory_id, "memories", "decisions"))
    headline = f"Reinforced, now seen {row.get(Field.SEEN_COUNT)} times: {title_and_id(row)}"
    return Answer(headline, _memory_result(session, row))


@operation("memory verify", writes=True, example={"memoryId": AN_ID})
def verify(session: Session, given: MemoryIdInput) -> Answer[MemoryResult]:
    """Confirm that a memory is still true, which resets its stalenessDays and citations."""
    with session.writing():
        row = session.require(given.memory_id, *MEMORY_LIKE)
        patch = {Field.VERIFIED_AT: session.today, **citations.renewed(session, row)}
        row = session.writer.update(row.id, patch)
    return Answer(f"Verified today: {title_and_id(row)}", _memory_result(session, row))


@dataclass(frozen=True, kw_only=True)
class SupersedeInput(MemoryIdInput, AuthorInput, Writes):
    new_memory_id: str | None = p.text("The memory that replaces it.", cli="--by")
    content: str | None = p.text("The body of a new memory that replaces it.", from_file=True)
    title: str | None = p.text("Default: the old title.")
    synopsis: str | None = p.text("One line, shown in listings.")


class SupersedeResult(MemoryResult):
    """The new memory."""

    superseded: BriefJson


@operation(
    "memory supersede", writes=True, example={"memoryId": AN_ID, "content": "It is 60 seconds now."}
)
def supersede_memory(session: Session, given: SupersedeInput) -> Answer[SupersedeResult]:
    """Replace a memory with another, or with new content. The old one is kept but not recalled."""
    has_content = bool((given.content or "").strip())
    if (given.new_memory_id is not None) == has_content:
        raise InvalidInput(
            "Give either newMemoryId (--by) or content.",
            hint="Name the memory that replaces it, or give the text of a new one.",
        )
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        old = session.require(given.memory_id, "memories", "decisions")
        if given.new_memory_id:
            new = session.require(given.new_memory_id, "memories", "decisions")
        else:
            passed = passed_values(
                {Field.TITLE: given.title, BODY: given.content, Field.SYNOPSIS: given.synopsis}
            )
            values = memories.inherited(old) | passed | inputs.author_values(session, given)
            values |= citations.cited_values(session, None, passed)
            new = session.writer.create("memories", curated(session, values))
            record_mentions(session, new)
        if awaits_review(session, new):
            check_supersession(session, new, old)
            links: Values = {Field.SUPERSEDES: [*new.members(Field.SUPERSEDES), old.id]}
            show_change(session, session.writer.update(new.id, links))
            headline = f"Proposed {title_and_id(new)}. "
            headline += f"Once approved, it supersedes {title_and_id(old)}"
        else:
            refuse_retiring(session, old)
            supersede(session, new, old)
            headline = f"Superseded {title_and_id(old)} with {title_and_id(new)}"
    data: SupersedeResult = {
        **_memory_result(session, session.store.require(new.id)),
        "superseded": render_json.brief_json(old),
    }
    return Answer(headline, data)


@dataclass(frozen=True, kw_only=True)
class CompareInput(Writes):
    memory_id_a: str = inputs.row_id("The first memory's id or link.")
    memory_id_b: str = inputs.row_id("The second memory's id or link.")
    verdict: str = p.text(
        "How they relate.", required=True, choices=(*verdicts.DIRECTED, *verdicts.UNDIRECTED)
    )
    reason: str = p.text("Why.", required=True, longest=200)
    affected_memory_id: str | None = p.text("The one that is wrong or replaced.", cli="--affected")
    judge_confidence: float | None = p.number("From 0 to 1.", between=(0, 1))
    prompt_version: str = p.text("Of the prompt that gave the verdict.", "1", longest=40)


class CompareResult(Result):
    memoryIdA: str
    memoryIdB: str
    verdict: str
    recorded: bool  # False if this was already the pair's latest verdict


@operation(
    "memory compare",
    writes=True,
    example={
        "memoryIdA": AN_ID,
        "memoryIdB": ANOTHER_ID,
        "verdict": "related",
        "reason": "Same API",
    },
)
def compare(session: Session, given: CompareInput) -> Answer[CompareResult]:
    """Record how two memories relate. conflicts_with and supersedes need the affected one."""
    with session.writing():
        one = session.require(given.memory_id_a, "memories", "decisions")
        other = session.require(given.memory_id_b, "memories", "decisions")
        affected = None
        if given.affected_memory_id:
            affected = session.require(given.affected_memory_id, "memories", "decisions")
        verdict = verdicts.Verdict(
            given.verdict,
            given.reason.strip(),
            affected,
            given.judge_confidence,
            given.prompt_version,
        )
        recorded = verdicts.compare(session, one, other, verdict)
    data: CompareResult = {
        "memoryIdA": one.id,
        "memoryIdB": other.id,
        "verdict": given.verdict,
        "recorded": recorded,
    }
    verb = "Recorded" if recorded else "Already recorded"
    return Answer(f"{verb} {given.verdict}: {title_and_id(one)} and {title_and_id(other)}", data)


def _memory_result(session: Session, row: Row) -> MemoryResult:
    memory = render_json.memory_json(session, row)
    return {"id": row.id, "title": row.title, "url": render_json.url_of(row), "memory": memory}
