"""Rebuilds a session's text within a token budget, leaving out as little as possible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lore_notion.cache.transcripts import Transcripts
from lore_notion.model.text import one_line, tokens_in
from lore_notion.model.transcript import ASSISTANT, TOOL, USER, Distillation, Turn
from lore_notion.sessions.distilling import extracted, most_important, segments


@dataclass(frozen=True, slots=True)
class Rebuilt:
    step: str
    text: str


def rebuild(store: Transcripts, chat_id: str, budget: int) -> Rebuilt:
    return rebuild_from(store.turns(chat_id), store.distillations(chat_id), budget)


def rebuild_from(turns: Sequence[Turn], held: Sequence[Distillation], budget: int) -> Rebuilt:
    def fitting(notes: Sequence[str], recent: Sequence[Turn]) -> str | None:
        if sum(len(turn.text) // 4 for turn in recent) > budget:  # never more than its tokens
            return None
        return text if tokens_in(text := _rendered(notes, recent)) <= budget else None

    if (text := fitting([], turns)) is not None:
        return Rebuilt("whole", text)
    cuts = [(_notes(held, turns[:at]), turns[at:]) for at in _cuts(turns)]
    for step, dropped in (("distilled", None), ("stripped", TOOL)):
        for notes, recent in cuts:
            if text := fitting(notes, [turn for turn in recent if turn.role != dropped]):
                return Rebuilt(step, text)
    return Rebuilt("emergency", _emergency(_notes(held, turns), turns, budget))


def _cuts(turns: Sequence[Turn]) -> Iterator[int]:
    """Where the recent turns may start: at the 16th, 8th, 4th, 2nd and last prompt from the end."""
    prompts = [at for at, turn in enumerate(turns) if turn.role == USER] or [0]
    yield from dict.fromkeys(prompts[-min(count, len(prompts))] for count in (16, 8, 4, 2, 1))


def _notes(held: Sequence[Distillation], before: Sequence[Turn]) -> list[str]:
    """The notes for these turns. Turns that are not distilled yet get notes extracted now."""
    stored = [each for each in held if before and each.last_turn <= before[-1].id]
    rest = [turn for turn in before if not stored or turn.id > stored[-1].last_turn]
    notes = [line.removeprefix("- ") for each in stored for line in each.text.splitlines()]
    return [*notes, *(note for part in segments(rest) for note in extracted(part))]


def _emergency(notes: Sequence[str], turns: Sequence[Turn], budget: int) -> str:
    last = {turn.role: at for at, turn in enumerate(turns) if turn.role in (USER, ASSISTANT)}
    ends = [turns[at] for at in sorted(last.values())]
    count, width = len(notes), budget
    while width > 1:
        cut = [Turn(turn.role, one_line(turn.text, width), turn.at) for turn in ends]
        if tokens_in(text := _rendered(most_important(notes, count), cut)) <= budget:
            return text
        # The last exchange keeps its share until no note is left to drop.
        takes_over_half = tokens_in(_rendered([], cut)) > budget // 2
        count, width = (
            (count, width * 3 // 4) if takes_over_half or not count else (count * 4 // 5, width)
        )
    return ""


def _rendered(notes: Sequence[str], recent: Sequence[Turn]) -> str:
    earlier = ["## Earlier, in short", *(f"    - {note}" for note in notes)] if notes else []
    said = (
        f"{turn.role.capitalize()}: {line}" if not number else line
        for turn in recent
        for number, line in enumerate(filter(str.strip, turn.text.splitlines()))
    )
    return "\n".join(
        [*earlier, *(["## Recent turns"] if notes else []), *(f"    {x}" for x in said)]
    )
