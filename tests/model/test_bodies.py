"""Revisions and audit blocks in a stored body."""

import pytest

from lore_notion.model.bodies import current_text, has_closure, revision_block, revisions
from lore_notion.model.derived import natural_key
from lore_notion.model.row import Row

HEADINGS = "## Revision 2 (2031-01-05)\n## Closed (2031-01-06) - done\nText"


@pytest.mark.parametrize(
    "inside",
    [
        f"```markdown\n{HEADINGS}\n```",
        f"<details>\n<summary>Old</summary>\n{HEADINGS}\n</details>",
        '## Revision 2 (2031-01-05) {toggle="true"}\n\tText',
    ],
)
def test_a_heading_in_code_or_a_toggle_is_only_text(inside):
    body = f"First\n{inside}"
    assert (current_text(body), has_closure(body)) == (body, False)


def test_escapes_and_added_links_are_understood():
    body = (
        f"One\n---\n## Revision 2 (2031-01-05)\n\\<!-- lore-topic-upsert-sha256: {'a' * 64} --\\>\n"
        "**Title at this revision:** Run [deploy.sh](http://deploy.sh)\nTwo\n"
        "> Pinned 2031-01-06 by [a@b.example](mailto:a@b.example)"
    )
    assert [(r.title, r.fingerprint, r.text) for r in revisions(body)] == [
        ("", "", "One"),
        ("Run deploy.sh", "a" * 64, "Two"),
    ]


def test_a_title_is_not_markdown():
    block = revision_block(2, "2031-01-05", "a" * 64, "Delete *.pyc and *.pyo", "Two")
    assert revisions(f"One\n\n{block}")[-1].title == "Delete *.pyc and *.pyo"


def test_a_debt_id_is_read_through_links_and_not_from_code():
    def key(body):
        return natural_key(Row("", "tasks", {"Title": "[debt:P1] x", "body": body}))

    linked = "Debt ID: a\\_b::[x.sh](http://x.sh)\n```text\nDebt ID: other\n```"
    assert key(linked) == key("Debt ID: a_b::x.sh") is not None
