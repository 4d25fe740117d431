"""Migrations of facts and entities."""

import re
from collections import Counter, defaultdict

from lore_notion.migrations.draft import Draft
from lore_notion.migrations.registry import migration
from lore_notion.model import labels
from lore_notion.model.derived import derived_values, natural_key
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id
from lore_notion.model.keys import decode_prose, entity_key, fold, subject_key
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.vault.bookkeeping import is_bookkeeping
from lore_notion.vault.entities import aliases_of
from lore_notion.vault.facts import confidence_score, holds
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import MEMORY_LIKE

_WORD = re.compile(r"\w+")
_SHORTEST_WORD = 4
_ENTITY_LINK = {Field.SUBJECT: Field.SUBJECT_ENTITY, Field.OBJECT: Field.OBJECT_ENTITY}


@migration(50)
def dedup_keys(draft: Draft) -> None:
    """Fill in and correct the DedupKey and SubjectKey of facts."""
    for fact in draft.rows("fact"):
        draft.change(fact, derived_values(fact))


@migration(60)
def merge(draft: Draft) -> None:
    """With --dedup-keys: of equal live facts, keep one and end the rest today."""
    groups: dict[tuple[str | None, bool], list[Row]] = defaultdict(list)
    for fact in filter(holds, draft.rows("fact")):
        # A fact that looks unscoped may be in a project that this token cannot see.
        apart = bool(draft.project_scope.project and fact.members(Field.PROJECT))
        groups[natural_key(fact), apart].append(fact)
    for group in (group for (key, _), group in groups.items() if key and len(group) > 1):
        kept = max(group, key=lambda fact: fact.text(Field.REVIEW_BY))  # of equals, the oldest
        everywhere = not all(fact.members(Field.PROJECT) for fact in group)
        projects = dict.fromkeys(p for fact in (kept, *group) for p in fact.members(Field.PROJECT))
        source = next(filter(None, (fact.members(Field.SOURCE) for fact in (kept, *group))), None)
        # No project that saw one of them may lose the fact.
        if draft.change(
            kept, {Field.PROJECT: [] if everywhere else list(projects), Field.SOURCE: source}
        ):
            ended: Values = dict.fromkeys(
                (Field.VALID_UNTIL, Field.INVALIDATED_AT), draft.session.today
            )
            for fact in (fact for fact in group if fact is not kept):
                draft.change(fact, ended)
                draft.kept_instead[fact.id] = kept.id


@migration(70)
def backfill_fact_sources(draft: Draft) -> None:
    """Give a fact with no source the latest memory whose title names its subject or object."""
    orphans = [f for f in draft.rows("fact") if holds(f) and not f.members(Field.SOURCE)]
    by_word: dict[str, list[tuple[str, Row]]] = defaultdict(list)
    for row in sorted(_seen_with(draft, orphans), key=lambda row: row.edited_at, reverse=True):
        words = _WORD.findall(subject_key(row.title))
        unfit = is_host(row.local) or row.get(Field.STATUS) == "rejected" or draft.has_expired(row)
        for word in () if unfit or is_bookkeeping(row) else set(words):
            by_word[word].append((f" {' '.join(words)} ", row))

    def source_for(fact: Row, name: str) -> Row | None:
        words, ours = _WORD.findall(subject_key(name)), set(fact.members(Field.PROJECT))
        if len(" ".join(words)) < _SHORTEST_WORD and len(words) < 2:
            return None
        for title, row in min((by_word.get(word, []) for word in words), key=len):
            theirs = row.members(Field.PROJECT)
            if f" {' '.join(words)} " in title and (not ours or not theirs or ours & set(theirs)):
                return row
        return None

    for fact in orphans:
        if found := source_for(fact, fact.title) or source_for(fact, fact.text(Field.OBJECT)):
            draft.change(fact, {Field.SOURCE: [found.id]})
        else:
            draft.skip(fact, "no memory's title names its subject or its object")


def _seen_with(draft: Draft, facts: list[Row]) -> list[Row]:
    """The memories that share a project with any of these facts. No project is every project."""
    if not all(fact.members(Field.PROJECT) for fact in facts):
        return draft.everywhere("memory")
    ids, rows = {p for fact in facts for p in fact.members(Field.PROJECT)}, draft.session.cache.rows
    keys = (rows.keys_of_projects(name, ids, unscoped=True) for name in MEMORY_LIKE if ids)
    return draft.among(
        rows.each_at(rows.oldest_first([k for each in keys for k in each])), "memory"
    )


@migration(80)
def fix_fact_encoding(draft: Draft) -> None:
    """Decode HTML entities in the subjects and objects of facts."""
    for fact in draft.rows("fact"):
        patch: Values = {
            Field.SUBJECT: decode_prose(fact.title),
            Field.OBJECT: decode_prose(fact.text(Field.OBJECT)),
        }
        decoded = fact.patched(patch)
        if decoded.local == fact.local:
            continue
        key = natural_key(decoded)
        if key and any(other.id != fact.id for other in draft.with_natural_key(key)):
            draft.skip(fact, "a live fact says the same; --dedup-keys --merge joins the two")
        else:
            draft.change(fact, patch | derived_values(decoded))


@migration(110)
def build_entities(draft: Draft) -> None:
    """Make an entity for each subject and object of a live fact, and link the facts to them."""
    sources = draft.session.cache.state.binding().sources
    if sources and "entities" not in sources:
        raise InvalidInput(
            "The vault has no Entities database.", hint="Run `lore vault ensure-entities`."
        )
    uses: dict[str, list[tuple[Row, Field]]] = defaultdict(list)
    for fact in draft.rows("fact"):
        for side in (
            (Field.SUBJECT, Field.OBJECT) if holds(fact) and not is_host(fact.local) else ()
        ):
            if not fact.members(_ENTITY_LINK[side]) and not as_id(fact.text(side)):
                uses[fold(fact.text(side))].append((fact, side))
    names = {labels.named(fact.text(side)) for places in uses.values() for fact, side in places}
    stored = draft.session.cache.listings.find(Filter(["entities"], labels=names))
    known = draft.among(sorted(stored, key=lambda row: (row.created_at, row.key)), "entity")
    by_alias: dict[str, set[str]] = defaultdict(set)
    for entity in known:
        for alias in aliases_of(entity):
            by_alias[entity_key(alias)].add(entity.id)
    ids = by_alias | {entity_key(entity.title): {entity.id} for entity in reversed(known)}
    for key, places in uses.items():
        if key and key not in ids:
            spellings = {fact.text(side).strip() for fact, side in places}
            name, *aliases = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
            projects = dict.fromkeys(p for fact, _ in places for p in fact.members(Field.PROJECT))
            listed = ", ".join(alias for alias in aliases if "," not in alias)
            ids[key] = {
                draft.create(
                    "entities",
                    {Field.NAME: name, Field.ALIASES: listed, Field.PROJECT: [*projects]},
                ).id
            }
        for fact, side in places if len(ids.get(key, ())) == 1 else ():
            draft.change(fact, {_ENTITY_LINK[side]: [*ids[key]]})


def orphan_rate(draft: Draft) -> float:
    """The share of subjects that have just one live fact."""
    counts = Counter(
        next(iter(fact.members(Field.SUBJECT_ENTITY)), subject_key(fact.title))
        for fact in filter(holds, draft.rows("fact"))
    )
    return sum(count == 1 for count in counts.values()) / max(1, len(counts))


@migration(150)
def build_fact_confidence_scores(draft: Draft) -> None:
    """Give facts that have no Confidence Score one, from their confidence and their age."""
    for fact in draft.rows("fact"):
        if Field.CONFIDENCE_SCORE not in fact.local:
            score = round(confidence_score(fact, draft.session.today), 4)
            referenced = fact.text(Field.LAST_REFERENCED_AT) or fact.created_at[:10]
            draft.change(
                fact, {Field.CONFIDENCE_SCORE: score, Field.LAST_REFERENCED_AT: referenced}
            )


@migration(160)
def backfill_fact_observed_at(draft: Draft) -> None:
    """Fill in when facts were observed, and when they were invalidated."""
    for fact in draft.rows("fact"):
        usual = {
            Field.OBSERVED_AT: fact.created_at[:10],
            Field.INVALIDATED_AT: fact.get(Field.VALID_UNTIL),
        }
        draft.change(fact, {name: day for name, day in usual.items() if name not in fact.local})
