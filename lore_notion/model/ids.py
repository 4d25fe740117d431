"""Notion ids, from any of the forms in which people paste them."""

import re

from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import one_line

_ID = r"([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})"
_SHORT = re.compile("[0-9a-f]{8}")
_SLUG = re.compile(rf"(?:[^\s/]*-)?{_ID}")
_PEEKED = re.compile(rf"(?:^|&|&amp;)p={_ID}(?:&|$)")
_LINK = re.compile(
    r"(?:(?:https?|notion)://)?(?:[\w-]+\.)*notion\.(?:so|com|site)"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?"
)
_WRAPPING = " \t\r\n\u00a0\u200b\ufeff<>\"'`‘’“”"
_TOKEN = re.compile(r"(?:ntn|secret)_\w{8}")


def as_id(text: str) -> str | None:
    """The dashed lower-case id that `text` is or links to, if any."""
    text = text.strip(_WRAPPING).lower()
    if link := _LINK.fullmatch(text):
        # A row opened over its database keeps the database in the path and itself in `p`.
        last_segment = (link["path"] or "").rstrip("/").rpartition("/")[2]
        found = _PEEKED.search(link["query"] or "") or _SLUG.fullmatch(last_segment)
    else:
        found = _SLUG.fullmatch(text)
    return "-".join(found.groups()) if found else None


def as_short_id(text: str) -> str | None:
    found = _SHORT.fullmatch(text.strip(_WRAPPING).lower())
    return found[0] if found else None


def short_id(row_id: str) -> str:
    """Its end, as the ids that Notion makes close together start alike."""
    return row_id[-8:]


def may_be_id(text: str) -> bool:
    return bool(as_id(text) or as_short_id(text))


def parse_id(text: str) -> str:
    """Like `as_id`, for text that has to name a page."""
    if found := as_id(text):
        return found
    if looks_like_token(text):
        raise InvalidInput(
            "That is a Notion token, not a page.",
            hint="Give the page's link here, and the token to `lore auth login`.",
        )
    raise InvalidInput(
        f'"{one_line(text, 80)}" holds no Notion page id.',
        hint="Open the page in Notion, choose Share, then Copy link, and use that link.",
    )


def page_url(page_id: str) -> str:
    return f"https://www.notion.so/{page_id.replace('-', '')}"


def looks_like_token(text: str) -> bool:
    """Whether a token was pasted where something else belongs, so must not be echoed."""
    return _TOKEN.search(text) is not None
