"""The sweeps' results as a GitHub Actions job summary."""

import re
from collections.abc import Sequence

from lore_notion.hygiene.chat import Line, shown
from lore_notion.hygiene.sweeps import Result

_LINES_SHOWN = 100
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")


def job_summary(results: Sequence[Result], lines: Sequence[Line], warnings: Sequence[str]) -> str:
    rows = [f"| {r.name} | {r.outcome} | {_text(r.summary, 500)} |" for r in results]
    table = "\n".join(["| Sweep | Outcome | Summary |", "|---|---|---|", *rows])
    parts = ["## Lore's sweeps", table if rows else "No sweep was due."]
    if lines:
        more = [f"- … and {len(lines) - _LINES_SHOWN:,} more"] * (len(lines) > _LINES_SHOWN)
        parts += [
            "### For somebody to look at",
            "\n".join([*map(_item, lines[:_LINES_SHOWN]), *more]),
        ]
    if warnings:
        parts += ["### Warnings", "\n".join(f"- {_text(warning, 500)}" for warning in warnings)]
    return "\n\n".join(parts) + "\n"


def _item(line: Line) -> str:
    title = _text(line.title, 100)
    if line.url:
        title = f"[{title or 'Untitled'}]({line.url})"
    return f"- {_text(line.what, 100)}{f': {title}' if title else ''}. {_text(line.detail, 300)}"


def _text(text: str, width: int) -> str:
    return _MARKUP.sub(r"\\\g<0>", shown(text, width))
