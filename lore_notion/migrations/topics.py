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


@migration(170)
def merge_topics(draft: Draft) -> None:
    """Merge the aliases that a file lists into their canonical topics."""
    merger = _Merger(draft)
    for name, aliases in draft.choices.topic_merges.items():
        names = set(map(task_words, aliases)) - {task_words(name)}
        losers = merger.movable([t for t in draft.rows("topic") if task_words(t.title) in names])
        held = [t for t in draft.everywhere("topic") if task_words(t.title) == task_words(name)]
        if losers:
            projects = losers[0].members(Field.PROJECT)
            merger.merge(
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
    merger = _Merger(draft) if alike else None
    for oldest, *others in alike:
        if merger and (losers := merger.movable(others)):
            merger.merge(oldest, losers)
            if all(loser in losers for loser in others):
                draft.change(oldest, {Field.NAME: decode_prose(oldest.title)})
            yield oldest, losers


class _Merger:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._users: dict[str, list[Row]] = defaultdict(list)
        self._topics: dict[str, list[str]] = {}  # each user's, as the merges go on
        for row in draft.everywhere("memory"):
            for topic in row.members(Field.TOPIC):
                self._users[topic].append(row)

    def movable(self, topics: list[Row]) -> list[Row]:
        """A topic can go only if every row that is filed under it can be moved."""
        kept = []
        for topic in topics:
            users = self._users[topic.id]
            if outside := sum(not self._draft.project_scope.covers(row) for row in users):
                self._draft.skip(
                    topic, f"it also holds {count_of(outside, 'row')} of other projects"
                )
            elif any(len(row.members(Field.TOPIC)) > MAX_MEMBERS for row in users):
                self._draft.skip(topic, f"one of its rows has over {MAX_MEMBERS} topics")
            else:
                kept.append(topic)
        return kept

    def merge(self, winner: Row, losers: list[Row]) -> None:
        draft, gone = self._draft, {loser.id for loser in losers}
        group = [winner, *losers]
        if draft.project_scope.covers(winner):
            projects = dict.fromkeys(
                project for topic in group for project in topic.members(Field.PROJECT)
            )
            described = next((topic for topic in group if topic.text(Field.DESCRIPTION)), winner)
            everyones = not all(topic.members(Field.PROJECT) for topic in group)
            description = cells.copied(described.local, [Field.DESCRIPTION])
            draft.change(winner, {Field.PROJECT: [] if everyones else [*projects], **description})
        for loser in losers:
            for row in self._users.pop(loser.id, []):
                topics = self._topics.get(row.id, row.members(Field.TOPIC))
                self._topics[row.id] = [
                    *dict.fromkeys(winner.id if t in gone else t for t in topics)
                ]
                self._users[winner.id].append(row)
                draft.change(row, {Field.TOPIC: self._topics[row.id]})
            draft.archive(loser, TrashGuard.UNLESS_USED)
