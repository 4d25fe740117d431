"""A body for reading, as Markdown and as HTML, and edits that come back from there."""

import random
import re

import pytest

from lore_notion.document.display import display, displayed, displayed_start
from lore_notion.document.partial import opening
from lore_notion.document.read import parse
from lore_notion.document.rewording import reworded, with_prose_changed
from lore_notion.document.text import searchable_text, words
from lore_notion.model.keys import decode_prose
from lore_notion.web.rendering import markdown
from tests.support.rich_page import ADA, PAGE, TABLE, UPLOAD

WHOLE = f'{PAGE}\nAsk {ADA} by <mention-date start="2031-01-05"/> please\n![]({UPLOAD})'
SHOWN = """## Hosts

| Host | Port |
| --- | --- |
| zanzibar | **8443** |

Rollback

Run deploy.sh with great care, 2 * 3 times.

- [ ] Tell the quartermaster

Never on Fridays.

Ask Ada by 2031-01-05 please

[rack plan.png]"""


def test_it_is_shown_with_no_tag_escape_or_signed_address():
    assert displayed(WHOLE) == SHOWN
    nested = "1. a\n\t- [b](https://b.example/x)\n\t```python\nx\n\t```\n1. c"
    assert displayed(nested) == (
        "1. a\n   - [b](https://b.example/x)\n\n   ```python\n   x\n   ```\n2. c"
    )


def test_the_index_has_headings_and_file_names_and_no_signed_address():
    text = searchable_text(f"{WHOLE}\n[the plan]({UPLOAD})")
    assert text.startswith("## Hosts\nHost | Port\n") and text.endswith("rack plan.png\nthe plan")


def test_simple_markup_is_indexed_as_it_is_when_parsed():
    chance = random.Random(1)
    bits = ["a", "b ", " ", "`", "**", "*", "`c*`", "**d**", "\n", "!", "[e.sh](http://e.sh) "]
    for _ in range(3_000):
        body = "".join(chance.choices(bits, k=6))
        assert re.findall(r"\w+", searchable_text(body)) == words(parse(body)), body


def test_a_long_body_is_never_cut_inside_a_tag():
    for length in range(1, len(WHOLE)):
        assert not {"<", ">"} & set(display(opening(WHOLE, length))), length
    rows = "<tr>\n<td>a</td>\n</tr>\n" * 5_000
    assert displayed_start(f"<table>\n{rows}</table>", 13) == "| a |\n| --- |"


@pytest.mark.parametrize(
    ("old", "new", "stored_old", "stored_new"),
    [
        ("**8443**", "**9443**", "8443", "9443"),
        ("great care,", "more care,", "great care", "more care"),
        ("on Fridays.", "on `release` Fridays.", "on Fridays", "on `release` Fridays"),
        ("Tell the", "Tell", "Tell the", "Tell"),
        ("Ask Ada", "Call Ada", "Ask", "Call"),
        ("## Hosts", "### Our hosts", "## Hosts", "### Our hosts"),
    ],
)
def test_an_edit_of_the_shown_text_changes_nothing_else(old, new, stored_old, stored_new):
    assert reworded(WHOLE, SHOWN, SHOWN.replace(old, new)) == WHOLE.replace(stored_old, stored_new)


@pytest.mark.parametrize(
    ("old", "new"), [("Ada", "Bob"), ("[rack plan.png]", ""), ("quartermaster\n\nNever", "x")]
)
def test_an_edit_that_would_flatten_a_block_is_refused(old, new):
    assert reworded(WHOLE, SHOWN, SHOWN.replace(old, new)) is None


def test_entities_are_decoded_only_in_text():
    kept = f"`&amp;` [x](https://a.example/?a&amp;b)\n```html\n&lt;\n```\n![&amp;]({UPLOAD})"
    body = f"{TABLE.replace('Host', 'R&amp;D &lt;b&gt;')}\n\n{kept}"
    decoded = TABLE.replace("Host", "R&D \\<b\\>")
    assert with_prose_changed(body, decode_prose) == f"{decoded}\n\n{kept}"
    assert parse(decoded)[0].children[0].children[0].plain == "R&D <b>"


def test_the_dashboard_renders_each_kind_of_block():
    html = markdown({}, f"{WHOLE}\n<columns>\n\t<column>\n\t\t- [x] Left\n\t</column>\n</columns>")
    for part in (
        "<tr><th>Host</th><th>Port</th></tr><tr><td>zanzibar</td><td><strong>8443</strong></td>",
        "<details><summary>Rollback</summary><p>Run ",
        '<span class="coloured hue-red">great care</span>, 2 * 3',
        '<aside class="callout shaded hue-blue"><span>💡</span>',
        '<span class="mention">Ada</span>',
        '<div class="column"><ul class="todos"><li><label><input type="checkbox" disabled checked>',
        '<p class="attachment">rack plan.png</p>',
    ):
        assert part in html
    assert "amazonaws" not in html


@pytest.mark.parametrize(
    "body",
    [
        "\\<script\\>alert(1)\\</script\\> <script>alert(1)</script>",
        "[x](javascript:alert(1))",
        "![<img src=x>](https://a.example/x.png)",
        '<callout icon="<img src=x>" color="red style=x">\n\tx\n</callout>',
        '<embed src="javascript:alert(1)">x</embed>',
        "```html\n</pre><script>\n```",
    ],
)
def test_on_the_dashboard_text_stays_text(body):
    html = markdown({}, body)
    assert html and not any(part in html for part in ("<script", "<img", "javascript:", "style="))
