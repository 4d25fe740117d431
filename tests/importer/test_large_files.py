"""A large file is read, and its plan is printed, a piece at a time."""

import json

import pytest

from lore_notion.importer import export_line
from lore_notion.importer.export_line import read_lines
from lore_notion.model.errors import InvalidInput

OBJECTS = [
    {"collection": "memories", "fields": {"Title": f"Café 🎉 {n}", "Tags": ["a", "b"]}}
    for n in range(4)
]
LAYOUTS = {
    "lines": "\n\n".join(json.dumps(each, ensure_ascii=False) for each in OBJECTS),
    "pretty": "\n".join(json.dumps(each, indent=1, ensure_ascii=False) for each in OBJECTS),
    "array": json.dumps(OBJECTS, indent=1, ensure_ascii=False),
    "one line": json.dumps(OBJECTS, ensure_ascii=False),
}


def read(text):
    try:
        return [*read_lines(text, "file")]
    except InvalidInput as error:
        return str(error)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_where_a_piece_ends_changes_neither_lines_nor_errors(monkeypatch, layout):
    whole = LAYOUTS[layout]
    texts = [whole, whole[:-9], whole.replace('🎉 2"', "🎉 2"), whole.replace(' 1",', ' 1"')]
    wanted = [*map(read, texts)]
    assert [line.values for line in wanted[0]] == [each["fields"] for each in OBJECTS]
    assert all("is not JSON" in error for error in wanted[1:])
    for size in (1, 2, 7, 30, 100):
        monkeypatch.setattr(export_line, "_PIECE_BYTES", size)
        assert [*map(read, texts)] == wanted


def test_a_result_that_is_printed_in_parts_is_one_document(shell, tmp_path):
    shell.run("init")
    (path := tmp_path / "tasks.csv").write_text("Title\n" + "".join(f"T{n}\n" for n in range(400)))
    printed = shell.run("import", str(path), "--json").stdout
    assert len(json.loads(printed)["changes"]) == 400
    assert printed == json.dumps(json.loads(printed), indent=2) + "\n"
