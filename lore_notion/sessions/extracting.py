"""Extracts at most one synopsis and five learnings from a session's new turns."""

from collections.abc import Sequence

from pydantic import BaseModel

from lore_notion.hygiene.debt.rows import is_activity_log
from lore_notion.llm.model import LanguageModel
from lore_notion.model.bodies import repeats
from lore_notion.model.secrets import REDACTED, credentials_in
from lore_notion.model.text import one_line, printable
from lore_notion.model.transcript import TOOL, Turn
from lore_notion.model.unsupported_claims import unsupported_claims
from lore_notion.sessions.patterns import statements

MOST_LEARNINGS = 5
SESSION_OF = "Session of "  # starts the title of a synopsis that only quotes its learnings

_LONGEST_INPUT = 100_000
_LONGEST_CONTENT = 4_000
_SHORTEST_CONTENT = 15
_TASK = (
    "This is a working session with an assistant. Keep only what a teammate would want to know "
    "next month and could not read in the code: decisions with reasons, constraints, gotchas, "
    f"causes. `learnings` are up to {MOST_LEARNINGS} of those, each able to stand alone, with a "
    "category of architecture, decision, gotcha, pattern or preference. `synopsis` states the "
    "session's lasting outcome, taking in `synopsis so far`. Never narrate. Most sessions leave "
    "nothing: then give null and an empty list."
)
_CONVERSATIONAL = " Also keep the user's stated preferences, context, reminders and commitments."


class Item(BaseModel):
    title: str
    content: str
    category: str | None = None


class Extraction(BaseModel):
    synopsis: Item | None = None
    learnings: list[Item]


def by_model(
    model: LanguageModel, turns: Sequence[Turn], so_far: str, *, conversational: bool
) -> Extraction:
    """Raises `ModelFailure`."""
    said = "\n\n".join(f"{t.role}: {t.text}" for t in turns if t.role != TOOL)[-_LONGEST_INPUT:]
    task = _TASK + _CONVERSATIONAL if conversational else _TASK
    found = model.ask(task, {"synopsis so far": so_far, "session": said}, Extraction)
    source = f"{so_far}\n{said}"
    return Extraction(
        synopsis=found.synopsis if found.synopsis and _is_usable(found.synopsis, source) else None,
        learnings=[item for item in found.learnings if _is_usable(item, source)][:MOST_LEARNINGS],
    )


def by_patterns(
    turns: Sequence[Turn], so_far: str, today: str, *, conversational: bool
) -> Extraction:
    found = statements(turns, conversational=conversational)[-MOST_LEARNINGS:]
    items = [
        Item(title=one_line(s.text, 100).rstrip("."), content=s.text, category=s.category)
        for s in found
    ]
    if not items:
        return Extraction(learnings=[])
    held = so_far.splitlines()
    bullets = (f"- {item.content}" for item in items)
    lines = [*held, *(new for new in bullets if not any(repeats(old, new) for old in held))]
    title = one_line(f"{SESSION_OF}{today}: {items[0].title}", 100)
    return Extraction(synopsis=Item(title=title, content="\n".join(lines)), learnings=items)


def _is_usable(item: Item, source: str) -> bool:
    text = f"{item.title}\n{item.content}"
    sized = item.title.strip() and _SHORTEST_CONTENT <= len(item.content) <= _LONGEST_CONTENT
    unsafe = REDACTED in text or credentials_in(text) or printable(text) != text
    # A title may be in title case, so only its numbers and identifiers are held to the source.
    unsupported = unsupported_claims(
        f"{item.title.lower()}\n{item.content}", source, openers_are_names=False
    )
    return bool(sized) and not (unsafe or is_activity_log(text) or unsupported)
