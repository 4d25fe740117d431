"""The Markdown and CSV files in a folder or a zip. An archive is read in memory, never unpacked."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from lore_notion.files.text_file import decode_text, read_text
from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import one_line

TABLES = (".csv", ".tsv")
NOTES = (".md", ".markdown")
MOST_BYTES = 500_000_000

_MOST_FILES = 200_000
_LONGEST_NOTE_BYTES = 10_000_000
_DEEPEST_FOLDER = 50
_DEEPEST_ARCHIVE = 3  # Notion puts the parts of a large export in one more zip
_IGNORED = ("__MACOSX", "node_modules")


class Tree:
    """Texts by their paths inside it, with / between folders."""

    def __init__(self, path: Path) -> None:
        self.texts: dict[str, str] = {}
        self.others = 0  # files of other kinds, such as images
        self._name = path.name
        self._bytes = self._files = 0
        if path.is_dir():
            for file in self._walk(path):
                name = file.relative_to(path).as_posix()
                if self._wants(name, file.stat().st_size):
                    self.texts[name] = read_text(file, limit_bytes=MOST_BYTES)
        else:
            with path.open("rb") as archive:
                self._unzip(archive, 1)
        self.texts = dict(sorted(self.texts.items()))

    def _walk(self, top: Path) -> Iterator[Path]:
        for folder, inner, names in os.walk(top, onerror=_raise):
            inner[:] = [name for name in inner if not _is_ignored(name)]
            self._limit(len(Path(folder).relative_to(top).parts), _DEEPEST_FOLDER, "folders deep")
            files = (Path(folder, name) for name in names if not _is_ignored(name))
            yield from (file for file in files if file.is_file() and not file.is_symlink())

    def _unzip(self, source: IO[bytes], depth: int) -> None:
        self._limit(depth, _DEEPEST_ARCHIVE, "archives deep")
        try:
            with zipfile.ZipFile(source) as archive:
                # The stated sizes are added up first, and no more than they state is read.
                wanted = [
                    (info, name) for info in archive.infolist() if (name := self._member(info))
                ]
                for info, name in wanted:
                    with archive.open(info) as member:
                        data = member.read(info.file_size)
                    if name.lower().endswith(".zip"):
                        self._unzip(io.BytesIO(data), depth + 1)
                    else:
                        self.texts[name] = decode_text(data, name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InvalidInput(
                f"{self._name} cannot be read as a zip: {one_line(str(error), 120)}.",
                hint="Download it again, or unpack it and import the folder.",
            ) from None

    def _member(self, info: zipfile.ZipInfo) -> str | None:
        path = PurePosixPath(info.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise InvalidInput(
                f'{self._name} has "{one_line(info.filename, 80)}", which leads outside it.',
                hint="No export has such a path, so nothing was imported.",
            )
        self._limit(len(path.parts), _DEEPEST_FOLDER, "folders deep")
        if info.is_dir() or any(map(_is_ignored, path.parts)):
            return None
        return str(path) if self._wants(str(path), info.file_size, ".zip") else None

    def _wants(self, name: str, size: int, *also: str) -> bool:
        self._files += 1
        self._limit(self._files, _MOST_FILES, "files")
        if not name.lower().endswith((*TABLES, *NOTES, *also)):
            self.others += 1
            return False
        self._bytes += size
        self._limit(self._bytes, MOST_BYTES, "bytes when unpacked")
        if name.lower().endswith(NOTES):
            self._limit(size, _LONGEST_NOTE_BYTES, f"bytes in one page ({one_line(name, 80)})")
        return True

    def _limit(self, count: int, most: int, what: str) -> None:
        if count > most:
            raise InvalidInput(
                f"{self._name} is over the limit of {most:,} {what}.", hint="Import it in parts."
            )


def _is_ignored(name: str) -> bool:
    return name.startswith(".") or name in _IGNORED


def _raise(error: OSError) -> None:
    raise error
