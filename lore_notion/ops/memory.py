"""Writing memories."""

from dataclasses import dataclass
from typing import Any

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.keys import state_key
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, ANOTHER_ID, Attributed, Described, Placed, Writes, cells
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault import compare as verdicts
from lore_notion.vault import memories, revisions
from lore_notion.vault.curation import awaits_review, curated
from lore_notion.vault.mentions import record_mentions
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.succession import check_supersession, supersede

_WRITTEN_SOURCES = [source for source in inputs.SOURCES if source != "agent_diary"]
_HEADLINES = {
    "created": "Saved memory: {name}",
    "revised": "Saved revision {revisions} of memory: {name}",
    "unchanged": "Unchanged, as its last revision says the same: {name}",
    "reinforced": "Reinforced the memory that says the same, now seen {seen} times: {name}",
    "updated": "Updated the digest: {name}",
}


@dataclass(frozen=True, kw_only=True)
class Save(Described, Placed, Attributed):
    title: str = p.text("Short and specific.", required=True, cli=p.POSITIONAL)
    content: str = p.text("The body, in Markdown.", required=True, from_file=True)
    kind: str | None = p.text("Default: note.", choices=inputs.KINDS)
    status: str | None = p.text("Default: informational.", choices=inputs.STATUSES)
    source: str | None = p.text("Where it came from.", choices=_WRITTEN_SOURCES)
    category: str | None = p.text("How to apply it.", choices=inputs.CATEGORIES)
    review_by: str | None = p.day("When to look at it again.")
    decided_at: str | None = p.day("When it was decided.")
    expires_at: str | None = p.day("Its last day in recall.")
    expires_on: str | None = p.text("pr-closed:owner/repo#1 or task-closed:<id>.", longest=200)
    topic_key: str | None = p.text("Like runbook/deploy. A later save adds a revision.")
    subject: str | None = p.text("With replace: keeps one current state for this subject.")
    replace: bool = p.flag("See subject.")


@operation(
    "memory save",
    writes=True,
    example={"title": "Billing allows 100 requests a minute", "content": "Back off on a 429."},
)
def save(session: Session, given: Save) -> Answer[Any]:
    """Save what is worth knowing next week.

    The same words in the same scope reinforce the memory that is held. Anything merely similar is
    saved, and the answer names the nearest memories.
    """
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        values = inputs.described(session, given, expires_at=given.expires_at)
        values |= inputs.attributed(session, given) | _kind_and_key(given)
        values |= cells(
            Title=given.title,
            body=given.content,
            Status=given.status,
            Source=given.source or ("conversation" if session.caller.over_mcp else "manual"),
            Category=given.category,
            Review_By=given.review_by,
            Decided_At=given.decided_at,
            Expires_On=inputs.expiry_marker(session, given.expires_on),
        )
        saved = memories.save(session, values | inputs.placed(session, given, values))
    row = saved.row
    near = memories.nearest(session, row) if saved.outcome == "created" else []
    counts = {"revisions": row.get(Field.REVISION_COUNT), "seen": row.get(Field.SEEN_COUNT)}
    headline = _HEADLINES[saved.outcome].format(name=render_text.named(row), **counts)
    if near:
        headline += "\nSimilar memories follow. If one says the same, reinforce it and archive "
        headline += "this; if one disagrees, compare or supersede it."
    data = _written(session, row) | render_json.place_json(session, row)
    data |= {"outcome": saved.outcome, "nearest": [render_json.brief_json(other) for other in near]}
    return Answer(
        headline, data, "\n".join(render_text.memory_line(session, other) for other in near)
    )


def _kind_and_key(given: Save) -> Values:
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
        action = "`lore tasks create`" if given.kind == "task" else "`lore procedures propose`"
        raise InvalidInput(f"A {given.kind} is not saved as a memory.", hint=f"Use {action}.")
    kind = given.kind or "note"
    return {
        Field.KIND: kind,
        Field.TOPIC_KEY: given.topic_key and revisions.checked_key(given.topic_key, kind),
    }


@dataclass(frozen=True, kw_only=True)
class Update(Described, Placed):
    memory_id: str = inputs.row_id("The memory's id or link.")
    title: str | None = p.text("Short and specific.")
    content: str | None = p.text("Replaces the whole body.", from_file=True)
    kind: str | None = p.text("Its kind.", choices=[k for k in inputs.KINDS if k != "task"])
    status: str | None = p.text("Its status.", choices=inputs.STATUSES)
    category: str | None = p.text("How to apply it.", choices=inputs.CATEGORIES, clears=True)
    review_by: str | None = p.day("When to look at it again.", clears=True)
    decided_at: str | None = p.day("When it was decided.", clears=True)
    expires_at: str | None = p.day("Its last day in recall.", clears=True)
    expires_on: str | None = p.text("The event that ends it.", longest=200, clears=True)
    supersedes_ids: list[str] | None = p.texts("Sets the Supersedes links.", cli="--supersedes")
    affects_ids: list[str] | None = p.texts("Sets the Affects links.", cli="--affects")
    alternatives: str | None = p.text("What else was considered.", longest=2_000)
    consequences: str | None = p.text("What follows from it.", longest=2_000)
    topic_key: str | None = p.text("Re-keys it.")
    author: str | None = p.text("Who answers for it.", mcp=False)


@operation("memory update", writes=True, example={"memoryId": AN_ID, "expiresAt": "2027-06-30"})
def update(session: Session, given: Update) -> Answer[Any]:
    """Change only what is passed. An empty value clears a date or a text."""
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        row = session.require(given.memory_id, *MEMORY_LIKE)
        patch = inputs.described(session, given, row, given.expires_at) | cells(
            Title=given.title,
            body=given.content,
            Kind=given.kind,
            Status=given.status,
            Category=given.category,
            Review_By=given.review_by,
            Decided_At=given.decided_at,
            Expires_On=inputs.expiry_marker(session, given.expires_on),
            Supersedes=_ids(session, given.supersedes_ids, row, superseded=True),
            Affects=_ids(session, given.affects_ids, row, superseded=False),
            Alternatives=given.alternatives,
            Consequences=given.consequences,
            Topic_Key=given.topic_key,
            Author=given.author,
        )
        patch |= inputs.placed(session, given, patch, row)
        if not (patch or session.warnings):
            raise InvalidInput("There is nothing to change.", hint="Pass at least one field.")
        row = memories.update(session, row, patch)
    return Answer(f"Updated memory: {render_text.named(row)}", _written(session, row))


def _ids(
    session: Session, given: list[str] | None, row: Row, *, superseded: bool
) -> list[str] | None:
    targets = [session.require(reference, *MEMORY_LIKE) for reference in given or ()]
    for target in targets if superseded else ():
        if target.id not in row.members(Field.SUPERSEDES):
            check_supersession(session, row, target)
    return given and [target.id for target in targets]


@dataclass(frozen=True, kw_only=True)
class One:
    memory_id: str = inputs.row_id("The memory's id or link.")


@operation("memory archive", writes=True, example={"memoryId": AN_ID})
def archive(session: Session, given: One) -> Answer[Any]:
    """Move a memory to the trash. `lore restore` brings it back."""
    with session.writing():
        row = memories.archive(
            session, session.require(given.memory_id, *MEMORY_LIKE, archived=True)
        )
    return Answer(f"Archived memory: {render_text.named(row)}", _written(session, row))


@operation("memory reinforce", writes=True, example={"memoryId": AN_ID})
def reinforce(session: Session, given: One) -> Answer[Any]:
    """Record that the same thing was learnt again."""
    with session.writing():
        row = memories.reinforce(session, session.require(given.memory_id, "memories", "decisions"))
    headline = f"Reinforced, now seen {row.get(Field.SEEN_COUNT)} times: {render_text.named(row)}"
    return Answer(headline, _written(session, row))


@operation("memory verify", writes=True, example={"memoryId": AN_ID})
def verify(session: Session, given: One) -> Answer[Any]:
    """Confirm that a memory still holds, which resets its stalenessDays."""
    with session.writing():
        row = session.require(given.memory_id, *MEMORY_LIKE)
        row = session.writer.update(row.id, {Field.VERIFIED_AT: session.today})
    return Answer(f"Verified today: {render_text.named(row)}", _written(session, row))


@dataclass(frozen=True, kw_only=True)
class Supersede(One, Attributed, Writes):
    new_memory_id: str | None = p.text("The memory that replaces it.", cli="--by")
    content: str | None = p.text("Or the text of a new one.", from_file=True)
    title: str | None = p.text("Default: the old title.")
    synopsis: str | None = p.text("One line, shown in listings.")


@operation(
    "memory supersede", writes=True, example={"memoryId": AN_ID, "content": "It is 60 seconds now."}
)
def supersede_memory(session: Session, given: Supersede) -> Answer[Any]:
    """Replace a memory with another, or with content. The old one leaves recall, and is kept."""
    if (given.new_memory_id is None) == (not (given.content or "").strip()):
        raise InvalidInput("Give either newMemoryId (--by) or content.", hint="One replaces it.")
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        old = session.require(given.memory_id, "memories", "decisions")
        if given.new_memory_id:
            new = session.require(given.new_memory_id, "memories", "decisions")
        else:
            said = cells(Title=given.title, body=given.content, Synopsis=given.synopsis)
            values = memories.inherited(old) | said | inputs.attributed(session, given)
            new = session.writer.create("memories", curated(session, values))
            record_mentions(session, new)
        if awaits_review(new):
            check_supersession(session, new, old)
            session.writer.update(
                new.id, {Field.SUPERSEDES: [*new.members(Field.SUPERSEDES), old.id]}
            )
            proposal, replaced = render_text.named(new), render_text.named(old)
            headline = f"Proposed {proposal}. Once approved, it supersedes {replaced}"
        else:
            supersede(session, new, old)
            headline = f"Superseded {render_text.named(old)} with {render_text.named(new)}"
    data = _written(session, session.store.require(new.id))
    return Answer(headline, data | {"superseded": render_json.brief_json(old)})


@dataclass(frozen=True, kw_only=True)
class Compare(Writes):
    memory_id_a: str = inputs.row_id("One memory.")
    memory_id_b: str = inputs.row_id("The other.")
    verdict: str = p.text(
        "How they relate.", required=True, choices=(*verdicts.DIRECTED, *verdicts.UNDIRECTED)
    )
    reason: str = p.text("Why.", required=True, longest=200)
    affected_memory_id: str | None = p.text("The loser, for a directed verdict.", cli="--affected")
    judge_confidence: float | None = p.number("From 0 to 1.", between=(0, 1))
    prompt_version: str = p.text("Of the judge's prompt.", "1", longest=40)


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
def compare(session: Session, given: Compare) -> Answer[Any]:
    """Record a verdict on a pair. conflicts_with and supersedes are directed."""
    with session.writing():
        one, other, loser = (
            session.require(reference, "memories", "decisions") if reference else None
            for reference in (given.memory_id_a, given.memory_id_b, given.affected_memory_id)
        )
        assert one and other
        verdict = verdicts.Verdict(
            given.verdict, given.reason.strip(), loser, given.judge_confidence, given.prompt_version
        )
        fresh = verdicts.compare(session, one, other, verdict)
    said = "Recorded" if fresh else "Already recorded"
    data = {"memoryIdA": one.id, "memoryIdB": other.id, "verdict": given.verdict, "recorded": fresh}
    return Answer(
        f"{said} {given.verdict}: {render_text.named(one)} and {render_text.named(other)}", data
    )


def _written(session: Session, row: Row) -> render_json.Json:
    memory = render_json.memory_json(session, row)
    return {"id": row.id, "title": row.title, "url": render_json.url_of(row), "memory": memory}
