"""Turns a file, as an editor or a spreadsheet saved it, into text with LF line ends."""

import codecs
import re
from pathlib import Path

from lore_notion.model.errors import InvalidInput

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 8192
# Bell, backspace and escape are left out: they occur in pasted terminal output.
_CONTROL = re.compile("[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_SAVE_AGAIN = "Save it as UTF-8 text and try again."


def decode_text(data: bytes, source: str) -> str:
    """`data` as text. `source` names it in errors."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding.startswith("utf-8") and _has_utf8_letters(data):
            # Falling back would turn each of its good accented letters into two wrong ones.
            line = data.count(b"\n", 0, error.start) + 1
            raise InvalidInput(
                f"{source} is UTF-8 with a broken character on line {line}.", hint=_SAVE_AGAIN
            ) from None
        raise _not_text(source) from None
    text = text.lstrip("\ufeff").removesuffix("\x1a")  # DOS tools end a file with Ctrl-Z
    sample = text[:_SAMPLE]
    if "\x00" in text or len(_CONTROL.findall(sample)) > max(1, len(sample) // 50):
        raise _not_text(source)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, *, limit_bytes: int) -> str:
    """The text of a file of at most `limit_bytes`. Any failure is an `InvalidInput`."""
    try:
        too_big = path.stat().st_size > limit_bytes
        if not too_big:
            with path.open("rb") as file:
                # A pipe reports no size, so the read is bounded as well.
                data = file.read(limit_bytes + 1)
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
    return decode_text(data, str(path))


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows in its ASCII characters, whose zero bytes all fall on one side.
    sample = data[:_SAMPLE]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > max(4 * min(even, odd), len(sample) // 16):
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "utf-8" if _has_utf8_letters(data) else "cp1252"
    return "utf-8"


def _has_utf8_letters(data: bytes) -> bool:
    """Whether most of the bytes beyond ASCII form valid UTF-8."""
    valid = len(data.decode("utf-8", "ignore").encode())
    plain = len(data.decode("ascii", "ignore"))
    return valid - plain > len(data) - valid


def _not_text(source: str) -> InvalidInput:
    return InvalidInput(f"{source} is not a text file in an encoding Lore knows.", hint=_SAVE_AGAIN)
