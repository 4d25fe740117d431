"""Seeded properties of reading and writing bodies, in both versions."""

import random
from contextlib import suppress

import pytest

from lore_notion.sandbox import rich
from lore_notion.sandbox.markdown.read import parse
from lore_notion.sandbox.markdown.syntax import Dialect
from lore_notion.sandbox.markdown.write import render
from lore_notion.sandbox.model import Content
from tests.sandbox.client import Refusal

pytestmark = pytest.mark.parametrize("version", ["v1", "v2"])

WORDS = [
    "a",
    "é",
    "# b",
    "- c",
    "1. d",
    "> e",
    "<b>",
    "[f]",
    "\\",
    "|",
    "{g}",
    "---",
    "~",
    "&lt;",
    "!",
]
PARENTS = ["paragraph", "quote", "toggle", "callout", "bulleted_list_item", "numbered_list_item"]
NOISE = [
    *("\n", "\n", "\n\n", " ", "\t", "a", "a.sh", "1. ", "- ", "- [ ] ", "# ", "> ", "---", "*"),
    *("**", "_", "\\_", "\\*", "`", "\\`", "```", "````", "~~", "\\", "$", "$$", "|", "|-|", "["),
    *("]", "(x)", "!", "<", ">", "<br>", "<b>", "</b>", "<code>", "</code>", "<p />", "&#32;"),
    *("\n<callout>\n", "\n</callout>\n", "\n<ul>\n<li>\n", "\n</li>\n</ul>\n", "\n|a|\n|-|\n"),
    *("\n<table>\n<tr>\n<td>", "</td>\n</tr>\n</table>\n", "\n<p>\n", "\n</p>\n"),
]


def random_text(rng):
    items = []
    for _ in range(rng.randrange(4)):
        style = rich.UNSTYLED | {name: rng.random() < 0.2 for name in rich.STYLES}
        style["color"] = rng.choice(["default", "default", "red_background"])
        url = rng.choice([None, None, "https://a.example/(b)"])
        items += [
            rich.text_item(rng.choice([" ", " \n "])),
            rich.text_item(rng.choice(WORDS), style, url),
        ]
    return rich.merged(items[1:])


def random_block(rng, depth):
    kind = rng.choice([*PARENTS, "to_do", "heading_2", "code", "table", "divider"])
    if kind == "code":
        return Content(kind, "a\n\n" + rng.choice(WORDS), {"language": "python"})
    if kind == "table":
        cells = [{"cells": [random_text(rng), random_text(rng)], "colors": ["", ""]} for _ in "ab"]
        rows = [Content("table_row", details=details) for details in cells]
        return Content(kind, details=rng.choice([{}, {"header-row": True}]), children=rows)
    if kind == "divider":
        return Content(kind)
    details = rng.choice([{}, {}, {"color": "red"}]) | (
        {"checked": True} if kind == "to_do" else {}
    )
    size = rng.randrange(3) if depth and kind != "heading_2" else 0
    children = [random_block(rng, depth - 1) for _ in range(size)]
    return Content(kind, random_text(rng), details, children)


def shape(contents):
    return [(c.kind, c.text, c.details, shape(c.children)) for c in contents]


def test_blocks_come_back_as_they_were_written(notion, version):
    v2 = version == "v2"
    with notion.turn() as space:
        for seed in range(300):
            rng = random.Random(seed)
            contents = [random_block(rng, 2) for _ in range(3)]
            text = render(contents, v2)
            assert shape(parse(text, Dialect(space, v2))) == shape(contents), text


@pytest.mark.parametrize("editor", ["api", "person"])
def test_an_edit_at_the_start_leaves_the_rest_whatever_it_holds(
    notion, api, ada, db, version, editor
):
    checked = 0
    for seed in range(200):
        rng, page = random.Random(seed), ada.add_row(db, {}, "Start")
        for each in ("v1", "v2"):
            with suppress(ValueError):
                noise = "".join(rng.choices(NOISE, k=20))
                ada.append(page, noise, version=each, autolink=False)
        before, text = notion.blocks(page), notion.body(page, version)
        if editor == "api":
            api.update(page, "Start", "Begin", version)
        else:
            ada.edit(page, body=text.replace("Start", "Begin"), version=version)
        assert notion.blocks(page)[1:] == before[1:], text
        checked += len(before) - 1
    assert checked > 500


def test_any_update_is_applied_or_refused_whole(notion, api, ada, db, version):
    for seed in range(200):
        rng, page = random.Random(seed), ada.add_row(db, {})
        api.replace(page, render([random_block(rng, 2) for _ in range(3)], True), "v2")
        before, text = notion.blocks(page), notion.body(page, version)
        start = rng.randrange(len(text))
        try:
            old = text[start : start + rng.randint(1, 40)]
            api.update(page, old, "".join(rng.choices(NOISE, k=4)), version)
        except Refusal as refusal:
            assert (refusal.response.status_code, notion.blocks(page)) == (400, before)
        ids = notion.block_ids(page)
        assert len(set(ids)) == len(ids)
