"""Tables, notes, decision records and Notion's export, as people have them."""

import csv
import io
import re
import zipfile

import pytest

from tests.hosts.test_install import write
from tests.reference import ROOT

CLEAN = 'Name,Status,Due,Tags\nCafé keys,Done,2027-01-05,"api, db"\nShip,Not started,,\n'
ROW, PROJECT = "1a2b3c4d5e6f40718293a4b5c6d7e8f9", "9f8e7d6c5b4a43928170f6e5d4c3b2a1"
DATABASE = "ab" * 16
NOTION = {
    f"Tasks {DATABASE}.csv": "Job\nRotate keys\n",
    f"Tasks {DATABASE}_all.csv": "\ufeffJob,Status,Due,Project,Effort\n"
    f'Rotate keys,In progress,"January 5, 2027 3:00 PM",Billing (Projects/Billing%20{PROJECT}.md),3\n'
    "Hidden by the view,Done,,,\n",
    f"Tasks {DATABASE}/Rotate keys {ROW}.md": "# Rotate keys\n\nStatus: In progress\nEffort: 3\n\nNote: both.\n",
    f"Tasks {DATABASE}/image.png": "x",
}


@pytest.fixture
def local(shell):
    shell.run("init")
    return shell


def imported(local, path, *flags):
    """By title, having checked that a second import changes nothing."""
    assert local.json("import", path, "--yes", *flags)["changed"]
    assert local.json("import", path, "--yes", *flags)["changes"] == []
    lines = local.export()
    return {x["fields"].get("Title") or x["fields"].get("Name"): x["fields"] | x for x in lines}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\t db", ", db").encode("utf-16"),
        CLEAN.replace(",", ";").replace("; db", ", db").encode("cp1252"),
        f"sep=,\nTask list,,,\n\nTitle\n{CLEAN},,,\n\n".encode(),
        CLEAN.replace("Name,Status,Due", " NAME ,status,DUE DATE").encode(),
        *(
            CLEAN.replace("2027-01-05", date).encode()
            for date in ('"January 5, 2027"', "5-Jan-2027", "05.01.2027", "2027/1/5 09:00")
        ),
    ],
)
def test_a_table_however_saved_gives_the_same_rows(local, data):
    (local.project / "sheet.csv").write_bytes(data)
    rows = imported(local, "sheet.csv")
    cells = [rows["Café keys"][name] for name in ("collection", "Task State", "Review By", "Tags")]
    assert cells == ["tasks", "done", "2027-01-05", ["api", "db"]]
    assert (len(rows), rows["Ship"]["Task State"]) == (2, "open")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('Name,Notes\nA,"open\nB,x\n', "Line 2 of sheet.csv is not valid CSV"),
        ("Name,Notes\n,Text\n", "no title"),
        ("A,B\n1,2\n", "Call that column Title"),
    ],
)
def test_what_cannot_be_a_row_is_refused_with_its_cause(local, text, said):
    write(local.project, {"sheet.csv": text})
    assert said in local.run("import", "sheet.csv", "--yes", code=1).stderr and local.export() == []


def test_the_manuals_first_example_prints_what_it_shows(local):
    manual = (ROOT / "docs/importing.md").read_text(encoding="utf-8")
    table, shown = re.findall(
        r"\$ cat tasks.csv\n(.*?)\$ lore import tasks.csv\n(.*?)\$", manual, re.S
    )[0]
    write(local.project, {"tasks.csv": table})
    done = local.run("import", "tasks.csv")
    assert done.stderr + done.stdout == shown


def test_a_files_own_dates_or_a_flag_settle_their_order(local):
    write(
        local.project,
        {"a.csv": "Name,Due\nA,03/04/2027\nB,25/04/2027\n", "b.csv": "Name,Due\nC,03/04/2027\n"},
    )
    assert imported(local, "a.csv")["A"]["Review By"] == "2027-04-03"
    assert imported(local, "b.csv", "--date-order", "mdy")["C"]["Review By"] == "2027-03-04"


@pytest.mark.parametrize("packed", [False, True])
def test_notions_export(local, packed):
    if packed:
        (local.project / "export.zip").write_bytes(zipped({"Part-1.zip": zipped(NOTION)}))
    else:
        write(local.project / "export", NOTION)
    rows = imported(local, "export.zip" if packed else "export")
    task = rows["Rotate keys"]
    assert (task["Task State"], task["Review By"], len(rows)) == ("in-progress", "2027-01-05", 3)
    assert (task["Project"], task["body"]) == (
        [rows["Billing"]["id"]],
        "Note: both.\n\n- Effort: 3\n- Due: January 5, 2027 3:00 PM",
    )


def test_notes_with_and_without_front_matter(local):
    front = "---\r\nTitle: No\r\ntags:\r\n  - api\r\nproject: Billing\r\nreview_by: 5 Jan 2027\r\n---\r\nText"
    write(
        local.project / "notes",
        {"a.md": front, "b.md": "# Heading\n\nBody", "in/c.md": "---\nRule", ".x/d.md": "x"},
    )
    rows = imported(local, "notes")
    assert {title: row["body"] for title, row in rows.items()} == {
        "Billing": "",
        "No": "Text",
        "Heading": "Body",
        "c": "---\nRule",
    }
    assert (rows["No"]["Tags"], rows["No"]["Review By"]) == (["api"], "2027-01-05")
    write(local.project / "notes", {"b.md": "# Heading\n\nEdited"})
    assert "with a different text" in local.run("import", "notes").stdout


def test_decision_records_keep_their_status_and_succession(local):
    records = {
        "0001-cookies.md": "# 1. Cookies\n\nDate: 2026-01-05\n\n## Status\n\nSuperseded by [2. JWT](0002-jwt.md)\n\n## Context\n\nIt replaces 3 things.",
        "0002-jwt.md": "# 2. JWT\n\n* Status: Accepted\n",
        "0003-queue.md": "---\nstatus: draft\ndate: 2026-03-01\n---\n# Queue\n",
        "template.md": "# Title\n\nDate: {YYYY-MM-DD}\n\n## Status\n\nProposed",
    }
    write(local.project / "adr", records)
    rows = imported(local, "adr")
    assert {t: r["Status"] for t, r in rows.items()} == {
        "1. Cookies": "superseded",
        "2. JWT": "accepted",
        "Queue": "proposed",
    }
    assert (rows["2. JWT"]["Supersedes"], rows["1. Cookies"]["Decided At"]) == (
        [rows["1. Cookies"]["id"]],
        "2026-01-05",
    )
    write(
        local.project / "adr",
        {"0004-keys.md": "# Keys\n\nStatus: accepted\nSupersedes ADR-0002 on 3 May"},
    )
    rows = imported(local, "adr")
    assert (rows["2. JWT"]["Status"], rows["Keys"]["Supersedes"]) == (
        "superseded",
        [rows["2. JWT"]["id"]],
    )


def bomb():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "x")
        archive.filelist[0].file_size = 10**9
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (zipped({"../evil.md": "x"}), "leads outside"),
        (bomb(), "500,000,000 bytes when unpacked"),
        (
            zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.md": "x"})})})}),
            "3 archives deep",
        ),
        (zipped({"a/" * 60 + "b.md": "x"}), "50 folders deep"),
        (zipped({"a.md": "x" * 500})[:-30], "cannot be read as a zip"),
    ],
    ids=["outside", "bomb", "nested", "deep", "cut short"],
)
def test_an_archive_past_a_limit_is_refused(local, data, said):
    (local.project / "a.zip").write_bytes(data)
    assert said in local.run("import", "a.zip", "--yes", code=1).stderr
    assert not list(local.project.parent.rglob("evil.md"))


@pytest.mark.parametrize(("form", "name"), [("csv", "vault.csv"), ("markdown", "vault")])
def test_an_export_is_read_back_by_another_vault(local, make_shell, tmp_path, form, name):
    source = local.json(
        "memory", "save", "=1+1", "--content", "# Own\n\n- a; b", "--tags", "api,db"
    )["id"]
    local.run("fact", "create", "Auth", "uses", "@jwt", "--source", source)
    local.run("tasks", "create", "Rotate keys", "--due-date", "2027-01-05")
    local.run("export", "--format", form, "-o", str(tmp_path / name))
    other = make_shell()
    other.run("init")
    imported(other, str(tmp_path / name))

    def content(shell):
        return sorted(
            (
                x["collection"],
                x["body"],
                sorted((n, len(v) if isinstance(v, list) else v) for n, v in x["fields"].items()),
            )
            for x in shell.export()
        )

    assert content(other) == content(local)
    if form == "csv":
        cells = [c for row in csv.reader(io.StringIO((tmp_path / name).read_text())) for c in row]
        assert "'=1+1" in cells and not [cell for cell in cells if cell[:1] in ("=", "@", "-", "+")]


def test_mining_upserts_text_files_and_can_be_undone(notion, shell):
    shell.run("init", notion.page)
    files = {
        "a.md": "# A\n\nText",
        "src/b.py": "x = '```'",
        "src/.gitignore": "gen*",
        "src/gen.py": "x",
    }
    write(
        shell.project,
        files
        | {
            "uv.lock": "x",
            "big.txt": "x" * 200_000,
            "bin": "\0\1\0\0\2",
            "key.txt": "AKIA" + "A1B2" * 4,
        },
    )
    assert len(shell.json("mine", "--dry-run", "--pattern", "*.py")["changes"]) == 1
    run = shell.json("mine", "--topic", "Code")
    assert ([c["title"] for c in run["changes"]], len(run["skipped"])) == (
        ["Code", "a.md", "src/b.py"],
        3,
    )
    shell.run("sync")
    assert shell.json("mine")["changes"] == []
    write(shell.project, {"a.md": "New"})
    update = shell.json("mine")
    assert update["changed"] == 1
    shell.run("undo", update["runId"], "--yes")
    assert "Text" in shell.run("export").stdout
