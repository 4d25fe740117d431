"""Notion's failures, split by what to do next."""

from lore_notion.model.errors import LoreError


class NotionError(LoreError):
    def __init__(self, message: str, *, hint: str = "", status: int = 0, code: str = "") -> None:
        super().__init__(message, hint=hint)
        self.status = status  # 0 when no answer came
        self.code = code


class Unavailable(NotionError):
    """Try again later. A write that failed this way was not saved."""


class RateLimited(Unavailable):
    retry_after_s: float = 0


class Unclear(Unavailable):
    """Try a read again later. A write may have been saved, or may yet be."""

    committed_id: str | None = None  # the page that a failed create made, if Notion says


class Refused(NotionError):
    """Notion will not do this, however often it is asked."""


class Missing(Refused):
    """404: the thing is gone or is not shared with this token, and Notion does not say which."""


class Forbidden(Refused):
    """403: the token lacks a capability, or the workspace is out of blocks."""

    is_block_limit = False


class Undecodable(LoreError):
    """An answer does not have the documented shape."""
