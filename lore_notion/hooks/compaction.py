"""Notices a compaction in Cursor and Gemini CLI, which have no event after one.

Their hooks run after every tool call, so this reads only a small file and the transcript.
"""

from __future__ import annotations

import os
import zlib

from lore_notion.client.hook_runs import swap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

AFTER_TOOL = ("AfterTool", "postToolUse")

_SUMMARY = b"<state_snapshot>"
_SUMMARY_BYTES = 2_000


def was_compacted(event: dict[str, Any]) -> bool:
    """True once for each compaction."""
    name, key = event.get("hook_event_name"), f"compaction {event.get('session_id')}"
    if name == "preCompact":
        swap(key, "begun")
    elif name == "postToolUse":
        return swap(key, "") == "begun"
    elif name in ("AfterTool", "BeforeAgent") and (summary := _last_summary(event)):
        return swap(key, summary) != summary
    return False


def _last_summary(event: dict[str, Any]) -> str:
    """A checksum of the summary that Gemini CLI last put in its transcript."""
    import mmap

    path = event.get("transcript_path", "")
    if not os.path.isfile(path) or not os.path.getsize(path):
        return ""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if (at := text.rfind(_SUMMARY)) < 0:
            return ""
        return str(zlib.crc32(text[at : at + _SUMMARY_BYTES].partition(b'"}')[0]))
