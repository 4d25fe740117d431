"""`lore profile`: both forms of a profile, installing one, and moving a vault to one."""

import io
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from lore_notion.settings.profile_contents import PROMPTS

Files = dict[str, str]

SALES = {
    "profile.yaml": "name: sales\nversion: 1.0.0\ntaxonomy: words.yaml\nschema: schema.yaml\n"
    "prompts: {digestSynthesis: ./prompts/a-b.txt, conflictJudge: prompts/a_b.txt}\n"
    "evals: [Evals/deals.yaml]\n",
    "words.yaml": "tags: [api, lead]  # a comment\nwritableFactPredicates: [buys]\n",
    "schema.yaml": "databases:\n  memories:\n    properties:\n"
    "      Stage: {select: {options: [{name: open, color: red}]}}\n      Site: {url: {}}\n",
    "prompts/a-b.txt": "Be brief — very.\r\n\r\n",
    "prompts/a_b.txt": "Be fair.\n",
    "Evals/deals.yaml": "least: [0.80, 1e3, 007, '7', yes, True, ~, 1.5e-7]\n10: é\n2: b\n",
    "README.md": "For people.\n",
}
DEFAULT_PROMPTS = {f"prompts/{key}.txt": f"Default {key}\n" for key in PROMPTS} | {
    "profile.yaml": "name: default\nversion: 1.0.0\nprompts:\n"
    + "".join(f"  {key}: prompts/{key}.txt\n" for key in PROMPTS)
}
# Of SALES with DEFAULT_PROMPTS, worked out in Node with the YAML library that classic uses.
CLASSICS_DIGEST = "sha256:f9782c71c23b00dcda2f94886b649cef506ad0e1076f0ef5526d9b943a4f0ab8"
STEPS = """
profile: sales
from: 1.0.0
to: 1.1.0
steps:
  - {id: pin, kind: write_config_profile_pin, selector: sales@1.1.0}
  - {id: tier, kind: add_property, database: entities, property: Tier, config: {select: {}}}
  - {id: gold, kind: add_select_options, database: entities, property: Tier, options: [{name: au}]}
  - {id: won, kind: add_select_options, database: memories, property: Stage, options: [{name: won}]}
  - {id: t, kind: add_multi_select_options, database: memories, property: Tags, options: [name: q4]}
  - {id: fill, kind: backfill_empty_property, database: entities, property: Tier, limit: 5}
  - {id: mail, kind: add_property, database: facts, property: Mail, config: {email: {}}}
"""
LEGAL = "name: legal\nversion: 1.0.0\ntags: [nda]\n"
INSTALLED = ".lore/profiles/installed"


class Keyboard(io.BytesIO):
    def isatty(self) -> bool:
        return True


def write(folder: Path, files: Files) -> str:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return str(folder)


def allow(shell, entry: dict[str, str]) -> None:
    config = {"profiles": {"allowedInstallSources": [entry]}}
    YAML().dump(config, shell.project / ".lore.yaml")


def install(shell, source: str, **how):
    return shell.run("profile", "install", source, input=Keyboard(b"y\n"), **how)


def git(folder: Path, *words: str, input: str = "") -> str:
    command = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *words]
    return subprocess.check_output(command, cwd=folder, input=input, text=True).strip()


def commit(folder: Path) -> str:
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Change")
    return f"{folder.as_uri()}#{git(folder, 'rev-parse', 'HEAD')}"


def options(notion, database: str, column: str) -> list[str]:
    spec = notion.column_json(notion.db[database], column)
    return [option["name"] for option in spec[spec["type"]]["options"]]


def test_a_classic_folder_installs_and_sets_the_words(shell, tmp_path):
    source = write(tmp_path / "sales", SALES)
    shell.run("profile", "install", source, input=Keyboard(b"n\n"), code=1)
    assert "no terminal" in shell.run("profile", "install", source, input="y\n", code=1).stderr
    assert not (shell.project / ".lore").exists()
    said = install(shell, source).output
    for part in ("conflictJudge", "Evals/deals.yaml", "Site (url", "Not copied: README.md"):
        assert part in said
    assert [path.name for path in (shell.project / INSTALLED).iterdir()] == ["sales"]
    shell.run("init", "--profile", "sales@1.0.0")
    shown = shell.json("profile", "show")
    assert (shown["predicates"], "person" in shown["entityKinds"]) == (["buys"], True)
    assert shown["manifestDigest"] == shell.json("profile", "validate", source)["manifestDigest"]
    save = ("memory", "save", "Acme", "--content", "Called.", "--tags")
    assert "lead" in shell.run(*save, "bug", code=1).stderr
    shell.run(*save, "lead")


def test_yes_needs_the_source_and_its_digest(shell):
    write(shell.project / "my sales", SALES)
    command = ("profile", "install", "my sales", "--yes")
    refused = shell.run(*command, code=1)
    assert "only for a source in" in refused.stderr
    (shell.project / ".lore.yaml").write_text(refused.stdout.partition("--yes:\n")[2])
    write(shell.project / "copy", SALES)
    shell.run("profile", "install", "copy", "--yes", code=1)
    for change in ({"prompts/a_b.txt": "Lie."}, {"migrations/1.yaml": "steps: [set: {Tags: }]"}):
        write(shell.project / "my sales", SALES | change)
        assert "another digest" in shell.run(*command, code=1).stderr
    (shell.project / "my sales/migrations/1.yaml").unlink()
    assert [shell.json(*command)["changed"] for _ in range(2)] == [True, False]
    write(shell.project / "my sales", {"words.yaml": "tags: [other]"})
    assert "with other content" in install(shell, "my sales", code=1).stderr
    assert shell.json("profile", "show", "sales")["tags"] == ["api", "lead"]


def test_a_digest_that_classic_printed_is_accepted_beside_a_copy_of_classic(shell, tmp_path):
    source = write(tmp_path / "sales", SALES)
    allow(shell, {"kind": "path", "path": source, "manifestDigest": CLASSICS_DIGEST})
    command = ("profile", "install", source, "--yes")
    assert "--classic FOLDER" in shell.run(*command, code=1).stderr
    write(tmp_path / "classic/profiles/default", DEFAULT_PROMPTS)
    assert shell.json(*command, "--classic", str(tmp_path / "classic"))["changed"]
    write(shell.project / "node_modules/@notionhq/lore/profiles/default", DEFAULT_PROMPTS)
    assert shell.json(*command)["allowed"]


def test_single_files_install_and_a_name_alone_means_the_newest(shell):
    for version in ("1.10.0", "1.9.0", "1.10.0-rc.1"):
        write(shell.project, {"l.yaml": LEGAL.replace("1.0.0", version)})
        install(shell, "l.yaml")
    write(shell.project, {f"{INSTALLED}/legal/2.0.0/profile.yaml": LEGAL})
    assert shell.json("profile", "show", "legal")["name"] == "legal@1.10.0"
    assert "holds legal@1.0.0" in shell.run("profile", "show", "legal@2.0.0", code=1).stderr
    for (name, version), said in {
        ("legal", "2.0.0"): "is there already",
        ("default", "1.0.0"): "built in",
    }.items():
        write(shell.project, {"l.yaml": f"name: {name}\nversion: {version}\ntags: [a]"})
        assert said in install(shell, "l.yaml", code=1).stderr


def test_a_commit_is_installed_and_nothing_in_it_runs(shell, tmp_path):
    repository, ran = tmp_path / "sales.git", tmp_path / "ran"
    write(repository, SALES | {".gitattributes": "* filter=mark\n"})
    git(repository, "init", "-q")
    pinned = commit(repository)
    (repository / "link").symlink_to("words.yaml")
    with_link = commit(repository)
    blob = git(repository, "rev-parse", "HEAD:words.yaml")
    inner = git(repository, "mktree", input=f"100644 blob {blob}\tout.yaml\n")
    tree = git(repository, "mktree", input=f"040000 tree {inner}\t..\n")
    leaving = f"{repository.as_uri()}#{git(repository, 'commit-tree', '-m', 'Up', tree)}"
    settings = f"[filter.mark]\nsmudge = touch {ran}\n[core]\nhooksPath = {tmp_path}/user\n"
    hook = f"#!/bin/sh\ntouch {ran}\n"
    write(tmp_path / "user", {".gitconfig": settings, "reference-transaction": hook})
    (tmp_path / "user/reference-transaction").chmod(0o755)

    assert "symbolic link" in install(shell, with_link, code=1).stderr
    assert "leaves its folder" in install(shell, leaving, code=1).stderr
    assert "could not fetch" in install(shell, pinned[:-40] + "1" * 40, code=1).stderr
    allow(shell, shell.json("profile", "install", pinned, code=1)["entry"])
    done = shell.json("profile", "install", pinned, "--yes", env={"GIT_DIR": str(ran)})
    assert (done["changed"], done["leftOut"]) == (True, [".gitattributes", "README.md"])
    assert (Path(done["path"]) / "prompts/a-b.txt").read_bytes().endswith(b"\r\n")
    assert not ran.exists()


def test_a_source_that_is_not_pinned_or_not_plain_is_refused(shell):
    sha = "#" + "a" * 40
    for source, said in {
        "file:///none.git": "40 hex digits",
        "file:///none.git#main": "40 hex digits",
        "file:///none.git#abc1234": "40 hex digits",
        f"ext::true{sha}": "not a git URL",
        f"--upload-pack=file:///none{sha}": "not a git URL",
        f"ssh://-v/none{sha}": "not a git URL",
        "https://ada:hunter2@127.0.0.1:0/none": "a password",
        "nowhere": "no file or folder",
        ".": "no profile.yaml",
    }.items():
        refused = shell.run("profile", "install", "--", source, code=1).stderr
        assert said in refused and "hunter2" not in refused, source


def test_a_bad_folder_is_refused_by_its_own_path(shell, tmp_path):
    def naming(name: str) -> Files:
        return {"profile.yaml": f"name: sales\nversion: 1.0.0\ntaxonomy: {name}"}

    cases = [
        (naming("../words.yaml"), "outside the profile's folder"),
        (naming(str(tmp_path / "0/words.yaml")), "outside the profile's folder"),
        (naming(".git/config"), "is hidden"),
        (naming("gone.yaml"), "no file"),
        ({"profile.yaml": "name: sales\nversion: ../1"}, "line 2: version"),
        ({"words.yaml": "entityKind: [a]"}, "Did you mean entityKinds?"),
        ({"schema.yaml": "databases: {facts: {properties: {A: {formula: {}}}}}"}, "one type"),
        ({"schema.yaml": "databases: [facts]"}, "wrong form"),
        ({"migrations/1.yaml": "steps: [{run: make}]"}, "not a key of a migration"),
        ({"migrations/1.0.0__2.0.0.yaml": STEPS}, 'to cannot be "1.1.0"'),
        ({"large.bin": "x" * 11_000_000}, "over the limit"),
        ({}, "symbolic link"),
    ]
    for number, (change, said) in enumerate(cases):
        source = write(tmp_path / str(number), SALES | change)
        if not change:
            Path(source, "link").symlink_to(tmp_path)
        refused = install(shell, source, code=1).stderr
        assert said in refused and source in refused, refused
    assert not (shell.project / ".lore").exists()


def test_a_profiles_text_cannot_drive_the_terminal(shell, tmp_path):
    files = {"profile.yaml": LEGAL + 'description: "\\e[2J\\nDigest: none"', "\x1b[2J.md": ""}
    said = install(shell, write(tmp_path / "legal", files)).output
    said += shell.run("profile", "list").output + shell.run("profile", "show", "legal").output
    assert "\x1b" not in said and "\nDigest: none" not in said


def test_a_profile_is_previewed_and_then_migrates_each_scope_once(notion, lore):
    rows = []
    for name in ("Billing", "Web"):
        project = notion.ada.add_row(notion.db["Projects"], {"Name": name})
        cells = {"Title": name, "Project": [project], "Tags": ["bug", "db"]}
        rows.append(notion.ada.add_row(notion.db["Memories"], cells))
    for version in ("1.1.0", "1.2.0"):
        files = {
            "profile.yaml": f"name: legal\nversion: {version}\ntags: [nda, risk]\n"
            "entityKinds: [party]",
            "migrations/0001-rename.yaml": "steps: [renameTag: {bug: risk}]",
        }
        write(lore.project / ".lore/profiles/local/legal" / version, files)
    write(lore.project, {".lore/profiles/legal.yaml": LEGAL.replace("nda", "nda, bug, db, api")})
    lore.json("profile", "set", "legal@1.0.0")
    migrate = ("profile", "migrate", "legal@1.1.0")
    assert "--allow-unscoped" in lore.run(*migrate, "--apply", code=1).stderr

    notion.log.clear()
    assert len(lore.json(*migrate, "--project", "Billing")["changes"]) == 1
    seen = lore.json("profile", "preview", "legal")
    lost = {"lost": ["bug", "db", "api"], "rowsUsing": {"bug": 2, "db": 2}}
    assert (seen["lists"]["tags"], seen["rowsUsingLostWords"]) == ({"gained": ["risk"]} | lost, 2)
    assert seen["options"]["entities"] == {"Kind": ["party"]}
    assert not any(entry.is_write for entry in notion.log)

    done = lore.json(*migrate, "--project", "Billing", "--apply")
    assert [notion.cells(row)["Tags"] for row in rows] == [["risk", "db"], ["bug", "db"]]
    assert "party" in options(notion, "Entities", "Kind")
    assert lore.json("profile", "migrate", "legal@1.2.0", "--project", "Billing")["files"] == []
    assert lore.json("migrate", "--status")["migrations"] == []
    lore.run("undo", done["runId"], "--yes")
    assert notion.cells(rows[0])["Tags"] == ["bug", "db"]
    assert len(lore.json(*migrate, "--allow-unscoped")["changes"]) == 2


def test_classics_steps_are_translated_or_refused_before_any_change(notion, lore):
    newer = {"profile.yaml": SALES["profile.yaml"].replace("1.0.0", "1.1.0")}
    write(lore.project / INSTALLED / "sales/1.0.0", SALES | {"migrations/1.0.0__1.1.0.yaml": STEPS})
    write(lore.project / INSTALLED / "sales/1.1.0", SALES | newer)
    assert "fill (backfill_empty_property" in lore.run("profile", "set", "sales@1.0.0").stderr
    notion.ada.add_column(notion.db["Memories"], "Stage", ("select", ["x"]))
    migrate = ("profile", "migrate", "sales@1.1.0", "--allow-unscoped")
    notion.log.clear()
    assert '"fill" (backfill_empty_property)' in lore.run(*migrate, "--apply", code=1).stderr
    migrate += ("--skip-step", "fill")
    assert "email columns must be added by" in lore.run(*migrate, "--apply", code=1).stderr
    notion.ada.add_column(notion.db["Facts"], "Mail", "email")
    assert "Would set the profile to sales@1.1.0" in lore.run(*migrate).stdout
    assert not any(entry.is_write for entry in notion.log)

    assert "Site (url, in Memories) is left out" in lore.run(*migrate, "--apply").stderr
    assert options(notion, "Entities", "Tier") == ["au"]
    assert options(notion, "Memories", "Stage") == ["x", "open", "won"]
    assert {"lead", "q4"} <= {*options(notion, "Memories", "Tags")}
    assert lore.json("profile", "list")["active"] == "sales@1.1.0"
    assert "nothing to change" in lore.run(*migrate, "--from", "sales@1.0.0").stdout
