"""Posts a short message to a chat, as a Slack incoming webhook takes it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from lore_notion.model.secrets import credentials_in
from lore_notion.model.text import count_of, one_line, printable
from lore_notion.vault.session import Session

_LINES_SHOWN = 10
_ATTEMPTS = 3
_TIMEOUT_S = 10.0
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Slack pings only on `<!here>`. Chats that copy its webhooks also do on `@here`, and link `[a](b)`.
_MARKUP = re.compile(r"@(?=\w)|\](?=\()")


@dataclass(frozen=True, slots=True)
class Line:
    """One thing that needs a person. Any part but `what` may hold somebody's text."""

    what: str
    title: str = ""
    url: str = ""
    detail: str = ""


def shown(text: str, width: int) -> str:
    """A chat or a job's page may have more readers than the vault."""
    for secret in credentials_in(text):
        text = text.replace(secret, "[secret]")
    return printable(one_line(text, width))


def post(session: Session, url: str, lines: Sequence[Line]) -> str:
    """Returns why it failed, if it did. The URL is a secret, so that never quotes it."""
    if session.settings.env.offline:
        return "LORE_OFFLINE is set."
    attempts = Retrying(
        stop=stop_after_attempt(_ATTEMPTS),
        wait=wait_exponential(2),
        retry=retry_if_exception(_may_pass),
        sleep=session.store.clock.sleep,
        reraise=True,
    )
    message = {"text": _text(lines)}
    try:
        attempts(lambda: httpx.post(url, json=message, timeout=_TIMEOUT_S).raise_for_status())
    except httpx.HTTPStatusError as error:
        return f"LORE_NOTIFY_URL answered {error.response.status_code}."
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
        return "LORE_NOTIFY_URL is not an http or https address."
    except httpx.HTTPError as error:
        return f"LORE_NOTIFY_URL could not be reached ({type(error).__name__})."
    return ""


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(
        error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError
    )


def _text(lines: Sequence[Line]) -> str:
    more = len(lines) - _LINES_SHOWN
    return "\n".join(
        [
            f"Lore has {count_of(len(lines), 'thing')} for somebody to look at.",
            *map(_bullet, lines[:_LINES_SHOWN]),
            *[f"… and {more:,} more."] * (more > 0),
        ]
    )


def _bullet(line: Line) -> str:
    title = _escaped(shown(line.title, 100))
    if line.url:
        title = f"<{line.url}|{title or 'Untitled'}>"
    subject = f"{_escaped(line.what)}: {title}" if title else _escaped(line.what)
    return f"• {subject}. {_escaped(shown(line.detail, 300))}".rstrip()


def _escaped(text: str) -> str:
    return _MARKUP.sub("\\g<0>\u200b", text.translate(_ENTITIES))
