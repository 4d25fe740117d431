"""What a model rewrites. None of it may bring in a number, a name or an identifier."""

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
from lore_notion.hygiene.debt.rows import narrates
from lore_notion.hygiene.dream.context import A_WHILE_S, FOR_GOOD_S, Change, Night, steps_to
from lore_notion.migrations.synopses import lacks_synopsis
from lore_notion.model import cells
from lore_notion.model.bodies import current_start, current_text
from lore_notion.model.derived import SCOPE_FIELDS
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
_ASKED = 3  # of each kind, in a night
_TWO_SUBJECTS = re.compile(r" (?:and|or|&) ")
_PLACEHOLDER = re.compile(r"\W*(?:to-?do|tb[ad]|n/?a|none|placeholder|description)?\W*", re.I)
_PROSE = LIST_ITEMS | {Type.PARAGRAPH, Type.HEADING, Type.QUOTE, Type.DIVIDER}
_INHERITED = (
    Field.KIND,
    "Project",
    "Topic",
    "Tags",
    "Category",
    "Source",
    "Status",
    "Author",
    "Agent",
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
_SHARPEN = (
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
    """By its text: tags and the addresses of uploads do not count."""
    return len(row.body) > LONG_BODY and len(displayed_start(row.body, 6 * LONG_BODY)) > LONG_BODY


def splits(night: Night) -> Iterator[Change]:
    def has_two(row: Row) -> bool:
        hinted = is_long(row) or _TWO_SUBJECTS.search(f"{row.title} {_synopsis(row)}")
        return bool(hinted) and _is_free_text(row) and len(parse(row.body)) > 1

    longest_first = sorted(filter(has_two, night.rows), key=lambda row: -len(row.body))
    for row in _each_open(night, "split", (r for r in longest_first if not r.get("Pinned"))):
        if any(note.kind == "split" and note.is_change for note in night.notes):
            return
        blocks = parse(row.body)
        parts = dict(enumerate(display_each(blocks), 1))
        given = {"title": row.title, "paragraphs": parts}
        if not (said := night.ask("split", [row], _SPLIT, given, Split)):
            continue
        moved, titles = set(said.moved), [one_line(said.kept_title), one_line(said.moved_title)]
        if not (moved and moved < parts.keys() and all(0 < len(title) <= 200 for title in titles)):
            night.settle("split", [row], FOR_GOOD_S)
        elif _is_faithful(night, "split", row, "\n".join(titles), _source(row)):
            kept, gone = (
                write(tuple(b for number, b in enumerate(blocks, 1) if (number in moved) is goes))
                for goes in (False, True)
            )
            if any(blocks[number - 1].holds_fixed for number in moved):
                night.skip("split", [row], "a sub-page or a file would have to move", FOR_GOOD_S)
                continue
            inherited = cells.copied(row.local, (*_INHERITED, *SCOPE_FIELDS, "Review By"))
            values = patched(inherited, {"Title": titles[1], BODY: gone})
            made = Step(derived_id("split", row.id, gone), "memories", titles[1], values)
            (cut,) = steps_to(row, {"Title": titles[0], BODY: kept})
            steps = [made, replace(cut, merged_into=made.row_id)]
            why = f'It covers two subjects, and one moves to "{titles[1]}" word for word.'
            yield Change("split", [row], why, steps, is_content=True, heirs={row.id: made.row_id})


def condensations(night: Night) -> Iterator[Change]:
    long = (row for row in night.rows if _is_free_text(row) and is_long(row))
    for row in _each_open(night, "condense", sorted(long, key=lambda row: -len(row.body))):
        blocks, text = parse(row.body), displayed(row.body)
        shown = zip(blocks, display_each(blocks), strict=True)
        kept = [(block, passage) for block, passage in shown if not _is_prose(block)]
        given = {"title": row.title, "text": text, "keep": [each for _, each in kept if each]}
        if not (said := night.ask("condense", [row], _CONDENSE, given, Condensed)):
            continue
        history = f"\n\n## History\n\n{said.history.strip()}" * bool(said.history.strip())
        body = f"## Current state\n\n{said.current.strip()}{history}"
        if len(body) > LONG_BODY or len(said.current) < _SHORTEST_STATE:
            night.skip("condense", [row], "the rewrite is too long or too short", A_WHILE_S)
        elif (condensed := _with_kept(body, kept)) is None:
            night.skip("condense", [row], "the rewrite changes code, a table or media", A_WHILE_S)
        elif _is_faithful(night, "condense", row, body, _source(row)):
            why = f"Its text had {len(text):,} characters, and now has {len(body):,}."
            steps = steps_to(row, {BODY: write(condensed)})
            yield Change("condense", [row], why, steps, is_content=True)


def descriptions(night: Night) -> Iterator[Change]:
    filed: dict[str, list[Row]] = {}
    for row in (r for r in night.rows if r.text("Scope Kind") in ("", *SEEN_BY_ALL)):
        for topic_id in row.members("Topic"):
            filed.setdefault(topic_id, []).append(row)
    bare = (
        topic
        for topic in all_topics(night.session)
        if len(filed.get(topic.id, ())) > 1 and night.project_scope.covers(topic)
        if _PLACEHOLDER.fullmatch(topic.text("Description").removeprefix(topic.title))
    )
    for topic in _each_open(night, "describe", bare):
        listed = [one_line(f"{row.title}. {_synopsis(row)}", 300) for row in filed[topic.id][-30:]]
        given = {"topic": topic.title, "memories": listed}
        if said := night.ask("describe", [topic], _DESCRIBE, given, Sentence):
            text = one_line(said.text, 300)
            if _is_faithful(night, "describe", topic, text, "\n".join([topic.title, *listed])):
                steps = steps_to(topic, {"Description": text})
                yield Change("describe", [topic], "It had no real description.", steps, True)


def synopses(night: Night) -> Iterator[Change]:
    cap = night.session.settings.memory.synopsis_max_chars
    weak = [row for row in night.rows if len(row.body) > cap and _weakness(row)]
    weak.sort(key=lambda row: (lacks_synopsis(row), -night.cache.usage.of_row(row.key)[0]))
    for row in _each_open(night, "synopsis", weak):
        given = {"title": row.title, "text": current_start(row.body, _LONGEST_INPUT)}
        if not (said := night.ask("synopsis", [row], _SHARPEN.format(cap), given, Sentence)):
            continue
        text = one_line(said.text)
        if (
            utf16_length(text) > cap
            or narrates(text)
            or plain_words(text) == plain_words(row.title)
        ):
            night.skip("synopsis", [row], "the new synopsis is too long, or no better", A_WHILE_S)
        elif _is_faithful(night, "synopsis", row, text, _source(row)):
            yield Change("synopsis", [row], _weakness(row), steps_to(row, {"Synopsis": text}), True)


def _each_open(night: Night, kind: str, rows: Iterable[Row]) -> Iterator[Row]:
    return islice((row for row in rows if night.has_model and night.is_open(kind, row)), _ASKED)


def _is_faithful(night: Night, kind: str, row: Row, rewrite: str, source: str) -> bool:
    if not rewrite.strip() or printable(rewrite) != rewrite:
        night.skip(kind, [row], "the rewrite is blank, or not plain text", A_WHILE_S)
    elif new := unsupported_claims(rewrite, source, night.names):
        night.skip(kind, [row], f"the rewrite brings in {one_line(', '.join(new), 120)}", A_WHILE_S)
    else:
        return True
    return False


def _is_free_text(row: Row) -> bool:
    """Not a record whose form other tools read, such as a decision or a chain of revisions."""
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


def _weakness(row: Row) -> str:
    if lacks_synopsis(row):
        return "It had no synopsis."
    if plain_words(_synopsis(row)) == plain_words(row.title):
        return "Its synopsis repeated its title."
    return "Its synopsis narrated what was done." * narrates(_synopsis(row), 1)


def _synopsis(row: Row) -> str:
    return "" if lacks_synopsis(row) else row.text("Synopsis")


def _source(row: Row) -> str:
    return "\n".join([row.title, _synopsis(row), row.text("Keywords"), displayed(row.body)])
