"""An assistant's session, as this machine remembers it."""

from dataclasses import dataclass

USER, ASSISTANT, TOOL = "user", "assistant", "tool"


@dataclass(frozen=True, slots=True)
class Turn:
    role: str
    text: str
    at: float
    id: int = 0
    host_id: str = ""  # what identifies it, if the host may give it more than once


@dataclass(frozen=True, slots=True)
class Distillation:
    text: str
    first_turn: int
    last_turn: int
    at: float
    generation: int = 0  # how often it has been consolidated
    id: int = 0


@dataclass(slots=True)
class Chat:
    """How far each kind of work on a session has come."""

    id: str
    agent: str = ""
    project: str = ""
    last_at: float = 0
    read_to: int = 0  # bytes of its transcript file
    head: str = ""  # a digest of that file's start
    prompts: int = 0
    saved_prompts: int = 0
    saved_turn: int = 0
    saving_turn: int = 0  # what an autosave that may have been cut short reached
    synopsis_id: str = ""
    woken: int = -1  # how far the first sync had come at its last wake-up; -1 before any
