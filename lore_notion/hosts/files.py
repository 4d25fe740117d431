"""Works out the edits that add Lore's entries to a host's files or remove them, and makes them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lore_notion.files.text_file import read_text_or_empty, rewrite
from lore_notion.hosts.launch import Launch, Scope, launch_for
from lore_notion.hosts.parts import Part
from lore_notion.hosts.registry import Host
from lore_notion.model.errors import InvalidInput
from lore_notion.settings.variables import home_folder, path_variable

_MAX_BYTES = 20_000_000


@dataclass(frozen=True, slots=True)
class Edit:
    path: Path
    before: str
    after: str  # empty if nothing would be left in it


@dataclass(frozen=True, slots=True)
class HostFiles:
    """One host's files, for a project or for the user."""

    host: Host
    project: Path | None  # None for the user's
    env: Mapping[str, str]

    def is_installed(self) -> bool:
        return bool(self.edits(None))

    def is_shared(self) -> bool:
        places = ((part, self._path(part, Scope.SHARED)) for part in self.host.parts)
        return any(part.is_shared(read_text_or_empty(path, _MAX_BYTES)) for part, path in places)

    def launch(self, config_root: Path | None, *, shared: bool = False) -> Launch:
        """A set-up that the team has committed stays shared."""
        if self.project is None:
            return launch_for(config_root, self.env, Scope.USER)
        is_found = config_root is None or self.project.is_relative_to(config_root)
        scope = Scope.SHARED if shared or self.is_shared() else Scope.LOCAL
        return launch_for(None if is_found else config_root, self.env, scope)

    def edits(self, launch: Launch | None) -> list[Edit]:
        """Those that install, or uninstall if `launch` is None. Raises if any file is invalid."""
        found: dict[Path, Edit] = {}
        for path, part, wanted in self._entries(launch):
            if path not in found:
                found[path] = Edit(path, text := read_text_or_empty(path, _MAX_BYTES), text)
            try:
                after = part.edit(found[path].after, wanted, self.host.agent)
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                raise InvalidInput(
                    f"{path} is not a valid {self.host.name} file ({error}). It was not changed.",
                    hint="Correct it, or add by hand what `lore install --print-config` prints.",
                ) from None
            found[path] = Edit(path, found[path].before, after)
        return [edit for edit in found.values() if edit.after != edit.before]

    def apply(self, edit: Edit) -> None:
        if edit.after.strip() or edit.path.is_symlink():
            rewrite(edit.path, edit.after or ("{}\n" if edit.path.suffix == ".json" else ""))
            return
        edit.path.unlink()
        kept = (self.project, home_folder(self.env), path_variable(self.env, self.host.moved_by[0]))
        with suppress(OSError):  # at the first folder that holds anything
            for folder in edit.path.parents:
                if folder in kept:
                    break
                folder.rmdir()

    def _entries(self, launch: Launch | None) -> Iterator[tuple[Path, Part, Launch | None]]:
        for part in self.host.parts:
            path = self._path(part, launch.scope if launch else Scope.LOCAL)
            yield path, part, launch
            if (with_comments := path.with_name(f"{path.name}c")).exists():
                yield with_comments, part, None
            if self.project and part.shared:
                # The team's file is left alone by an install that is not shared.
                other = self._path(part, Scope.LOCAL if launch else Scope.SHARED)
                # Classic put its hooks in an undocumented file of Claude Code's.
                slug = self.project.as_posix().replace("/", "-").replace(":", "-")
                classic = self.host.user_file(f"projects/{slug}/settings.json", self.env)
                yield from ((each, part, None) for each in (other, classic) if each != path)

    def _path(self, part: Part, scope: Scope) -> Path:
        if self.project is None:
            path = self.host.user_file(part.user, self.env)
        else:
            path = self.project / (
                part.shared if scope is Scope.SHARED and part.shared else part.project
            )
        with_comments = path.with_name(f"{path.name}c")
        return with_comments if with_comments.exists() and not path.exists() else path
