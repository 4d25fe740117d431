"""Reads and rewrites a user's text file, in the encoding that their editor saved it in."""

import codecs
import stat
from contextlib import suppress
from pathlib import Path

from lore_notion.files.atomic import replace_file
from lore_notion.model.errors import InvalidInput

# With any of Windows-1250, Windows-1251, Big5, Shift JIS or Korean in this list, chardet misreads
# some short Windows-1252 files.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030"),
)
# Below this, chardet takes two adjacent accents, as in "FUNÇÃO", for a Chinese character.
_LEAST_CONFIDENCE = 0.05
_SURE_CONFIDENCE = 0.15  # enough to believe in an encoding that is not in the list
_PIECE_BYTES = 1 << 16
_SAVE_AS_UTF8 = "Save it as UTF-8 text and try again."


def decode_text(data: bytes, source: str) -> str:
    """The text of `data`, with LF line ends. `source` names it in errors."""
    return as_utf8(data, source).decode()


def legacy_encoding(data: bytes, source: str) -> str | None:
    """The likeliest encoding of text that is not Unicode, for a caller that can name its guess."""
    if (usual := _encoding_of(data)).lower().startswith("utf") or b"\x00" in data:
        return None
    import chardet

    _refuse_damaged_utf8(data, source)
    found = chardet.detect(data)
    return (found["confidence"] > _SURE_CONFIDENCE and found["encoding"]) or usual


def as_utf8(data: bytes, source: str, encoding: str | None = None) -> bytes:
    """The same text in UTF-8, for a large file. One emoji makes a `str` four bytes a character."""
    if not _is_utf8_text(data):
        data = _decoded(data, source, encoding or _encoding_of(data)).encode()
    start = 0
    while data.startswith(codecs.BOM_UTF8, start):
        start += len(codecs.BOM_UTF8)
    data = data[start:].removesuffix(b"\x1a")  # DOS tools end a file with Ctrl-Z
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def read_text(path: Path, *, limit_bytes: int) -> str:
    """The text of a file of at most `limit_bytes`. Any failure is an `InvalidInput`."""
    return decode_text(read_bytes(path, limit_bytes=limit_bytes), str(path))


def read_bytes(path: Path, *, limit_bytes: int) -> bytes:
    try:
        size = path.stat().st_size
        too_big = size > limit_bytes
        if not too_big:
            with path.open("rb") as file:
                # A read sets aside all that it is asked for, and keeps at least a page of that.
                data = file.read(size + 1)
                if len(data) > size:  # a pipe reports no size
                    data += file.read(limit_bytes + 1 - len(data))
            too_big = len(data) > limit_bytes
    except OSError as error:
        raise InvalidInput(
            f"Cannot read {path}: {error.strerror or error}.",
            hint="Check the path and its permissions.",
        ) from error
    if too_big:
        raise InvalidInput(
            f"{path} is over the limit of {limit_bytes:,} bytes.",
            hint="Check that it is the right file, or make it smaller.",
        )
    return data


def read_text_or_empty(path: Path, limit_bytes: int) -> str:
    return read_text(path, limit_bytes=limit_bytes) if path.exists() else ""


def rewrite(path: Path, text: str) -> None:
    """Replaces the file's text, and keeps its encoding, line ends and permissions."""
    path = path.resolve()  # write through a symbolic link instead of replacing it
    exists = path.exists()
    old_data = path.read_bytes() if exists else b""
    encoding = _encoding_of(old_data)
    old_text = old_data.decode(encoding, "replace")
    if "\r\n" in old_text:
        text = text.replace("\n", "\r\n")
    if old_text.startswith("\ufeff"):
        text = "\ufeff" + text
    try:
        data = text.encode(encoding)
    except UnicodeEncodeError:
        data = text.encode()  # the old encoding lacks one of the new characters
    mode = stat.S_IMODE(path.stat().st_mode) if exists else 0o666
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, data, mode=mode)
    if exists:
        path.chmod(mode)  # the umask may have narrowed it


def _is_utf8_text(data: bytes) -> bool:
    pieces = (data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))
    try:
        return not any("\x00" in text for text in codecs.iterdecode(pieces, "utf-8"))
    except UnicodeDecodeError:
        return False


def _decoded(data: bytes, source: str, encoding: str) -> str:
    _refuse_damaged_utf8(data, source)
    with suppress(UnicodeError, LookupError):
        if "\x00" not in (text := data.decode(encoding)):
            return text
    raise InvalidInput(
        f"{source} is not a text file in an encoding Lore knows.", hint=_SAVE_AS_UTF8
    )


def _encoding_of(data: bytes) -> str:
    # UTF-8 skips chardet. Every command reads its settings here and would wait for chardet's
    # models to load, and chardet takes text with terminal colour codes for binary.
    if _is_utf8_text(data):
        return "utf-8"
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
    return (found["confidence"] > _LEAST_CONFIDENCE and found["encoding"]) or "cp1252"


def _refuse_damaged_utf8(data: bytes, source: str) -> None:
    """chardet takes UTF-8 with one bad byte for Windows-1252, which garbles every accent in it."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        valid = len(data.decode(errors="ignore").encode())
        valid_beyond_ascii = valid - len(data.decode("ascii", "ignore"))
        if valid_beyond_ascii > len(data) - valid and b"\x00" not in data:
            line = data.count(b"\n", 0, error.start) + 1
            raise InvalidInput(
                f"{source} is UTF-8 with a broken character on line {line}.", hint=_SAVE_AS_UTF8
            ) from None
