"""Migrations of topics."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from lore_notion.migrations.draft import Draft
from lore_notion.migrations.registry import migration
from lore_notion.model import cells
from lore_notion.model.fields import Field
from lore_notion.model.keys import decode_prose
from lore_notion.model.labels import task_words
from lore_notion.model.plan import TrashGuard
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.store.validate import MAX_MEMBERS
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.topics import spelling_key


@migration(10)
def fix_topic_encoding(draft: Draft) -> None:
    """Decode HTML entities in topic names."""
    taken = {topic.title for topic in draft.everywhere("topic")}
    for topic in draft.rows("topic"):
        name = decode_prose(topic.title)
        if name != topic.title and name in taken:
            # Classic fails on two topics of one name.
            draft.skip(topic, f'"{name}" exists already; --merge-duplicate-topics joins the two')
        else:
            draft.change(topic, {Field.NAME: name})
            taken.add(name)


@migration(20)
def merge_duplicate_topics(draft: Draft) -> None:
    """Merge topics of the same name into the oldest."""
    _merge_by(draft, lambda name: decode_prose(name).strip())


@migration(120)
def merge_similar_topics(draft: Draft) -> None:
    """Merge topics whose names differ only in case, plurals or punctuation."""
    _merge_by(draft, spelling_key)


@migration(170, takes="path")
def merge_topics(draft: Draft) -> None:
    """Merge the aliases that a file lists into their canonical topics."""
    for name, aliases in draft.choices.topic_merges.items():
        names = set(map(task_words, aliases)) - {task_words(name)}
        losers = _movable(draft, [t for t in draft.rows("topic") if task_words(t.title) in names])
        held = [t for t in draft.everywhere("topic") if task_words(t.title) == task_words(name)]
        if losers:
            projects = losers[0].members(Field.PROJECT)
            _merge(
                draft,
                held[0]
                if held
                else draft.create("topics", {Field.NAME: name, Field.PROJECT: projects}),
                losers,
            )


def _merge_by(draft: Draft, key: Callable[[str], str]) -> None:
    for _ in each_merge(draft, key):
        pass


def each_merge(draft: Draft, key: Callable[[str], str]) -> Iterator[tuple[Row, list[Row]]]:
    """Plans one group of topics with the same key, then yields its winner and its losers."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for topic in draft.rows("topic"):
        groups[key(topic.title)].append(topic)
    alike = [group for name, group in groups.items() if name and len(group) > 1]
    for oldest, *others in alike:
        if losers := _movable(draft, others):
            _merge(draft, oldest, losers)
            if all(loser in losers for loser in others):
                draft.change(oldest, {Field.NAME: decode_prose(oldest.title)})
            yield oldest, losers


def _movable(draft: Draft, topics: list[Row]) -> list[Row]:
    """A topic can go only if every row that is filed under it can be moved."""
    kept = []
    for topic in topics:
        users = draft.linking_to(topic.id, Field.TOPIC)
        if outside := sum(not draft.covers(row) for row in users):
            draft.skip(topic, f"it also holds {count_of(outside, 'row')} of other projects")
        elif any(map(is_read_only, users)):
            draft.skip(topic, "it holds a read-only pin")
        elif any(len(row.members(Field.TOPIC)) > MAX_MEMBERS for row in users):
            draft.skip(topic, f"one of its rows has over {MAX_MEMBERS} topics")
        else:
            kept.append(topic)
    return kept


def _merge(draft: Draft, winner: Row, losers: list[Row]) -> None:
    gone = {loser.id for loser in losers}
    group = [winner, *losers]
    if draft.covers(winner):
        projects = dict.fromkeys(
            project for topic in group for project in topic.members(Field.PROJECT)
        )
        described = next((topic for topic in group if topic.text(Field.DESCRIPTION)), winner)
        everyones = not all(topic.members(Field.PROJECT) for topic in group)
        description = cells.copied(described.local, [Field.DESCRIPTION])
        draft.change(winner, {Field.PROJECT: [] if everyones else [*projects], **description})
    for loser in losers:
        for row in draft.linking_to(loser.id, Field.TOPIC):
            topics = (winner.id if t in gone else t for t in row.members(Field.TOPIC))
            draft.change(row, {Field.TOPIC: [*dict.fromkeys(topics)]})
        draft.archive(loser, TrashGuard.UNLESS_USED)
