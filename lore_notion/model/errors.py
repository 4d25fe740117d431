"""Errors that a person can act on. Each names the cause and, in `hint`, the next step."""

from collections.abc import Iterable

from lore_notion.model.text import one_line

_LISTED = 15


class LoreError(Exception):
    """The base of every error that Lore reports instead of a traceback."""

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class SettingsError(LoreError):
    """A settings file or an environment variable is missing or wrong."""


class AuthError(LoreError):
    """There is no token, or Notion does not accept it."""


class InvalidInput(LoreError):
    """A value was refused. Nothing was written."""


class NotFound(InvalidInput):
    """An id or a name matches nothing in the vault."""


class Misuse(InvalidInput):
    """The arguments do not make a call. The command line exits 2."""


class CacheError(LoreError):
    """The local cache cannot be read or written."""


class CacheDamaged(CacheError):
    """The cache file is corrupt."""


class VaultUnreachable(LoreError):
    """Notion answers, but not with the vault: it is unshared, trashed or something else."""


class SyncError(LoreError):
    """A pass could not finish. What it had done so far is kept."""


def unknown(
    noun: str, word: str, known: Iterable[str], *, all_of_them: bool = False, otherwise: str = ""
) -> NotFound:
    """The error for a name that is none of the `known`. It offers the nearest, or lists them."""
    names = list(dict.fromkeys(known))
    likely = nearest(word[:200], names)
    listed = names if all_of_them else names[:_LISTED]
    hints = [f"Did you mean {' or '.join(likely)}?"] if likely else []
    if names and (all_of_them or not likely):
        hints.append(f"Known: {', '.join(listed)}{'' if listed == names else ', …'}.")
    if otherwise:
        hints.append(otherwise)
    return NotFound(f'There is no {noun} "{one_line(word, 80)}".', hint=" ".join(hints))


def nearest(word: str, candidates: Iterable[str], count: int = 3, cutoff: float = 0.6) -> list[str]:
    """The candidates that `word` is most likely a misspelling of, best first."""
    import difflib

    by_lower = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(word.lower(), by_lower, n=count, cutoff=cutoff)
    return [by_lower[match] for match in matches]
