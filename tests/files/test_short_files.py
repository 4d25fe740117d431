"""Short files that are not in UTF-8."""

import pytest

from lore_notion.files.text_file import decode_text


@pytest.mark.parametrize(
    ("text", "encoding", "ending"),
    [
        ("FUNÇÃO\n", "cp1252", b""),
        ("Title,Body\nCafé,Crème brûlée\n", "cp1252", b"\x1a"),
        ("log \x1b[31mrouge é\x1b[0m\n", "cp1252", b""),
        ("Title\nINFORMAÇÃO,AÇÃO,20°±1\n", "cp1252", b""),
    ],
    ids=["two accents", "ctrl-z", "colours", "more accents"],
)
def test_a_short_file_is_read_as_it_was_written(text, encoding, ending):
    assert decode_text(text.encode(encoding) + ending, "f") == text
