"""Citations of files, against real git repositories."""

import os
import subprocess

import pytest

from lore_notion.model.errors import InvalidInput

RETRY = "".join(f"line {number}\n" for number in range(1, 31))


class Repository:
    def __init__(self, replica, remote="acme/billing"):
        self.replica, self.folder = replica, replica.project
        self.git("init", "-q", "-b", "main")
        self.git("remote", "add", "origin", f"git@example.com:{remote}.git")
        self.write(".gitignore", "home\n.lore.yaml\n.env\n")
        self.write("src/retry.py", RETRY, commit=True)

    def git(self, *arguments):
        who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        subprocess.run(["git", *who, *arguments], cwd=self.folder, check=True, capture_output=True)

    def write(self, name, text, *, commit=False):
        (self.folder / name).parent.mkdir(exist_ok=True, parents=True)
        (self.folder / name).write_bytes(text.encode())
        if commit:
            self.git("add", "-A"), self.git("commit", "-qm", f"Write {name} in {self.folder.name}")

    def save(self, *cites, title="Retries back off", content="Wait twice as long each time."):
        given = {"cites": list(cites)} if cites else {}
        return self.replica.do("memory save", title=title, content=content, **given)["id"]

    def cited(self, memory):
        return self.replica.do("memory get", memoryId=memory)["citations"]

    def states(self, memory):
        return [each["state"] for each in self.cited(memory)]


@pytest.fixture
def repo(here):
    return Repository(here)


@pytest.mark.parametrize(
    ("text", "state", "lines"),
    [
        (RETRY, "unchanged", "10-12"),
        (RETRY.replace("\n", "\r\n"), "unchanged", "10-12"),
        ("new\nnew\n" + RETRY.replace("line 20", "other"), "unchanged", "12-14"),
        (RETRY.replace("line 11", "line 11 "), "changed", "10-12"),
        (RETRY.replace("line 11\n", "line 11\nnew\n"), "changed", "10-12"),
        ("", "changed", "10-12"),
    ],
)
def test_lines_that_only_shift_are_unchanged(repo, text, state, lines):
    memory = repo.save("src/retry.py:10-12")
    repo.write("src/retry.py", text)
    assert repo.cited(memory) == [{"path": "src/retry.py", "state": state, "lines": lines}]


def test_a_changed_passage_is_not_taken_for_its_copy(repo):
    repo.write("a.py", "return None\nx\nreturn None\n", commit=True)
    memory = repo.save("a.py:1")
    repo.write("a.py", "return 0\nx\nreturn None\n")
    assert repo.states(memory) == ["changed"]


@pytest.mark.parametrize("how", ["untracked", "staged", "committed"])
def test_a_renamed_file_is_moved_and_verify_follows_it(repo, here, how):
    memory = repo.save("src/retry.py:10-12", "src/retry.py")
    (repo.folder / "src/retry.py").rename(repo.folder / "src/backoff.py")
    if how != "untracked":
        repo.git("add", "-A")
    if how == "committed":
        repo.git("commit", "-qm", "Rename")
        repo.write("src/backoff.py", RETRY + "more\n")
    states = ["moved", "changed" if how == "committed" else "moved"]
    assert [(c["state"], c["movedTo"]) for c in repo.cited(memory)] == [
        (state, "src/backoff.py") for state in states
    ]
    assert len(here.do("query recall", files=["src/backoff.py"])["memories"]) == 1
    here.do("memory verify", memoryId=memory)
    assert [(c["path"], c["state"]) for c in repo.cited(memory)] == [
        ("src/backoff.py", "unchanged")
    ] * 2


def test_it_travels_through_notion_and_is_judged_in_each_checkout(team, repo, here):
    repo.git("checkout", "-qb", "feature")
    repo.write("src/retry.py", RETRY.replace("line 11", "jitter"), commit=True)
    memory = repo.save("src/retry.py:10-12")
    here.sync()
    cell = team.notion.cells(memory := here.row(memory).id)["Citations"]
    assert cell.startswith("src/retry.py:10-12 (text ") and cell.endswith(", in acme/billing)")
    other, no_git = Repository(team.replica(), "acme/mobile"), team.replica()
    other.write("src/retry.py", RETRY.replace("line 11", "jitter"))
    other.replica.sync(), no_git.sync()
    assert other.states(memory) == ["unknown"]
    assert other.replica.do("query recall", files=["src/retry.py"])["memories"] == []
    assert no_git.do("memory get", memoryId=memory)["citations"][0]["state"] == "unknown"
    repo.git("checkout", "-q", "main")
    assert repo.states(memory) == ["unknown"]
    repo.git("merge", "-q", "feature")
    assert repo.states(memory) == ["unchanged"]
    repo.git("rm", "-q", "src/retry.py")
    assert repo.states(memory) == ["missing"]


def test_with_no_git_a_file_is_still_checked(here):
    (file := here.project / "notes; 100%.txt").write_text("One")
    memory = here.do("memory save", title="Note", content="Text", cites=[file.name])["id"]
    states = []
    for change in (lambda: None, lambda: file.write_text("Two"), file.unlink):
        change()
        states += here.do("memory get", memoryId=memory)["citations"]
    assert states == [{"path": file.name, "state": s} for s in ("unchanged", "changed", "missing")]


def test_a_stale_memory_is_shown_so_ranks_lower_and_is_debt(repo, here):
    stale = repo.save("src/retry.py", title="Retry limit", content="The retry limit is three.")
    repo.save(title="On retries", content="The retry limit now comes from the settings file.")

    def titles(limit):
        return [
            h["title"] for h in here.do("query search", query="retry limit", limit=limit)["results"]
        ]

    assert titles(1) == ["Retry limit"]
    repo.git("rm", "-q", "src/retry.py")
    assert (titles(1), titles(2)) == (["On retries"], ["On retries", "Retry limit"])
    assert 'it cites "src/retry.py" which is gone' in here.ask("query search", query="retry").text
    (item,) = here.do("debt scan", category=["stale_citation"])["items"]
    assert item["entityId"] == stale and "src/retry.py is missing" in str(item)


def test_a_stale_answer_still_comes_before_what_is_no_answer(repo, here):
    repo.save("src/retry.py", title="Retry limit for invoices", content="It is three.")
    repo.save(title="Limit", content="Speed limit, weight limit.")
    for number in range(4):
        repo.save(title=f"Other {number}")
    repo.write("src/retry.py", "")
    first, second = here.do("query search", query="invoice retry limit")["results"]
    assert (first["relevant"], second["relevant"]) == (True, False)


def test_files_that_a_text_names_are_cited_if_they_exist_and_are_shared(repo, here):
    repo.write(".env", "KEY=1"), repo.write("Makefile", "all:")
    text = "See `src/retry.py:3-4`, the Makefile, src/gone.py, ./.env, src/ and https://x.org/src/retry.py."
    assert [(c["path"], c.get("lines")) for c in repo.cited(repo.save(content=text))] == [
        ("src/retry.py", "3-4"),
        ("Makefile", None),
    ]
    decision = here.do("decision create", decision="Keep src/retry.py", rationale="It works.")
    assert repo.states(decision["id"]) == ["unchanged"]
    here.configure({"features.autoCitations": False})
    assert repo.cited(repo.save(title="Again", content=text)) == []


def test_a_path_never_leads_outside_the_checkout(team, repo, here, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("x")
    (repo.folder / "link.txt").symlink_to(secret)
    os.mkfifo(repo.folder / "pipe.txt")
    outside = [str(secret), os.path.relpath(secret, repo.folder), "link.txt", ".git/config"]
    for path in outside:
        with pytest.raises(InvalidInput, match="outside this checkout"):
            repo.save(path)
    for path, said in (
        ("pipe.txt", "no file"),
        ("src", "no file"),
        ("src/retry.py:9-99", "30 lines"),
    ):
        with pytest.raises(InvalidInput, match=said):
            repo.save(path)
    assert repo.cited(repo.save(content=" ".join(outside))) == []
    typed = [*outside, "src%2F..%2F..%2Fx", "a%00b", "src/retry.py:0-5", "src/retry.py:9-2"]
    cell = "; ".join(f"{path} (text 0123456789, in acme/billing)" for path in typed)
    memory = team.add("memories", "Typed", Citations=f"{cell}\nsrc/retry.py")
    here.sync()
    assert repo.states(memory) == ["unknown"] * 6 + ["changed", "unknown", "unknown"]
    here.do("memory verify", memoryId=memory)
    assert repo.states(memory)[:6] == ["unknown"] * 6 and repo.states(memory)[-1] == "unchanged"


def test_what_is_known_about_the_files_in_a_change(repo, here):
    repo.write("src/tax.py", "rate\n"), repo.write("docs/old.md", "old\n", commit=True)
    for name in ("src/retry.py", "src/tax.py", "docs/old.md"):
        repo.save(name, title=name.upper())
    here.do("decision create", decision="Round half even", rationale="Law", affects=["tax.py"])
    repo.git("checkout", "-qb", "feature"), repo.git("rm", "-q", "docs/old.md")
    repo.git("commit", "-qm", "Remove"), repo.write("src/tax.py", "other\n")

    def titles(**how):
        return sorted(each["title"] for each in here.do("query recall", **how)["memories"])

    assert titles(changedSince="main") == ["DOCS/OLD.MD", "Round half even", "SRC/TAX.PY"]
    assert titles(files=["src"]) == ["SRC/RETRY.PY", "SRC/TAX.PY"]
    for how in ({"changedSince": "--output=x"}, {"changedSince": "nope"}, {"files": ["/etc"]}):
        with pytest.raises(InvalidInput):
            titles(**how)
    sections = here.do("context wake-up", userQuery="finish this")["sections"]
    assert [each["title"] for each in sections["files"]] == ["Round half even", "SRC/TAX.PY"]


def test_imported_and_mined_rows_cite_their_file(repo, here):
    adr = "# 1. Use Postgres\n\nDate: 2024-03-01\n\n## Status\n\nAccepted\n\n"
    adr += "## Context\n\nWe need one.\n\n## Decision\n\n"
    repo.write("docs/adr/0001-postgres.md", f"{adr}We will use Postgres 16.\n", commit=True)
    folder = str(repo.folder / "docs/adr")
    here.do("import", path=folder, yes=True), here.do("mine", path=str(repo.folder / "src"))
    rows = here.do("query recall")["memories"]
    assert sorted(c["path"] for row in rows for c in row["citations"]) == [
        "docs/adr/0001-postgres.md",
        "src/retry.py",
    ]
    text = here.do("context wake-up", userQuery="postgres")["text"]
    assert "2024-03-01" in text and "from docs/adr/0001-postgres.md] " in text
    assert "\n  We will use Postgres 16." in text and "Date:" not in text
    repo.write("other.txt", "x", commit=True)
    assert here.do("import", path=folder, update=True)["changes"] == []
    repo.write("docs/adr/0001-postgres.md", f"{adr}We will use Postgres 17.\n")
    (decision,) = here.do("decision list")["decisions"]
    assert decision["citations"][0]["state"] == "changed"
    here.do("import", path=folder, update=True, yes=True)
    assert repo.states(decision["id"]) == ["unchanged"]
