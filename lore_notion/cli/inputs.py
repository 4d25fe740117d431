"""Files that a command line names."""

import sys
from pathlib import Path

from lore_notion.files.text_file import decode_text, read_text
from lore_notion.model.errors import InvalidInput


def read_input(path: str, limit_bytes: int) -> str:
    """The text of a file, or of stdin for `-`, in whatever encoding it was saved."""
    if path != "-":
        return read_text(Path(path), limit_bytes=limit_bytes)
    data = sys.stdin.buffer.read(limit_bytes + 1)
    if len(data) > limit_bytes:
        raise InvalidInput(
            f"The input is over the limit of {limit_bytes:,} bytes.", hint="Make it smaller."
        )
    return decode_text(data, "The input")
