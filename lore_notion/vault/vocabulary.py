"""The tags and predicates that a write may use: the profile's, and those the vault has already."""

from collections.abc import Sequence

from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.fields import Field
from lore_notion.settings.profiles import profile_of
from lore_notion.vault.session import Session

RESERVED_PREDICATES = ("mentions", "decided_by", "supersedes_decision", "informs")
RETIRED_PREDICATES = ("needs_action", "waiting_on", "blocked_by")
_ALWAYS = ("is_a", "has_a", "related_to")


def checked_tags(session: Session, tags: Sequence[str], held: Sequence[str] = ()) -> list[str]:
    known = {tag.lower(): tag for tag in (*_options(session, "memory", Field.TAGS), *held)}
    for tag in tags if known else ():
        if tag.strip().lower() not in known:
            raise unknown(
                "tag", tag, known.values(), all_of_them=True, otherwise="Free words go in keywords."
            )
    return [known.get(tag.strip().lower(), tag) for tag in tags]


def checked_predicate(session: Session, predicate: str) -> str:
    word = "_".join(predicate.lower().split())
    if word in RESERVED_PREDICATES:
        raise InvalidInput(
            f'Lore writes "{word}" facts itself.', hint="Save the memory or decision behind it."
        )
    if word in RETIRED_PREDICATES:
        raise InvalidInput(f'"{word}" is work to track, not a fact.', hint="Create a task.")
    options = (*_ALWAYS, *_options(session, "fact", Field.PREDICATE))
    known = {
        "_".join(option.lower().split()): option
        for option in options
        if option not in (*RESERVED_PREDICATES, *RETIRED_PREDICATES)
    }
    if word not in known:
        raise unknown("predicate", predicate, known.values(), all_of_them=True)
    return known[word]


def checked_entity_kind(session: Session, kind: str) -> str:
    known = {option.lower(): option for option in _options(session, "entity", Field.KIND)}
    if known and kind.lower() not in known:
        raise unknown("entity kind", kind, known.values(), all_of_them=True)
    return known.get(kind.lower(), kind)


def options_in_vault(session: Session, record: str, field: str) -> list[str]:
    return [
        column.values.get(option, option)
        for source in session.cache.state.binding().sources.values()
        if source.record.name == record
        for column in source.by_field.get(field, ())
        for option in column.options
    ]


def _options(session: Session, record: str, field: str) -> list[str]:
    in_vault, profile = options_in_vault(session, record, field), profile_of(session.settings)
    if profile is None:
        named = session.settings.profile
        session.warn(f"Lore does not know the profile {named}, so the vault's own options apply.")
        return in_vault
    # A team's own profile is the whole list, so the vault's other options are not added.
    return [*profile.options[record, field], *([] if profile.path else in_vault)]
