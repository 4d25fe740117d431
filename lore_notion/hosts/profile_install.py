"""Installs a profile. What is checked and shown is a private copy, and that copy is installed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lore_notion.files.atomic import replace_file
from lore_notion.files.text_file import read_text
from lore_notion.hosts.profile_fetch import Files, files_of_commit, files_of_folder
from lore_notion.hosts.profile_source import GitSource, Source
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.settings.load import Settings
from lore_notion.settings.profile_contents import Contents, contents_of
from lore_notion.settings.profile_digest import digest_of
from lore_notion.settings.profile_model import MANIFEST, Profile
from lore_notion.settings.profile_reading import read_manifest, read_profile
from lore_notion.settings.profiles import INSTALLED, all_profiles, project_profiles

_LONGEST_FILE_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class Staged:
    profile: Profile
    contents: Contents
    digest: str
    files: dict[str, Path]  # those that the digest covers, by path inside the profile
    left_out: list[str]  # the source's other files


@contextmanager
def staged(source: Source) -> Iterator[Staged]:
    """An error about the copy, here or in the caller's block, names the source instead."""
    files, shown = _read(source)
    with TemporaryDirectory(prefix="lore-profile-") as scratch:
        folder = Path(scratch)
        for name, data in files.items():
            if data is not None:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(data)
        try:
            profile = read_profile(folder)
            contents = contents_of(profile)
            paths = sorted(file.path for file in contents.files.values())
            kept = {path.relative_to(folder).as_posix(): path for path in paths}
            yield Staged(profile, contents, digest_of(contents), kept, sorted(files.keys() - kept))
        except LoreError as error:
            message = error.message.replace(str(folder / MANIFEST), shown or str(folder / MANIFEST))
            message = message.replace(scratch, str(_folder_of(source)))
            raise type(error)(message, hint=error.hint) from None


def _read(source: Source) -> tuple[Files, str]:
    """With the path of the profile's one file, if it has no folder."""
    if isinstance(source, GitSource):
        return files_of_commit(source), ""
    _, path = read_manifest(source)
    if path.is_dir():
        return files_of_folder(path), ""
    return {MANIFEST: read_text(path, limit_bytes=_LONGEST_FILE_BYTES).encode()}, str(path)


def _folder_of(source: Source) -> Source:
    return source.parent if isinstance(source, Path) and source.is_file() else source


def target_of(settings: Settings, profile: Profile) -> Path:
    return project_profiles(settings) / INSTALLED / profile.family / profile.version


def is_installed(settings: Settings, new: Staged) -> bool:
    """Raises if its name and version already mean something else."""
    name, target = new.profile.name, target_of(settings, new.profile)
    another = "Give the new one another version"
    same_name = [each for each in all_profiles(settings)[0] if each.name == name]
    for each in same_name:
        if each.path is None and _words(each) != _words(new.profile):
            raise InvalidInput(f"{name} is built in, with other words.", hint=f"{another}.")
        is_here = each.path and each.path.is_relative_to(project_profiles(settings))
        if is_here and digest_of(contents_of(each)) != new.digest:
            raise InvalidInput(
                f"{each.path} is already {name}, with other content.",
                hint=f"{another}, or remove that one.",
            )
    installed = any(each.path == target for each in same_name)
    if not installed and (target.exists() or target.is_symlink()):
        raise InvalidInput(
            f"{target} is there already, and is not {name}.", hint="Move it away, or remove it."
        )
    return installed


def _words(profile: Profile) -> dict[tuple[str, str], set[str]]:
    return {place: set(words) for place, words in profile.options.items()}


def install(settings: Settings, new: Staged) -> None:
    """A reader, or a crash, finds all of it or none."""
    target = target_of(settings, new.profile)
    building = target.parent.with_name(f".{os.urandom(4).hex()}.tmp")
    try:
        for name, path in new.files.items():
            (building / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(building / name, path.read_bytes(), mode=0o666)
        target.parent.mkdir(exist_ok=True)
        building.rename(target)
    except OSError:
        if not is_installed(settings, new):  # by another process, meanwhile
            raise
    finally:
        shutil.rmtree(building, ignore_errors=True)
