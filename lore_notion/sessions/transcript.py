"""Parses one line of any host's transcript. Unknown entries are skipped."""

import json

from lore_notion.hosts.registry import HOSTS
from lore_notion.model.time import from_iso
from lore_notion.model.transcript import Turn

_READERS = [host.transcript for host in HOSTS.values() if host.transcript]


def turns_in(line: bytes, now: float) -> list[Turn]:
    try:
        entry = json.loads(line.decode("utf-8-sig", "replace"))
        said = [each for read in _READERS for each in read(entry) if each.text]
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        return []
    try:
        at = min(now, from_iso(entry["timestamp"]))
    except (ValueError, TypeError, KeyError, OverflowError):
        at = now
    return [Turn(each.role, each.text, at, host_id=str(each.id)) for each in said]
