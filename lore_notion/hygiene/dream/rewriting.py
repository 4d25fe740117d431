"""Changes that a model writes. A rewrite may not add a number, a name or an identifier."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from lore_notion.document.compare import plain_words
from lore_notion.document.display import display_each, displayed, displayed_start
from lore_notion.document.read import parse
from lore_notion.document.stored import typed_blocks
from lore_notion.document.tree import LIST_ITEMS, Block, Blocks, TooDeep, Type, walk
from lore_notion.document.write import write
from lore_notion.hygiene.debt.rows import is_activity_log
from lore_notion.hygiene.dream.context import MONTH_S, Change, DreamContext, steps_to
from lore_notion.migrations.synopses import lacks_synopsis
from lore_notion.model import cells
from lore_notion.model.bodies import current_start, current_text
from lore_notion.model.derived import SCOPE_FIELDS
from lore_notion.model.dream import FOREVER_S
from lore_notion.model.fields import Field
from lore_notion.model.filter import SEEN_BY_ALL
from lore_notion.model.plan import Step
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.text import one_line, printable, utf16_length
from lore_notion.model.unsupported_claims import unsupported_claims
from lore_notion.model.values import patched
from lore_notion.store.ordering import derived_id
from lore_notion.vault.topics import all_topics

LONG_BODY = 4_000

_LONGEST_INPUT = 24_000
_SHORTEST_STATE = 40
_MOST_QUESTIONS = 3  # of each kind, in one run
_TWO_SUBJECTS = re.compile(r" (?:and|or|&) ")
_PLACEHOLDER = re.compile(r"\W*(?:to-?do|tb[ad]|n/?a|none|placeholder|description)?\W*", re.I)
_PROSE = LIST_ITEMS | {Type.PARAGRAPH, Type.HEADING, Type.QUOTE, Type.DIVIDER}
_INHERITED = (
    Field.KIND,
    Field.PROJECT,
    Field.TOPIC,
    Field.TAGS,
    Field.CATEGORY,
    Field.SOURCE,
    Field.STATUS,
    Field.AUTHOR,
    Field.AGENT,
)
_SPLIT = (
    "If this team memory covers two separate subjects, list in `moved` the numbers of the "
    "paragraphs on the second, and title each part in the memory's own words. If not, list none."
)
_CONDENSE = (
    f"Condense this team memory to under {LONG_BODY} characters of Markdown. `current` is what "
    "holds today, with every constraint. `history` is how that came about, briefly. Add nothing. "
    "Copy each passage in `keep` exactly, on lines of its own and in that order."
)
_DESCRIBE = "In one sentence, say what this topic's memories are about. Use their own words."
_WRITE_SYNOPSIS = (
    "Write this team memory's synopsis in at most {} characters: one lasting fact, decision or "
    "constraint, and when it matters. Do not narrate, and add nothing."
)


class Split(BaseModel):
    moved: list[int]
    kept_title: str = ""
    moved_title: str = ""


class Condensed(BaseModel):
    current: Annotated[str, StringConstraints(min_length=1)]
    history: str = ""


class Sentence(BaseModel):
    text: Annotated[str, StringConstraints(min_length=1)]


def is_long(row: Row) -> bool:
    """Measured on the displayed text, so tags and the URLs of uploads do not count."""
    return len(row.body) > LONG_BODY and len(displayed_start(row.body, 6 * LONG_BODY)) > LONG_BODY


def splits(context: DreamContext) -> Iterator[Change]:
    def may_have_two_subjects(row: Row) -> bool:
        hinted = is_long(row) or _TWO_SUBJECTS.search(f"{row.title} {_synopsis(row)}")
        return bool(hinted) and _is_free_text(row) and len(parse(row.body)) > 1

    longest_first = context.ranked(may_have_two_subjects, lambda row: -len(row.body))
    for row in _rows_to_try(
        context, "split", (r for r in longest_first if not r.get(Field.PINNED))
    ):
        if any(note.kind == "split" and note.is_change for note in context.notes):
            return
        blocks = parse(row.body)
        parts = dict(enumerate(display_each(blocks), 1))
        given = {"title": row.title, "paragraphs": parts}
        if not (reply := context.ask("split", [row], _SPLIT, given, Split)):
            continue
        moved, titles = set(reply.moved), [one_line(reply.kept_title), one_line(reply.moved_title)]
        if not (moved and moved < parts.keys() and all(0 < len(title) <= 200 for title in titles)):
            context.postpone("split", [row], FOREVER_S)
        elif _check_rewrite(context, "split", row, "\n".join(titles), _source(row)):
            kept, gone = (
                write(tuple(b for number, b in enumerate(blocks, 1) if (number in moved) is goes))
                for goes in (False, True)
            )
            if any(blocks[number - 1].holds_fixed for number in moved):
                context.skip("split", [row], "a sub-page or a file would have to move", FOREVER_S)
                continue
            inherited = cells.copied(row.local, (*_INHERITED, *SCOPE_FIELDS, Field.REVIEW_BY))
            values = patched(inherited, {Field.TITLE: titles[1], BODY: gone})
            made = Step(derived_id("split", row.id, gone), "memories", titles[1], values)
            (cut,) = steps_to(row, {Field.TITLE: titles[0], BODY: kept})
            steps = [made, replace(cut, merged_into=made.row_id)]
            why = f'It covers two subjects, and one moves to "{titles[1]}" word for word.'
            yield Change(
                "split", [row], why, steps, is_content=True, merged_into={row.id: made.row_id}
            )


def condensations(context: DreamContext) -> Iterator[Change]:
    long = context.ranked(
        lambda row: is_long(row) and _is_free_text(row), lambda row: -len(row.body)
    )
    for row in _rows_to_try(context, "condense", long):
        blocks, text = parse(row.body), displayed(row.body)
        shown = zip(blocks, display_each(blocks), strict=True)
        kept = [(block, passage) for block, passage in shown if not _is_prose(block)]
        given = {"title": row.title, "text": text, "keep": [each for _, each in kept if each]}
        if not (reply := context.ask("condense", [row], _CONDENSE, given, Condensed)):
            continue
        history = f"\n\n## History\n\n{reply.history.strip()}" if reply.history.strip() else ""
        body = f"## Current state\n\n{reply.current.strip()}{history}"
        if len(body) > LONG_BODY or len(reply.current) < _SHORTEST_STATE:
            context.skip("condense", [row], "the rewrite is too long or too short", MONTH_S)
        elif (condensed := _with_kept(body, kept)) is None:
            context.skip("condense", [row], "the rewrite changes code, a table or media", MONTH_S)
        elif _check_rewrite(context, "condense", row, body, _source(row)):
            why = f"Its text had {len(text):,} characters, and now has {len(body):,}."
            steps = steps_to(row, {BODY: write(condensed)})
            yield Change("condense", [row], why, steps, is_content=True)


def descriptions(context: DreamContext) -> Iterator[Change]:
    filed: dict[str, list[int]] = {}
    for row in (r for r in context.rows() if r.text(Field.SCOPE_KIND) in ("", *SEEN_BY_ALL)):
        for topic_id in row.members(Field.TOPIC):
            filed.setdefault(topic_id, []).append(row.key)
    bare = (
        topic
        for topic in all_topics(context.session)
        if len(filed.get(topic.id, ())) > 1 and context.project_scope.covers(topic)
        if _PLACEHOLDER.fullmatch(topic.text(Field.DESCRIPTION).removeprefix(topic.title))
    )
    for topic in _rows_to_try(context, "describe", bare):
        latest = context.cache.rows.each_at(filed[topic.id][-30:])
        listed = [one_line(f"{row.title}. {_synopsis(row)}", 300) for row in latest]
        given = {"topic": topic.title, "memories": listed}
        if reply := context.ask("describe", [topic], _DESCRIBE, given, Sentence):
            text = one_line(reply.text, 300)
            if _check_rewrite(context, "describe", topic, text, "\n".join([topic.title, *listed])):
                steps = steps_to(topic, {Field.DESCRIPTION: text})
                yield Change("describe", [topic], "It had no real description.", steps, True)


def synopses(context: DreamContext) -> Iterator[Change]:
    cap = context.session.settings.memory.synopsis_max_chars
    weak = context.ranked(
        lambda row: len(row.body) > cap and _synopsis_problem(row),
        lambda row: (lacks_synopsis(row), -context.cache.usage.of_row(row.key)[0]),
    )
    for row in _rows_to_try(context, "synopsis", weak):
        given = {"title": row.title, "text": current_start(row.body, _LONGEST_INPUT)}
        if not (
            reply := context.ask("synopsis", [row], _WRITE_SYNOPSIS.format(cap), given, Sentence)
        ):
            continue
        text = one_line(reply.text)
        if (
            utf16_length(text) > cap
            or is_activity_log(text)
            or plain_words(text) == plain_words(row.title)
        ):
            context.skip("synopsis", [row], "the new synopsis is too long, or no better", MONTH_S)
        elif _check_rewrite(context, "synopsis", row, text, _source(row)):
            yield Change(
                "synopsis",
                [row],
                _synopsis_problem(row),
                steps_to(row, {Field.SYNOPSIS: text}),
                True,
            )


def _rows_to_try(context: DreamContext, kind: str, rows: Iterable[Row]) -> Iterator[Row]:
    return islice(
        (row for row in rows if context.has_model and context.may_try(kind, row)), _MOST_QUESTIONS
    )


def _check_rewrite(context: DreamContext, kind: str, row: Row, rewrite: str, source: str) -> bool:
    if not rewrite.strip() or printable(rewrite) != rewrite:
        context.skip(kind, [row], "the rewrite is blank, or not plain text", MONTH_S)
    elif new := unsupported_claims(rewrite, source, context.names):
        context.skip(kind, [row], f"the rewrite brings in {one_line(', '.join(new), 120)}", MONTH_S)
    else:
        return True
    return False


def _is_free_text(row: Row) -> bool:
    """False for rows with a form that other tools read, such as decisions and revision chains."""
    plain = row.collection == "memories" and row.kind not in ("state", "procedure")
    return plain and len(row.body) <= _LONGEST_INPUT and current_text(row.body) == row.body


def _is_prose(block: Block) -> bool:
    """Whether a model may reword it: it holds no code block, table, container or mention."""
    return all(
        part.type in _PROSE and "toggle" not in part.attrs and not any(s.tag for s in part.text)
        for part in walk([block])
    )


def _with_kept(rewrite: str, kept: Sequence[tuple[Block, str]]) -> Blocks | None:
    """The rewrite with each kept block in place of its passage. None if one is changed or added."""
    prose: list[str] = []
    for _, passage in kept:
        found = re.search(rf"^{re.escape(passage)}$" if passage else "^", rewrite, re.MULTILINE)
        if not found:
            return None
        prose.append(rewrite[: found.start()])
        rewrite = rewrite[found.end() :]
    try:
        first, *later = between = [typed_blocks(text) for text in (*prose, rewrite)]
    except TooDeep:
        return None
    if not all(_is_prose(block) for blocks in between for block in blocks):
        return None
    pairs = zip(kept, later, strict=True)
    return (*first, *(each for (block, _), after in pairs for each in (block, *after)))


def _synopsis_problem(row: Row) -> str:
    if lacks_synopsis(row):
        return "It had no synopsis."
    if plain_words(_synopsis(row)) == plain_words(row.title):
        return "Its synopsis repeated its title."
    return "Its synopsis narrated what was done." if is_activity_log(_synopsis(row), 1) else ""


def _synopsis(row: Row) -> str:
    return "" if lacks_synopsis(row) else row.text(Field.SYNOPSIS)


def _source(row: Row) -> str:
    return "\n".join([row.title, _synopsis(row), row.text(Field.KEYWORDS), displayed(row.body)])
