"""Markdown that nobody here wrote: the README of every installed package."""

import json
import re
from importlib import metadata

import pytest

from lore_notion.document.compare import is_rendering
from lore_notion.document.read import parse
from lore_notion.document.stored import typed_blocks
from lore_notion.document.tree import Type, walk
from tests.simulation.claims import rich_text

READMES = {
    found.name: found.metadata.json["description"]
    for found in metadata.distributions()
    if "markdown" in found.metadata.json.get("description_content_type", "")
    if found.name != "lore-notion"
}


def word_to_change(text):
    """One in the middle of the prose, which the text holds just once."""
    blocks = [block for block in walk(typed_blocks(text)) if block.type is not Type.CODE]
    prose = " ".join(s.text for b in blocks for s in b.text if not s.link and not s.marks)
    found = [word for word in re.findall(r"(?<= )[a-z]{4,}(?= )", prose) if text.count(word) == 1]
    return found[len(found) // 2] if found else None


def flat(blocks):
    """Each block's id and type, and its rich text and its attributes."""
    for block in blocks:
        cells = block["details"].get("cells", [block["rich_text"]])
        text = [*map(rich_text, cells)]
        yield block["id"], block["type"], text, {**block["details"], "cells": None}
        yield from flat(block["children"])


def reworded(block, word):
    text = [tuple((run.replace(word, "zebra"), style) for run, style in cell) for cell in block[2]]
    return *block[:2], text, block[3]


@pytest.mark.parametrize("api_version", ["2026-03-11", "2026-12-01"])
def test_a_readme_arrives_whole_and_one_changed_word_is_one_small_write(team, api_version):
    here = team.replica("here", settings={"notion.apiVersion": api_version})
    assert here.sync().ok
    with here.vault.writing("test", allow_secrets=True) as writer:
        ids = {n: writer.create("memories", {"Title": n, "body": t}).id for n, t in READMES.items()}
    assert here.sync().ok
    assert here.conflicts() == []
    edited, before = {}, {}
    for index, (name, text) in enumerate(READMES.items()):
        row = here.row(ids[name])
        assert is_rendering(typed_blocks(text), parse(row.body)), name
        if word := word_to_change(text):
            # An agent sends either the text that it read from Lore, or its own again.
            here.update(row.id, body=(row.body if index % 2 else text).replace(word, "zebra"))
            edited[row.id], before[row.id] = word, [*flat(team.notion.blocks(row.id))]
    team.notion.log.clear()
    assert here.sync().ok
    assert here.conflicts() == []
    assert sorted(write.path for write in team.writes()) == sorted(
        f"pages/{i}/markdown" for i in edited
    )
    assert max(len(json.dumps(write.body)) for write in team.writes()) < 4_000
    for page, word in edited.items():
        wanted = [reworded(block, word) for block in before[page]]
        assert [*flat(team.notion.blocks(page))] == wanted != before[page], here.row(page).title
    assert len(edited) >= 20
    print(f"{len(READMES)} READMEs, {len(edited)} edited")
