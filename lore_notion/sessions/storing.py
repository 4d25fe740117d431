"""Stores a transcript's new lines, with secrets redacted first."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from lore_notion.cache.transcripts import Transcripts
from lore_notion.model.errors import InvalidInput
from lore_notion.model.secrets import redacted
from lore_notion.model.time import DAY_S
from lore_notion.model.transcript import TOOL, USER, Turn
from lore_notion.sessions.transcript import turns_in
from lore_notion.vault.session import Session

PIECE = 12_000  # characters; a longer message is stored in pieces, each well inside a segment

_LONGEST_LINE_BYTES = 20_000_000  # a longer one is an image or a dump, and is passed over
_LONGEST_MESSAGE = 200_000
_LONGEST_TOOL_TEXT = 4_000
_LINES_TO_A_COMMIT = 500
_SECRET_NAMES = ("TOKEN", "_KEY", "SECRET", "PASSWORD")


def store_file(session: Session, store: Transcripts, chat_id: str, path: Path) -> None:
    if not path.is_file():
        raise InvalidInput(
            f"The transcript {path} is not there.", hint="Its host may have moved it."
        )
    with path.open("rb") as file:
        head, more = hashlib.sha256(file.readline(4_096)).hexdigest(), True
        # A host may rewrite the file. Turns that are stored already are then recognised and
        # skipped.
        is_rewritten = (
            store.chat(chat_id).head not in ("", head)
            or store.chat(chat_id).read_to > path.stat().st_size
        )
        while more:
            with store.transaction(durable=False):
                chat = store.chat(chat_id)
                same = chat.head == head and chat.read_to <= path.stat().st_size
                at = file.seek(chat.read_to if same else 0)
                more = False
                for count, line in enumerate(_lines(file), 1):
                    turns = turns_in(line, session.now)
                    if not (turns or line.endswith(b"\n")):
                        break  # the host is in the middle of writing it
                    for number, turn in enumerate(turns):
                        place = f"{hashlib.sha256(line.strip()).hexdigest()} {number}"
                        is_new = store_turn(session, store, chat_id, turn, turn.host_id or place)
                        if not (is_new or is_rewritten or turn.host_id):
                            store_turn(session, store, chat_id, turn, f"{place} {at}")
                    at = file.tell()
                    if more := count == _LINES_TO_A_COMMIT:
                        break
                store.update(chat_id, read_to=at, head=head, last_at=session.now)


def store_given(
    session: Session, store: Transcripts, chat_id: str, turns: Iterable[Mapping[str, str]]
) -> None:
    """Turns that came with a hook's event, from a host that has no transcript file."""
    with store.transaction(durable=False):
        for turn in turns:
            store_turn(
                session, store, chat_id, Turn(turn["role"], turn["text"], session.now), turn["id"]
            )


def store_turn(session: Session, store: Transcripts, chat_id: str, turn: Turn, place: str) -> bool:
    """False if it is too old, or the session has a turn from that `place` already."""
    settings = session.settings
    if turn.at < session.now - settings.sessions.retention_days * DAY_S:
        return False
    own = (
        v for name, v in settings.environ.items() if name.endswith(_SECRET_NAMES) and len(v) > 11
    )
    longest = _LONGEST_TOOL_TEXT if turn.role == TOOL else _LONGEST_MESSAGE
    # Redact before truncating, since half a secret would not be recognised.
    text = turn.text[: 2 * longest + 10_000].replace("\x00", "").encode(errors="replace").decode()
    text = redacted(text, own)[:longest]
    added = [
        store.add_turn(chat_id, replace(turn, text=text[at : at + PIECE]), f"{place} {at}")
        for at in range(0, len(text), PIECE)
    ]
    prompts = store.chat(chat_id).prompts + (turn.role == USER and any(added))
    store.update(chat_id, prompts=prompts, last_at=session.now)
    return any(added)


def _lines(file: BinaryIO) -> Iterator[bytes]:
    while line := file.readline(_LONGEST_LINE_BYTES):
        while len(line) == _LONGEST_LINE_BYTES and not line.endswith(b"\n"):
            line = file.readline(_LONGEST_LINE_BYTES)
        yield line
