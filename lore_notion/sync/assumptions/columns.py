"""What `lore init` and `lore migrate` assume of changes to a database's columns."""

from contextlib import suppress

from lore_notion.notion import databases
from lore_notion.notion.calls import Json, Request, read
from lore_notion.notion.decode import decoding
from lore_notion.notion.errors import Refused
from lore_notion.sync.assumptions.scratch_vault import Check, ScratchVault, expect


def keeps_descriptions(vault: ScratchVault) -> None:
    """A column keeps its description and options when an option is added"""
    options = {"options": [{"name": "one"}]}
    _change(vault, {"Described": {"select": options, "description": "The description"}})
    source_id = vault.sources["topics"].data_source_id
    vault.runner.run(databases.add_options(source_id, {"Described": ["more"]}))
    with decoding("a database's columns"):
        column = _columns(vault)["Described"]
        held = column.get("description"), sorted(o["name"] for o in column["select"]["options"])
    expect(held == ("The description", ["more", "one"]), "it came back as", held)


def keeps_a_name_in_use(vault: ScratchVault) -> None:
    """Renaming a column to a name in use is refused or gives "Name 1", and replaces nothing"""
    _change(vault, {"Taken": {"rich_text": {}}, "Spare": {"rich_text": {}}})
    with decoding("a database's columns"):
        taken, spare = (_columns(vault)[name]["id"] for name in ("Taken", "Spare"))
        with suppress(Refused):
            _change(vault, {spare: {"name": "Taken"}})
        names = {column["id"]: name for name, column in _columns(vault).items()}
    expect(names.get(taken) == "Taken", "the column that had the name lost it")
    expect(spare in names, "the renamed column was removed")


def _change(vault: ScratchVault, changes: Json) -> None:
    body = {"properties": changes}
    vault.send(Request("dataSources.update", "PATCH", _path(vault), body, writes=True))


def _columns(vault: ScratchVault) -> Json:
    reply = vault.runner.run(read(Request("dataSources.retrieve", "GET", _path(vault))))
    return dict(reply.json["properties"])


def _path(vault: ScratchVault) -> str:
    return f"data_sources/{vault.sources['topics'].data_source_id}"


CHECKS = [Check.of(keeps_descriptions), Check.of(keeps_a_name_in_use)]
