"""Topics. Names that differ only in case, plurals or punctuation are the same topic."""

import re
import unicodedata
from collections.abc import Sequence

from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.keys import decode_entities, decode_prose
from lore_notion.model.labels import task_words
from lore_notion.model.row import Row
from lore_notion.model.similarity import jaccard, trigrams
from lore_notion.vault.known_as import is_known_as
from lore_notion.vault.session import Session

_TOO_ALIKE = 0.85
_WORD = re.compile(r"[^\W_]+(?:\+\+|#(?!\w))?")  # C, C++ and C# are three
_NOT_PLURALS = frozenset({"https", "news", "rails", "windows", "teams"})
_ENDINGS = (
    (re.compile(r"(?<=..)ies?$"), "y"),
    (re.compile(r"([sxz]|[cs]h)es?$"), r"\1"),
    (re.compile(r"(?<![su])s$"), ""),
)


def all_topics(session: Session, project_ids: Sequence[str] | None = None) -> list[Row]:
    rows = session.cache.listings.find(Filter(["topics"], project_ids))
    return sorted(rows, key=lambda row: (row.base is None, row.created_at, row.id))


def topics_named(session: Session, name: str) -> list[str]:
    """The ids of every spelling of a topic, for reading."""
    topics, key = all_topics(session), spelling_key(name)
    if found := [topic.id for topic in topics if spelling_key(topic.title) == key]:
        return found
    if found := [topic.id for topic in topics if is_known_as(topic, name)]:
        return found
    raise unknown("topic", name, [topic.title for topic in topics])


def topic_to_write(
    session: Session, name: str, project_ids: Sequence[str], *, force_new: bool, may_create: bool
) -> Row | None:
    name, topics = " ".join(decode_prose(name).split()), all_topics(session)
    nearby = [
        topic
        for topic in topics
        if not topic.members(Field.PROJECT) or set(topic.members(Field.PROJECT)) & set(project_ids)
    ]
    # Classic fails on two topics of one name, so an exact match wins even when forced.
    found = [topic for topic in topics if task_words(topic.title) == task_words(name)]
    found = found or [
        topic
        for topic in nearby
        if not force_new and spelling_key(topic.title) == spelling_key(name)
    ]
    found = found or [topic for topic in nearby if not force_new and is_known_as(topic, name)]
    if found:
        gained = [*found[0].members(Field.PROJECT), *project_ids]
        return (
            session.writer.update(found[0].id, {Field.PROJECT: gained}) if may_create else found[0]
        )
    if not (project_ids and may_create):
        why = "a new topic needs a project" if may_create else "a new topic would reach Notion"
        session.warn(f'The topic "{name}" was left out: {why}.')
        return None
    for topic in () if force_new else nearby:
        if jaccard(trigrams(topic.title), trigrams(name)) >= _TOO_ALIKE:
            raise InvalidInput(
                f'The topic "{name}" is much like "{topic.title}".',
                hint="Use that one, or pass forceNewTopic (--force-new-topic).",
            )
    return session.writer.create("topics", {Field.NAME: name, Field.PROJECT: list(project_ids)})


def spelling_key(name: str) -> str:
    """What names that differ only in case, punctuation, `&` or plurals have in common."""
    text = unicodedata.normalize("NFC", decode_entities(name)).lower().replace("&", " and ")
    return " ".join(map(_stem, _WORD.findall(text))) or name


def _stem(word: str) -> str:
    """One stem for a noun and its plural. Classic's stemmer tells Service from Services."""
    if len(word) < 4 or word in _NOT_PLURALS:
        return word
    for ending, stem in _ENDINGS:
        if (shorter := ending.sub(stem, word)) != word:
            return shorter
    return word
