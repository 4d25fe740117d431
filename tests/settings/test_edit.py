import os

import pytest

from lore_notion.model.errors import SettingsError
from lore_notion.settings.edit import update_config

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
