"""The blocks that Lore and classic append to a body, and the text that is left without them.

Notion drops blank lines and may drop comments, so they are read leniently. Only a top-level block
counts: a heading in code or in a toggle is somebody's text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lore_notion.document.compare import is_changed, says_the_same
from lore_notion.document.display import displayed_start
from lore_notion.document.partial import blocks_matching
from lore_notion.document.stored import appended, from_typed
from lore_notion.document.text import marker
from lore_notion.document.tree import Place, TooDeep
from lore_notion.document.write_inline import escaped
from lore_notion.model.text import one_line

_DATE = r"\d{4}-\d\d-\d\d"
_REVISION = re.compile(rf"## Revision (\d{{1,9}}) \(({_DATE})\)$")
_FINGERPRINT = re.compile(r"<!-- lore-topic-upsert-sha256: ([0-9a-f]{64}) -->$")
_TITLE = "Title at this revision:"
_AUDIT_HEADING = re.compile(rf"## (?:Re-keyed|Reviewed|Closed|Deprecated) \({_DATE}\)")
_AUDIT_LINE = re.compile(r"(?:From|To|Verdict|Reviewer|Reviewed At|Reason):")
_PIN_LINE = re.compile(
    rf"> (?:Pinned|Unpinned|Pinned block updated|Forced read-only update) {_DATE}"
)
_CLOSURE = re.compile(rf"## Closed \({_DATE}\)")
_REVIEW = re.compile(rf"## Reviewed \({_DATE}\)")
# In stored text, which may have escapes: the lines worth reading, and whether there are any.
_LINE_START = re.compile(r"## |> |--- *$|\*\*|\\?<\\?!")
_ANY_BLOCK = re.compile(r"(?:## |> )[A-Z][^\n]{0,40}\d{4}\\?-\d\d")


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
        f"\n\n**{_TITLE}** {escaped(one_line(title))}\n\n{content}"
    )


def rekey_block(today: str, old: str, new: str) -> str:
    return f"---\n\n## Re-keyed ({today})\n\n**From:** `{old or '(unset)'}`\n**To:** `{new}`"


def review_block(moment: str, verdict: str, reviewer: str, reason: str | None) -> str:
    lines = {"Verdict": verdict, "Reviewer": reviewer, "Reviewed At": moment, "Reason": reason}
    details = "\n".join(f"**{name}:** {one_line(text)}" for name, text in lines.items() if text)
    return f"---\n\n## Reviewed ({moment[:10]})\n\n{details}"


def closure_block(today: str, state: str, reason: str) -> str:
    return f"## Closed ({today}) - {state}\n\n{reason}"


def deprecation_block(today: str, reason: str) -> str:
    return f"## Deprecated ({today})\n\n{reason}"


def pin_line(verb: str, today: str, name: str, reason: str | None) -> str:
    by = f" by {name}" if name else ""
    why = f": {reason}" if reason else ""
    return one_line(f"> {verb} {today}{by}{why}")


def has_closure(body: str) -> bool:
    return any(_CLOSURE.match(line) for line, _ in _marked_lines(body))


def review_count(body: str) -> int:
    return sum(bool(_REVIEW.match(line)) for line, _ in _marked_lines(body))


def without_last_review(body: str) -> str:
    lines = list(_marked_lines(body))
    first = last = max(at for at, (line, _) in enumerate(lines) if _REVIEW.match(line))

    def adjoin(at: int) -> bool:
        return not body[lines[at][1].end : lines[at + 1][1].start].strip()

    while last + 1 < len(lines) and _AUDIT_LINE.match(lines[last + 1][0]) and adjoin(last):
        last += 1
    if first and lines[first - 1][0].strip() == "---" and adjoin(first - 1):
        first -= 1
    return appended(body[: lines[first][1].start], body[lines[last][1].end :])


def current_text(body: str) -> str:
    """What the row says today: its last revision, without the audit trail."""
    return revisions(body)[-1].text if _ANY_BLOCK.search(body) else body


def current_start(body: str, length: int) -> str:
    """The start of `current_text`, for a person or a model to read."""
    return displayed_start(current_text(body), length)


def repeats(stored: str, typed: str) -> bool:
    """Whether typed Markdown says the same as a stored body, case and punctuation apart."""
    try:
        return says_the_same(stored, from_typed(typed, stored))
    except TooDeep:
        return False  # the writer refuses it, and says why


def is_no_edit(stored: str, typed: str) -> bool:
    """Whether a stored body is the typed Markdown, or what Notion makes of it."""
    try:
        return not is_changed(stored, from_typed(typed, stored))
    except TooDeep:
        return False


def revisions(body: str) -> list[Revision]:
    """Oldest first. A body with no revision blocks is one revision."""
    found: list[Revision] = []
    number, date, title, fingerprint = 1, "", "", ""
    pieces: list[str] = []
    position, in_audit = 0, False
    for line, place in _marked_lines(body):
        if between := body[position : place.start].rstrip():
            pieces.append(between)
            position, in_audit = position + len(between), False
        piece, position = body[position : place.head_end], place.head_end
        heading = _REVISION.match(line)
        if heading or _AUDIT_HEADING.match(line):
            in_audit = not heading
            if pieces and pieces[-1].strip() == "---":
                pieces.pop()
            if heading:
                found.append(Revision(number, date, title, fingerprint, _joined(pieces)))
                number, date, title, fingerprint, pieces = int(heading[1]), heading[2], "", "", []
        elif date and not pieces and (comment := _FINGERPRINT.match(line)):
            fingerprint = comment[1]
        elif date and not pieces and line.startswith(_TITLE):
            title = line.removeprefix(_TITLE).strip()
        elif not (_PIN_LINE.match(line) or (in_audit and _AUDIT_LINE.match(line))):
            in_audit = False
            pieces.append(piece)
    return [*found, Revision(number, date, title, fingerprint, _joined([*pieces, body[position:]]))]


def _marked_lines(body: str) -> Iterator[tuple[str, Place]]:
    """The blocks that may be Lore's own, each as its marker and its plain text."""
    for block in blocks_matching(body, _LINE_START):
        if block.place and "toggle" not in block.attrs:
            yield marker(block, 1) + block.plain.rstrip(), block.place


def _joined(pieces: list[str]) -> str:
    return "".join(pieces).strip()
