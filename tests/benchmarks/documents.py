"""How the cost of a page grows with its size and its depth."""

import time

from lore_notion.document import read
from lore_notion.document.edit import edit_for, first_change
from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed, merge_texts
from lore_notion.document.tree import TooDeep, Type, Version, walk
from tests.benchmarks.common import Figure

LEVELS = 10_000
EDITED = 5  # each side edits one section in this many


def section(number):
    return f"""\
## Service {number}
It retries **{number} times** with `backoff`, as [the guide](https://example.com/{number}) says.
- Owned by team {number}
\t- On call for region {number}
<table header-row="true">
<tr>
<td>Limit</td>
<td>Value</td>
</tr>
<tr>
<td>Rate</td>
<td>rate {number}</td>
</tr>
<tr>
<td>Burst</td>
<td>burst {number}</td>
</tr>
</table>
<details>
<summary>History of {number}</summary>
\tIt was split from the gateway in week {number}.
</details>
<callout icon="💡">
\tAsk before restarting {number}.
</callout>
```bash
restart --service {number}
```"""


def large_page(folder, size=1_000_000):
    small, large = _merge_seconds(size // 8), _merge_seconds(size)
    for step, seconds in large.items():
        yield Figure(f"{step}, {size:,} bytes, CPU s", seconds)
        yield Figure(f"  as a multiple of {size // 8:,} bytes", seconds / small[step], at_most=12)


def deep_page(folder):
    nested = {
        "quotes": "> " * LEVELS + "Text",
        "lists": "- " * LEVELS + "Text",
        "toggles": "<details>\n<summary>More</summary>\n" * LEVELS + "</details>\n" * LEVELS,
    }
    from_typed(section(0))  # the reader is imported on first use
    for name, text in nested.items():
        ordinary = "\n".join(_sections(len(text)))
        ratio = _timed(_refuse, text)[0] / _timed(from_typed, ordinary)[0]
        yield Figure(f"refusing {LEVELS:,} levels of {name} / an ordinary page", ratio, at_most=1)
    text = nested["toggles"]
    seconds, blocks = _timed(parse, text)
    assert any(block.type is Type.OPAQUE for block in walk(blocks))
    ratio = seconds / _timed(parse, "\n".join(_sections(len(text))))[0]
    yield Figure("reading those toggles from Notion / an ordinary page", ratio, at_most=1)


def _refuse(text):
    try:
        from_typed(text)
    except TooDeep:
        return
    raise AssertionError("it was not refused")


def _sections(size):
    number = 0
    while size > 0:
        yield section(number)
        size -= len(section(number)) + 1
        number += 1


def _merge_seconds(size):
    """Both sides edit the same tables, in different rows."""
    sections = list(_sections(size))

    def edited(*words):
        texts = sections.copy()
        for word in words:
            texts[::EDITED] = [t.replace(f">{word} ", f">new {word} ") for t in texts[::EDITED]]
        return "\n".join(texts)

    base, ours, theirs = edited(), edited("rate"), edited("burst")
    parsing, _ = _timed(parse, base)
    merging, (merged, conflicts) = _timed(merge_texts, base, ours, theirs)
    assert not conflicts and parse(merged) == parse(edited("rate", "burst"))
    editing, edit = _timed(
        lambda: edit_for(theirs, Version.V1, first_change(parse(theirs), parse(merged)))
    )
    assert "new rate" in edit.new
    return {"parsing": parsing, "merging": merging, "the first edit": editing}


def _timed(function, *arguments):
    read._long_pages.cache_clear()
    began = time.process_time()
    result = function(*arguments)
    return time.process_time() - began, result
