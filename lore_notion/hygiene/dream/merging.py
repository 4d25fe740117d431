"""Merges duplicates. Similarity alone is never enough, since contradictions are similar too."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from lore_notion.document.compare import meaning, plain_words, says_the_same
from lore_notion.document.display import displayed
from lore_notion.document.read import parse
from lore_notion.document.write import write
from lore_notion.document.write_inline import escaped
from lore_notion.hygiene.dream.context import Change, DreamContext, steps_to
from lore_notion.hygiene.pairs import candidate_pairs
from lore_notion.migrations.draft import Choices, Draft
from lore_notion.migrations.topics import each_merge
from lore_notion.model import cells
from lore_notion.model.bodies import current_text
from lore_notion.model.change import Action, Cause, Origin
from lore_notion.model.derived import SCOPE_FIELDS
from lore_notion.model.dream import FOREVER_S, State
from lore_notion.model.fields import Field
from lore_notion.model.merge import from_members, members
from lore_notion.model.plan import Step, TrashGuard
from lore_notion.model.registry import ARCHIVED, BODY, EXTRA, Kind
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.time import from_iso, iso
from lore_notion.model.unsupported_claims import may_disagree
from lore_notion.model.values import Values
from lore_notion.vault.compare import notes_of
from lore_notion.vault.projects import Project, project_set
from lore_notion.vault.session import Session
from lore_notion.vault.topics import spelling_key

MERGE = "merge"

_MUST_AGREE = (Field.KIND, *SCOPE_FIELDS, Field.EXPIRES_ON)
_COMBINED = (
    Field.TOPIC,
    Field.TAGS,
    Field.KEYWORDS,
    Field.AFFECTS,
    Field.SUPERSEDES,
    Field.COMPARED_WITH,
)
_FILLED_IF_EMPTY = (
    Field.SYNOPSIS,
    Field.CATEGORY,
    Field.TOPIC_KEY,
    Field.ENTITY,
    Field.AUTHOR,
    Field.AGENT,
    Field.STATUS,
)
_LEAST_SIMILARITY = 0.5
_NEIGHBOURS = 3
_VERDICT_WRITE_S = 300  # a verdict's own write moves a page's edit time
# Columns that Notion fills in itself, and so differ between any two pages.
_AUTOMATIC = ("created_", "last_edited_", "unique_id", "formula", "rollup", "relation", "button")
_PAIRS_JUDGED = 6
_LONGEST_JUDGED = 6_000
_JUDGE = (
    "Two team memories follow. Say `same` only if they make the same claims, so that one could "
    "replace the other; `contradict` if both cannot be true; and otherwise `different`."
)


class Judgement(BaseModel):
    verdict: Literal["same", "contradict", "different"]
    reason: str = ""


def same_worded(context: DreamContext) -> Iterator[Change]:
    for group in _same_worded_groups(context):
        # Compare each row with the first and the few before it, since any one of those may be read-
        # only or only look the same.
        for at, other in enumerate(group):
            for first in dict.fromkeys(
                [0, *range(max(0, at - _NEIGHBOURS), at)][: at + 1] if at else ()
            ):
                if _say_the_same(context, group[first], other):
                    yield from _plan_merge(
                        context, group[first], other, "They have the same words."
                    )


def _same_worded_groups(context: DreamContext) -> Iterator[list[Row]]:
    """Only rows that share a title have their bodies parsed."""
    by_title: dict[int, list[int]] = defaultdict(list)
    for row in filter(_may_merge, context.rows()):
        by_title[hash(plain_words(row.title))].append(row.key)
    for keys in (keys for keys in by_title.values() if len(keys) > 1):
        groups: dict[object, list[int]] = defaultdict(list)
        for row in context.cache.rows.each_at(keys):
            text = plain_words(row.title), hash(meaning(current_text(row.body)))
            groups[text, _merge_group(context.session, row)].append(row.key)
        yield from (
            [*context.cache.rows.each_at(same)] for same in groups.values() if len(same) > 1
        )


def _say_the_same(context: DreamContext, one: Row, other: Row) -> bool:
    synopses = [row.text(Field.SYNOPSIS) for row in (one, other)]
    same_synopsis = plain_words(synopses[0]) == plain_words(synopses[1]) and says_the_same(
        *synopses
    )
    differ = all(synopses) and not same_synopsis and (not one.body or may_disagree(*synopses))
    judged = _verdict(context.session, one, other)[0]
    return (
        says_the_same(current_text(one.body), current_text(other.body))
        and not differ
        and judged in (None, "compatible")
    )


def judged_compatible(context: DreamContext) -> Iterator[Change]:
    for one in filter(_may_merge, context.rows()):
        compared = filter(None, map(context.cache.rows.get, one.members(Field.COMPARED_WITH)))
        for other in (row for row in compared if context.includes(row) and _may_merge(row)):
            verdict, at = _verdict(context.session, one, other)
            both_link = one.id in other.members(Field.COMPARED_WITH)
            if verdict != "compatible" or one is other or (both_link and other.id < one.id):
                continue
            if _merge_group(context.session, one) != _merge_group(context.session, other):
                context.skip(MERGE, [one, other], "they differ in kind, project or scope")
            elif any(_reworded_since(context, row, at) for row in (one, other)) or _edited_apart(
                one, other, at
            ):
                context.skip(MERGE, [one, other], "one was rewritten after the verdict")
            else:
                yield from _plan_merge(context, one, other, "They have the verdict compatible.")


def judged_by_model(context: DreamContext) -> Iterator[Change]:
    def may_judge(row: Row) -> bool:
        return context.includes(row) and _may_merge(row) and len(row.body) <= _LONGEST_JUDGED

    projects = context.project_scope.projects
    project = Project("", projects) if projects else None
    pairs = (
        pair
        for pair in candidate_pairs(context.session, project, least_similarity=_LEAST_SIMILARITY)
        if not pair.is_judged and may_judge(pair.one) and may_judge(pair.other)
        if _merge_group(context.session, pair.one) == _merge_group(context.session, pair.other)
    )
    asked = 0
    for pair in heapq.nlargest(50 * _PAIRS_JUDGED, pairs, key=lambda pair: pair.similarity):
        both = [pair.one, pair.other]
        if asked >= _PAIRS_JUDGED or not context.has_model:
            return
        if not context.may_try(MERGE, *both):
            continue
        asked += 1
        texts = [f"{row.title}\n{displayed(current_text(row.body))}" for row in both]
        if not (reply := context.ask(MERGE, both, _JUDGE, {"memories": texts}, Judgement)):
            continue
        if reply.verdict == "same" and not may_disagree(*texts):
            for change in _plan_merge(
                context, pair.one, pair.other, "The model judged that they say the same."
            ):
                yield replace(
                    change, evidence=[one_line(reply.reason, 300)] if reply.reason else []
                )
            continue
        context.postpone(MERGE, both, FOREVER_S)
        if reply.verdict != "different":
            differ = "They are alike, but differ in a number, a name, a negation or a word."
            why = differ if reply.verdict == "same" else "The model judged that they contradict."
            command = f"`lore memory compare {pair.one.id} {pair.other.id}` records a verdict."
            context.note("look-alikes", State.REPORTED, both, f"{why} {command}")


def duplicate_topics(context: DreamContext) -> Iterator[Change]:
    draft, done = Draft(context.session, context.project_scope, Choices()), 0
    for winner, losers in each_merge(draft, spelling_key):
        steps, done = draft.steps[done:], len(draft.steps)
        if len({topic.text(Field.DESCRIPTION) for topic in (winner, *losers)} - {""}) > 1:
            context.skip("topics", [winner, *losers], "each has a description of its own")
        elif context.may_try("topics", winner, *losers) and not _was_restored(
            context, "topics", winner, losers
        ):
            why = "Their names differ only in case, plurals or punctuation."
            yield Change("topics", [winner, *losers], why, steps, is_content=False)
    for skip in draft.skipped:
        context.skip("topics", [context.session.store.require(skip.row_id)], skip.reason)


def _may_merge(row: Row) -> bool:
    """Decisions, states and procedures are replaced by their own rules, which keep the record."""
    return row.collection == "memories" and row.kind not in ("state", "procedure")


def _merge_group(session: Session, row: Row) -> object:
    projects = frozenset(project_set(session, row.members(Field.PROJECT)))
    return projects, *(row.get(name) for name in _MUST_AGREE)


def _verdict(session: Session, one: Row, other: Row) -> tuple[str | None, str]:
    """The latest verdict on the pair, and when it was given."""
    found = [
        (
            str(note.get("judgedAt", "")),
            note["verdict"] != "compatible",
            number,
            str(note["verdict"]),
        )
        for row, target in ((one, other), (other, one))
        for number, note in enumerate(notes_of(row))
        if "verdict" in note
        and note.get("target") in (target.id, *session.cache.rows.aliases(target.key))
    ]
    return (max(found)[-1], max(found)[0]) if found else (None, "")


def _reworded_since(context: DreamContext, row: Row, moment: str) -> bool:
    return any(
        change.action is Action.UPDATE
        and change.cause.origin is not Origin.SYNC
        and change.cause.run_id not in _dream_run_ids(context)
        and iso(_latest_time_of(change.cause)) > moment
        and not all(_means_the_same(n, change.before.get(n), change.after.get(n)) for n in names)
        for change in context.cache.journal.of_row(row.key)
        if (names := change.after.keys() & {Field.TITLE, BODY})
    )


def _latest_time_of(cause: Cause) -> float:
    """Notion's times are floored, so an edit in the verdict's own minute counts as later."""
    return cause.at + 59 if cause.origin is Origin.NOTION else cause.at


def _means_the_same(name: str, before: str | None, after: str | None) -> bool:
    sense = meaning if name == BODY else plain_words
    return sense(before or "") == sense(after or "")


def _edited_apart(one: Row, other: Row, moment: str) -> bool:
    """Whether an edit since `moment` made them disagree. The local journal may lack it."""
    try:
        judged = from_iso(max(moment, one.created_at, other.created_at))
    except ValueError:
        judged = 0
    edited = max(one.edited_at, other.edited_at) > iso(judged + _VERDICT_WRITE_S)
    return edited and may_disagree(
        *(f"\n{displayed(current_text(row.body))}" for row in (one, other))
    )


def _custom_cells(context: DreamContext, row: Row) -> Values:
    """What it holds in columns that the team has added, which Lore cannot copy."""
    source = context.cache.state.binding().sources.get(row.database)
    names = (
        EXTRA + c.id
        for c in (source.columns if source else ())
        if not c.type.startswith(_AUTOMATIC)
    )
    return {name: row.local[name] for name in names if name in row.local}


def _dream_run_ids(context: DreamContext) -> set[str]:
    return {run.id for run in context.cache.runs.all() if run.kind == "dream"}


def _was_restored(context: DreamContext, kind: str, winner: Row, losers: list[Row]) -> bool:
    """Whether somebody restored one from the trash, perhaps after another machine's Dream."""
    restored = any(row.id in context.remade_ids for row in (winner, *losers)) or any(
        change.cause.origin is not Origin.SYNC and change.before.get(ARCHIVED)
        for row in losers
        for change in context.cache.journal.of_row(row.key)
    )
    if restored:
        context.skip(kind, losers, "it was taken out of the trash, so somebody wants it")
        context.postpone(kind, [winner, *losers], FOREVER_S)
    return restored


def _plan_merge(context: DreamContext, one: Row, other: Row, why: str) -> Iterator[Change]:
    winner, loser = sorted(
        (one, other),
        key=lambda r: (not r.get(Field.PINNED), not r.get(Field.TOPIC_KEY), r.created_at, r.id),
    )
    if not context.may_try(MERGE, winner, loser) or _was_restored(context, MERGE, winner, [loser]):
        return
    if loser.get(Field.TOPIC_KEY) not in (None, winner.get(Field.TOPIC_KEY)):
        context.skip(MERGE, [winner, loser], "each has a topic key of its own")
        return
    if loser.get(Field.PINNED) or current_text(loser.body) != loser.body:
        context.skip(MERGE, [winner, loser], "the duplicate is pinned, or has revisions or reviews")
        return
    if any(block.holds_fixed for block in parse(loser.body)) or any(
        winner.local.get(n) != v for n, v in _custom_cells(context, loser).items()
    ):
        context.skip(
            MERGE, [winner, loser], "the duplicate has pages, files or cells that cannot move"
        )
        return
    steps = [*steps_to(winner, _merged_values(winner, loser)), *_repointed(context, winner, loser)]
    steps += [
        replace(s, trash_guard=TrashGuard.UNLESS_USED, merged_into=winner.id)
        for s in steps_to(loser, {ARCHIVED: True})
    ]
    yield Change(
        MERGE, [winner, loser], why, steps, is_content=True, merged_into={loser.id: winner.id}
    )


def _merged_values(winner: Row, loser: Row) -> Values:
    patch = cells.copied(
        loser.local, (name for name in _FILLED_IF_EMPTY if name not in winner.local)
    )
    for name in _COMBINED:
        field = winner.record.fields[name]
        both = [member for row in (winner, loser) for member in members(field, row.local.get(name))]
        patch[name] = from_members(field, [m for m in both if m not in (winner.id, loser.id)])
        if field.kind is Kind.TEXT:
            patch |= cells.gathered(field, patch[name], [(winner.local, name), (loser.local, name)])
    for name, pick in (
        (Field.REVIEW_BY, min),
        (Field.VERIFIED_AT, max),
        (Field.LAST_REFERENCED_AT, max),
    ):
        day = pick(filter(None, (winner.get(name), loser.get(name))), default=None)
        patch |= cells.copied(loser.local, [name]) if day != winner.get(name) else {}
    patch[Field.SEEN_COUNT] = winner.get(Field.SEEN_COUNT) + loser.get(Field.SEEN_COUNT)
    new_text = not says_the_same(current_text(winner.body), loser.body)
    if new_text or plain_words(winner.title) != plain_words(loser.title):
        also = parse(f"**Also recorded as:** {escaped(one_line(loser.title))}")
        patch[BODY] = write((*parse(winner.body), *also, *(parse(loser.body) if new_text else ())))
    return patch


def _repointed(context: DreamContext, winner: Row, loser: Row) -> Iterator[Step]:
    for row in context.cache.rows.linking_to(loser.id):
        if row.live and row.id not in (winner.id, loser.id):
            patch = {
                name: [*dict.fromkeys(winner.id if t == loser.id else t for t in row.members(name))]
                for name in row.record.links
            }
            yield from steps_to(row, patch)
