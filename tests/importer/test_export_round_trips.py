"""An export that nobody edited changes nothing when it is imported, whatever its rows hold."""

import json
import random
import uuid
from unicodedata import normalize

import pytest

from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS, Direction, Kind

OPTIONS = ["#incident", "a;b", "none", "-", "Works With", "Done", "=x", "é  ü", "[[", "yes", "1"]
PIECES = [*OPTIONS, " ", "  ", "\t", "\n", "\r", "'", '"', ",", "|", "\\", "\x85", "\u2028", " #"]
PIECES += ["# Heading", "---\n", "Status: accepted\n", "0001", "template", "{" * 150, "😀", "~"]
NUMBERS = [0, -3, 1.234, 1e-07, 12345.678, 2.0]
DATES = ["2027-01-05", "2027-03-04T10:30:00.000+02:00"]
FORMS = [("csv", "vault.csv"), ("markdown", "vault")]


def random_lines(rng):
    ids = {name: [str(uuid.UUID(int=rng.getrandbits(128))) for _ in "abcd"] for name in COLLECTIONS}

    def text():
        return "".join(rng.choices(PIECES, k=rng.randint(0, 3)))

    def value(field):
        return {
            Kind.SELECT: lambda: rng.choice([*OPTIONS, *field.options[:1]]),
            Kind.MULTI_SELECT: lambda: rng.sample(OPTIONS, rng.randint(1, 3)),
            Kind.NUMBER: lambda: rng.choice(NUMBERS),
            Kind.DATE: lambda: rng.choice(DATES),
            Kind.CHECKBOX: lambda: True,
            Kind.PEOPLE: lambda: [f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2)],
            Kind.RELATION: lambda: rng.sample(ids[field.targets[0]], 2),
        }.get(field.kind, text)()

    for name, spec in COLLECTIONS.items():
        fields = [
            field
            for field in spec.record.fields.values()
            if field.direction is Direction.TWO_WAY and not field.derived
            if field.name != Field.LORE_ID and not (field.name == Field.KIND and spec.kind)
        ]
        for row_id in ids[name]:
            cells = {f.name: value(f) for f in fields if rng.random() < 0.7}
            body = text() + text() if spec.record.has_body else ""
            line = {"collection": name, "id": row_id, "fields": cells, "body": body}
            yield json.dumps(line | {"archived": row_id == ids[name][0]})


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("form", "name"), FORMS)
def test_an_unedited_export_changes_nothing(shell, form, name, seed):
    shell.run("init")
    lines = "\n".join(random_lines(random.Random(seed)))
    assert shell.json("import", "-", "--yes", input=lines)["changed"] > 20
    shell.run("export", "--format", form, "-o", name, *["--include-archived"][: seed % 2])
    plan = shell.json("import", name, "--update")
    assert plan["changes"] == []
    assert {skip["reason"] for skip in plan["skipped"]} == {"it is in the vault already"}


@pytest.mark.parametrize(("form", "name"), FORMS)
def test_an_edit_to_an_export_changes_only_what_was_edited(notion, lore, form, name):
    cells = {"Title": "Two  spaces", "Tags": ["#incident", "a;b", "old"]}
    line = {"collection": "memories", "fields": cells, "body": "First\nSecond"}
    lore.run("import", "-", "--yes", input=json.dumps(line))
    (page,) = (line["id"] for line in lore.export())
    lore.run("export", "--format", form, "-o", name)
    notion.ada.append(page, "Added since")
    lore.run("sync")
    (file,) = lore.project.glob(name if form == "csv" else "vault/*/*.md")
    edited = file.read_text().replace("old", "new").replace("Two  spaces", "Two  gaps")
    file.write_text(edited.replace("First", "Start"))
    lore.run("import", name, "--update", "--yes")
    held = notion.cells(page)
    assert (held["Title"], held["Tags"]) == ("Two  gaps", ["#incident", "a;b", "new"])
    assert notion.body(page).split() == ["Start", "Second", "Added", "since"]


def test_accents_that_an_editor_decomposed_are_no_edit(shell):
    shell.run("init")
    shell.run("memory", "save", "Caf\u00e9", "--content", "Cr\u00e8me")
    table = normalize("NFD", shell.run("export", "--format", "csv").stdout)
    assert shell.json("import", "-", "--update", input=table)["changes"] == []
