"""Keywords: trimming long lists, and adding one where a real query missed."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

from pydantic import BaseModel

from lore_notion.document.display import displayed_start
from lore_notion.hygiene.dream.context import MONTH_S, Change, DreamContext, steps_to
from lore_notion.model.bodies import current_start
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.time import MINUTE_S
from lore_notion.model.unsupported_claims import is_identifier
from lore_notion.model.words import STOP_WORDS, query_terms
from lore_notion.vault.topics import spelling_key

MOST_KEYWORDS = 30

_REPHRASED_WITHIN_S = 5 * MINUTE_S
_MISSES_ASKED = 4
_PICK = (
    "Somebody searched for `missed`, did not get this memory, and found it with `retried`. If both "
    "were looking for it, give the one word of `missed` that best names it. Otherwise give null."
)


class Pick(BaseModel):
    keyword: str | None = None


keyword_key = lru_cache(maxsize=20_000)(spelling_key)


def keywords_of(row: Row) -> list[str]:
    return row.text(Field.KEYWORDS).split()


def keyword_counts(context: DreamContext) -> Counter[str]:
    return Counter(
        key for row in context.rows() for key in dict.fromkeys(map(keyword_key, keywords_of(row)))
    )


def trims(context: DreamContext) -> Iterator[Change]:
    # A procedure's keywords are its activation conditions.
    long = (
        r for r in context.rows() if len(keywords_of(r)) > MOST_KEYWORDS and r.kind != "procedure"
    )
    shared = cache(lambda: keyword_counts(context))
    asked = {spelling_key(term) for query in context.queries for term in query_terms(query.query)}
    for row in long:
        held, kept = keywords_of(row), _kept(row, shared(), asked)
        if len(kept) < len(held) and context.may_try("trim", row, reads_body=False):
            why = f"It has {len(held)} keywords, and {len(kept)} are kept."
            gone = f"Removed: {' '.join(word for word in held if word not in kept) or 'repeats'}"
            yield Change(
                "trim", [row], why, steps_to(row, {Field.KEYWORDS: " ".join(kept)}), False, [gone]
            )


def _kept(row: Row, shared: Counter[str], asked: set[str]) -> list[str]:
    """Every identifier; then words that are searched for, that the text lacks, that are rare."""
    held = list(dict.fromkeys(keywords_of(row)))
    identifiers = set(filter(is_identifier, held))
    plain = {spelling_key(word): word for word in reversed(held) if word not in identifiers}
    text = displayed_start(row.body, 50_000)
    in_text = set(spelling_key(f"{row.title} {row.text(Field.SYNOPSIS)} {text}").split())
    ranked = sorted(
        (key for key in plain if key not in STOP_WORDS),
        key=lambda key: (key not in asked, key in in_text, shared[key], held.index(plain[key])),
    )
    chosen = {plain[key] for key in ranked[: max(0, MOST_KEYWORDS - len(identifiers))]}
    return [word for word in held if word in identifiers or word in chosen]


def additions(context: DreamContext) -> Iterator[Change]:
    """A query that was soon asked again in other words has probably missed."""
    asked = 0
    for retried, missed in pairwise(context.queries):
        row = context.cache.rows.at(retried.row_keys[0]) if retried.row_keys else None
        soon = retried.session == missed.session and retried.at - missed.at <= _REPHRASED_WITHIN_S
        if not (row and soon and context.includes(row)) or row.key in missed.row_keys:
            continue
        if asked >= _MISSES_ASKED or not context.has_model:
            return
        if len(keywords_of(row)) >= MOST_KEYWORDS or not context.may_try("keyword", row):
            continue
        asked += 1
        given = {"missed": missed.query, "retried": retried.query, "title": row.title}
        reply = context.ask(
            "keyword", [row], _PICK, given | {"text": current_start(row.body, 2_000)}, Pick
        )
        word = (reply.keyword or "").strip().lower() if reply else ""
        typed = {each.lower(): each for each in missed.query.split()}.get(word, word)
        if word in query_terms(missed.query) and not is_identifier(typed):
            steps = steps_to(
                row, {Field.KEYWORDS: " ".join(dict.fromkeys([*keywords_of(row), word]))}
            )
            why = f'The query "{missed.query}" missed it.'
            yield Change("keyword", [row], why, steps, is_content=False, must_find=missed)
        elif reply:
            context.postpone("keyword", [row], MONTH_S)
