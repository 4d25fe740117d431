"""The blocks that Lore and classic append to a body, and the text that is left without them.

Notion drops blank lines and may drop comments, so bodies are read leniently, a line at a time.
"""

import re
from dataclasses import dataclass

from lore_notion.model.markdown import blocks
from lore_notion.model.text import one_line

_DATE = r"\d{4}-\d\d-\d\d"
_REVISION = re.compile(rf"## Revision (\d{{1,9}}) \(({_DATE})\)$")
_FINGERPRINT = re.compile(r"<!-- lore-topic-upsert-sha256: ([0-9a-f]{64}) -->$")
_TITLE = "**Title at this revision:**"
_AUDIT_HEADING = re.compile(rf"## (?:Re-keyed|Reviewed|Closed|Deprecated) \({_DATE}\)")
_AUDIT_LINE = re.compile(r"\*\*(?:From|To|Verdict|Reviewer|Reviewed At|Reason):\*\*")
_PIN_LINE = re.compile(
    rf"> (?:Pinned|Unpinned|Pinned block updated|Forced read-only update) {_DATE}"
)
_CLOSURE = re.compile(rf"^## Closed \({_DATE}\)", re.MULTILINE)
_ANY_BLOCK = re.compile(rf"[( ]{_DATE}")


@dataclass(frozen=True, slots=True)
class Revision:
    number: int
    date: str  # empty for the first, which has no heading
    title: str
    fingerprint: str
    text: str


def revision_block(number: int, today: str, fingerprint: str, title: str, content: str) -> str:
    return (
        f"---\n\n## Revision {number} ({today})\n\n<!-- lore-topic-upsert-sha256: {fingerprint} -->"
        f"\n\n{_TITLE} {one_line(title)}\n\n{content}"
    )


def rekey_block(today: str, old: str, new: str) -> str:
    return f"---\n\n## Re-keyed ({today})\n\n**From:** `{old or '(unset)'}`\n**To:** `{new}`"


def review_block(moment: str, verdict: str, reviewer: str, reason: str | None) -> str:
    lines = {"Verdict": verdict, "Reviewer": reviewer, "Reviewed At": moment, "Reason": reason}
    said = "\n".join(f"**{name}:** {one_line(text)}" for name, text in lines.items() if text)
    return f"---\n\n## Reviewed ({moment[:10]})\n\n{said}"


def closure_block(today: str, state: str, reason: str) -> str:
    return f"## Closed ({today}) - {state}\n\n{reason}"


def deprecation_block(today: str, reason: str) -> str:
    return f"## Deprecated ({today})\n\n{reason}"


def pin_line(verb: str, today: str, name: str, reason: str | None) -> str:
    return one_line(
        f"> {verb} {today}{f' by {name}' if name else ''}{f': {reason}' * bool(reason)}"
    )


def has_closure(body: str) -> bool:
    return bool(_CLOSURE.search(body))


def current_text(body: str) -> str:
    """What the row says today: its last revision, without the audit trail."""
    return revisions(body)[-1].text if _ANY_BLOCK.search(body) else body


def revisions(body: str) -> list[Revision]:
    """Oldest first. A body with no revision blocks is one revision."""
    found: list[Revision] = []
    number, date, title, fingerprint = 1, "", "", ""
    pieces: list[str] = []
    position, in_audit = 0, False
    for block in blocks(body):
        line, piece, position = block.key, body[position : block.end], block.end
        heading = _REVISION.match(line)
        if heading or _AUDIT_HEADING.match(line):
            in_audit = not heading
            if pieces and pieces[-1].strip() == "---":
                pieces.pop()
            if heading:
                found.append(Revision(number, date, title, fingerprint, "".join(pieces).strip()))
                number, date, title, fingerprint, pieces = int(heading[1]), heading[2], "", "", []
        elif date and not pieces and (comment := _FINGERPRINT.match(line)):
            fingerprint = comment[1]
        elif date and not pieces and line.startswith(_TITLE):
            title = line.removeprefix(_TITLE).strip()
        elif not (_PIN_LINE.match(line) or (in_audit and _AUDIT_LINE.match(line))):
            in_audit = False
            pieces.append(piece)
    return [*found, Revision(number, date, title, fingerprint, "".join(pieces).strip())]
