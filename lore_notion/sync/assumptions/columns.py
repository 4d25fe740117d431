"""What `lore init` and `lore migrate` assume of changes to a database's columns."""

from contextlib import suppress

from lore_notion.notion import databases
from lore_notion.notion.calls import Json, Request, read
from lore_notion.notion.decode import decoding
from lore_notion.notion.errors import Refused
from lore_notion.sync.assumptions.trial import Check, Trial, expect


def keeps_descriptions(trial: Trial) -> None:
    """A column keeps its description and options when an option is added"""
    options = {"options": [{"name": "one"}]}
    _change(trial, {"Described": {"select": options, "description": "The description"}})
    source_id = trial.sources["topics"].data_source_id
    trial.runner.run(databases.add_options(source_id, {"Described": ["more"]}))
    with decoding("a database's columns"):
        column = _columns(trial)["Described"]
        held = column.get("description"), sorted(o["name"] for o in column["select"]["options"])
    expect(held == ("The description", ["more", "one"]), "it came back as", held)


def keeps_a_name_in_use(trial: Trial) -> None:
    """Renaming a column to a name in use is refused or gives "Name 1", and replaces nothing"""
    _change(trial, {"Taken": {"rich_text": {}}, "Spare": {"rich_text": {}}})
    with decoding("a database's columns"):
        taken, spare = (_columns(trial)[name]["id"] for name in ("Taken", "Spare"))
        with suppress(Refused):
            _change(trial, {spare: {"name": "Taken"}})
        names = {column["id"]: name for name, column in _columns(trial).items()}
    expect(names.get(taken) == "Taken", "the column that had the name lost it")
    expect(spare in names, "the renamed column was removed")


def _change(trial: Trial, changes: Json) -> None:
    body = {"properties": changes}
    trial.send(Request("dataSources.update", "PATCH", _path(trial), body, writes=True))


def _columns(trial: Trial) -> Json:
    reply = trial.runner.run(read(Request("dataSources.retrieve", "GET", _path(trial))))
    return dict(reply.json["properties"])


def _path(trial: Trial) -> str:
    return f"data_sources/{trial.sources['topics'].data_source_id}"


CHECKS = [Check.of(keeps_descriptions), Check.of(keeps_a_name_in_use)]
