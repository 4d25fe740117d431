"""The Markdown and CSV files in a folder or a zip. An archive is read in memory, never unpacked."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from lore_notion.files.text_file import as_utf8, read_utf8
from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import one_line

TABLES = (".csv", ".tsv")
NOTES = (".md", ".markdown")
MOST_BYTES = 500_000_000

_MAX_FILES = 200_000
_MAX_NOTE_BYTES = 10_000_000
_MAX_FOLDER_DEPTH = 50
_MAX_ARCHIVE_DEPTH = 3  # Notion puts the parts of a large export in one more zip
_IGNORED = ("__MACOSX", "node_modules")


class FileTree:
    """`texts` maps each file's relative path, with / between folders, to its text in UTF-8."""

    def __init__(self, path: Path) -> None:
        self.texts: dict[str, bytes] = {}
        self.skipped_count = 0  # files of other kinds, such as images
        self._name = path.name
        self._bytes = self._files = 0
        if path.is_dir():
            for file in self._walk(path):
                name = file.relative_to(path).as_posix()
                if self._accept(name, file.stat().st_size):
                    self.texts[name] = read_utf8(file, limit_bytes=MOST_BYTES)
        else:
            with path.open("rb") as archive:
                self._unzip(archive, 1)
        self.texts = dict(sorted(self.texts.items()))

    def _walk(self, top: Path) -> Iterator[Path]:
        for folder, subfolders, names in os.walk(top, onerror=_raise):
            subfolders[:] = [name for name in subfolders if not _is_ignored(name)]
            self._check_limit(
                len(Path(folder).relative_to(top).parts), _MAX_FOLDER_DEPTH, "folders deep"
            )
            files = (Path(folder, name) for name in names if not _is_ignored(name))
            yield from (file for file in files if file.is_file() and not file.is_symlink())

    def _unzip(self, source: IO[bytes], depth: int) -> None:
        self._check_limit(depth, _MAX_ARCHIVE_DEPTH, "archives deep")
        try:
            with zipfile.ZipFile(source) as archive:
                # Against zip bombs: check the declared sizes first, then read no more than those.
                wanted = [
                    (info, name) for info in archive.infolist() if (name := self._member_name(info))
                ]
                for info, name in wanted:
                    with archive.open(info) as member:
                        data = member.read(info.file_size)
                    if name.lower().endswith(".zip"):
                        self._unzip(io.BytesIO(data), depth + 1)
                    else:
                        self.texts[name] = as_utf8(data, name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InvalidInput(
                f"{self._name} cannot be read as a zip: {one_line(str(error), 120)}.",
                hint="Download it again, or unpack it and import the folder.",
            ) from None

    def _member_name(self, info: zipfile.ZipInfo) -> str | None:
        path = PurePosixPath(info.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise InvalidInput(
                f'{self._name} has "{one_line(info.filename, 80)}", which leads outside it.',
                hint="Nothing was imported. Export it again, or remove that entry.",
            )
        self._check_limit(len(path.parts), _MAX_FOLDER_DEPTH, "folders deep")
        if info.is_dir() or any(map(_is_ignored, path.parts)):
            return None
        return str(path) if self._accept(str(path), info.file_size, ".zip") else None

    def _accept(self, name: str, size: int, *more_suffixes: str) -> bool:
        """Counts a file against the limits, and returns whether to read it."""
        self._files += 1
        self._check_limit(self._files, _MAX_FILES, "files")
        if not name.lower().endswith((*TABLES, *NOTES, *more_suffixes)):
            self.skipped_count += 1
            return False
        self._bytes += size
        self._check_limit(self._bytes, MOST_BYTES, "bytes when unpacked")
        if name.lower().endswith(NOTES):
            self._check_limit(size, _MAX_NOTE_BYTES, f"bytes in one page ({one_line(name, 80)})")
        return True

    def _check_limit(self, count: int, limit: int, unit: str) -> None:
        if count > limit:
            raise InvalidInput(
                f"{self._name} is over the limit of {limit:,} {unit}.", hint="Import it in parts."
            )


def _is_ignored(name: str) -> bool:
    return name.startswith(".") or name in _IGNORED


def _raise(error: OSError) -> None:
    raise error
