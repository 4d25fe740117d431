import os

import pytest

from lore_notion.model.errors import SettingsError
from lore_notion.settings.document import parse, read_source
from lore_notion.settings.edit import change_list, update_config

ADOPT = {"vault.pageId": "abc", "vault.localId": None}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        ("# ours", ADOPT, "# ours\nvault:\n  pageId: abc\n"),
        (
            "vault:\n    localId: x\n\n# é\nprojects:\n-   name:   'a'\n",
            ADOPT,
            "vault:\n    pageId: abc\n\n# é\nprojects:\n-   name:   'a'\n",
        ),
        ("vault:\n  pageId: <id>  # paste\n", ADOPT, "vault:\n  pageId: abc  # paste\n"),
        ("vault:\n  pageId:\n# end\n", ADOPT, "vault:\n  pageId: abc\n# end\n"),
        ("vault: # soon\na: 1\n", ADOPT, "vault: # soon\n  pageId: abc\na: 1\n"),
        ("vault: {localId: x}\n", ADOPT, 'vault: {"pageId": "abc"}\n'),
        ("vault: {}\n", ADOPT, 'vault: {"pageId": "abc"}\n'),
        ("vault:\n  localId: x\na: 1\n", {"vault.localId": None}, "vault:\na: 1\n"),
        ("a:\n- b: [1]\n# c\n", {"s.on": True}, "a:\n- b: [1]\ns:\n  on: true\n# c\n"),
        ("a: &x 1\nb: *x\n", {"c": "007"}, "a: &x 1\nb: *x\nc: '007'\n"),
        ("a: |\n  t\n\n", {"b": 1}, "a: |\n  t\nb: 1\n\n"),
        ("a:\n  - 1\nz: 2\n", {"a": [{"n": "x"}]}, "a:\n  - n: x\nz: 2\n"),
    ],
)
def test_only_the_named_keys_change(tmp_path, before, values, after, newline):
    path = tmp_path / "f.yaml"
    newline = newline if "\n" in before else "\n"
    path.write_bytes(before.replace("\n", newline).encode())
    assert update_config(path, values)
    assert not update_config(path, values)
    assert path.read_bytes() == after.replace("\n", newline).encode()


def test_a_missing_file_is_created(tmp_path):
    assert update_config(tmp_path / "f.yaml", ADOPT)
    assert (tmp_path / "f.yaml").read_bytes() == b"vault:\n  pageId: abc\n"
    assert [p.name for p in tmp_path.iterdir()] == ["f.yaml"]


@pytest.mark.parametrize("text", ["a: &v\n  pageId: x\nvault: *v\n", "vault: [\n"])
def test_a_file_that_cannot_be_edited_safely_is_left_alone(tmp_path, text):
    path = tmp_path / "f.yaml"
    path.write_text(text)
    with pytest.raises(SettingsError):
        update_config(path, ADOPT)
    assert path.read_text() == text


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes and links")
def test_a_link_and_its_targets_mode_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch()
    target.chmod(0o660)
    link.symlink_to(target)
    update_config(link, ADOPT)
    assert link.is_symlink() and "abc" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o660


@pytest.mark.parametrize(
    "listed",
    [
        "sources:\n- name: A  # first\n  notion: a\n- name: B\n  notion: b",
        "sources:\r\n    -   {name: A}  # first\r\n    -   {name: B}\r\nx: 1\r\n",
        "sources: [{name: A, notion: a}, {name: B, notion: b}]  # first\nx: 1\n",
    ],
)
def test_an_item_is_added_to_a_list_or_taken_out_whatever_its_style(tmp_path, listed):
    (path := tmp_path / ".lore.yaml").write_bytes(listed.encode())
    change_list(path, "sources", add={"name": 'C: "x" #1', "notion": "c"})
    change_list(path, "sources", remove=[1])
    names = [item["name"] for item in parse(read_source(path), path).data["sources"]]
    assert names == ["A", 'C: "x" #1'] and "# first" in path.read_text()
    assert (b"\r" in path.read_bytes()) == ("\r" in listed)
