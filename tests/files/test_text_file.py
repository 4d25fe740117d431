import gzip

import pytest

from lore_notion.files.decoding import decode_text, read_text
from lore_notion.model.errors import InvalidInput

TEXT = "name: Zürich – “café”\npath: €\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_survives_any_way_of_saving_it(encoding, newline):
    assert decode_text(TEXT.replace("\n", newline).encode(encoding), "f") == TEXT


def test_an_empty_file_is_empty_text():
    assert decode_text(b"", "f") == decode_text(b"\xef\xbb\xbf", "f") == ""


@pytest.mark.parametrize(
    "data",
    [gzip.compress(TEXT.encode(), mtime=0), bytes(64), bytes(range(1, 32)), b"\xff\xfea\x00b"],
)
def test_binary_is_refused_by_name(data):
    with pytest.raises(InvalidInput, match="notes is not a text file"):
        decode_text(data, "notes")


def test_one_broken_byte_does_not_garble_the_rest_of_a_utf8_file():
    with pytest.raises(InvalidInput, match="broken character on line 3"):
        decode_text(TEXT.encode() + b"caf\xe9", "f")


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
