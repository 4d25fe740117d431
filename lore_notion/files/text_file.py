"""Rewrites somebody else's file, keeping its encoding, line ends and permissions."""

import codecs
import stat
from pathlib import Path

from lore_notion.files.atomic import replace_file
from lore_notion.files.decoding import encoding_of, read_text

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def text_or_blank(path: Path, limit_bytes: int) -> str:
    return read_text(path, limit_bytes=limit_bytes) if path.exists() else ""


def rewrite(path: Path, text: str) -> None:
    path = path.resolve()  # a symbolic link stays one
    exists = path.exists()
    old = path.read_bytes() if exists else b""
    text = text.replace("\n", "\r\n") if b"\r\n" in old.replace(b"\x00", b"") else text
    try:
        data = ("\ufeff" * old.startswith(_MARKS) + text).encode(encoding_of(old))
    except UnicodeEncodeError:
        data = text.encode()  # Windows-1252 cannot hold what is new
    mode = stat.S_IMODE(path.stat().st_mode) if exists else 0o666
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, data, mode=mode)
    if exists:
        path.chmod(mode)  # the umask may have narrowed it
