"""The lines that start a block by a marker, and how text avoids being taken for one."""

import re

from lore_notion.sandbox.markdown.syntax import ADDRESS

FENCE = re.compile(r"(`{3,})([^`]*)")
HEADING = re.compile(r"(#{1,6})(?:[ \t](.*))?")
TO_DO = re.compile(r"[-*+][ \t]+\[([ xX])\](?:[ \t](.*))?")
ITEM = re.compile(r"([-*+]|\d{1,9}\.)(?:[ \t](.*))?")
DIVIDER = re.compile(r"([-*_])(?: *\1){2,} *")
IMAGE = re.compile(
    rf"!\[((?:\\.|[^\\\[\]]|\[(?:\\.|[^\\\[\]])*\])*)\]\(({ADDRESS})(?: \"[^\"]*\")?\) *"
)
UNDERLINE = re.compile(r"=+|-+")

_MARKERS = (FENCE, HEADING, ITEM, DIVIDER, IMAGE)
_V2_MARKERS = (*_MARKERS, UNDERLINE, re.compile(r"[>|].*|\$\$ *"))


def starts_block(line: str, v2: bool) -> bool:
    return any(marker.fullmatch(line) for marker in (_V2_MARKERS if v2 else _MARKERS))


def guard(line: str, v2: bool) -> str:
    if starts_block(line.strip(), v2):
        return re.sub(r"^\s*\d*", r"\g<0>\\", line, count=1)
    return line


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
