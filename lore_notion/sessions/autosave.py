"""Saves what a session has learnt since its last save, once, and without repeating the vault."""

import hashlib
from dataclasses import replace

from lore_notion.cache.transcripts import Transcripts
from lore_notion.document.compare import plain_words
from lore_notion.document.display import displayed
from lore_notion.llm.model import LanguageModel
from lore_notion.model.bodies import current_text, repeats
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY, RECORDS
from lore_notion.model.reviews import RETIRED
from lore_notion.model.row import Row
from lore_notion.model.similarity import jaccard
from lore_notion.model.synopsis import extracted
from lore_notion.model.text import one_line
from lore_notion.model.time import utc_date
from lore_notion.model.transcript import Chat
from lore_notion.model.values import Values, patched
from lore_notion.recall.relevance import stems
from lore_notion.sessions import extracting
from lore_notion.sessions.extracting import Extraction, Item
from lore_notion.store.ordering import derived_id
from lore_notion.vault import memories
from lore_notion.vault.citations import cited_values
from lore_notion.vault.mentions import record_mentions
from lore_notion.vault.projects import project_in_view, projects_to_write
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import visible

LEARNING = "autosave_learning"

_FIRST_SAVE_PROMPTS = 2
_CANDIDATES = 20
_SAME_WORDS_ALONE = 0.5
_SAME_MEANING, _WITH_WORDS = 0.75, 0.2


def is_due(session: Session, chat: Chat, *, is_last: bool) -> bool:
    interval = session.settings.hooks.save_interval
    needed = interval if chat.saved_prompts else min(interval, _FIRST_SAVE_PROMPTS)
    return chat.prompts - chat.saved_prompts >= (1 if is_last else needed)


def autosave(session: Session, store: Transcripts, chat: Chat, model: LanguageModel | None) -> None:
    settings, runs = session.settings, session.cache.runs
    # The vault and the session store cannot commit together. A run's id says which turns it began
    # at, so if the vault has that run, the save succeeded and only its bookmark was lost.
    while (turns := store.own_turns(chat.id, chat.saved_turn)) and runs.get(
        _run_id(chat, turns[0].at)
    ):
        chat.saved_turn = max(chat.saving_turn, turns[0].id)
    if turns:
        learns = settings.hooks.learning_extraction and settings.features.learning_extraction
        personal = learns and settings.hooks.memory_capture_mode == "conversational"
        held = session.cache.rows.get(chat.synopsis_id)
        so_far = held.body if held and held.live else ""
        found = (
            extracting.by_model(model, turns, displayed(so_far), conversational=personal)
            if model
            else extracting.by_patterns(turns, so_far, session.today, conversational=personal)
        )
        curates = settings.curation.propose_unscoped
        proposes = personal or curates or (learns and settings.hooks.propose_autosave_learnings)
        chat.synopsis_id = chat.synopsis_id or session.store.new_id()
        store.update(
            chat.id,
            saving_turn=turns[-1].id,
            synopsis_id=chat.synopsis_id,
            saved_turn=chat.saved_turn,
        )
        run = session.begin_run("autosave", f"Autosave of the session {one_line(chat.id, 40)}")
        session.caller = replace(session.caller, run=replace(run, id=_run_id(chat, turns[0].at)))
        found.learnings = found.learnings if learns else []
        # An extracted synopsis quotes the learnings, so it must not get past their review.
        _save(session, chat, found, proposes=proposes, quotes=model is None or personal or curates)
        chat.saved_turn = turns[-1].id
    store.update(chat.id, saved_turn=chat.saved_turn, saved_prompts=chat.prompts)


def _run_id(chat: Chat, began: float) -> str:
    digest = hashlib.sha256(f"{chat.id} {chat.saved_turn}".encode()).hexdigest()
    return f"{utc_date(began).replace('-', '')}-{digest[:10]}"


def _save(session: Session, chat: Chat, found: Extraction, *, proposes: bool, quotes: bool) -> None:
    candidates = [_candidates(session, item) for item in found.learnings]
    with session.writing():
        made: list[Row] = []
        for item, held in zip(found.learnings, candidates, strict=True):
            if row := _save_learning(
                session, chat, item, [*held, *((r, 0.0) for r in made)], proposes
            ):
                made.append(row)
        if found.synopsis and (made or not found.learnings):
            needs_review = quotes and (
                proposes or any(row.get(Field.STATUS) == "proposed" for row in made)
            )
            _save_synopsis(session, chat, found.synopsis, proposed=needs_review)


def _candidates(session: Session, item: Item) -> list[tuple[Row, float]]:
    """Similar memories of any status, each with its cosine similarity."""
    if not session.settings.features.autosave_learning_dedup:
        return []
    wanted = visible(session, project_in_view(session, None), "memories", "decisions")
    wanted = replace(wanted, none_of={Field.SOURCE: ["digest", "agent_diary"]})
    (hits,) = session.searcher.rank(
        f"{item.title}\n{item.content}", wanted, [(wanted, _CANDIDATES)]
    )
    return [
        (hit.row, hit.cosine or 0)
        for hit in hits
        if not hit.row.title.startswith(extracting.SESSION_OF)
    ]


def _save_learning(
    session: Session, chat: Chat, item: Item, held: list[tuple[Row, float]], proposes: bool
) -> Row | None:
    """Save a learning and return its row, or None if the vault has it already."""
    for row, _ in held if session.settings.features.autosave_learning_dedup else ():
        if repeats(current_text(row.body), item.content):
            # A repeat from the same session, or of a rejected or retired memory, is not counted.
            if row.get(Field.SESSION) != chat.id and row.get(Field.STATUS) not in RETIRED:
                memories.reinforce(session, row)
            return None
    row_id, rows = session.store.new_id(), session.cache.rows
    if session.settings.features.autosave_learning_dedup:
        project = project_in_view(session, None)
        place = project.name if project else ""
        row_id = derived_id(LEARNING, place, plain_words(item.content))
        saved = rows.get(row_id) or next(iter(rows.with_lore_id(row_id)), None)
        if saved and _differs_only_in_code(saved, item):
            row_id = derived_id(LEARNING, place, "exact", item.content)
        if rows.get(row_id) or rows.with_lore_id(row_id):
            return None  # it was saved once, and somebody has archived or reworded it
    ours = stems(f"{item.title} {item.content}")
    shares = [(jaccard(ours, stems(memories.gist(row))), c, row) for row, c in held]
    alike = [
        row.id
        for share, cosine, row in sorted(shares, key=lambda each: -each[0] - each[1])
        if share >= _SAME_WORDS_ALONE or (cosine >= _SAME_MEANING and share >= _WITH_WORDS)
        if session.settings.features.autosave_learning_dedup
    ]
    status = "proposed" if proposes or alike else None
    values = _values(session, chat, item) | {
        Field.SOURCE: LEARNING,
        Field.STATUS: status,
        Field.AFFECTS: alike[:1],
    }
    row = session.writer.create("memories", values, row_id=row_id)
    record_mentions(session, row)
    return row


def _differs_only_in_code(row: Row, item: Item) -> bool:
    """True for texts such as `rm -r` and `rm -R`, which have the same plain words."""
    text = current_text(row.body)
    is_alike = plain_words(displayed(text)) == plain_words(item.content)
    return is_alike and not repeats(text, item.content)


def _save_synopsis(session: Session, chat: Chat, item: Item, *, proposed: bool) -> None:
    held, values = session.cache.rows.get(chat.synopsis_id), _values(session, chat, item)
    status = {Field.STATUS: "proposed"} if proposed else {}
    if held is None:
        session.writer.create(
            "memories", values | status | {Field.SOURCE: "conversation"}, row_id=chat.synopsis_id
        )
    elif held.live and not is_read_only(held) and held.get(Field.STATUS) not in RETIRED:
        session.writer.update(
            held.id, {name: values.get(name) for name in (BODY, Field.SYNOPSIS)} | status
        )


def _values(session: Session, chat: Chat, item: Item) -> Values:
    known, title = RECORDS["memory"].fields[Field.CATEGORY].options, one_line(item.title, 160)
    summary = extracted(item.content, session.settings.memory.synopsis_max_chars)
    values: Values = {
        Field.TITLE: title,
        BODY: item.content.strip(),
        Field.KIND: "note",
        Field.SYNOPSIS: summary if summary.rstrip(".") != title else None,
        Field.CATEGORY: item.category if item.category in known else None,
        Field.PROJECT: projects_to_write(session, None),
        Field.AUTHOR: session.caller.user,
        Field.AGENT: session.caller.agent,
        Field.SESSION: chat.id,
    }
    return patched({}, values | cited_values(session, None, values))
