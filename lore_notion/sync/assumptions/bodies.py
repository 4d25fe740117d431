"""What sync assumes of page bodies, in the machine's version of Notion's Markdown and in v2."""

import json
from collections.abc import Iterator
from functools import partial

from lore_notion.document.anchor import selection
from lore_notion.document.compare import is_changed, is_rendering
from lore_notion.document.edit import BodyEdit
from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.document.tree import Blocks, Version
from lore_notion.document.write import write
from lore_notion.model.registry import BODY
from lore_notion.notion.calls import Json, Request
from lore_notion.notion.decode import Page, decoding
from lore_notion.notion.errors import Refused
from lore_notion.notion.pages import Body, all_results
from lore_notion.sync.assumptions.samples import LAYOUT, LINES, NEW, OLD, SAMPLES
from lore_notion.sync.assumptions.scratch_vault import AssumptionFailed, Check, ScratchVault, expect


def checks(usual: Version) -> Iterator[Check]:
    for version in dict.fromkeys((usual, Version.V2)):
        for sample in SAMPLES:
            if version is Version.V2 or not sample.needs_v2:
                run = partial(_round_trip, version=version, typed=sample.text)
                yield Check(f"{sample.assumption} ({version})", run, sample.is_vital)
        for check in (_keeps_block_ids, _inserts, _refuses_a_lost_anchor):
            yield Check(f"{check.__doc__} ({version})", partial(check, version=version))


def _round_trip(vault: ScratchVault, version: Version, typed: str) -> None:
    page, body = _created(vault, version, typed)
    again = vault.body(page, version)
    expect(not is_changed(body.text, again.text), "a second read differed", again.returned)
    _reword(vault, page, body)


def _keeps_block_ids(vault: ScratchVault, version: Version) -> None:
    """An edit to one table row leaves the ids of other blocks alone"""
    page, body = _created(vault, version, LAYOUT)
    with decoding("a page's blocks"):
        others = {b["id"] for b in _blocks(vault, page.id) if OLD not in json.dumps(b)}
        _reword(vault, page, body)
        lost = others - {block["id"] for block in _blocks(vault, page.id)}
    expect(others, "no blocks were listed")
    expect(not lost, f"{len(lost)} of {len(others)} other blocks were replaced")


def _inserts(vault: ScratchVault, version: Version) -> None:
    """Blocks can be inserted after a block, at the start and at the end"""
    page, body = _created(vault, version, LINES)
    held, added = parse(body.returned, version), parse("More.")
    after = selection(body.returned, version, held[0])
    if not after:
        raise AssumptionFailed("Lore found no way to name the block", body.returned)
    wanted = (held[0], *added, *held[1:])
    edit = BodyEdit("after", after, write(added, version, sending=True), added, wanted)
    vault.send_edit(page, edit, version)
    body = _read_as(vault, page, version, wanted, "after a block, it gave")
    for where, whole in (("start", added + wanted), ("end", added + wanted + parse("The end."))):
        vault.edit(page, body, whole)
        body = _read_as(vault, page, version, whole, f"at the {where}, it gave")


def _refuses_a_lost_anchor(vault: ScratchVault, version: Version) -> None:
    """An edit of text that is not there is refused"""
    page = vault.create({BODY: LINES}, version=version)
    try:
        vault.send_edit(page, BodyEdit("anchor", "Not there.", "More.", (), ()), version)
    except Refused:
        return
    raise AssumptionFailed("it was answered with success")


def _created(vault: ScratchVault, version: Version, typed: str) -> tuple[Page, Body]:
    stored = from_typed(typed)
    page = vault.create({BODY: stored}, version=version)
    return page, _read_as(vault, page, version, parse(stored), "it came back as")


def _reword(vault: ScratchVault, page: Page, body: Body) -> None:
    wanted = parse(body.returned.replace(OLD, NEW), body.version)
    vault.edit(page, body, wanted)
    _read_as(vault, page, body.version, wanted, "an edit of one word gave")


def _read_as(
    vault: ScratchVault, page: Page, version: Version, wanted: Blocks, otherwise: str
) -> Body:
    body = vault.body(page, version)
    expect(is_rendering(wanted, parse(body.text)), otherwise, body.returned)
    return body


def _blocks(vault: ScratchVault, parent_id: str) -> Iterator[Json]:
    request = Request("blocks.children.list", "GET", f"blocks/{parent_id}/children")
    for block in vault.runner.run(all_results(request)):
        yield block
        if block["has_children"]:
            yield from _blocks(vault, block["id"])
