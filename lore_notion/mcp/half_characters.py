"""Text that a client cut inside an emoji holds half of it, which the SDK's JSON parser refuses."""

import re

from starlette.types import Message, Receive

# An escaped backslash and a whole pair are matched only so that they are stepped over.
_ESCAPE = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<half>\\ud[89a-f][0-9a-f]{2})",
    re.IGNORECASE,
)
_LONGEST_BYTES = 4_000_000  # the rest of a longer one is left to the SDK's own limit


def mended(json_text: str) -> str:
    """With U+FFFD for each half. The length stays the same."""
    return _ESCAPE.sub(lambda found: r"\ufffd" if found["half"] else found[0], json_text)


def mending(receive: Receive) -> Receive:
    """Gives a request's body whole, as an escape may span two of its parts."""

    async def receive_mended() -> Message:
        message, parts = await receive(), []
        while message["type"] == "http.request":
            parts.append(message.get("body", b""))
            if not message.get("more_body") or sum(map(len, parts)) > _LONGEST_BYTES:
                return {
                    **message,
                    "body": mended(b"".join(parts).decode("latin-1")).encode("latin-1"),
                }
            message = await receive()
        return message

    return receive_mended
