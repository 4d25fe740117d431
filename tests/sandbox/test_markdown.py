"""What becomes of Markdown on its way through Notion."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lore_notion.sandbox.markdown.read import parse
from lore_notion.sandbox.markdown.write import render

TABLE = (
    '<table header-row="true">\n<tr>\n<td>a</td>\n</tr>\n<tr>\n<td>1 \\| 2</td>\n</tr>\n</table>'
)


def through(text, version="v1"):
    return render(parse(text, version), version)


@pytest.mark.parametrize(
    ("sent", "returned"),
    [
        ("", ""),
        ("## A\r\n\r\nB  \n", "## A\nB"),
        ("3. a\n7) b\n\ntext\n5. c", "1. a\n2. b\ntext\n1. c"),
        ("* a\n  + b\n    - [X] c\n* d", "- a\n\t- b\n\t\t- [x] c\n- d"),
        ("###### deep", "#### deep"),
        ("> one\n>two", "> one\n> two"),
        ("~~~js\na < b\n\n$c\n~~~", "```javascript\na < b\n\n$c\n```"),
        ("```\nopen", "```plain text\nopen\n```"),
        ("- a\n  ```py\n  if x:\n    y\n  ```", "- a\n\t```python\n\tif x:\n\t  y\n\t```"),
        ("$x$ [a] {b} 2 * 3 ^ ~ | \\", r"\$x\$ \[a\] \{b\} 2 \* 3 \^ \~ \| \\"),
        ("`a < b` **c** _d_ snake_case [e](https://e.example/a_b)", None),
        ("<!-- note --> <div>", r"\<!-- note --\> \<div\>"),
        ("a<br/>b\n<empty-block/>", "a<br>b\n<empty-block/>"),
        ("\\# no heading\n1\\. no list", "\\# no heading\n1\\. no list"),
        ("---\ntitle: x\n---", "---\ntitle: x\n---"),
        ("| a |\n|:-:|\n| 1 \\| 2 |", TABLE),
        (TABLE.replace("\n<t", "\n\t<t"), TABLE),
    ],
)
def test_v1_rewrites(sent, returned):
    assert through(sent) == (sent.replace("_d_", "*d*") if returned is None else returned)


@pytest.mark.parametrize(
    ("sent", "returned"),
    [
        ("a\nb\n\n\nc", "a\nb\n\nc"),
        ("## A\nB\n- c\n\n- d", "## A\n\nB\n\n- c\n- d"),
        ("a<script>b</script> <div>c</div> `<div>` <odd>", "a c `<div>` \\<odd\\>"),
        ("<toggle>\n<summary>a</summary>\nb\n</toggle>", None),
    ],
)
def test_v2_rewrites(sent, returned):
    assert through(sent, "v2") == (returned or sent)


def test_the_dialects_show_the_same_blocks():
    assert render(parse("a\nb\n\nc", "v2")) == "a<br>b\nc"
    assert render(parse("a\n\tb"), "v2") == "<p>\na\n\nb\n</p>"


PIECES = [
    *("\n", "\n", "\n\n", " ", "\t", "a", "word", "é", "1. ", "- ", "- [ ] ", "# ", "> ", "---"),
    *(
        "*",
        "**",
        "_",
        "`",
        "```",
        "~~",
        "\\",
        "$",
        "$$",
        "|",
        "|-|",
        "[",
        "]",
        "(x)",
        "!",
        "<",
        ">",
    ),
    *("<br>", "<empty-block/>", "<callout>", "</callout>", "<table>", "</table>", "<div>"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize("version", ["v1", "v2"])
@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(text=TEXTS)
def test_the_returned_form_is_stable(text, version):
    returned = through(text, version)
    assert through(returned, version) == returned


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(text=TEXTS.filter(lambda text: "<table>" not in text))
def test_v1_loses_no_word(text):
    assert re.findall("word|é", through(text)) == re.findall("word|é", text)
