"""Summarises each finished segment of a session as notes, and consolidates old notes."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from lore_notion.cache.transcripts import Transcripts
from lore_notion.llm.backends import ModelFailure
from lore_notion.llm.model import LanguageModel
from lore_notion.model.secrets import redacted
from lore_notion.model.text import one_line, tokens_in
from lore_notion.model.time import MINUTE_S
from lore_notion.model.transcript import ASSISTANT, USER, Distillation, Turn
from lore_notion.sessions.patterns import sentences, statements

SEGMENT_TOKENS = 16_000

_GAP_S = 30 * MINUTE_S
_MOST_DISTILLATIONS = 20
_NEWEST_KEPT_APART = 5
_MOST_NOTES = 40
_NOTE_CHARS = 240
_ASKED, _ANSWERED = "Asked: ", "Answered: "
_DISTIL = (
    "This is a part of a working session with an assistant. Write short notes from which the "
    "work could go on: what was asked, decided and found, with names, paths and numbers, and "
    "what is open."
)


class Notes(BaseModel):
    notes: list[str] = Field(min_length=1)


def segments(turns: Sequence[Turn]) -> list[list[Turn]]:
    found: list[list[Turn]] = []
    tokens = 0
    for turn in turns:
        size = tokens_in(turn.text)
        if not found or turn.at - found[-1][-1].at > _GAP_S or tokens + size > SEGMENT_TOKENS:
            found.append([])
            tokens = 0
        found[-1].append(turn)
        tokens += size
    return found


def distil(store: Transcripts, chat_id: str, model: LanguageModel | None, *, is_last: bool) -> None:
    """The last segment may still grow, so it waits for the session's end."""
    held = store.distillations(chat_id)
    parts = segments(store.turns(chat_id, after=held[-1].last_turn if held else 0))
    for part in parts if is_last else parts[:-1]:
        written = model and _by_model(model, [f"{turn.role}: {turn.text}" for turn in part])
        model = model if written else None  # one that has failed is not waited for again
        text = _listed(written or extracted(part))
        store.add_distillation(chat_id, Distillation(text, part[0].id, part[-1].id, part[-1].at))
        if len(held := store.distillations(chat_id)) > _MOST_DISTILLATIONS:
            old = held[:-_NEWEST_KEPT_APART]
            notes = [line.removeprefix("- ") for each in old for line in each.text.splitlines()]
            text = _listed(
                (model and _by_model(model, notes)) or most_important(notes, _MOST_NOTES)
            )
            # It is as old as its oldest part, so that no text outlives the retention limit.
            span = (old[0].first_turn, old[-1].last_turn, old[0].at)
            generation = max(each.generation for each in old) + 1
            store.add_distillation(chat_id, Distillation(text, *span, generation), folding=old)


def extracted(turns: Sequence[Turn]) -> list[str]:
    """What was asked, how each exchange ended, and any durable statement."""
    notes: list[str] = []
    for turn in turns:
        start = one_line(" ".join(list(sentences(turn.text[:2_000]))[:2]), _NOTE_CHARS)
        if turn.role == ASSISTANT and start and notes and notes[-1].startswith(_ANSWERED):
            notes.pop()
        durable = [statement.text for statement in statements([turn])]
        lead = {USER: _ASKED, ASSISTANT: _ANSWERED}.get(turn.role)
        notes += [
            *durable,
            *([f"{lead}{start}"] if lead and start and start not in durable else []),
        ]
    return most_important(notes, _MOST_NOTES)


def most_important(notes: Sequence[str], count: int) -> list[str]:
    """The `count` best notes, in order: durable statements, the first request, then the newest."""
    unique = list(dict.fromkeys(notes))
    ranked = sorted(
        range(len(unique)), key=lambda at: (unique[at].startswith((_ASKED, _ANSWERED)), at > 0, -at)
    )
    return [unique[at] for at in sorted(ranked[:count])]


def _by_model(model: LanguageModel, texts: list[str]) -> list[str]:
    try:
        notes = model.ask(_DISTIL, texts, Notes).notes
    except ModelFailure:
        return []
    return [
        one_line(redacted(note), 2 * _NOTE_CHARS) for note in notes[:_MOST_NOTES] if note.strip()
    ]


def _listed(notes: Sequence[str]) -> str:
    return "\n".join(f"- {note}" for note in notes)
