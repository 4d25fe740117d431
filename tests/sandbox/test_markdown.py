"""What becomes of Markdown on its way through Notion, in both versions."""

import pytest

from tests.sandbox.client import Refusal

ID = "1" * 8 + "-1111-4111-a111-" + "1" * 12
URL = "https://app.notion.com/p/" + ID.replace("-", "")
FILE = "https://f.example/a"
TABLE = '<table header-row="true">\n<tr>\n<td>a</td>\n</tr>\n<tr>\n<td>b</td>\n</tr>\n</table>'

# The same blocks in v1 and in v2, and the type that the blocks API gives the first.
BLOCKS = [
    ("a\nb", "a\n\nb", "paragraph"),
    ("a\n\tb", "<p>\na\n\nb\n</p>", "paragraph"),
    ('a {color="red_bg"}', '<p color="red_bg">\na\n</p>', "paragraph"),
    ("<empty-block/>", "<p />", "paragraph"),
    ("#### a", "#### a", "heading_4"),
    ('## a {color="red"}', '<h2 color="red">\na\n</h2>', "heading_2"),
    ('## a {toggle="true"}\n\tb', '<toggle heading="h2">\na\n\nb\n</toggle>', "heading_2"),
    ("<details>\n<summary>a</summary>\n\tb\n</details>", "<toggle>\na\n\nb\n</toggle>", "toggle"),
    ("- a\n\t1. b\n\t\t- c", "- a\n  1. b\n     - c", "bulleted_list_item"),
    ("- a\n\tb", "<ul>\n<li>\na\n\nb\n</li>\n</ul>", "bulleted_list_item"),
    ("1. a\n\tb", "<ol>\n<li>\na\n\nb\n</li>\n</ol>", "numbered_list_item"),
    ("- [ ] a\n- [x] b", "- [ ] a\n- [x] b", "to_do"),
    ("- [x] a\n\tb", '<todo checked="true">\na\n\nb\n</todo>', "to_do"),
    ("> a\n> b", "> a\n\n> b", "quote"),
    ("> a\n\tb", "<quote>\na\n\nb\n</quote>", "quote"),
    (
        '<callout icon="💡" color="blue">\n\ta\n\tb\n</callout>',
        '<callout icon="💡" color="blue">\na\n\nb\n</callout>',
        "callout",
    ),
    ("```python\n*a*\n```", "```py\n*a*\n```", "code"),
    ("```plain text\na\n```", "```txt\na\n```", "code"),
    ("$$\nx\n$$", "$$\nx\n$$", "equation"),
    ("---", "---", "divider"),
    (TABLE, "| a |\n| --- |\n| b |", "table"),
    (
        '<table header-column="true">\n<colgroup>\n<col color="red">\n<col>\n</colgroup>\n'
        '<tr color="blue">\n<td>a</td>\n<td color="gray">b</td>\n</tr>\n</table>',
        '<table header-column="true">\n<colgroup>\n<col color="red" />\n<col />\n</colgroup>\n'
        '<tr color="blue">\n<th>\na\n</th>\n<td color="gray">\nb\n</td>\n</tr>\n</table>',
        "table",
    ),
    (
        '<columns>\n\t<column ratio="50">\n\t\ta\n\t</column>\n</columns>',
        '<columns>\n<column ratio="50">\na\n</column>\n</columns>',
        "column_list",
    ),
    (
        "<tabs>\n\t<tab>\n\t\ta\n\t\tb\n\t</tab>\n</tabs>",
        "<tabs>\n<tab>\na\n\nb\n</tab>\n</tabs>",
        "tab",
    ),
    (f"![a]({FILE})", f"![a]({FILE})", "image"),
    *(
        (f'<{tag} src="{FILE}">a</{tag}>', f'<{tag} source="{FILE}">\na\n</{tag}>', tag)
        for tag in ("file", "pdf", "audio", "video", "embed")
    ),
    (f'<file src="{FILE}"></file>', f'<file source="{FILE}" />', "file"),
    (f'<unknown url="{FILE}" alt="bookmark"/>', f'<bookmark source="{FILE}" />', "bookmark"),
    ("<table_of_contents/>", "<table-of-contents />", "table_of_contents"),
    (
        f'<meeting-notes readOnlyViewMeetingNoteUrl="{FILE}">\n\ta\n\t<summary>\n\t\tb\n'
        "\t</summary>\n\t<notes>\n\t\tc\n\t</notes>\n</meeting-notes>",
        f'<meeting-notes view-url="{FILE}">\na\n\n<meeting-notes-section-summary>\nb\n'
        "</meeting-notes-section-summary>\n\n<meeting-notes-section-notes>\nc\n"
        "</meeting-notes-section-notes>\n</meeting-notes>",
        "meeting_notes",
    ),
    (f'<unknown url="{FILE}" alt="x"/>', f'<unknown url="{FILE}" alt="x" />', "unsupported"),
]
INLINE = [
    ("**a** *b* ~~c~~ `d`", "<b>a</b> <i>b</i> <s>c</s> <code>d</code>"),
    ('<span underline="true">a</span>', "<u>a</u>"),
    ('<span color="red_bg">a</span>', '<span color="red_bg">a</span>'),
    (f"[**a**]({FILE}) [^{FILE}] :party:", f"[<b>a</b>]({FILE}) [^{FILE}] :party:"),
    ("$`x`$", "$x$"),
    ("a<br>b", "a<br />b"),
    (f'<mention-user url="user://{ID}"/>', f'<mention url="user://{ID}" />'),
    (f'<mention-page url="{URL}">a</mention-page>', f'<mention url="{URL}">a</mention>'),
    (
        f'<mention-database url="{URL}">a</mention-database>',
        f'<mention url="{URL}" type="database">a</mention>',
    ),
    (f'<mention-data-source url="collection://{ID}"/>', f'<mention url="collection://{ID}" />'),
    (f'<mention-agent url="agent://{ID}"/>', f'<mention url="agent://{ID}" />'),
    (
        '<mention-date start="2026-07-01" end="2026-07-02" startTime="09:30" timeZone="CET"/>',
        '<date start="2026-07-01" end="2026-07-02" start-time="09:30" time-zone="CET" />',
    ),
    (r"\<a 1\> 2 \* 3 \` \{ \| \^", r"\<a 1> 2 * 3 ` { | ^"),
]
BOTH = [
    ("", ""),
    ("###### a", "#### a"),
    ("3. a\r\n7. b", "1. a\n2. b"),
    ("1) a", "1) a"),
    ("run deploy.sh, not a.txt", "run [deploy.sh](http://deploy.sh), not a.txt"),
    (f"({FILE}).", f"([{FILE}]({FILE}))."),
    ("[^1]", "[1](1)"),
    (f"[a](https://www.notion.so/t/Title-{URL[-32:]}?pvs=4)", f"[a]({URL})"),
    (f"[a]({FILE}?signature=1)", f"[a]({FILE}?signature=1)"),
    *((f"```{name}\na\n```", "```javascript\na\n```") for name in ("", "zsh", "golang", "py x")),
    ("```sh\na.sh\n```", "```bash\na.sh\n```"),
    (r"\_\_x\_\_", "__x__"),
    ("\\# a", "\\# a"),
]
V1 = [
    ("## A\n\nB", "## A\nB"),
    ("~~~\na\n~~~", "\\~\\~\\~\na\n\\~\\~\\~"),
    ("````text\na\n```\nb\n````", "```plain text\na\n```\nb\n```javascript\n\n```"),
    ("- a\n  ```py\n  b\n    c\n  ```", "- a\n\t```python\nb\n  c\n\t```"),
    ("- a\n\t```py\n\tb\nc\n\t```", "- a\n\t```python\n\tb\nc\n\t```"),
    ("> > x", "> \\> x"),
    ("a  \nb\\", "a  \nb\\\\"),
    ("| a |\n|:-:|\n| b |", TABLE),
    ("a | b\n-|-", "a \\| b\n-\\|-"),
    (
        "|a\\|b|\n|-|",
        '<table header-row="true">\n<tr>\n<td>a\\\\</td>\n<td>b</td>\n</tr>\n</table>',
    ),
    ("## a\n\tb\n---\n  c", "## a\nb\n---\nc"),
    ("<callout>\n\t- a\n</callout>", "<callout>\n\t- a\n</callout>"),
    ("__x__ _y_ a_b_c *a **b** c*", "**x** *y* a_b_c *a **b** c*"),
    ("&amp; <b>a</b>", "&amp; \\<b\\>a\\</b\\>"),
    ("$x$", "$`x`$"),
    (
        '<span color="red">a<span color="blue">b</span>c</span>',
        '<span color="red">a\\<span color="blue"\\>b</span>c\\</span\\>',
    ),
    (f"a ![b]({FILE})", f"a ![b]({FILE})"),
]
V2 = [
    ("a\nb\n\n\n> c\n> d", "a b\n\n> c d", None),
    ("a\\\nb", "a<br />b", None),
    ("**a** `b` ** c**", "<b>a</b> <code>b</code> ** c**", None),
    ("- a\n\t- b", "- a\n  - b", None),
    ('a {color="red"}', 'a {color="red"}', None),
    ("<p>\n a \n</p>", "<p>\n a \n</p>", None),
    ("````txt\n```\n````", "````txt\n```\n````", None),
    ("<equation>\nx\n</equation>", "$$\nx\n$$", None),
    (f'<image source="{FILE}" />', f"![]({FILE})", None),
    ('<ol type="a">\n<li>\na\n</li>\n</ol>', '<ol type="a">\n<li>\na\n</li>\n</ol>', None),
    ("| a \\| `b\\|` |\n|-|", "| a \\| <code>b\\|</code> |\n| --- |", None),
    ('<span discussion-urls="d">a</span>', '<span discussion-urls="d">a</span>', None),
    ('<mail to="a" subject="b" />', '<mail to="a" subject="b" />', None),
    ("&lt;b&gt; <code>*<b></code>", "\\<b> <code>*<b></code>", None),
    ("<details>\n<summary>a</summary>\n</details>", "<toggle>\na\n</toggle>", "deprecated_tag"),
    ("a<script>b</script> <div>c</div>", "a c", "html_tag_autofix"),
    ("<odd>", "\\<odd>", "unsupported_tag"),
]


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize(("v1", "v2", "kind"), BLOCKS + [(*pair, "paragraph") for pair in INLINE])
def test_what_is_written_in_one_version_reads_in_both(notion, api, ada, row, v1, v2, kind, version):
    ada.add_custom_emoji("party")
    assert "warnings" not in api.replace(row, {"v1": v1, "v2": v2}[version], version)
    assert (notion.body(row), notion.body(row, "v2")) == (v1, v2)
    assert api.get(f"blocks/{row}/children")["results"][0]["type"] == kind
    assert [api.get(f"blocks/{id}")["id"] for id in notion.block_ids(row)] == notion.block_ids(row)


@pytest.mark.parametrize(("v1", "v2", "kind"), BLOCKS)
def test_a_person_can_make_every_block(notion, ada, db, v1, v2, kind):
    assert notion.body(ada.add_row(db, {}, v1), "v2") == v2
    assert notion.body(ada.add_row(db, {}, v2, version="v2")) == v1


@pytest.mark.parametrize(("sent", "returned"), BOTH + V1)
def test_v1_rewrites(api, row, sent, returned):
    assert api.replace(row, sent)["markdown"] == returned


@pytest.mark.parametrize(("sent", "returned", "code"), [(*pair, None) for pair in BOTH] + V2)
def test_v2_rewrites(api, row, sent, returned, code):
    answer = api.replace(row, sent, "v2")
    assert answer["markdown"] == returned
    assert {warning["code"] for warning in answer.get("warnings", [])} == {code} - {None}


@pytest.mark.parametrize("sent", [f"a ![b]({FILE})", 'a <page url="x">b</page>', "<toggle>\na"])
def test_v2_refuses_what_cannot_become_blocks(api, row, sent):
    with pytest.raises(Refusal, match="400 validation_error: Markdown errors blocked parsing"):
        api.replace(row, sent, "v2")


def test_a_break_in_v1_code_is_a_break(notion, api, row):
    api.replace(row, "`a<br>b`")
    assert notion.blocks(row)[0]["text"] == "a\nb"
