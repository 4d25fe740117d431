"""The notes and tables in a folder or a zip. An archive is read in memory, never unpacked."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO
from unicodedata import normalize

from lore_notion.files.text_file import as_utf8, legacy_encoding, read_bytes
from lore_notion.importer.findings import Findings, quoted
from lore_notion.importer.notion_layout import attachments
from lore_notion.model.errors import InvalidInput
from lore_notion.model.text import one_line

TABLES = (".csv", ".tsv")
NOTES = (".md", ".markdown", ".mdc", ".cursorrules", ".rst", ".adoc", ".asciidoc")
PAGES = (".html", ".htm")
MOST_BYTES = 500_000_000

_MAX_FILES = 200_000
MOST_NOTE_BYTES = 10_000_000
_MAX_FOLDER_DEPTH = 50
_MAX_ARCHIVE_DEPTH = 3  # Notion puts the parts of a large export in one more zip
_UTF8_NAME = 0x800
_IGNORED = ("__MACOSX", "node_modules")


class FileTree:
    """`texts` maps each file's relative path, with / between folders, to its text in UTF-8."""

    def __init__(self, path: Path, encoding: str | None, findings: Findings) -> None:
        self.texts: dict[str, bytes] = {}
        self._encoding, self._findings = encoding, findings
        self._name = path.name
        self._bytes = self._files = 0
        if path.is_dir():
            files = {file.relative_to(path).as_posix(): file for file in self._walk(path)}
            for name in self._wanted({name: file.stat().st_size for name, file in files.items()}):
                self._add(name, read_bytes(files[name], limit_bytes=MOST_BYTES))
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
            self._count(len(names))
            yield from (file for file in files if file.is_file() and not file.is_symlink())

    def _add(self, name: str, data: bytes) -> None:
        with self._findings.reading(name):
            self.texts[name] = decoded(data, name, self._encoding, self._findings)

    def _unzip(self, source: IO[bytes], depth: int) -> None:
        self._check_limit(depth, _MAX_ARCHIVE_DEPTH, "archives deep")
        try:
            with zipfile.ZipFile(source) as archive:
                # Against zip bombs: check the declared sizes first, then read no more than those.
                self._count(len(archive.infolist()))
                infos = {name: i for i in archive.infolist() if (name := self._member_name(i))}
                for name in self._wanted({name: i.file_size for name, i in infos.items()}, ".zip"):
                    with archive.open(infos[name]) as member:
                        data = member.read(infos[name].file_size)
                    if name.lower().endswith(".zip"):
                        self._unzip(io.BytesIO(data), depth + 1)
                    else:
                        self._add(name, data)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InvalidInput(
                f"{self._name} cannot be read as a zip: {one_line(str(error), 120)}.",
                hint="Download it again, or unpack it and import the folder.",
            ) from None

    def _member_name(self, info: zipfile.ZipInfo) -> str | None:
        name = info.filename
        if not info.flag_bits & _UTF8_NAME:  # macOS and others write UTF-8 without saying so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        path = PurePosixPath(normalize("NFC", name).replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise InvalidInput(
                f'{self._name} has "{one_line(info.filename, 80)}", which leads outside it.',
                hint="Nothing was imported. Export it again, or remove that entry.",
            )
        self._check_limit(len(path.parts), _MAX_FOLDER_DEPTH, "folders deep")
        if info.is_dir() or any(map(_is_ignored, path.parts)):
            return None
        return str(path)

    def _count(self, files: int) -> None:
        self._files += files
        self._check_limit(self._files, _MAX_FILES, "files")

    def _wanted(self, sizes: dict[str, int], *more_endings: str) -> list[str]:
        """The files to read, once they have been counted against the limits."""
        attached, wanted = attachments(sizes), []
        for name, size in sorted(sizes.items()):
            if name in attached:
                self._findings.skip(name, "it is attached to a page")
            elif not name.lower().endswith((*TABLES, *NOTES, *PAGES, *more_endings)):
                self._findings.skip(name, "it is neither a note nor a table")
            else:
                wanted.append(name)
                self._bytes += size
                self._check_limit(self._bytes, MOST_BYTES, "bytes when unpacked")
                if name.lower().endswith((*NOTES, *PAGES)):
                    self._check_limit(
                        size, MOST_NOTE_BYTES, f"bytes in one page ({one_line(name, 80)})"
                    )
        return wanted

    def _check_limit(self, count: int, limit: int, unit: str) -> None:
        if count > limit:
            raise InvalidInput(
                f"{self._name} is over the limit of {limit:,} {unit}.", hint="Import it in parts."
            )


def decoded(data: bytes, name: str, encoding: str | None, findings: Findings) -> bytes:
    """In UTF-8. An encoding that had to be guessed is named, with a line to check it by."""
    guess = legacy_encoding(data, name)
    text = as_utf8(data, name, guess and (encoding or guess))
    if guess and not encoding:
        sample = next((line for line in text[:1_000_000].splitlines() if not line.isascii()), b"")
        findings.note(
            "These are not UTF-8, so check the letters: {}. If need be, add --encoding NAME.",
            f"{name} is read as {guess}, as in {quoted(sample.decode(errors='ignore'))}",
        )
    return text


def _is_ignored(name: str) -> bool:
    return name.startswith(".") or name in _IGNORED


def _raise(error: OSError) -> None:
    raise error
