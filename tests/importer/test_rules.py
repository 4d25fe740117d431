"""Nothing gets a default in silence, nothing vanishes, and only a hopeless row stops an import."""

import pytest

from lore_notion.importer.sources import Choices, read_texts
from lore_notion.model.errors import InvalidInput


@pytest.mark.parametrize(
    ("text", "kept", "said"),
    [
        ("Name,Due\nA,03/04/2027\n", "03/04/2027", "--date-order"),
        ("Name,Due\nA,1/5/27\n", "1/5/27", 'line 2, Due "1/5/27"'),
        ("Name,Due\nA,February 30 2027\n", "February 30", "Write it like"),
        ("Name,Notes\nA,one, two\n", "Also: two", "more cells than the header"),
        ("Name,Seen Count\nA,1.234\n", "1.234", "plain number"),
        ("Name,Archived\nA,maybe\n", "Archived: maybe", "Archived"),
        ("Name,Created\nA,long ago\n", "long ago", "long ago"),
    ],
)
def test_a_cell_that_could_be_misread_is_kept_and_named(imports, text, kept, said):
    assert kept in imports("in", {"sheet.csv": text})["A"]["body"] and said in imports.said


def test_export_lines_follow_the_same_rules(imports):
    lines = [
        '{"collection": "tasks", "fields": {"Title": "A", "Review By": "soon", "Size": 3}}',
        '{"collection": "tasks", "title": ',
        '{"collection": "tasks", "title": "B"}',
        "oops",
        '{"collection": "nothing"}',
    ]
    (imports.folder / "a.jsonl").write_text("\n".join(lines))
    rows = imports("a.jsonl", skipInvalid=True)
    assert rows.keys() == {"A", "B"} and rows["A"]["body"] == "- Review By: soon\n- Size: 3"
    assert [each["source"] for each in imports.done["skipped"]] == ["Line 2", "Line 4", "Line 5"]


def test_a_secret_in_a_cell_that_does_not_parse_is_never_shown(imports):
    sheet = "Task,Due\nA,pretend://nobody:madeup0000@example.invalid\nB,\n"
    assert [*imports("in", {"a.csv": sheet}, skipInvalid=True)] == ["B"]
    assert "madeup" not in imports.said


def test_an_encoding_can_be_given(imports):
    (imports.folder / "a.csv").write_bytes("Title\nZażółć\n".encode("cp1250"))
    assert [*imports("a.csv", encoding="cp1250")] == ["Zażółć"]
    with pytest.raises(InvalidInput, match="names no encoding"):
        imports("a.csv", encoding="hex")


def test_a_note_is_read_as_commonmark(imports):
    body = imports("in", {"a.md": "# A\n\nSteps\n-----\n\n    run <file>\n"})["A"]["body"]
    assert body == "## Steps\n```plain text\nrun <file>\n```"


def read_record(text, *mappings, name="0001-a.md"):
    source = read_texts({name: text.encode()}, "adr", Choices(mappings=mappings))
    return source.lines[0].values, " ".join(source.findings.warnings())


@pytest.mark.parametrize(
    ("top", "status", "is_named"),
    [
        ("## Status\n\nNot accepted", "proposed", True),
        ("## Status\n\nOn ice", "proposed", True),
        ("Nothing is said.", "accepted", True),
        ("Status: {proposed | rejected | accepted | deprecated}", "proposed", True),
        ("## Status\n\n2024-01-05 proposed\n\n2024-02-01 shelved", "proposed", True),
        ("## Status\n\nAccepted, though it was deprecated in May", "accepted", True),
        ("## Status\n\n- [ ] Accepted\n- [x] Rejected", "rejected", False),
        ("**Status**: ❌ `REJECTED` <!-- or accepted -->", "rejected", False),
        ("| Status | Rejected |\n|---|---|\n| Date | 2024-01-05 |", "rejected", False),
        ("| | |\n|---|---|\n| Owner | Cy |\n| Status | Deprecated |", "deprecated", False),
        ("## Options\n\nStatus: rejected\n\n## Status\n\nAccepted", "accepted", False),
        ("`status: accepted` is sent.\n\n## Statut\n\nRejetée", "rejected", False),
        ("## ステータス\n\n承認待ち", "proposed", True),
    ],
)
def test_a_records_status_is_right_or_named(top, status, is_named):
    values, said = read_record(f"# A\n\n{top}\n")
    assert (values["Status"], "0001-a.md" in said) == (status, is_named)


def test_a_records_status_can_be_mapped():
    assert read_record("# A\n\nStatus: On ice", "on ice=deprecated")[0]["Status"] == "deprecated"
    assert read_record("# A\n\nText", "none=proposed")[0]["Status"] == "proposed"
    with pytest.raises(InvalidInput, match="--map cannot be"):
        read_record("# A", "on ice=frozen")


def test_restructured_text_keeps_sphinxs_directives_and_reads_no_other_file(tmp_path):
    (tmp_path / "other.txt").write_text("private words")
    text = "A\n===\n\n:Status: Rejected\n\n.. mermaid::\n\n   a --> b\n\n"
    text += f".. include:: {tmp_path}/other.txt\n"
    values, _ = read_record(text, name="0001-a.rst")
    assert values["Status"] == "rejected" and "a --> b" in values["body"]
    assert "private words" not in values["body"]


@pytest.mark.parametrize(
    ("name", "text", "titles", "said"),
    [
        ("a.csv", "Hours,Task\n3,Paint\n3,Total\n", ["Paint"], "totals"),
        ("a.csv", "Task,Hours\n", [], "no rows"),
        ("a.md", "", ["a"], "empty: a.md"),
        ("a.md", "#\N{NO-BREAK SPACE}Bins\n\nOn Sunday.\n", ["Bins"], ""),
    ],
)
def test_totals_empty_files_and_pasted_headings(imports, name, text, titles, said):
    assert [*imports("in", {name: text})] == titles and said in imports.said
