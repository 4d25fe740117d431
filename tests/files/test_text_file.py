"""Reading and rewriting text files in the encodings that people save them in."""

import gzip
import os
from pathlib import Path

import pytest

from lore_notion.files.text_file import decode_text, read_text, rewrite
from lore_notion.model.errors import InvalidInput

TEXT = "name: Zürich – “café”\npath: €\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_survives_any_way_of_saving_it(encoding, newline):
    assert decode_text(TEXT.replace("\n", newline).encode(encoding), "f") == TEXT


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp1252") for text in ("Café", "naïve plan", "£40", "Città RÉSUMÉ", "10 µs")),
        ("Name,Notes\n" * 30_000 + "Café,x\n", "cp1252"),
        ("Title,Notes\n仓库的门锁坏了,请在周五之前更换\n", "gbk"),
        ("projects:\n  - name: Søren Ørsted Noël 5 °C\n    path: .\n", "cp1252"),
        ("Señor Muñoz François", "cp1252"),
        ("\x1b[31mFAILED\x1b[0m\n", "utf-8"),
        ('<meta charset="windows-1252"> is wrong for café\n', "utf-8"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_short_and_misleading_texts_are_read_correctly(text, encoding):
    assert decode_text(text.encode(encoding), "f") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_rewrite_keeps_the_encoding_and_line_ends(tmp_path, encoding):
    path = tmp_path / "f"
    path.write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    rewrite(path, "thé\n")
    assert path.read_bytes() == "thé\r\n".encode(encoding)


def test_an_empty_file_is_empty_text():
    assert decode_text(b"", "f") == decode_text(b"\xef\xbb\xbf", "f") == ""


@pytest.mark.parametrize(
    "data",
    [gzip.compress(TEXT.encode(), mtime=0), bytes(64), bytes(range(32)), b"\xff\xfea\x00b"],
)
def test_binary_is_refused_by_name(data):
    with pytest.raises(InvalidInput, match="notes is not a text file"):
        decode_text(data, "notes")


@pytest.mark.parametrize("ending", [b"caf\xe9", b"caf\xe9 au lait\n"])
def test_one_broken_byte_does_not_garble_the_rest_of_a_utf8_file(ending):
    with pytest.raises(InvalidInput, match="broken character on line 3"):
        decode_text(TEXT.encode() + ending, "f")


def test_a_long_utf8_file_is_checked_to_its_end():
    text = "€🎉" * 30_000  # its characters lie across the pieces in which it is checked
    assert decode_text(text.encode(), "f") == text
    with pytest.raises(InvalidInput, match="broken character"):
        decode_text(text.encode()[:-1], "f")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no /dev/fd")
def test_a_pipe_is_read_whole_and_has_the_same_limit():
    def piped(limit_bytes):
        reading, writing = os.pipe()
        os.write(writing, b"12345")
        os.close(writing)
        try:
            return read_text(Path(f"/dev/fd/{reading}"), limit_bytes=limit_bytes)
        finally:
            os.close(reading)

    assert piped(5) == "12345"
    with pytest.raises(InvalidInput, match="over the limit"):
        piped(4)


def test_the_limit_is_exact(tmp_path):
    path = tmp_path / "f"
    path.write_bytes(b"12345")
    assert read_text(path, limit_bytes=5) == "12345"
    with pytest.raises(InvalidInput, match="over the limit of 4 bytes"):
        read_text(path, limit_bytes=4)


@pytest.mark.parametrize("name", ["absent", "."])
def test_an_unreadable_path_is_named(tmp_path, name):
    with pytest.raises(InvalidInput, match="Cannot read"):
        read_text(tmp_path / name, limit_bytes=1 << 20)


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
